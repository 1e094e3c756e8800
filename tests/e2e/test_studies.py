"""hwtally report on many runs, and regions on a page's timelines."""

import csv
import json
import re

import pytest
from pytest import approx

from support import results
from support.counting import CPUS, needs_two_cpus, regions, stat_work


def saved(scratch, *runs):
    for number, run in enumerate(runs):
        (scratch / f"{number}.json").write_text(json.dumps(run))
    return [scratch / f"{number}.json" for number in range(len(runs))]


def run_of(elapsed_s, solve_s=10, **fields):
    solve = results.region("solve", None, solve_s, solve_s)
    return results.run(total=results.row(elapsed_s, 1.5), regions=[solve], elapsed_s=elapsed_s, **fields)


def line(study, name, region=None):
    (found,) = (each for each in study["figures"] if (each["name"], each["region"]) == (name, region))
    return [value["value"] for value in found["values"]]


def test_speed_up_is_against_the_fewest_threads(tree, scratch):
    files = saved(
        scratch,
        *(run_of(s, solve, omp_num_threads=n) for n, s, solve in ((16, 20, 5), (2, 80, 40), (4, 50, 20))),
    )
    study = tree.json("report", *files)
    assert (study["over"], [run["count"] for run in study["runs"]]) == ("OpenMP threads", [2, 4, 16])
    assert (line(study, "Speed-up"), line(study, "Efficiency")) == ([1, 1.6, 4], [100, 80, 50])
    assert (line(study, "Speed-up", "solve"), line(study, "Efficiency", "solve")) == ([1, 2, 8], [100] * 3)
    assert line(study, "CPI") == [1.5] * 3

    text = tree.run("report", *files).stdout
    assert re.search(r"^ +4 +50 +1.600 +80 ", text, re.MULTILINE)
    lines = csv.DictReader(tree.run("report", *files, "--csv").stdout.splitlines())
    assert {"count": "16", "name": "Efficiency", "value": "50"}.items() <= list(lines)[8].items()
    page = tree.run("report", *files, "--html").stdout
    assert 'aria-label="Speed-up"' in page and "region solve" in page and "ideal" in page
    (scratch / "study.json").write_text(json.dumps(study))
    assert tree.run("report", scratch / "study.json").stdout == text


@pytest.mark.parametrize("flaw", [{"exit_status": 1}, {"partial": True}])
def test_a_run_that_left_work_undone_is_no_gain_and_no_base(tree, scratch, flaw):
    study = tree.json("report", *saved(scratch, run_of(1, **flaw), run_of(60), run_of(40)), "--over", "1,2,4")
    assert (line(study, "Speed-up"), line(study, "Efficiency")) == ([None, 1, 1.5], [None, 100, 75])
    assert "0.json" in study["warnings"][0]


def test_runs_that_are_alike_get_no_speed_up(tree, scratch):
    files = saved(scratch, run_of(3), run_of(2), run_of(1))
    study = tree.json("report", *files)
    assert line(study, "Elapsed") == [3, 2, 1] and "--over" in study["notes"][-1]
    assert not any(figure["name"] == "Speed-up" for figure in study["figures"])
    assert "one number for each" in tree.run("report", *files, "--over", "1,2", status=2).stderr


@needs_two_cpus
@pytest.mark.parametrize("way", ["OpenMP threads", "CPUs", "Busy threads"])
def test_the_results_tell_their_threads(served, scratch, way):
    runs = []
    for count in (2, 1):
        tree = served.with_variables(OMP_NUM_THREADS=count) if way == "OpenMP threads" else served
        options = "-C " + ",".join(map(str, CPUS[:count])) if way == "CPUs" else ""
        runs.append(stat_work(tree, options, f"threads={count} spin=300"))
    study = served.json("report", "--study", *saved(scratch, *runs))
    assert (study["over"], [run["count"] for run in study["runs"]]) == (way, [1, 2])


def test_a_page_shows_when_regions_were_open(served, scratch):
    steps = "repeat=2 start=a sleep=200 stop=a sleep=200 end= repeat=50 start=b sleep=5 stop=b"
    report = stat_work(served, "-m -t 50ms -g SW", steps)
    a, b = (regions(report)[name] for name in "ab")
    first, second = a["active"]["periods"]
    assert a["active"]["exact"] and not b["active"]["exact"]
    assert sum(each["end_ns"] - each["begin_ns"] for each in (first, second)) == approx(
        1e9 * a["total"]["time_s"], rel=0.01
    )
    assert (
        second["begin_ns"] - first["end_ns"] > 2e8
        and b["active"]["periods"][0]["begin_ns"] - second["end_ns"] > 2e8
    )
    assert b["active"]["periods"][-1]["end_ns"] == approx(1e9 * report["elapsed_s"], rel=0.2)

    page = served.run("report", *saved(scratch, report), "--html").stdout
    lanes = {
        name: (style, path)
        for style, path, name in re.findall(r"class='lane c\d(.*?)' d='(.*?)'><title>(\w+)", page)
    }
    assert (lanes["a"][0], lanes["a"][1].count("M"), lanes["b"][0]) == ("", 2, " sparse")
