"""Markers whose software events are watched beside several kernel groups of hardware events."""

import pytest
from pytest import approx

from guests.x86.reports import stat
from support.counting import regions, value

MANY = ",".join(f"cpu/event={code}/" for code in range(1, 9))
CASES = {
    "adl": ["-C 0", "-C 4", ""],
    "zen3": [f"-C 0 -g {MANY},instructions,task-clock,page-faults,context-switches"],
}
pytestmark = pytest.mark.parts(*CASES)


def reads_of_2000_pairs(node, options):
    few, many = (
        stat(node.alice, f"-m {options} work repeat={pairs} start=a stop=a")["activity"]["io_calls"]
        for pairs in (10, 2010)
    )
    return many - few


def test_quiet_pairs_make_no_system_call(node):
    assert max(reads_of_2000_pairs(node, options) for options in CASES[node.part]) < 100
    assert reads_of_2000_pairs(node, "-C 0 -g instructions,alignment-faults") >= 4000


def test_faults_and_switches_between_quiet_pairs_are_in_their_regions(node):
    quiet = "repeat=20 start=quiet stop=quiet end="
    steps = f"repeat=30 {quiet} start=faults touch=3 stop=faults {quiet} start=naps sleep=2 stop=naps"
    # Which kernel group has the first turn differs from run to run.
    for options in CASES[node.part] * (6 if node.part == "zen3" else 1):
        found = regions(stat(node.alice, f"-m {options} work {steps} start=busy spin=1 stop=busy"))
        quiet_row, faults, naps, busy = (found[name]["total"] for name in ("quiet", "faults", "naps", "busy"))
        assert [value(row, "page-faults") for row in (quiet_row, faults, naps)] == [0, 90, 0], options
        assert 30 <= value(naps, "context-switches") <= 33, options
        assert value(quiet_row, "context-switches") <= 3, options
        assert value(naps, "task-clock") < 0.2e9 * naps["time_s"], options
        assert value(busy, "task-clock") == approx(1e9 * busy["time_s"], rel=0.03), options
