"""hwtally report --fail-above and --fail-below."""

import json

import pytest

from support import results


def run_with(cpi=1.0, flops=1000, solve=10, runs=(), elapsed_s=60, **fields):
    regions = [results.region("solve", None, solve, solve), results.region("a[1]*", None, 2, 2)]
    result = results.run(total=results.row(60, cpi, flops), regions=regions, elapsed_s=elapsed_s, **fields)
    if runs:
        result["runs"] = len(runs)
        result["groups"][0]["runs"] = [results.row(60 * each, each) for each in runs]
    return result


def judged(tree, scratch, a, b, *options, status):
    for name, result in (("a", a), ("b", b)):
        (scratch / name).write_text(json.dumps(result))
    done = tree.run("report", scratch / "a", scratch / "b", "--json", *options, status=status)
    assert status == 2 or json.loads(done.stdout)["kind"] == "comparison"
    return done.stderr


@pytest.mark.parametrize(
    ("after", "limit", "status", "words"),
    [
        ({"cpi": 1.05}, "above CPI=5%", 0, "passed: CPI in MEM_DP: from 1 to 1.05 (+5.00%)"),
        ({"cpi": 1.051}, "above cpi = 5 %", 3, "FAILED: CPI"),
        ({"cpi": 0.5}, "above CPI=0%", 0, "-50.00%"),
        ({"flops": 940}, "below DP FLOP rate [MFLOP/s]=5%", 3, "where the limit is -5%"),
        ({"flops": 960}, "below DP FLOP rate=-5%", 0, "passed"),
        ({"elapsed_s": 70}, "above Elapsed=10%", 3, "+16.67%"),
        ({"solve": 12}, "above Time@solve=10%", 3, "FAILED: Time@solve"),
        ({"solve": 12}, "above Time@a[1]*=10%", 0, "passed: Time@a[1]*"),
        ({"solve": 12}, "above Time@*=10%", 3, "passed: Time@a[1]*"),
        ({"cpi": None}, "above CPI=5%", 3, "missing in B: it had no counter"),
        ({}, "above CPU=5%", 3, "did you mean CPI?"),
        ({}, "above Time@solver=5%", 3, "region or function 'solver'"),
        ({"exit_status": 1}, "above CPI=5%", 3, "FAILED: B: the program failed"),
        ({"partial": True}, "above CPI=5%", 3, "partial"),
        ({}, "above CPI=5", 2, "a percentage"),
        ({}, "above CPI=-5%", 2, "a percentage"),
        ({}, "below =5%", 2, "a percentage"),
    ],
)
def test_a_limit_decides_the_status(tree, scratch, after, limit, status, words):
    way, text = limit.split(" ", 1)
    assert words in judged(tree, scratch, run_with(), run_with(**after), f"--fail-{way}", text, status=status)


def test_a_rise_from_nothing_is_beyond_every_limit(tree, scratch):
    pair = run_with(flops=0), run_with(flops=1)
    assert "FAILED" in judged(tree, scratch, *pair, "--fail-above", "DP FLOP rate=1000%", status=3)
    assert "passed" in judged(tree, scratch, *pair, "--fail-below", "DP FLOP rate=0%", status=0)


@pytest.mark.parametrize(("runs", "status"), [((1.05, 1.35), 0), ((1.15, 1.25), 3)])
@pytest.mark.parametrize("name", ["CPI", "Elapsed"])
def test_a_change_within_the_spread_passes(tree, scratch, name, runs, status):
    pair = run_with(runs=(0.9, 1.1)), run_with(cpi=1.2, elapsed_s=72, runs=runs)
    said = judged(tree, scratch, *pair, "--fail-above", f"{name}=5%", status=status)
    assert ("within the spread" in said) == (status == 0)


def test_real_runs_are_judged(served, scratch):
    for name, pages in (("a", 5000), ("b", 6000)):
        served.run(
            "stat", "-g", "SW", "-o", scratch / f"{name}.json", served.program("work"), f"touch={pages}"
        )
    files = scratch / "a.json", scratch / "b.json"
    assert "FAILED" in served.run("report", *files, "--fail-above", "page-faults=15%", status=3).stderr
    assert "passed" in served.run("report", *files, "--fail-above", "page-faults=25%").stderr
    assert "two results" in served.run("report", files[0], "--fail-above", "page-faults=5%", status=2).stderr


def test_many_runs_tell_a_change_though_their_ranges_overlap(tree, scratch):
    before, after = run_with(1, runs=[0.99, 1.01] * 10), run_with(1.19, runs=[1, *[1.2] * 19])
    assert "FAILED" in judged(tree, scratch, before, after, "--fail-above", "CPI=5%", status=3)
