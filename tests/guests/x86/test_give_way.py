"""Groups that need more counters than the NMI watchdog leaves."""

import pytest
from pytest import approx

from guests.x86.reports import coverages, notes, region, stat
from support.counting import total, value

WATCHDOG = "kernel.nmi_watchdog=0"


def checks(user):
    return {check["name"]: check for check in user.json("doctor")["checks"]}


@pytest.mark.parts("skx", "zen5")
def test_a_short_region_has_its_flops_and_side_figures_give_way(node):
    report = stat(node.alice, "-m -g FLOPS_DP spin 2")
    operations = region(report)["metrics"]["DP operations"]
    assert operations["value"] > 0 and operations["coverage"] == 1
    assert "NMI watchdog" in region(report)["metrics"]["CPI"]["reason"]
    assert WATCHDOG in notes(report)
    with node.watchdog(False):
        report = stat(node.alice, "-m -g FLOPS_DP spin 2")
    assert value(region(report), "CPI") == approx(0.5, rel=0.02)
    assert WATCHDOG not in notes(report)


@pytest.mark.parts("skx", "zen4", "zen5")
def test_a_subject_that_fits_is_counted_in_full(node):
    others = ("MEM_DP", "L2", "L3", "L3CACHE", "CACHE", "BRANCH", "DATA") if node.part == "skx" else ("TMA",)
    for group in ("FLOPS_DP", "L2CACHE", *others):
        assert coverages(total(stat(node.alice, f"-g {group} spin 30"))) == {1}, group


@pytest.mark.parts("skx")
def test_a_subject_that_does_not_fit_takes_few_turns(node):
    row = total(stat(node.alice, "-g TMA spin 100"))
    assert value(row, "Retiring") == approx(40, abs=1)
    assert min(coverages(row)) > 0.4


@pytest.mark.parts("spr")
def test_named_events_that_need_the_same_counter_take_turns(node):
    row = total(stat(node.alice, "-g r04a4,r08a4,cycles spin 100"))
    assert value(row, "r04a4") / value(row, "r08a4") == approx(17 / 12, rel=0.03)
    assert 0.4 < row["events"]["r08a4"]["coverage"] < 0.6


@pytest.mark.parts("zen3")
def test_named_events_never_give_way(node):
    row = total(stat(node.alice, "-g r1,r2,r4,r5,r6,cycles spin 100"))
    assert value(row, "cycles") / value(row, "r1") == approx(3000 / 2, rel=0.03)
    assert max(coverages(row)) < 0.6


@pytest.mark.parts("skx")
def test_doctor_names_the_groups_that_the_watchdog_costs_something(node):
    obstacle = checks(node.alice)["enough counters"]["obstacle"]
    assert "FLOPS_DP" in obstacle["cause"] and "BRANCH" not in obstacle["cause"]
    assert WATCHDOG in obstacle["remedy"]
    with node.watchdog(False):
        assert checks(node.alice)["enough counters"]["works"]


@pytest.mark.parts("zen4")
def test_the_watchdog_is_not_blamed_where_its_counter_would_gain_nothing(node):
    with node.watchdog(False):
        assert value(total(stat(node.alice, "-g TMA spin 30")), "CPI") is None
    report = stat(node.alice, "-g TMA spin 30")
    assert "watchdog" not in total(report)["metrics"]["CPI"]["reason"] + notes(report)


@pytest.mark.parts("skx")
def test_cpus_that_the_watchdog_leaves_alone_have_all_counters(node):
    with node.guest.setting("/proc/sys/kernel/watchdog_cpumask", "0-3"):
        rows = [total(stat(node.alice, f"-g FLOPS_DP -C {cpu} spin 20")) for cpu in (0, 4)]
    assert [coverages(row) for row in rows] == [{1}, {1}]
    assert [value(row, "CPI") for row in rows] == [None, approx(0.5, rel=0.01)]


@pytest.mark.parts("hsx")
def test_the_events_that_corrupt_a_sibling_get_half_the_counters(node):
    row = total(stat(node.alice, "-g DATA spin 30"))
    assert row["metrics"]["Load to store ratio"]["coverage"] == 1


@pytest.mark.parts("zen3", "zen4", "spr", "skx", "adl")
def test_markers_make_no_system_call_for_a_caller_with_every_right(node):
    group = "TMA" if node.part in ("spr", "adl") else "FLOPS_DP"

    def reads(calls):
        command = f"hwtally stat -m -C 0 -g {group} -o report strace -o calls -e trace=read spin 20 1 {calls}"
        return int(node.output(f"{command}; wc -l <calls; rm calls report"))

    assert reads(1000) - reads(10) < 20


@pytest.mark.parts("zen3", "zen4")
@pytest.mark.parametrize("mode", ["", "-m"])
def test_the_clock_is_right(node, mode):
    report = stat(node.root, f"{mode} -g BRANCH spin 30")
    assert value(region(report) if mode else total(report), "Clock") == approx(3000, rel=0.01)


@pytest.mark.parts("zen4")
@pytest.mark.parts("zen4", release="6.1")
def test_more_fabric_events_than_counters_give_the_sum_or_none(node):
    found = []
    for seconds in (0.002, 0.05, 0.3):
        found.append(value(total(stat(node.root, f"-g MEM_DP --system -S {seconds}")), "Memory bandwidth"))
    # Twelve channels move 60 lines in a microsecond, and twice that on the second socket.
    right = approx(12 * 60 * 3 * 64, rel=0.03)
    assert found in ([None, None, right], [None, right, right])


@pytest.mark.parts("gnr")
def test_the_remedy_for_energy_on_granite_rapids_names_its_driver(node):
    remedy = checks(node.root)["energy"]["obstacle"]["remedy"]
    assert "intel_rapl_tpmi" in remedy and "modprobe rapl" not in remedy
