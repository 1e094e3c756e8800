"""A region's time is the wall time in which any thread was inside it, and its total is the whole run's."""

import csv
import io
import re

import pytest
from pytest import approx

from support.counting import CPUS, faults, regions, stat, stat_work, value


def task(tree, steps, options="-g SW"):
    return regions(stat_work(tree, "-m " + options, steps))["task"]


def thread_times(region):
    return [thread["time_s"] for thread in region["threads"]]


@pytest.mark.parametrize("calls", [1, 40])
def test_threads_one_after_another_add_up(served, calls):
    region = task(served, f"repeat=10 threads=1 repeat={calls} start=task spin={40 // calls} stop=task")
    assert region["total"]["time_s"] == approx(sum(thread_times(region)), rel=1e-3)
    assert region["exclusive_s"] == approx(region["total"]["time_s"], rel=1e-3)
    assert value(region["total"], "CPUs utilized") <= 1


@pytest.mark.parametrize("calls", [1, 30])
def test_a_new_pool_for_each_step_adds_the_steps(served, calls):
    region = task(served, f"repeat=4 children=3 repeat={calls} start=task sleep={300 // calls} stop=task")
    assert region["total"]["time_s"] == approx(sum(thread_times(region)) / 3, rel=0.2)


@pytest.mark.parametrize("calls", [3, 100])
def test_threads_side_by_side_take_as_long_as_the_longest(served, calls):
    call = f"meet=4 start=task meet=4 sleep={600 // calls} stop=task sleep=5"
    region = task(served, f"threads=4 register=task repeat={calls} {call}")
    assert region["total"]["time_s"] == approx(max(thread_times(region)), rel=0.1)


@pytest.mark.parametrize("calls", [5, 300])
def test_lasting_threads_that_take_turns_add_up(served, calls):
    region = task(served, f"threads=3 repeat={calls} lock= start=task sleep=1 stop=task unlock= meet=3")
    assert region["total"]["time_s"] == approx(sum(thread_times(region)), rel=0.03)


def test_short_calls_use_no_more_cpus_than_there_are(served):
    region = task(served.under("taskset", "-c", CPUS[0]), "threads=4 repeat=20000 start=task stop=task")
    assert region["calls"] == 80000
    assert max(value(row, "CPUs utilized") for row in [region["total"], *region["threads"]]) <= 1.001


def test_the_time_survives_saving_and_merging_over_ranks(served, scratch):
    steps = ["repeat=5", "threads=1", "start=task", "spin=20", "stop=task"]
    files = [scratch / f"{rank}.json" for rank in range(2)]
    for rank, file in enumerate(files):
        ranked = served.with_variables(PMI_RANK=rank, PMI_SIZE=2)
        ranked.run("stat", "-m", "-g", "SW", "-o", scratch / "%r.json", served.program("work"), *steps)
        assert file.exists()
    region = regions(served.json("report", *files))["task"]
    assert region["total"]["time_s"] == approx(sum(thread_times(region)), rel=1e-3)
    assert region["exclusive_s"] == approx(region["total"]["time_s"], rel=1e-3)
    assert value(region["total"], "CPUs utilized") <= 1


def perfctr(tree, steps, *options):
    return tree.likwid(
        "perfctr", "-m", "-C", "N:0", "-g", "SW", *options, tree.program("work"), *steps.split()
    )


def test_likwids_column_of_a_cpu_has_the_time_of_all_its_threads(served):
    done = perfctr(served, "repeat=5 threads=1 start=task spin=20 stop=task", "-O")
    rows = {row[0]: row[1] for row in csv.reader(io.StringIO(done.stdout)) if len(row) > 1}
    assert float(rows["RDTSC Runtime [s]"]) >= 0.1
    assert float(rows["CPUs utilized"]) <= 1
    assert "TOO SHORT" not in done.stderr


def test_likwid_perfctr_flags_empty_regions(served):
    done = perfctr(served, "repeat=500000 start=empty stop=empty")
    assert "empty: TOO SHORT to trust" in done.stderr
    assert float(re.search(r"CPUs utilized +\| +([\d.]+)", done.stdout)[1]) <= 1.001


@pytest.mark.parametrize("threads", ["threads=1 repeat=200", "repeat=200 threads=1"])
def test_with_groups_that_take_turns_a_regions_total_is_the_whole_runs(served, threads):
    steps = f"{threads} start=task touch=50 sleep=4 stop=task"
    report = stat_work(served, "-m -g page-faults -g task-clock -T 50ms", steps)
    first, second = regions(report)["task"], regions(report, 1)["task"]
    assert first["calls"] == second["calls"] == 200
    assert first["total"]["time_s"] == approx(second["total"]["time_s"], rel=1e-3)
    assert first["total"]["time_s"] >= 0.8
    assert faults(first["total"]) == approx(10000, rel=0.3)
    assert first["total"]["events"]["page-faults"]["coverage"] == approx(0.5, abs=0.2)


@pytest.mark.parametrize(
    ("calls", "inside_us", "outside_us"), [(15, 9000, 20000), (300, 1000, 2000), (3000, 50, 400)]
)
def test_threads_that_overlap_by_chance_have_the_time_of_their_own_clock(
    served, calls, inside_us, outside_us
):
    report = stat(served, "-m", "-g", "TIME", served.program("marker-overlaps"), calls, inside_us, outside_us)
    assert regions(report)["r"]["total"]["time_s"] == approx(float(report["stdout"]), rel=0.05)
