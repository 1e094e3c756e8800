"""Regions of marked programs, against known answers."""

import csv
import errno
import os
import xml.etree.ElementTree as ET
from pathlib import Path

import pytest
from pytest import approx

from support.counting import (
    ALICE,
    CPUS,
    faults,
    needs_two_cpus,
    printed,
    regions,
    stat,
    stat_work,
    total,
    value,
)
from support.daemon import resident_kib
from support.tree import strict_json


def marked(tree, steps, options="-g SW", **settings):
    return stat_work(tree, "-m " + options, steps, **settings)


def region_faults(report, group=0):
    return {name: faults(region["total"]) for name, region in regions(report, group).items()}


@pytest.mark.parametrize("who", ["private daemon", "user"])
def test_400_threads_have_exact_calls_and_faults_with_1024_descriptors(alone, served, who):
    if who == "user" and os.geteuid() != 0:
        pytest.skip("needs root")
    tree = (alone if who == "private daemon" else served.as_user(ALICE)).under("prlimit", "--nofile=1024")
    steps = (
        "threads=400 register=a register=b meet=400 repeat=5 start=a touch=40 "
        "stop=a touch=7 start=b touch=20 stop=b end= meet=400"
    )
    found = regions(marked(tree, steps))
    for name, pages in (("a", 40), ("b", 20)):
        assert found[name]["calls"] == 2000
        assert len({thread["tid"] for thread in found[name]["threads"]}) == 400
        assert {(thread["calls"], faults(thread)) for thread in found[name]["threads"]} <= {
            (5, 5 * pages),
            (5, 5 * pages + 1),
            (5, 5 * pages + 2),
        }
        assert faults(found[name]["total"]) == approx(2000 * pages, rel=0.002)


@pytest.mark.parametrize(("limit", "each"), [(1024, 2), (12, 1)])
def test_a_thread_holds_a_descriptor_for_each_group_and_its_alarm_until_its_end(served, limit, each):
    steps = "files= threads=1 start=a stop=a files= next= files= end= files="
    program = ["prlimit", f"--nofile={limit}", served.program("work"), *steps.split()]
    report = stat(served, "-m", "-g", "SW", "-g", "page-faults,task-clock", "-T", "1h", *program)
    before, one, two, after = map(int, report["stdout"].split())
    assert (one - before, two - before, after - before) == (each, 2 * each, 0)


def test_nested_regions_make_a_tree_with_inclusive_and_exclusive_time(served):
    steps = (
        "start=outer touch=3000 sleep=60 repeat=3 start=inner touch=1000 sleep=40 "
        "start=leaf sleep=20 stop=leaf stop=inner end= stop=outer"
    )
    report = marked(served, steps)
    outer, inner, leaf = regions(report).values()
    assert [(r["name"], r["parent"], r["calls"]) for r in (outer, inner, leaf)] == [
        ("outer", None, 1),
        ("inner", "outer", 3),
        ("leaf", "inner", 3),
    ]
    assert region_faults(report) == approx({"outer": 6000, "inner": 3000, "leaf": 0}, abs=20)
    assert outer["exclusive_s"] == approx(outer["total"]["time_s"] - inner["total"]["time_s"])
    assert inner["exclusive_s"] == approx(inner["total"]["time_s"] - leaf["total"]["time_s"])
    assert outer["exclusive_s"] >= 0.06 and inner["exclusive_s"] >= 0.12 and leaf["exclusive_s"] >= 0.06
    assert outer["total"]["time_s"] < report["elapsed_s"]


def test_overlapping_regions_share_the_exclusive_time_without_a_rest(served):
    steps = (
        "start=all start=a touch=1000 sleep=30 start=b touch=2000 "
        "sleep=60 stop=a touch=4000 sleep=90 stop=b stop=all"
    )
    report = marked(served, steps)
    found = regions(report)
    assert region_faults(report) == approx({"all": 7000, "a": 3000, "b": 6000}, abs=20)
    assert found["b"]["exclusive_s"] == approx(found["b"]["total"]["time_s"])
    assert 0.03 <= found["a"]["exclusive_s"] <= found["a"]["total"]["time_s"] - 0.06
    assert sum(region["exclusive_s"] for region in found.values()) == approx(found["all"]["total"]["time_s"])


