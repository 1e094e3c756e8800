"""Markers on a real PMU driver, for a user to whom the kernel itself gives no counter."""

import math
import signal

import pytest
from pytest import approx

from guests.rig.accessd import root_daemon
from support.counting import stat, value
from support.guest_tree import instruction_events

MILLION = 10**6
USER_ACCESS = "/proc/sys/kernel/perf_user_access"
BOTH = "cycles,instructions"


@pytest.fixture(scope="module", autouse=True)
def user_access(guest):
    with guest.setting(USER_ACCESS, 1):
        yield


@pytest.fixture(scope="module")
def revocable(guest, unserved):
    with root_daemon(guest, "[markers]\nrevocable = true") as socket:
        yield unserved.with_variables(HWTALLY_SOCKET=socket)


@pytest.fixture(params=["mrs", "perf_user_access=0", "revocable"])
def any_way(request, guest):
    """Each way of reading the counters."""
    with guest.setting(USER_ACCESS, int(request.param != "perf_user_access=0")):
        yield request.getfixturevalue("revocable" if request.param == "revocable" else "alice")


def play(tree, group, scene, instructions, times, **options):
    command = [tree.program("regions"), scene, instructions, times]
    return stat(tree, "-m", "-g", *group.split(), *command, **options)["groups"]


def region(group, name="loop"):
    (found,) = (region for region in group["regions"] if region["name"] == name)
    return found


def check_loop(group, row, calls, instructions, event="instructions"):
    """The markers add to each call no more than the report says that a pair costs.

    After a context switch or an overflow, the stop first reads the counters' pages anew. hwtally and its
    daemon share the guest's one CPU, so any region of a millisecond may have a switch."""
    cost = value(group["markers"]["pair_cost"], event)
    assert 0 < cost < 2000
    cost += 100 * (instructions >= MILLION)
    assert calls * instructions < value(row, event) <= calls * (instructions + cost)
    assert row["events"][event]["coverage"] == 1


@pytest.mark.parametrize(("instructions", "calls"), [(200, 1), (MILLION, 100)])
def test_a_region_has_its_instructions_within_the_stated_cost(any_way, instructions, calls):
    (group,) = play(any_way, "CPI", "loops", instructions, calls)
    loop = region(group)
    assert (loop["calls"], loop["too_short"]) == (calls, instructions == 200)
    for event in "instructions", "cycles":
        check_loop(group, loop["total"], calls, instructions, event)
    if not loop["too_short"]:
        assert loop["total"]["time_s"] == approx(calls * instructions / 1e9, rel=0.02)
        assert value(loop["total"], "task-clock") == approx(calls * instructions, rel=0.02)


def test_the_stated_cost_is_what_a_pair_adds_to_the_region_around_it(any_way):
    (group,) = play(any_way, BOTH, "pairs-by-buffer", 0, 1000)
    stated = value(group["markers"]["pair_cost"], "instructions")
    assert value(region(group, "pairs")["total"], "instructions") / 1000 == approx(stated, rel=0.25)


@pytest.mark.parametrize("events", [BOTH, "CPI", instruction_events(6)])
def test_a_warm_pair_makes_no_system_call(alice, events):
    (group,) = play(alice, events, "sealed", MILLION, 100)
    check_loop(group, region(group)["total"], 100, MILLION, list(group["total"]["events"])[-1])


def test_software_events_beside_hardware_ones_need_no_system_call(any_way, request):
    (group,) = play(any_way, "page-faults,task-clock," + BOTH, "pairs", 0, 10_000)
    pairs = region(group, "pairs")["total"]
    in_kernel = pairs["time_s"] * 1e9 - value(pairs, "instructions")  # an instruction takes a nanosecond
    assert (in_kernel < 100 * 10_000) == (request.node.callspec.params["any_way"] == "mrs")
    assert value(region(group, "empty")["total"], "page-faults") < 3
    assert value(pairs, "task-clock") == approx(pairs["time_s"] * 1e9, rel=0.05)


def test_the_default_group_has_a_regions_instructions(alice):
    (group,) = play(alice, "OVERVIEW", "loops", 10 * MILLION, 10)
    assert value(region(group)["total"], "instructions") == approx(100 * MILLION, rel=0.001)
    assert value(region(group)["total"], "task-clock") == approx(100 * MILLION, rel=0.02)


