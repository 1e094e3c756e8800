"""likwid-topology, -bench, -powermeter and the small tools, and the command lines that LIKWID publishes."""

import json
import os
import platform
import re
from xml.etree import ElementTree

import pytest
from pytest import approx

from support.counting import needs_two_cpus
from support.likwid import counted_on, csv_tables, needs_whole_machine, peer, peer_version
from support.simulation import cpus


def csv_fields(text):
    """Without padding and free memory. LIKWID 5.2 has blanks for commas in the table of threads."""
    rows = [re.split(",| {2,}", line) for line in text.splitlines() if not line.startswith("Free memory")]
    return [[cell for cell in row if cell] for row in rows]


def known_to_the_peer(text):
    if re.search(r"CPU type:.(nil|Unknown|$)", text):
        pytest.skip("Debian's likwid does not know this CPU")
    return text


@pytest.mark.parametrize("wrapper", [(), ("taskset", "-c", max(os.sched_getaffinity(0)))])
def test_topology_csv_is_likwids(tree, wrapper):
    theirs = known_to_the_peer(peer("topology", "-O", wrapper=wrapper))
    ours = tree.under(*wrapper).likwid("topology", "-O").stdout
    if wrapper:  # LIKWID 5.2 then gives NUMA nodes the wrong CPUs
        ours, theirs = (re.sub("Processors.*", "", text) for text in (ours, theirs))
    ours, theirs = csv_fields(ours), csv_fields(theirs)
    # The dies, which LIKWID 5.2 lacks, follow the three rows that their block announces.
    dies = ours.pop(ours.index(["STRUCT", "Hardware Thread Topology", "3"]) + 4)
    assert dies == ["CPU dies:", str(sum(name[0] == "D" for name in tree.json("topology")["domains"]))]
    if peer_version() >= (5, 3):
        theirs.remove(dies)
    assert ours == theirs


def test_topology_text_is_likwids(tree):
    apart = ("Free memory", "Cache type", *["CPU dies"] * (peer_version() < (5, 3)))

    def lines(text):
        return [line for line in text.splitlines() if not line.startswith(apart)]

    assert lines(tree.likwid("topology", "-c").stdout) == lines(known_to_the_peer(peer("topology", "-c")))