def test_regions_that_contain_each_other_in_turn_still_make_a_tree(served):
    steps = "threads=1 start=a start=b stop=b stop=a end= start=b start=a stop=a stop=b"
    a, b = regions(marked(served, steps)).values()
    assert {a["parent"], b["parent"]} in ({None, "a"}, {None, "b"})
    assert a["has_other_parents"] or b["has_other_parents"]


def test_a_regions_time_is_that_in_which_any_thread_was_inside(served):
    steps = "threads=1 start=r touch=3000 sleep=300 stop=r end= threads=2 start=r touch=1000 sleep=50 stop=r"
    region = regions(marked(served, steps))["r"]
    times = [thread["time_s"] for thread in region["threads"]]
    seconds = region["total"]["time_s"]
    assert 0.35 <= times[0] + max(times[1:]) <= seconds + 1e-6 < sum(times) - 0.02
    assert region["imbalance"] == approx(max(times) / (sum(times) / 3) - 1)
    assert value(region["total"], "Page fault rate") == approx(5000 / seconds, rel=0.01)


@needs_two_cpus
def test_a_thread_is_followed_from_cpu_to_cpu(served):
    steps = f"cpu={CPUS[0]} start=r " + f"touch=500 cpu={CPUS[1]} touch=500 cpu={CPUS[0]} " * 5 + "stop=r"
    row = regions(marked(served, steps))["r"]["total"]
    assert (faults(row), value(row, "cpu-migrations")) == (approx(5000, abs=10), 10)


def test_thousands_of_short_lived_threads_are_all_reported(served):
    report = marked(served, "repeat=500 threads=4 start=r touch=30 stop=r", "-g page-faults")
    assert regions(report)["r"]["calls"] == 2000
    assert region_faults(report)["r"] == approx(60000, rel=0.01)


def test_forked_and_execd_children_report_under_their_own_pid(served):
    steps = (
        "start=parent start=r touch=1000 stop=r children=2 stop=parent start=r "
        "touch=2000 stop=r exec= start=r touch=4000 stop=r end= stop=parent"
    )
    report = marked(served, steps)
    rows = regions(report)["r"]["threads"]
    assert [(row["pid"] == report["pid"], row["pid"] == row["tid"], row["calls"]) for row in rows] == [
        (True, True, 1),
        (False, True, 2),
        (False, True, 2),
    ]
    assert [faults(row) for row in rows] == approx([1000, 6000, 6000], abs=20)
    assert faults(regions(report)["parent"]["total"]) < 1200
    assert faults(total(report)) > 13000


def test_a_region_of_all_threads_counts_those_without_markers(served):
    steps = (
        "touch=900 repeat=2 start-all=blas start=own touch=1000 threads=3 "
        "touch=5000 end= children=1 touch=9000 end= stop=own stop-all=blas"
    )
    report = marked(served, steps)
    assert region_faults(report) == approx({"blas": 32000, "own": 2000}, abs=200)
    blas = regions(report)["blas"]
    assert (blas["scope"], blas["calls"], blas["threads"][0]["tid"]) == ("process", 2, None)


def test_a_region_of_all_threads_that_several_are_in_counts_their_work_once(served):
    report = marked(served, "threads=4 start-all=r meet=4 touch=5000 meet=4 stop-all=r")
    assert (regions(report)["r"]["calls"], region_faults(report)["r"]) == (4, approx(20000, rel=0.01))