def test_the_seal_stops_a_pair_that_makes_one(alice, revocable):
    play(revocable, BOTH, "sealed", MILLION, 1, status=128 + signal.SIGSYS)
    with alice.guest.setting(USER_ACCESS, 0):
        play(alice, BOTH, "sealed", MILLION, 1, status=128 + signal.SIGSYS)


def test_six_events_have_full_coverage(any_way):
    (group,) = play(any_way, instruction_events(6), "loops", 10 * MILLION, 10)
    for event in instruction_events(6).split(","):
        check_loop(group, region(group)["total"], 10, 10 * MILLION, event)
        assert group["total"]["events"][event]["coverage"] == 1


@pytest.mark.parametrize(("instructions", "calls"), [(1000 * MILLION, 1), (MILLION, 1000)])
def test_twelve_events_are_scaled(any_way, instructions, calls):
    (group,) = play(any_way, instruction_events(12), "loops", instructions, calls)
    for row in region(group)["total"], group["total"]:
        assert [event["value"] for event in row["events"].values()] == approx(12 * [1000 * MILLION], rel=0.01)
        assert [event["coverage"] for event in row["events"].values()] == approx(12 * [0.5], abs=0.05)


@pytest.mark.parametrize(("instructions", "calls"), [(5000 * MILLION, 1), (50_000, 100_000)])
def test_a_counter_of_32_bits_wraps(alice, instructions, calls):
    (group,) = play(alice, BOTH, "sealed", instructions, calls)
    for event in BOTH.split(","):
        check_loop(group, region(group)["total"], calls, instructions, event)


def test_threads_that_share_a_cpu_have_their_own_counts_and_make_the_total(any_way):
    (group,) = play(any_way, BOTH, "threads", 5 * MILLION, 10)
    threads = region(group)["threads"]
    assert len(threads) == 3
    for row in threads:
        check_loop(group, row, 10, 5 * MILLION)
    assert {thread["tid"] for thread in group["markers"]["total_covers"]} == {row["tid"] for row in threads}
    assert value(group["total"], "instructions") == approx(300 * MILLION, rel=0.001)


def test_a_forked_child_gets_counters_of_its_own(alice):
    (group,) = play(alice, BOTH, "forks", MILLION, 10)
    rows = region(group)["threads"]
    assert sorted(row["calls"] for row in rows) == [10, 20]
    for row in rows:
        check_loop(group, row, row["calls"], MILLION)


def test_a_thread_sleeps_and_moves_between_cpus(alice, second_cpu):
    (group,) = play(alice, BOTH, "wanders", 10 * MILLION, 20)
    for name in "loop", "around":
        assert value(region(group, name)["total"], "instructions") == approx(200 * MILLION, rel=0.02)


@pytest.mark.parametrize(("events", "tolerance"), [(6, 0.0001), (12, 0.01)])
def test_a_region_of_the_process_counts_all_threads(alice, events, tolerance):
    (group,) = play(alice, instruction_events(events), "process", 300 * MILLION, 1)
    counts = region(group)["total"]["events"].values()
    assert [event["value"] for event in counts] == approx(events * [900 * MILLION], rel=tolerance)
    assert {event["coverage"] == 1 for event in counts} == {events == 6}


def test_groups_that_take_turns_each_have_all_counters(any_way):
    six = instruction_events(6)
    groups = play(any_way, f"{six} -g {six},cycles -T 100s", "switches", 10 * MILLION, 5)
    for group, calls in zip(groups, [5, 10], strict=True):
        check_loop(group, region(group)["total"], calls, 10 * MILLION, "r8")


def test_only_revocable_counters_end_with_the_session(alice, revocable):
    def count_afterwards(tree):
        command = f"{tree.hwtally} stat -m -g instructions {tree.program('regions')} outlives {MILLION} 1"
        return float(tree.execute("sh", "-c", f"{command} | cat").stdout)

    assert count_afterwards(alice) == approx(MILLION, rel=0.001)
    assert math.isnan(count_afterwards(revocable))
