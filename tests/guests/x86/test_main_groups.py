"""FLOPS_DP, MEM, ENERGY and TMA on each usual part, through a root daemon."""

import pytest

from guests.x86 import modes
from guests.x86.checks import check_row, cpu_seconds
from support.counting import stat, total

GROUPS = ("FLOPS_DP", "MEM", "ENERGY", "TMA")
LACKING = {"zen3": "TMA", "gnr": "ENERGY"}


def groups_of(node):
    return [group for group in GROUPS if group != LACKING.get(node.part)]


@pytest.mark.configuration(modes.JOB_CONFIGURATION)
@pytest.mark.parametrize("mode", modes.MODES)
def test_counts_and_metrics_are_the_models(node, mode):
    assert len(list(mode(node, groups_of(node)))) >= len(groups_of(node))


def test_a_program_of_others_is_counted(node):
    """Debian's xz. The shell's `time` tells for how long it ran."""
    for group in groups_of(node):
        script = "time -f '%U %S' -o $HOME/time-$$ env xz -1 </lib/libdw.so.1 >/dev/null; cat $HOME/time-$$"
        script = script.replace("env xz", f"{node.alice.prefix}/bin/xz")
        report = stat(modes.user(node, group), "-g", group, "-o", "/dev/stderr", "sh", "-c", script)
        assert cpu_seconds(total(report)) == pytest.approx(
            sum(map(float, report["stdout"].split())), abs=0.03
        )
        # xz never pauses, so QEMU holds up the CPU that rotates the shared counters while they are off.
        # A turn of another CPU, 8 ms, may also fall between the kernel's looks at its clock and at an MSR.
        check_row(node, group, total(report), modes.whole(node), 0.06, ("msr/aperf/", "msr/mperf/"))


@pytest.mark.parts("zen3")
def test_a_cpu_without_slots_refuses_tma(node):
    assert "no events for pipeline slots" in node.alice.run("stat", "-g", "TMA", "true", status=125).stderr


@pytest.mark.parts("gnr")
def test_a_node_without_meters_gives_no_energy_and_a_remedy(node):
    assert node.guest.shell("ls /sys/bus/event_source/devices/power").returncode != 0
    report = stat(node.bob, "-g", "ENERGY", "sleep", 1)
    package = total(report)["metrics"]["Package power"]
    assert (package["value"], package["reason"]) == (None, "this machine has no PMU 'power'")
    assert "intel_rapl_tpmi" in " ".join(report["notes"])


@pytest.mark.parts("spr", "zen4", "zen5")
def test_level_two_shares_add_up_beside_a_busy_sibling(node):
    report = stat(node.alice, "-g", "TMA_L2", "spin", 200)
    assert total(report)["metrics"]["Fetch latency"]["value"] > 0
    check_row(node, "TMA_L2", total(report), modes.whole(node))
