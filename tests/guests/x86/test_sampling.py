"""Every group's sampling events open on the x86 drivers."""

import pytest
from pytest import approx

from guests.x86 import modes
from guests.x86.test_every_group import working_groups
from support.counting import total, value
from support.profiles import profile

MAIN_GROUPS = ("FLOPS_DP", "TMA")
# Intel keeps these as shares of the slots in one register, which can't interrupt.
NEVER_SAMPLED = ("slots", "topdown-")


def check_samplers(node, group):
    report = profile(modes.user(node, group), "-g", group, "spin", 30)
    events, counted = report["functions"][0]["total"]["events"], total(report)["events"]
    definitions = report["groups"][0]["definition"]["events"]
    own = [event["name"] for event in definitions if event["mode"] == "user" and not event["shared_by"]]
    expected = [name for name in own if not any(word in name.lower() for word in NEVER_SAMPLED)]
    assert [name for name in expected if "can't be sampled" in (events[name]["reason"] or "")] == [], group
    reasons = {counted[name]["reason"] for name in own} - {None}
    assert [reason for reason in reasons if "kind of core" not in reason] == [], group
    return len(expected)


@pytest.mark.parts("spr", "zen4", "adl")
def test_the_main_groups_events_sample(node):
    assert sum(check_samplers(node, group) for group in working_groups(node) if group in MAIN_GROUPS) >= 3


@pytest.mark.long
def test_every_groups_events_sample(node, record_property):
    events = [check_samplers(node, group) for group in working_groups(node)]
    record_property("groups", len(events))
    record_property("events", sum(events))
    assert sum(events) > len(events)


@pytest.mark.parts("spr")
def test_a_function_that_has_its_sockets_alone_gets_their_traffic(node):
    """Emulated, hwtally itself is a busy neighbour, so it gets the other socket."""
    node.output(
        "for t in /proc/$(pidof hwtally-accessd)/task/*; do taskset -p f0 ${t##*/} || [ ! -e $t ]; done"
    )
    bob = node.bob.under("taskset", "-c", "1,4-7")
    report = profile(bob, "-g", "MEM_DP", "-C", 1, "spin", 1000, 1, 1, 100)
    row = report["functions"][0]["total"]
    assert value(row, "Memory bandwidth") == approx(value(total(report), "Memory bandwidth"), rel=0.1)
    assert value(row, "Package power") is None
    assert value(row, "DP FLOP rate") == approx(value(total(report), "DP FLOP rate"), rel=0.1)
