"""LIKWID's library on real drivers: a site's collector beside users, and pylikwid."""

import math
import shutil
import sys
import sysconfig
from pathlib import Path

import pytest
from pytest import approx

from guests.rig import modelled
from guests.rig.initramfs import PREFIX
from guests.x86 import known
from guests.x86.node import Node
from guests.x86.reports import coverages, notes, stat
from support.counting import printed, total, value
from support.liblikwid import PROGRAMS, figures_of, install_pylikwid
from support.tree import strict_json

LIBRARIES = PREFIX / "libexec/hwtally/likwid/lib"
CORE = "BR_INST_RETIRED_ALL_BRANCHES:PMC0,L1D_M_EVICT:PMC1,L1D_REPLACEMENT:PMC2,L2_LINES_IN_ALL:PMC3"


def collector_of(events):
    return f"collector {LIBRARIES}/liblikwid.so {events} 0 5000 </dev/null"


def beside_collector(node, events, command):
    """Gives the command's report, and what the collector says."""
    with node.background(collector_of(events), settle_s=0.5) as said:
        report = stat(node.bob, command)
    return report, printed(said[0].replace("ready\n", ""))


@pytest.mark.parts("skx")
def test_a_collector_yields_the_cores_counters(node):
    with node.watchdog(False):
        report, said = beside_collector(node, CORE, "-g FLOPS_DP spin 60")
    assert coverages(total(report)) == {1} and "ran out" not in notes(report)
    assert value(total(report), "CPI") == approx(0.5, rel=0.02)
    assert 0 < said["missing"] < said["rounds"]
    with node.watchdog(False):
        assert beside_collector(node, CORE, "-g SW spin 60")[1]["missing"] == 0


@pytest.mark.parts("skx")
def test_a_collector_goes_on_outside_the_cpuset_of_a_session(node):
    """It tells of CPU 0."""
    group = "/sys/fs/cgroup/elsewhere"
    node.output(f"mkdir {group}; echo 4-7 >{group}/cpuset.cpus")
    with node.watchdog(False), node.background(collector_of(CORE), settle_s=0.5) as said:
        report = node.output(f"echo $$ >{group}/cgroup.procs; hwtally stat --json -g FLOPS_DP spin 60 2>&1")
    node.output(f"rmdir {group}")
    assert coverages(total(strict_json(report))) == {1} and "\nmissing 0\n" in said[0]


@pytest.mark.parts("skx")
def test_a_collector_yields_a_memory_channel_unless_it_counts_the_same(node):
    others = ",".join(f"uncore_imc_0/event={code},umask=1/" for code in (1, 2, 3))
    report, said = beside_collector(node, f"{others},CAS_COUNT_RD:MBOX0C0", "-g MEM spin 60")
    assert coverages(total(report)) == {1} and 0 < said["missing"] < said["rounds"]
    report, said = beside_collector(node, "CAS_COUNT_RD:MBOX0C0", "-g MEM spin 60")
    assert coverages(total(report)) == {1} and said["missing"] == 0
    assert said["rate"] == approx(known.LINES_READ * 1e6, rel=0.05)


@pytest.mark.long
@pytest.mark.parts("skx")
def test_a_thousand_rounds_beside_users_leak_nothing_in_the_daemon(node):
    def holdings():
        script = "cd /proc/$(pidof hwtally-accessd); ls fd | wc -l; awk '/RssAnon/ {print $2}' status"
        return [int(number) for number in node.output(f"sleep 6; {script}").split()]

    def rounds(count):
        return f"collector {LIBRARIES}/liblikwid.so {CORE},CAS_COUNT_RD:MBOX0C0 {count} 1000 </dev/null"

    users = "for i in 1 2 3 4 5; do sleep 0.2; hwtally stat --json -o $i.json -g MEM_DP spin 20; done"
    with node.watchdog(False):
        node.output(f"{rounds(100)} & {users}; wait")
        before = holdings()
        said = printed(node.output(f"{rounds(1000)} & {users}; wait").replace("ready\n", ""))
    for run in range(1, 6):
        assert coverages(total(strict_json(node.output(f"cat {run}.json; rm {run}.json")))) == {1}
    assert said["rounds"] == 1000 > said["missing"] > 0 and said["heap"] < 2000
    descriptors, kib = holdings()
    assert descriptors == before[0] and kib - before[1] < 1000


@pytest.mark.real_programs
def test_pylikwid_gives_the_models_flops_bytes_and_joules(tree, boot_once, tmp_path):
    def add_python(root):
        shutil.copy(sys.executable, root / PREFIX.relative_to("/") / "bin/python")
        shutil.copytree(install_pylikwid(tree, tmp_path), root / "python")
        shutil.copytree(Path(sysconfig.get_path("stdlib"), "encodings"), root / "python/encodings")
        shutil.copy(PROGRAMS / "bindings.py", root / "python")

    def figures(group, command):
        variables = f"PYTHONHOME=/python PYTHONPATH=/python LD_LIBRARY_PATH={LIBRARIES}"
        return figures_of(
            node.output(f"{variables} python -S /python/bindings.py {group} '{command}' 0 1 4", "bob")
        )

    setup = modelled.Setup("skx")
    with modelled.packed(tree.prefix, add_python) as image, modelled.boot(image, setup) as guest:
        node = Node(guest, setup)
        node.start_daemon()
        with node.watchdog(False):
            flops = figures("FLOPS_DP", "taskset -c 4 spin 100")
        memory = figures("MEM", "sleep 1")
        node.stop_daemon()
    part = known.PARTS["skx"]
    busy_us = flops["CPU_CLK_UNHALTED_CORE"][2] / known.CLOCK_MHZ
    assert busy_us == approx(105_000, rel=0.1)
    rate = sum(event.rate * event.flops for event in part.flop_events["DP"])
    assert flops["DP [MFLOP/s]"][2] * flops["seconds"][0] * 1e6 == approx(rate * busy_us, rel=0.02)
    first, sibling, second = memory["Memory bandwidth [MBytes/s]"]
    one_socket = part.channels * (known.LINES_READ + known.LINES_WRITTEN) * known.LINE_BYTES
    assert (first, second) == approx((one_socket, 2 * one_socket), rel=0.02) and math.isnan(sibling)
    assert math.isnan(memory["at once"][0])
    assert memory["joules"][0] == approx(known.PACKAGE_WATTS[0] * memory["seconds"][0], rel=0.05)
