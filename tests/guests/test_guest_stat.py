"""stat on a real PMU driver, for a user to whom the kernel itself gives no counter."""

import pytest
from pytest import approx

from support.counting import stat, total, value
from support.guest_tree import instruction_events

MILLION = 10**6
START_UP = 200_000
"""More instructions than the loader and libc take."""


def count_loop(tree, options, instructions, *rest):
    return stat(tree, *options.split(), tree.program("loop"), f"{instructions:012}", *rest)


def is_loop(count, instructions):
    return instructions < count < instructions + START_UP


def test_a_longer_loop_adds_exactly_its_instructions(alice):
    lengths = [200, MILLION, 5000 * MILLION]  # the last wraps a counter of 32 bits
    rows = [total(count_loop(alice, "-g CPI", length)) for length in lengths]
    (around,) = {value(row, "instructions") - length for row, length in zip(rows, lengths, strict=True)}
    assert 0 < around < START_UP
    assert [value(row, "cycles") for row in rows] == [length + around for length in lengths]
    assert value(rows[-1], "CPI") == 1


def test_threads_are_counted(alice):
    assert is_loop(value(total(count_loop(alice, "-g CPI", 20 * MILLION, 5)), "instructions"), 100 * MILLION)


@pytest.mark.parametrize("group", [instruction_events(6), instruction_events(6) + ",cycles"])
def test_as_many_events_as_counters_have_full_coverage(alice, group):
    events = total(count_loop(alice, f"-g {group}", 100 * MILLION))["events"]
    assert list(events) == group.split(",")
    ((count, coverage),) = {(event["value"], event["coverage"]) for event in events.values()}
    assert is_loop(count, 100 * MILLION)
    assert coverage == 1


@pytest.mark.parametrize(("count", "options"), [(7, ""), (12, ""), (12, "-c 0")])
def test_more_events_are_multiplexed_and_scaled(alice, count, options):
    events = total(count_loop(alice, f"-g {instruction_events(count)} {options}", 1000 * MILLION))["events"]
    assert [event["value"] for event in events.values()] == approx(count * [1000 * MILLION], rel=0.01)
    assert [event["coverage"] for event in events.values()] == approx(count * [0.5], abs=0.05)


def test_two_sessions_share_the_counters(alice):
    """The outer one has all of the inner's start-up and a seventh of the loop, which costs it 40 million."""
    six = instruction_events(6)
    inner = [alice.hwtally, "stat", "-o", "/dev/null", "-g", six, alice.program("loop"), 6000 * MILLION]
    events = total(stat(alice, "-g", six, *inner))["events"].values()
    assert [event["value"] for event in events] == approx(6 * [6000 * MILLION], rel=0.02)
    assert all(event["coverage"] < 0.6 for event in events)


def test_groups_take_turns_and_a_timeline_adds_up(alice):
    report = count_loop(alice, "-g instructions -g r8 -t 50ms", 1000 * MILLION)
    events = [total(report, 0)["events"]["instructions"], total(report, 1)["events"]["r8"]]
    assert [event["value"] for event in events] == approx(2 * [1000 * MILLION], rel=0.1)
    counts = [event["raw"] for event in events]
    assert sum(counts) == approx(1000 * MILLION, rel=0.005)
    samples = report["groups"][1]["samples"]
    assert sum(value(sample["total"], "r8") or 0 for sample in samples) == counts[1]


def test_each_cpu_has_its_own_count(alice, second_cpu):
    (group,) = count_loop(alice, "-g CPI -c 0,1", 200 * MILLION, 1, 0, 1, 1)["groups"]
    counts = {row["cpu"]: value(row, "instructions") for row in group["cpus"]}
    assert counts == approx({0: 200 * MILLION, 1: 400 * MILLION}, rel=0.02)
    assert sum(counts.values()) == value(group["total"], "instructions")
    assert {row["events"]["instructions"]["coverage"] for row in group["cpus"]} == {1}


def test_time_on_other_cpus_is_not_scaled_up(alice, second_cpu):
    events = total(count_loop(alice, f"-g {instruction_events(12)} -c 1", 500 * MILLION, 1, 0, 1, 0))[
        "events"
    ]
    assert [event["value"] for event in events.values()] == approx(12 * [500 * MILLION], rel=0.02)


def test_a_pinned_program_is_counted_on_its_cpu(alice, second_cpu):
    (row,) = count_loop(alice, "-g CPI -C 1", 200 * MILLION)["groups"][0]["cpus"]
    assert (row["cpu"], value(row, "instructions")) == (1, approx(200 * MILLION, rel=0.02))


@pytest.mark.parametrize(
    ("options", "right"),
    [
        ("-g instructions:k", "count_kernel_mode"),
        ("-g r8:uk", "count_kernel_mode"),
        ("-g CPI --system", "count_whole_cpus"),
    ],
)
def test_what_needs_a_right_is_refused(alice, options, right):
    done = alice.run("stat", *options.split(), "echo", "ran", status=125)
    assert done.stdout == ""
    assert right in done.stderr


def test_the_group_hwtally_may_count_kernel_mode_and_whole_cpus(alice):
    bob = alice.as_user("bob")
    row = total(count_loop(bob, "-g instructions,instructions:k,instructions:uk", 10 * MILLION))
    user, kernel, both = (event["value"] for event in row["events"].values())
    assert is_loop(user, 10 * MILLION)
    assert kernel > 100_000
    assert both == approx(user + kernel, rel=0.001)
    whole_cpu = value(total(count_loop(bob, "-g CPI --system", 2000 * MILLION)), "instructions")
    assert 2000 * MILLION < whole_cpu < 2020 * MILLION


def test_an_event_that_the_core_lacks_is_not_zero(alice):
    row = total(count_loop(alice, "-g INST_RETIRED,branch-misses,L1D_CACHE_REFILL,r4", MILLION))
    counted, *lacking = (event["value"] for event in row["events"].values())
    assert is_loop(counted, MILLION)
    assert lacking == 3 * [None]
    assert "does not implement" in alice.run("stat", "-g", "r3", "true", status=125).stderr


def test_without_the_daemon_the_kernels_accounting_stands_in(unserved):
    report = count_loop(unserved, "", 500 * MILLION)
    assert (report["source"], report["groups"][0]["name"]) == ("wait4 and /proc", "SW")
    assert value(total(report), "task-clock") == approx(500 * MILLION, rel=0.05)
    assert "kernel.perf_event_paranoid is 3" in report["warnings"][0]
    assert "sudo sysctl kernel.perf_event_paranoid=2" in report["warnings"][0]
    refused = unserved.run("stat", "-g", "instructions", "echo", "ran", status=125)
    assert refused.stdout == ""
    assert "kernel.perf_event_paranoid is 3" in refused.stderr


def test_a_private_daemon_counts_where_the_kernel_allows_it(unserved):
    with unserved.guest.setting("/proc/sys/kernel/perf_event_paranoid", 2):
        assert is_loop(value(total(count_loop(unserved, "-g CPI", MILLION)), "instructions"), MILLION)
