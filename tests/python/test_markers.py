"""Regions in Python."""

import errno
import json

from pytest import approx

from python.pages import about
from support.calibrations import declared_work
from support.counting import faults, needs_two_cpus, stat, value


def regions(report, group=0):
    return {r["name"]: (r["calls"], faults(r["total"])) for r in report["groups"][group]["regions"]}


REGIONS = """
    import asyncio

    @hwtally.region
    def recurse(depth):
        "Keeps its docstring."
        return (recurse(depth - 1) if depth > 1 else 0) + (touch(1000) or 1)

    @hwtally.region("own", thread=True)
    def recurse_alone(depth):
        if depth > 1:
            recurse_alone(depth - 1)
        touch(1000)
        on_another_thread(touch, 2000)

    @hwtally.region()
    def generate():
        yield touch(1000)
        yield touch(1000)

    @hwtally.region
    async def wait():
        await asyncio.sleep(0)
        touch(3000)

    with hwtally.region("all, größe"):
        touch(1000)
        on_another_thread(touch, 5000)
    try:
        with hwtally.region("raised"):
            touch(2000)
            1 / 0
    except ZeroDivisionError:
        touch(500)
    recurse_alone(2)
    list(generate())
    asyncio.run(wait())
    answer(recurse(3), recurse.__doc__, hwtally.is_active(), hwtally.read("raised"))
"""


def test_regions_count_all_threads_unless_asked(served, python):
    report = stat(served, "-m", "-g", "page-faults", *python(REGIONS))
    assert regions(report) == {
        "all, größe": (1, about(6000)),
        "raised": (1, about(2000)),
        "own": (1, about(2000)),
        "generate": (1, about(2000)),
        "wait": (1, about(3000)),
        "recurse": (3, about(3000)),
    }
    *results, read = json.loads(report["stdout"])
    assert results == [3, "Keeps its docstring.", True]
    assert (read["calls"], read["events"]) == (1, {"page-faults": regions(report)["raised"][1]})
    assert 0 < read["time_s"] < report["elapsed_s"]


def test_without_stat_markers_do_nothing_and_need_no_library(tree, python):
    done = tree.with_variables(HWTALLY_PREFIX="/nonexistent").execute(*python(REGIONS))
    assert json.loads(done.stdout) == [3, "Keeps its docstring.", False, None]


@needs_two_cpus
def test_a_region_covers_the_threads_of_blas(served, python):
    script = """
        import time, numpy
        matrix = numpy.ones((1500, 1500))
        matrix @ matrix
        process, thread = time.process_time(), time.thread_time()
        with hwtally.region("all"), hwtally.region("caller", thread=True):
            for _ in range(3):
                matrix @ matrix
        answer(time.process_time() - process, time.thread_time() - thread)
    """
    report = stat(served.with_variables(OPENBLAS_NUM_THREADS=2), "-m", "-g", "SW", *python(script))
    process_s, thread_s = json.loads(report["stdout"])
    assert process_s > 1.3 * thread_s
    seconds = {r["name"]: value(r["total"], "task-clock") / 1e9 for r in report["groups"][0]["regions"]}
    assert seconds == approx({"all": process_s, "caller": thread_s}, rel=0.15)


def test_reset_and_next_group(served, python):
    script = """
        hwtally.register("step")
        for pages in 700, 1000, 2000:
            hwtally.start("step", thread=True)
            touch(pages)
            hwtally.stop("step", thread=True)
            if pages == 700:
                hwtally.reset("step")
            if pages == 1000:
                hwtally.next_group()
        answer(list(hwtally.read("step").events))
    """
    report = stat(
        served, "-m", "-g", "page-faults", "-g", "faults,page-faults", "-T", "100s", *python(script)
    )
    assert [regions(report, group) for group in (0, 1)] == [{"step": (1, about(n))} for n in (1000, 2000)]
    assert json.loads(report["stdout"]) == [["faults", "page-faults"]]


def test_values_keep_their_names_while_groups_rotate(served, python):
    script = """
        def first_event(name, **kind):
            with hwtally.region(name, **kind):
                touch(500)
            return next(iter(hwtally.read(name).events))

        early = first_event("process")
        while first_event("thread", thread=True) == early:
            pass
        answer(early, hwtally.read("process").events)
    """
    report = stat(served, "-m", "-g", "page-faults", "-g", "major-faults", "-T", "20ms", *python(script))
    early, events = json.loads(report["stdout"])
    assert events == {early: about(500 if early == "page-faults" else 0)}


def test_forked_workers_report_under_their_own_pids(served, python):
    script = """
        import multiprocessing
        work = hwtally.region("work")(touch)
        with hwtally.region("parent"):
            workers = [multiprocessing.get_context("fork").Process(target=work, args=[3000]) for _ in "12"]
            [worker.start() for worker in workers]
            [worker.join() for worker in workers]
        answer(*(worker.pid for worker in workers))
    """
    report = stat(served, "-m", "-g", "page-faults", *python(script))
    (work,) = (region for region in report["groups"][0]["regions"] if region["name"] == "work")
    counts = {row["pid"]: faults(row) for row in work["threads"]}
    assert counts == dict.fromkeys(json.loads(report["stdout"]), approx(3000, rel=0.05))


def test_misuse_of_markers_is_explained(served, python):
    script = """
        names = ["", "a\\0", 1025 * "n", 1]
        answer(failure(hwtally.stop, "never"), *(failure(hwtally.region, name) for name in names))
    """
    bad_names = [*3 * ["ValueError"], "TypeError"]
    (number, text), *rest = json.loads(stat(served, "-m", "-g", "TIME", *python(script))["stdout"])
    assert (number, rest) == (errno.ENOENT, bad_names)
    assert "'never', which is not open" in text
    assert json.loads(served.execute(*python(script)).stdout) == [None, *bad_names]


def test_declared_work_reaches_the_roofline(served, python):
    script = """
        for name, is_single in (("double", False), ("single", True)):
            with hwtally.region(name):
                hwtally.declare(name, 3e6, 4e6, single_precision=is_single)
        answer(failure(hwtally.declare, "double", -1, 0), failure(hwtally.declare, "double", float("nan"), 0))
    """
    report = stat(served, "-m", "-g", "TIME", *python(script))
    assert declared_work(report) == {"double": approx((3e6, 0, 4e6)), "single": approx((0, 3e6, 4e6))}
    assert json.loads(report["stdout"]) == ["ValueError", "ValueError"]
