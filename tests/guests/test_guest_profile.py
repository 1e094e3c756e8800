"""hwtally profile on a real PMU driver, at kernel.perf_event_paranoid 3. Bob has the right to sample."""

import pytest
from pytest import approx

from support.counting import total, value
from support.profiles import functions, profile, stacks
from support.tree import strict_json

MILLION = 10**6


@pytest.fixture
def bob(alice):
    return alice.as_user("bob")


@pytest.mark.parametrize("rounds", [1, 40])
def test_two_functions_get_their_instructions(bob, rounds):
    lengths = {"first_loop": 1500 * MILLION, "second_loop": 500 * MILLION}
    words = [length // rounds for length in lengths.values()]
    report = profile(bob, "-g", "CPI", bob.program("two_loops"), *words, rounds)
    rows = {name: functions(report)[name]["total"] for name in lengths}
    assert {name: value(row, "instructions") for name, row in rows.items()} == approx(lengths, rel=0.05)
    assert [value(row, "CPI") for row in rows.values()] == approx([1, 1], rel=0.05)
    assert value(total(report), "instructions") == approx(2000 * MILLION, rel=0.001)


def test_stacks_are_unwound_on_arm(bob):
    done = bob.run("profile", "-o", "/tmp/p.folded", bob.program("two_loops"), 300 * MILLION, 200, 1)
    found = stacks(bob.execute("sh", "-c", "cat /tmp/p.folded; rm /tmp/p.folded").stdout)
    hottest = max(found, key=found.get)
    assert (hottest[0], hottest[-2:], done.stderr) == ("_start", ("main", "first_loop"), "")


def test_a_profile_has_nothing_of_the_kernel_or_of_other_users(guest, bob):
    """Alice spins beside him, and his own program is in the kernel most of the time."""
    start = f"{bob.program('loop')} {10**12} >/dev/null 2>&1 & echo $!"
    neighbour = guest.output(start, "alice").strip()
    try:
        command = ["dd", "if=/dev/zero", "of=/dev/null", "bs=512", "count=100000"]
        report = strict_json(bob.run("profile", "-g", "CPI", "--json", "-o", "-", *command).stdout)
    finally:
        guest.output(f"kill {neighbour}", "alice")
    assert {function["object"] for function in report["functions"]} == {"busybox"}
    assert [thread["pid"] for thread in report["profile"]["threads"]] == [report["pid"]]
    assert report["profile"]["split_s"]["kernel"] > report["profile"]["split_s"]["program"] > 0


def test_others_have_the_right_only_where_the_kernel_would_allow_it(guest, alice, unserved):
    refusal = alice.run("profile", "true", status=125).stderr
    assert all(word in refusal for word in ("sample_own_processes", "admin", "group:hwtally"))
    assert "perf_event_paranoid is 3" in unserved.run("profile", "true", status=125).stderr
    with guest.setting("/proc/sys/kernel/perf_event_paranoid", 2):
        for tree in (alice, unserved):
            report = profile(tree, tree.program("two_loops"), 50 * MILLION, 200, 1)
            assert report["functions"][0]["name"] == "first_loop"


def test_throttled_samples_lower_the_coverage(guest, bob):
    with guest.setting("/proc/sys/kernel/perf_event_max_sample_rate", 1000):
        report = profile(bob, "-F", 5000, bob.program("two_loops"), 300 * MILLION, 200, 1)
    assert report["warning_codes"] == ["throttled_samples"]
    assert report["profile"]["coverage"] < 0.5
    assert report["profile"]["split_s"]["kernel"] < 0.03
