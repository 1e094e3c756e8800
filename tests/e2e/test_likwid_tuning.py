"""likwid-features and likwid-setFrequencies, on simulated registers and drivers."""

import re
import time

import pytest

from support.counting import ALICE
from support.daemon import cpu_seconds, wait_until
from support.host import has_cpufreq
from support.likwid import needs_whole_machine, peer
from support.paths import SOURCE
from support.simulation.register_node import ENABLED, PREFETCH_CONTROL

pytestmark = needs_whole_machine


def limits(node):
    return [int(node.devices.setting(f"cpufreq/policy0/scaling_{end}_freq")) for end in ("min", "max")]


def test_the_papers_features(skylake):
    tree = skylake.start().tree
    assert re.search(r"CPU core id:\t0\n(.*\n)*Fast-Strings:\t+enabled\n", tree.likwid("features").stdout)
    assert tree.likwid("features", "-u", "CL_PREFETCHER").stdout == "CL_PREFETCHER: disabled\n"
    assert [skylake.devices.registers[cpu, PREFETCH_CONTROL] for cpu in range(3)] == [2, 2, 0]
    states = dict(line.split() for line in tree.likwid("features", "-c", "0", "-l").stdout.splitlines()[1:])
    assert (states["CL_PREFETCHER"], states["HW_PREFETCHER"]) == ("off", "on")
    tree.likwid("features", "--cpus", "0", "--enable", "CL_PREFETCHER", "-d", "HW_PREFETCHER,IP_PREFETCHER")
    assert skylake.devices.registers[0, PREFETCH_CONTROL] == 0b1001
    assert "\nHW_PREFETCHER         off\toff\t\n" in tree.likwid("features", "-c", "0,1", "-l").stdout
    assert "\tDCU_PREFETCHER*\n" in tree.likwid("features", "-a").stdout
    assert "XD_BIT" in tree.likwid("features", "-d", "XD_BIT", status=1).stderr


def test_the_list_of_features_is_likwids(skylake):
    theirs = re.sub(
        r"INFO.*\n|\t(FERR_MULTIPLEX|XTPR_MESSAGE|SPEEDSTEP_LOCK|TM2)\n", "", peer("features", "-a")
    )
    assert skylake.start().tree.likwid("features", "-a").stdout == theirs


def test_powermeter_tells_clocks_and_limits(skylake):
    skylake.devices.add_uncore("package_00_die_00")
    zone = skylake.devices.root / "sys/class/powercap/intel-rapl:0"
    zone.mkdir(parents=True)
    limit = {"constraint_0_name": "long_term", "constraint_0_power_limit_uw": 150_000_000}
    for name, value in ({"name": "package-0", "enabled": 1} | limit).items():
        (zone / name).write_text(f"{value}\n")
    tree = skylake.start().tree.with_variables(HWLOC_XMLFILE=SOURCE / "tests/e2e/topologies/odd.xml")
    shown = tree.likwid("powermeter", "-i").stdout
    assert "\nBase clock:\t3000.00 MHz\nMinimal clock:\t800.00 MHz\n" in shown
    assert "\nTurbo Boost Steps:\nC0 3500.00 MHz\n" in shown
    assert "\nInfo for RAPL domain PKG:\nSocket 0 limit long_term: 150 Watt\n" in shown
    assert "\nMinimal Uncore frequency: 1200 MHz\nMaximal Uncore frequency: 2400 MHz\n" in shown


@pytest.mark.root
def test_powermeter_tells_the_energy_bias(skylake):
    folder = "/sys/devices/system/cpu/cpu0/power"
    script = f'mount -t tmpfs none {folder} && echo 6 > {folder}/energy_perf_bias && exec "$@"'
    tree = skylake.start().tree.under("unshare", "--mount", "sh", "-c", script, "sh")
    assert re.search(r"^Performance energy bias: 6 ", tree.likwid("powermeter", "-i").stdout, re.M)


def test_a_script_sets_frequencies_and_resets_them(skylake):
    skylake.devices.add_uncore("package_00_die_00")
    before = skylake.devices.state()
    tree = skylake.start().tree
    for ghz in (1.0, 2.0):
        assert tree.likwid("setFrequencies", "-c", "0", "-f", ghz, "-t", "0", "--umax", "1.8").stdout == ""
        assert limits(skylake) == [ghz * 1e6] * 2
    shown = tree.likwid("setFrequencies", "-c", "0", "-p", "-l", "-m").stdout
    assert re.search(
        r"^HWThread 0: governor    powersave min/cur/max 2\.0/1\.2/2\.0 GHz Turbo 0$", shown, re.M
    )
    assert re.search(r"^Socket 0: min/max [\d.]+/1.8 GHz$", shown, re.M)
    assert re.search(r"frequencies:\n0.8 [\d.]+\nAvailable governors:\n.*performance", shown)
    tree.likwid("setFrequencies", "-c", "0", "-reset", "-ureset")
    assert limits(skylake) == [800_000, 2_400_000]
    assert skylake.devices.setting("cpufreq/policy0/scaling_governor") == "performance"
    tree.run("frequency", "--undo")
    assert skylake.devices.state() == before


@pytest.mark.root
def test_an_admins_change_lasts_and_a_users_ends(skylake):
    tree = skylake.start().tree
    assert tree.likwid("features", "-d", "HW_PREFETCHER").stderr == ""
    assert "in an hour" in tree.as_user(ALICE).likwid("setFrequencies", "-c", "0", "-f", "2").stderr
    terms = {lease.uid: lease.remaining_s for lease in skylake.leases()}
    assert terms == {0: 0, ALICE: pytest.approx(3600, abs=120)}
    skylake.stop()
    assert (skylake.devices.registers[0, PREFETCH_CONTROL], limits(skylake)[0]) == (1, 800_000)


@pytest.mark.skipif(has_cpufreq(), reason="needs a machine without cpufreq")
def test_without_drivers_the_cause_is_named(served):
    assert "cpufreq" in served.likwid("setFrequencies", "-p", status=1).stderr
    assert "nothing to show" in served.likwid("setFrequencies", "-c", "0", status=1).stderr
    # MachineState skips its section if the output begins so, and has no base clock.
    lines = served.execute("sh", "-c", f"{served.likwid_bin}/likwid-powermeter -i 2>&1").stdout
    assert re.match(".*Cannot gather values", lines) and "Base clock:" not in lines


@pytest.mark.root
def test_a_users_change_does_not_run_out_under_a_measurement(skylake):
    alice = skylake.start(ENABLED + "\nregisters.usual_lease_s = 1").tree.as_user(ALICE)
    with alice.spawn(
        alice.hwtally, "stat", "-g", "TIME", alice.program("work"), "wait=0", stdin=-1
    ) as counting:
        assert counting.stdout.readline() == "ready\n"
        alice.likwid("setFrequencies", "-c", "0", "-f", "2")
        time.sleep(2.5)
        assert limits(skylake) == [2_000_000, 2_000_000]
    wait_until(lambda: limits(skylake) == [800_000, 3_500_000], "the lease ends")


def test_a_benchmark_tells_of_a_lease_that_ends_under_it(skylake):
    lease = skylake.start().lease([0], max_khz=2_000_000)
    command = [skylake.tree.likwid_bin / "likwid-bench", "-t", "copy", "-w", "N:64kB:1", "-s", "3"]
    with skylake.tree.spawn(*command) as bench:
        wait_until(lambda: cpu_seconds(bench.pid) > 0.3, "it measures")
        skylake.end(lease)
        assert f"lease {lease.id} ended during the measurement: max_khz=2000000" in bench.communicate()[1]