def test_topology_files(tree, tmp_path):
    native = tree.json("topology")
    for suffix in ("json", "xml"):
        assert tree.likwid("topology", "-c", "-C", "-o", tmp_path / f"t.{suffix}").stdout == ""
    document = json.loads((tmp_path / "t.json").read_text())
    assert document["Hardware Thread Topology"]["Sockets:"] == native["sockets"]
    assert [thread["HWThread"] for thread in document["Topology"]] == sorted(c["cpu"] for c in native["cpus"])
    node = ElementTree.parse(tmp_path / "t.xml")
    assert len(node.findall("threads/thread")) == native["threads"]
    sizes = [cache["size_bytes"] // 1024 for cache in native["caches"] if cache["type"] != "instruction"]
    assert [int(size.text) for size in node.findall("caches/cache/size")] == sizes
    assert "likwid-topology -G is not supported" in tree.likwid("topology", "-G", status=1).stderr


def results(text):
    return dict(re.findall(r"^([^\t\n]+):\t+(.*)", text, re.M))


@needs_whole_machine
def test_bench_prints_likwids_lines(tree):
    arguments = ["-t", "stream", "-w", "N:96kB:1", "-i", "100"]
    ours, theirs = results(tree.likwid("bench", *arguments).stdout), results(peer("bench", *arguments))
    assert list(ours) == list(theirs)
    for label in ("Iterations", "Size (Byte)", "Number of Flops", "Data volume (Byte)", "Load/store ratio"):
        assert ours[label] == theirs[label]
    seconds = float(ours["Time"].removesuffix(" sec"))
    assert float(ours["MByte/s"]) == approx(100 * 96000 / seconds / 1e6, rel=1e-4)
    assert tree.likwid("bench", "-p").stdout == peer("bench", "-p")


def test_bench_listings_and_a_users_kernel(tree, tmp_path):
    assert re.search(r"^copy_mem - \S", tree.likwid("bench", "-a").stdout, re.M)
    assert "Number of streams: 2\n" in tree.likwid("bench", "-l", "copy").stdout
    assert "-o is not supported" in tree.likwid("bench", "-t", "copy", "-o", "x.s", status=1).stderr
    (tmp_path / "idle.ptt").write_text("STREAMS 1\nTYPE DOUBLE\nFLOPS 0\nBYTES 8\nLOOP 4\nnop\n")
    options = ["--test", "idle", "-W", "N:8kB:1", "--iters", "3", "-f", tmp_path, "-o", "idle.s"]
    assert results(tree.likwid("bench", *options, cwd=tmp_path).stdout)["Data volume (Byte)"] == "24000"
    assert "nop" in (tmp_path / "idle.s").read_text()


@needs_two_cpus
@pytest.mark.parametrize("flag", ["-c", "-C"])
def test_bench_has_a_region_under_perfctr(served, flag):
    bench = [served.likwid_bin / "likwid-bench", "-t", "copy", "-w", "N:1MB:2", "-s", "0.05"]
    done = served.likwid("perfctr", flag, "E:N:2", "-g", "SW", "-m", "-O", *bench)
    region = csv_tables(done.stdout)["Region bench/Group 1 Raw"]
    assert region["call count"] == ["1", "1"] and all(t.startswith("HWThread") for t in region["Region Info"])
    timed = float(results(done.stdout)["Time"].removesuffix(" sec"))
    assert max(map(float, region["RDTSC Runtime [s]"])) >= 0.9 * timed
    assert "pinned" not in done.stderr and "listed" not in done.stderr


def test_powermeter(simulate):
    machine = cpus.machine("skylakex")
    sensor = {"name": "coretemp", "temp1_label": "Package id 1", "temp1_input": 60_000}
    machine.files |= {f"sys/class/hwmon/hwmon0/{file}": text for file, text in sensor.items()}
    node = simulate(machine)
    node.kernel.watts |= {(1, "energy-pkg"): 80, (1, "energy-ram"): 9}
    with counted_on(node, "-c", "1", "-M", "1", tool="powermeter") as run:
        node.await_energy_ticks()
    assert "\nMeasure for socket 1 on CPU 4\n" in run.stdout
    found = re.findall(r"Domain (\w+):\nEnergy consumed: \S+ Joules\nPower consumed: (\S+) Watt", run.stdout)
    assert {domain: float(watts) for domain, watts in found} == approx({"PKG": 80, "DRAM": 9})
    assert "\nSocket 1 Package id 1: 140 F\n" in node.tree.likwid("powermeter", "-f").stdout
    assert "Runtime: 0." in node.tree.likwid("powermeter", "-s", "30ms").stdout
    assert "Group 1: ENERGY\n" in node.tree.likwid("powermeter", "-p", "-s", "30ms").stdout


def test_memsweeper_checks_its_nodes(tree):
    assert "is no NUMA node" in tree.likwid("memsweeper", "-c", "4000", status=1).stderr


@pytest.mark.parametrize("tool", ["bench", "mpirun", "perfctr", "pin", "setFrequencies"])
def test_a_bare_call_gives_the_help(tree, tool):
    shown = tree.likwid(tool).stdout
    assert f"Usage: likwid-{tool} " in shown and shown == tree.likwid(tool, "-h").stdout


def test_gentopocfg_writes_nothing_and_says_so(tree, tmp_path):
    for arguments in ([], ["-o", "topology.cfg"]):
        assert tree.likwid("genTopoCfg", *arguments, cwd=tmp_path).stdout.startswith("No file is written")
    assert list(tmp_path.iterdir()) == []
    assert "-o needs a value" in tree.likwid("genTopoCfg", "-o", status=1).stderr


@pytest.mark.skipif(platform.machine() != "x86_64", reason="these kernels are for x86")
@pytest.mark.parametrize("vectors", ["avx", "avx512"])
def test_bench_has_the_peak_kernels_for_zen(tree, vectors):
    shown = tree.likwid("bench", "-l", f"peakflops_amd_zen_{vectors}_fma_add").stdout
    assert "Flops per element: 45\nBytes per element: 8\n" in shown


# Cut down to two CPUs of one socket, small sizes and short times, and with SW for each group.
PUBLISHED_LINES = """
likwid-perfCtr -c 1 -g SW likwid-pin -c 1 $APP
likwid-perfCtr -c 0-1 -g SW sleep 0.01
likwid-perfCtr -c 0-1 -g SW -m $APP start=Main stop=Main
likwid-topology -c
likwid-topology -g
OMP_NUM_THREADS=2 likwid-pin -c 0-1 -t intel $APP
OMP_NUM_THREADS=2 likwid-pin -c 0-1 -s 0x3 $APP
likwid-pin -C N:0-1 -s 0x7 $APP
likwid-bench -h
likwid-bench -t copy -w S0:100kB -s 0.01
likwid-bench -t stream -w S0:20kB:1 -s 0.01
likwid-bench -t copy -w S0:1MB:2-0:S0,1:S0 -s 0.01
likwid-perfctr -c 0,1 -g SW likwid-bench -t copy_mem -w S0:1MB:2 -s 0.01
""".strip().splitlines()


@needs_two_cpus
@needs_whole_machine
@pytest.mark.parametrize("line", PUBLISHED_LINES)
def test_published_command_lines_run(served, line):
    shell = served.with_variables(
        PATH=f"{served.likwid_bin}:{os.environ['PATH']}", APP=served.program("work")
    )
    output = shell.execute("sh", "-c", line).stdout
    assert ("Group 1: SW" in output) == ("-g SW" in line)
    assert ("\nMByte/s:\t" in output) == (" -w " in line)