def test_names_stay_distinct_and_intact_in_every_format(served, scratch):
    names = [
        "z",
        "solve",
        "solve2",
        "solve ",
        "a b",
        'x,"y"',
        "<&>",
        "=1+1",
        "größe",
        "n" * 1024,
        "n" * 1023 + "m",
        "a",
    ]
    steps = [f"{verb}={name}" for name in names for verb in ("start", "stop")]
    for suffix in ("csv", "xml", "txt"):
        served.run("stat", "-m", "-o", scratch / f"r.{suffix}", served.program("work"), *steps)
    assert list(regions(stat(served, "-m", served.program("work"), *steps))) == names
    assert [
        item.findtext("name") for item in ET.parse(scratch / "r.xml").find("groups/item/regions")
    ] == names
    with (scratch / "r.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if (row["scope"], row["name"]) == ("region", "calls")]
    assert [(row["region"].removeprefix("'"), row["value"]) for row in rows] == [
        (name, "1") for name in names
    ]
    assert all(f"Region {name}," in (scratch / "r.txt").read_text() for name in names)


def test_a_name_in_a_buffer_is_read_to_its_end_and_no_further(served):
    report = stat(served, "-m", "-g", "TIME", served.program("marker-reused-buffer"))
    assert report["stdout"] == "0\n"
    assert [regions(report)["a" * length]["calls"] for length in range(1, 27)] == list(range(26, 0, -1))


def test_misuse_gets_an_error_code_and_a_warning_and_spoils_nothing(served):
    steps = (
        "stop=never start=r touch=1000 start=r reset=r touch=1000 stop=r "
        f"stop=r start= start={'n' * 1025} reset=other"
    )
    report = marked(served, steps)
    codes = [
        errno.ENOENT,
        errno.EALREADY,
        errno.EBUSY,
        errno.ENOENT,
        errno.EINVAL,
        errno.ENAMETOOLONG,
        errno.ENOENT,
    ]
    assert [-int(line) for line in report["stdout"].split()] == codes
    assert (regions(report)["r"]["calls"], region_faults(report)) == (1, approx({"r": 2000}, abs=20))
    assert [
        "not open" in report["warnings"][0],
        "'never'" in report["warnings"][0],
        "'r'" in report["warnings"][1],
    ] == [True] * 3


@pytest.mark.parametrize(("ending", "status"), [("exit=9", 9), ("abort=", 134)])
def test_finished_calls_survive_an_end_inside_a_region(served, ending, status):
    report = marked(
        served,
        f"repeat=3 start=r touch=1000 stop=r end= start=open start=r touch=5000 {ending}",
        status=status,
    )
    assert (regions(report)["r"]["calls"], region_faults(report)) == (3, approx({"r": 3000}, abs=20))
    assert "'r' was still open" in report["warnings"][0]
    assert report["exit_status"] == status


def test_a_program_reads_and_resets_its_regions_and_may_mark_before_main(served):
    report = stat(served, "-m", "-g", "SW", served.program("marker-calls"))
    solve = regions(report)["solve"]["total"]
    assert region_faults(report) == approx({"early": 1000, "solve": 5000, "empty": 0}, abs=10)
    assert printed(report["stdout"]) == {
        "active": 1, "events": 4, "calls": 10, "seconds": approx(solve["time_s"], rel=0.001), "beyond": -1,
        "task-clock": approx(value(solve, "task-clock"), rel=0.001), "page-faults": faults(solve),
        "unknown": -errno.ENOENT, "null-start": -errno.EINVAL, "null-stop": -errno.EINVAL,
    }  # fmt: skip


def test_without_stat_m_every_call_does_nothing(served):
    for wrapper in ([], [served.hwtally, "stat", "-o", os.devnull]):
        answers = printed(served.execute(*wrapper, served.program("marker-calls")).stdout)
        assert answers.pop("beyond") == -1
        assert set(answers.values()) == {0}
    stale = served.with_variables(HWTALLY_MARKER_MEMORY="0:1")
    assert printed(stale.execute(served.program("marker-calls")).stdout)["active"] == 0


@pytest.mark.parametrize("group", ["TIME", "SW"])
def test_the_markers_cost_is_stated_and_an_empty_region_is_flagged(served, group):
    report = stat(served, "-m", "-g", group, served.program("marker-calls"))
    assert [region["too_short"] for region in regions(report).values()] == [False, False, True]
    assert 0 < report["groups"][0]["markers"]["pair_cost"]["time_s"] < 1e-3
    text = served.run("stat", "-m", "-g", group, served.program("marker-calls")).stderr
    assert "TOO SHORT" in next(line for line in text.splitlines() if line.startswith("    empty"))
    assert "A start and a stop cost" in text


def test_half_a_million_pairs_take_no_more_room_than_one(served, scratch):
    def sizes(pairs):
        command = [
            served.hwtally,
            "stat",
            "-m",
            "-g",
            "TIME",
            "-o",
            scratch / "r.json",
            served.program("work"),
        ]
        with served.spawn(
            *command, f"repeat={pairs}", "start=r", "stop=r", "end=", "wait=0", stdin=-1
        ) as counting:
            counting.stdout.readline()
            pid = Path(f"/proc/{counting.pid}/task/{counting.pid}/children").read_text().split()[0]
            memory = resident_kib(pid)
            counting.communicate()
        report = strict_json((scratch / "r.json").read_text())
        assert regions(report)["r"]["calls"] == pairs
        return memory, len(str(report["groups"]))

    assert sizes(500_000) == approx(sizes(1), abs=256)


def test_markers_a_timeline_and_rotating_groups_combine(served):
    report = marked(
        served,
        "start=outer repeat=100 start=r touch=200 sleep=4 stop=r end= stop=outer",
        "-g SW -g page-faults -t 40ms",
    )
    counts = [
        {name: r["total"]["events"]["page-faults"] for name, r in regions(report, g).items()} for g in (0, 1)
    ]
    for name, calls in (("outer", 1), ("r", 100)):
        assert sum(count[name]["raw"] for count in counts) == approx(20000, abs=40)
        assert [count[name]["value"] for count in counts] == approx([20000] * 2, rel=0.35)
        assert [regions(report, g)[name]["calls"] for g in (0, 1)] == [calls] * 2
    for g in (0, 1):
        assert regions(report, g)["outer"]["total"]["time_s"] >= regions(report, g)["r"]["total"]["time_s"]
        sampled = sum(faults(sample["total"]) for sample in report["groups"][g]["samples"])
        assert sampled == total(report, g)["events"]["page-faults"]["raw"]


@pytest.mark.parametrize("kind", ["", "-all"])
def test_a_program_switches_the_group_itself(served, kind):
    steps = "".join(f"start{kind}=r touch={pages} stop{kind}=r next= " for pages in (1000, 2000, 4000))
    report = marked(served, steps, "-g SW -g page-faults -T 1h")
    assert [region_faults(report, g)["r"] for g in (0, 1)] == approx([5000, 2000], abs=20)
    assert [regions(report, g)["r"]["calls"] for g in (0, 1)] == [2, 1]


@pytest.mark.parametrize(
    ("program", "cause"), [(["true"], "container"), (["work", "register=r"], "finished no region")]
)
def test_a_program_without_regions_gets_the_likely_causes(served, program, cause):
    path = served.program("work") if program[0] == "work" else program[0]
    assert cause in stat(served, "-m", path, *program[1:])["warnings"][0]


def test_where_perf_event_is_denied_regions_come_from_the_kernels_accounting(alone):
    steps = "start-all=all threads=2 start=r touch=3000 spin=20 stop=r end= stop-all=all"
    report = marked(alone.under(alone.program("deny-perf"), "EPERM"), steps)
    assert region_faults(report) == approx({"all": 6000, "r": 6000}, rel=0.02)
    assert value(regions(report)["r"]["total"], "task-clock") >= 4e7
    assert value(regions(report)["r"]["total"], "cpu-migrations") is None


@pytest.mark.root
def test_without_a_steady_cycle_clock_the_time_is_still_right(served, scratch):
    (scratch / "sources").write_text("hpet acpi_pm\n")
    real = "/sys/devices/system/clocksource/clocksource0/available_clocksource"
    hide = f'mount --bind {scratch}/sources {real} && exec "$@"'
    tree = served.under("unshare", "--mount", "sh", "-c", hide, "sh")
    if tree.execute("true", status=None).returncode != 0:
        pytest.skip("needs mount namespaces")
    report = marked(tree, "start=r sleep=200 stop=r")
    assert 0.2 <= regions(report)["r"]["total"]["time_s"] <= report["elapsed_s"]


def test_a_group_shows_a_region_that_ran_only_in_the_turn_of_another(served):
    report = marked(served, "start=r touch=1000 stop=r", "-g page-faults -g minor-faults -T 100s")
    counted, other = (regions(report, group)["r"] for group in (0, 1))
    assert faults(counted["total"]) == approx(1000, abs=10)
    assert (other["calls"], other["total"]["time_s"]) == (1, approx(counted["total"]["time_s"], rel=0.01))
    count = other["total"]["events"]["minor-faults"]
    assert (count["value"], count["code"]) == (None, "no_turn")
