"""Alder Lake, with P-cores on CPUs 0-3 and E-cores on 4 and 5."""

import pytest
from pytest import approx

from guests.x86.reports import TOP_DOWN, coverages, region, stat
from support.counting import total, value

pytestmark = pytest.mark.parts("adl")
# The program is on a P-core for 40 ms or more of its 100, and then on an E-core.
MOVING = "sh -c 'taskset 1 spin 100 & sleep 0.05; taskset -p 10 $! >/dev/null; wait'"
IN_EVERY_MODE = pytest.mark.parametrize("mode", ["", "-c 0-5", "-m"])


def moving(node, mode, group, program=MOVING):
    report = stat(node.alice, f"{mode} -g {group} {program}")
    return region(report) if mode == "-m" else total(report)


def counts(row):
    return {name: event["value"] for name, event in row["events"].items()}


@pytest.mark.parametrize("group", ["DATA", "L2CACHE", "FLOPS_DP", "TMA"])
@pytest.mark.parametrize(("cpus", "threads"), [("0", 1), ("4", 1), ("0,4", 2)])
def test_markers_count_the_same_as_a_session(node, group, cpus, threads):
    command = f"-g {group} -C {cpus} spin 100 {threads}"
    plain, marked = total(stat(node.alice, command)), region(stat(node.alice, f"-m {command}"))
    ratios = [name for name, figure in plain["metrics"].items() if figure["unit"] in ("", "%", "1/kinstr")]
    assert {name: value(marked, name) for name in ratios} == approx(
        {name: value(plain, name) for name in ratios}, rel=0.02, abs=0.01
    )
    both = counts(plain).keys() & counts(marked).keys()
    assert {name: counts(marked)[name] for name in both} == approx(
        {name: counts(plain)[name] for name in both}, rel=0.06, abs=1e5
    )
    assert coverages(marked) == {1}
    if group == "FLOPS_DP":
        assert (value(marked, "DP operations") is not None) == (cpus == "0")


@IN_EVERY_MODE
def test_a_program_that_moves_to_the_other_kind_is_counted_on_each(node, mode):
    row = moving(node, mode, "cpu_core/instructions/,cpu_atom/instructions/,instructions")
    on_p, on_e, everywhere = counts(row).values()
    assert on_p + on_e == approx(everywhere, rel=0.001)
    assert everywhere == approx(6000 * 100_000, rel=0.02 if mode == "-m" else 0.3)
    assert 0.2 < on_p / everywhere < 0.8
    assert coverages(row) == {1}


def test_an_event_of_one_kind_alone_is_not_scaled_for_the_time_on_the_other(node):
    row = region(stat(node.alice, f"-m -g cpu_core/instructions/ {MOVING}"))
    assert 0.2 < counts(row)["cpu_core/instructions/"] / (6000 * 100_000) < 0.8
    assert coverages(row) == {1}


@IN_EVERY_MODE
def test_turns_on_one_kind_are_scaled_to_the_time_there(node, mode):
    events = [f"cpu_core/event={code}/" for code in range(1, 7)]  # these have four counters
    # So long that a stall of QEMU's between two turns does not show.
    longer = MOVING.replace("spin 100", "spin 500").replace("sleep 0.05", "sleep 0.3")
    row = moving(node, mode, ",".join([*events, "cpu_atom/instructions/", "task-clock"]), longer)
    on_p_us = counts(row)["task-clock"] / 1000 - counts(row)["cpu_atom/instructions/"] / 6000
    assert [counts(row)[event] for event in events] == approx([n * on_p_us for n in range(2, 8)], rel=0.04)
    assert max(row["events"][event]["coverage"] for event in events) < 0.7


def test_a_region_that_visits_an_e_core_has_no_flops(node):
    row = region(stat(node.alice, f"-m -g FLOPS_DP {MOVING}"))
    assert "kind of core that lacks the event" in row["metrics"]["DP operations"]["reason"]
    assert value(row, "CPI") == approx(0.5, rel=0.01)


@pytest.mark.parametrize("place", ["-C 0 spin 30", "-C 4 spin 30", MOVING])
def test_top_down_on_either_kind(node, place):
    row = total(stat(node.alice, f"-g TMA {place}"))
    assert {name: value(row, name) for name in TOP_DOWN} == approx(TOP_DOWN, abs=0.6)


def test_an_alias_that_linux_pads_with_nul(node):
    assert "\\0" in node.output("od -c /sys/bus/event_source/devices/cpu_*/events/topdown-retiring")
    row = total(stat(node.alice, "-g cpu_atom/topdown-retiring/,cycles -C 4 spin 30"))
    assert counts(row)["cpu_atom/topdown-retiring/"] == approx(0.4 * 5 * counts(row)["cycles"], rel=0.01)
