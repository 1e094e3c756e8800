"""stat -r with -m: regions of the mean run, and their spread."""

import csv
import json

import pytest
from pytest import approx

from support.counting import faults, regions


@pytest.fixture
def three_runs(served, scratch):
    """Run n touches n thousand pages in each of two threads, and only the second reaches 'rare'."""
    script = """n=$(($(cat "$1" 2>/dev/null || echo 0) + 1)); echo $n >"$1"
    [ $n = 2 ] && rare='start=rare touch=300 stop=rare'
    exec "$0" $rare threads=2 start=outer repeat=$n start=inner touch=1000 stop=inner end= stop=outer"""
    program = ["sh", "-c", script, served.program("work"), scratch / "count"]
    served.run("stat", "-m", "-r", 3, "-g", "SW", "-o", scratch / "runs.json", *program)
    return scratch / "runs.json"


def test_a_region_has_the_mean_and_each_run(served, three_runs):
    found = regions(json.loads(three_runs.read_text()))
    inner, rare = found["inner"], found["rare"]
    assert (inner["parent"], inner["calls"], inner["thread_count"], inner["threads"]) == ("outer", 4, 2, [])
    assert faults(inner["total"]) == approx(4000, abs=20)
    assert [(run["calls"], faults(run)) for run in inner["runs"]] == [
        (2 * n, approx(2000 * n, abs=20)) for n in (1, 2, 3)
    ]
    assert inner["total"]["time_s"] == approx(sum(run["time_s"] for run in inner["runs"]) / 3)
    assert inner["spread"]["events"]["page-faults"]["deviation"] == approx(2000, abs=20)
    assert faults(rare["total"]) == approx(100, abs=3)
    assert [faults(run) for run in rare["runs"]] == [0, approx(300, abs=5), 0]

    lines = csv.DictReader(served.run("report", three_runs, "--csv").stdout.splitlines())
    calls = [
        line
        for line in lines
        if (line["scope"], line["region"], line["name"]) == ("run_region", "inner", "calls")
    ]
    assert [(line["run"], line["value"]) for line in calls] == [("1", "2"), ("2", "4"), ("3", "6")]
    assert "Lowest run" in served.run("report", three_runs).stdout.partition("Region inner")[2]


@pytest.mark.parametrize(("pages", "status"), [(5000, 0), (7000, 3)])
def test_a_gate_lets_a_region_change_within_its_spread(served, scratch, three_runs, pages, status):
    steps = ["start=inner", f"touch={pages}", "stop=inner"]
    served.run("stat", "-m", "-r", 2, "-g", "SW", "-o", scratch / "new.json", served.program("work"), *steps)
    served.run(
        "report", three_runs, scratch / "new.json", "--fail-above", "page-faults@inner=5%", status=status
    )
