"""Measurements beside each other, beside jobs and beside perf."""

from contextlib import ExitStack, contextmanager

import pytest
from pytest import approx

from guests.x86.reports import TOP_DOWN, coverages, notes, region, stat
from support.counting import total, value
from support.tree import strict_json

FOR_EVER = "sleep 1000000"
PERF_TOP_DOWN = f"perf stat -a -e '{{slots,topdown-retiring}}' {FOR_EVER}"
SHARES = approx(TOP_DOWN, abs=0.6)


@contextmanager
def beside(node, command):
    """Once it counts."""
    with node.background(command, settle_s=1):
        if command.startswith("hwtally"):
            node.output("until hwtally status | grep -q running; do sleep 0.05; done")
        elif command.startswith("perf") and command.endswith(FOR_EVER):
            node.output("until pidof sleep; do sleep 0.05; done")  # perf has its counters before its child
        yield


def shares(row):
    return {name: value(row, name) for name in TOP_DOWN}


@pytest.mark.parts("icx", "spr", "gnr")
def test_top_down_is_counted_while_perf_holds_the_slots_counter(node):
    with beside(node, PERF_TOP_DOWN):
        rows = [total(stat(node.alice, "-g TMA spin 30")), region(stat(node.alice, "-m -g TMA spin 30"))]
        rows.append(total(stat(node.root, "-g TMA --system -c 0 -S 0.2")))
    for row in rows:
        assert shares(row) == SHARES
        assert coverages(row) == {1}
    assert "topdown-retiring" in total(stat(node.alice, "-g TMA spin 10"))["events"]


@pytest.mark.parts("spr")
@pytest.mark.configuration("jobs.period_ms = 200")
@pytest.mark.parametrize("rival", [PERF_TOP_DOWN, f"hwtally stat -g CACHES --system {FOR_EVER}"])
def test_a_job_that_starts_beside_others_is_counted_in_full_once_they_have_gone(node, rival):
    with ExitStack() as others:
        others.enter_context(beside(node, rival))
        with node.job("beside", "-g", "TMA", cpus="4-7") as run:
            others.close()
            run("spin 100")
    row = total(node.root.json("job", "show", "beside"))
    assert shares(row) == SHARES
    assert coverages(row) == {1}


@pytest.mark.parts("spr")
@pytest.mark.parametrize("mode", ["", "-m"])
def test_one_top_down_metric_under_two_names(node, mode):
    report = stat(
        node.alice, f"{mode} -g cycles,topdown-retiring,topdown-fe-bound,cpu/topdown-retiring/ spin 30"
    )
    row = region(report) if mode else total(report)
    counts = {name: event["value"] for name, event in row["events"].items()}
    assert counts["cpu/topdown-retiring/"] == counts["topdown-retiring"]
    assert counts["topdown-retiring"] == approx(0.4 * counts["cpu/slots/"], rel=0.01)
    assert coverages(row) == {1}


@pytest.mark.parts("icx", "spr", "gnr", "adl")
def test_a_command_beside_a_session_on_all_cpus_is_counted_in_full(node):
    with beside(node, f"hwtally stat -g CLOCK --system {FOR_EVER}"):
        report = stat(node.alice, "-g BRANCH spin 30")
    assert coverages(total(report)) == {1}
    assert value(total(report), "CPI") == approx(0.5, rel=0.01)
    assert value(total(report), "Branch miss ratio") is not None


@pytest.mark.parts("spr")
@pytest.mark.parametrize(("outer", "inner"), [("CLOCK", "BRANCH"), ("TMA", "TMA")])
def test_one_stat_inside_another(node, outer, inner):
    script = f"hwtally stat -o outer.json -g {outer} hwtally stat -o inner.json -g {inner} spin 40"
    for name in ("outer", "inner"):
        row = total(strict_json(node.output(f"{script} && cat {name}.json && rm *er.json", "alice")))
        assert coverages(row) == {1}
        assert inner != "TMA" or shares(row) == SHARES


@pytest.mark.parts("zen3")
def test_side_figures_give_way_to_a_session_on_all_cpus(node):
    with beside(node, f"hwtally stat -g CLOCK --system {FOR_EVER}"):
        report = stat(node.alice, "-g FLOPS_DP spin 30")
    row = total(report)
    assert (row["metrics"]["DP operations"]["coverage"], value(row, "CPI")) == (1, None)
    assert "a session on all that runs on CPUs 0-7" in row["metrics"]["CPI"]["reason"]


@pytest.mark.parts("zen3")
def test_events_take_turns_on_the_one_counter_that_is_left(node):
    with beside(node, f"hwtally stat -g r1,r2,r4,r5 --system {FOR_EVER}"):
        row = total(stat(node.alice, "-g r7,r8,task-clock spin 100"))
    microseconds = value(row, "task-clock") / 1000
    assert [value(row, "r7"), value(row, "r8")] == approx([8 * microseconds, 9 * microseconds], rel=0.03)
    assert 0.4 < row["events"]["r7"]["coverage"] < 0.6


@pytest.mark.parts("zen3")
@pytest.mark.parametrize(
    ("rival", "holder"),
    [
        (f"hwtally stat -g r1,r2,r4,r5,r6 --system {FOR_EVER}", "a session on all that runs on CPUs 0-7"),
        (f"perf stat -a -e '{{r1,r2,r4,r5,r6}}' {FOR_EVER}", "another program (such as perf)"),
    ],
)
def test_who_holds_the_counters_is_told_when_they_run_out(node, rival, holder):
    with beside(node, rival):
        report = stat(node.alice, "-g BRANCH spin 30")
    assert value(total(report), "Branch miss ratio") is None
    assert f"held by {holder} and the NMI watchdog" in notes(report)
    assert "held by" not in notes(stat(node.alice, "-g BRANCH spin 10"))


@pytest.mark.parts("zen3")
def test_a_session_that_takes_the_counters_later_is_named_too(node):
    command = "spin 20; hwtally stat -g r1,r2,r4,r5,r6 --system -o /dev/null spin 60"
    report = stat(node.root, f"-g r7,r8 sh -c '{command}'")
    assert max(coverages(total(report))) < 0.9
    assert "held by a session on all that runs on CPUs 0-7" in notes(report)
