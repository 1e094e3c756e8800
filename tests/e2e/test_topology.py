"""`hwtally topology`: real machines, one of our own making, and this one."""

import csv
import os
import re
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support.paths import CONDA_BUILD, SOURCE, shared_data

# Written for these tests. CPU 0 is offline, 5 is not allowed; 1-3 are fast, with 2 and 3 on one core.
ODD = ("--topology", SOURCE / "tests/e2e/topologies/odd.xml")


def span(first, last):
    return list(range(first, last + 1))


def groups(document, level):
    caches = [cache for cache in document["caches"] if cache["level"] == level]
    return [sorted(group) for cache in caches if cache["type"] != "instruction" for group in cache["groups"]]


def real(tree, name):
    return tree.json("topology", "--topology", shared_data(f"topologies/{name}.xml"))


def test_counts_of_real_machines(tree):
    readme = shared_data("topologies/README.md").read_text()
    rows = re.findall(r"^\| (\S+)\.xml \| [^|]+((?:\| \d+ ){5})\|(.*)", readme, re.MULTILINE)
    assert len(rows) == len(list(shared_data("topologies").glob("*.xml")))
    for name, counts, remarks in rows:
        whole_machine = re.search(r"INCLUDE_DISALLOWED`: ([\d, ]+)", remarks)
        expected = [int(count) for count in re.findall(r"\d+", whole_machine[1] if whole_machine else counts)]
        found = real(tree, name)
        facts = [found[key] for key in ("sockets", "cores", "threads", "numa_nodes")]
        assert [*facts, len(groups(found, 3))] == expected, name


def test_other_facts_of_real_machines(tree):
    core2 = real(tree, "intel-core2-2s")
    assert sorted(core2["domains"]["S0"]) == [0, 2, 4, 6]
    assert [len(group) for group in groups(core2, 2)] == [2] * 4 and len(core2["domains"]["C3"]) == 2
    assert core2["nodes"][0]["memory_bytes"] is None and core2["clock_mhz"] == 2330
    for name in ("intel-sandybridge-2s-smt", "intel-skylake-2s-smt"):
        assert real(tree, name)["domains"]["S0"] == [cpu for n in range(8) for cpu in (n, n + 16)]

    xeon = real(tree, "intel-xeon-4s-offline")
    assert xeon["offline"] == [2, 5, 13, 14] and xeon["not_allowed"] == []
    assert list(dict.fromkeys(cpu["socket_id"] for cpu in xeon["cpus"])) == [0, 1, 3, 2]

    hybrid = real(tree, "intel-raptorlake-hybrid")
    assert (hybrid["domains"]["K0"], hybrid["domains"]["K1"]) == (span(0, 11), span(12, 19))
    assert groups(hybrid, 2) == [[n, n + 1] for n in range(0, 12, 2)] + [span(12, 15), span(16, 19)]

    assert groups(real(tree, "amd-zen3-2s"), 3) == [span(n, n + 7) for n in range(0, 128, 8)]
    zen4 = real(tree, "amd-zen4-2s")
    assert groups(zen4, 1) == [[n, n + 192] for n in range(192)] and zen4["nodes"][0]["distances"] is None
    kunpeng = real(tree, "arm-kunpeng920-2s")["domains"]
    assert kunpeng["S1"] == kunpeng["M2"] + kunpeng["M3"] == kunpeng["C2"] + kunpeng["C3"]

    opteron = real(tree, "amd-magnycours-4s-cpuset")
    assert opteron["allowed"] == opteron["domains"]["N"] == span(0, 5) and opteron["not_allowed"] == span(
        6, 31
    )
    assert [node["node"] for node in opteron["nodes"] if node["allowed"]] == span(0, 5)
    in_use = "".join(name[0] for name, cpus in opteron["domains"].items() if cpus)
    assert (in_use.count("S"), in_use.count("M"), in_use.count("C")) == (1, 2, 2)

    power = real(tree, "power9-2s-gpu-numa")
    assert power["allowed"] == span(0, 15) + span(88, 103)
    assert {cpu["socket_id"] for cpu in power["cpus"]} == {0, 8}
    nodes = [(node["node"], len(node["cpus"]), node["memory_type"]) for node in power["nodes"]]
    assert nodes == [(0, 16, None), (8, 16, None)] + [(n, 0, "GPUMemory") for n in span(250, 255)]


def test_every_fact_of_an_odd_machine(tree):
    found = tree.json("topology", *ODD)
    assert (found["cpu_name"], found["clock_mhz"], found["clock_source"]) == ("Odd <&> chip", 3000, "base")
    assert [found[key] for key in ("sockets", "dies", "cores", "threads", "numa_nodes")] == [2, 2, 4, 5, 3]
    assert (found["allowed"], found["not_allowed"], found["offline"]) == ([1, 2, 3, 4], [5], [0])
    assert found["domains"] == {
        "N": [1, 2, 3, 4],
        **{f"{letter}0": [1, 2, 3] for letter in "SDCMK"},
        **{f"{letter}1": [4] for letter in "SDCMK"},
        "M2": [],
        "G0": [4],
    }
    assert [(kind["cpus"], kind["max_mhz"]) for kind in found["kinds"]] == [([1, 2, 3], 4200), ([4, 5], 2000)]
    assert [list(cache.values()) for cache in found["caches"]] == [
        [2, "unified", 1 << 20, 16, 1024, 64, True, [[1, 2, 3]]],
        [2, "unified", 8 << 30, None, None, 128, None, [[4, 5]]],
    ]
    assert [list(node.values()) for node in found["nodes"]] == [
        [0, True, 8 << 30, None, [1, 2, 3], [10, 21, 40]],
        [4, True, 4 << 30, None, [4, 5], [22, 10, 30]],
        [9, False, 1 << 30, "HBM", [], [41, 31, 10]],
    ]
    assert list(found["cpus"][2].values()) == [3, True, 1, 1, 0, 0, 0, 0, 8, 7]
    assert "CPU 0 is offline" in tree.run("pin", "-p", "-c", "0", *ODD, status=1).stderr
    assert tree.run("pin", "-p", "-c", "K:scatter@G0", *ODD).stdout == "1,4,2,3,4\n"


@pytest.mark.parametrize(
    "difference", ['"FrequencyMaxMHz" value="3100"', '"CoreType" value="IntelAtom"/><info name={}']
)
def test_cores_with_one_base_clock_can_be_of_two_kinds(tree, scratch, difference):
    """In ODD itself, CPU 1 only boosts a little less than 2 and 3."""
    boost = '"FrequencyMaxMHz" value="4000"'
    (scratch / "two.xml").write_text(ODD[1].read_text().replace(boost, difference.format(boost)))
    kinds = tree.json("topology", "--topology", scratch / "two.xml")["kinds"]
    assert sorted(kind["cpus"] for kind in kinds) == [[1], [2, 3], [4, 5]]


@pytest.mark.parametrize(
    ("cores", "expected"),
    [
        ([(2808, 718), (2808, 731), (3900, 997), (3900, 1024)], [[3, 4, 5], [1, 2]]),
        ([(2808, 718), (2860, 731), (3900, 997), (4004, 1024)], [[3, 4, 5], [1, 2]]),
        ([(2000, 400), (2000, 405), (2000, 870), (2000, 1024)], [[4, 5], [3], [1, 2]]),
    ],
)
def test_arm_cores_that_differ_slightly_are_one_kind(tree, scratch, cores, expected):
    kinds = "".join(
        f'<cpukind cpuset="{cpus}" forced_efficiency="{rank}"><info name="FrequencyMaxMHz" value="{mhz}"/>'
        f'<info name="LinuxCapacity" value="{capacity}"/></cpukind>\n'
        for rank, (cpus, (mhz, capacity)) in enumerate(zip(("0x2", "0x4", "0x8", "0x30"), cores, strict=True))
    )
    (scratch / "arm.xml").write_text(re.sub("<cpukind.*</cpukind>\n", kinds, ODD[1].read_text(), flags=re.S))
    found = tree.json("topology", "--topology", scratch / "arm.xml")["kinds"]
    assert [kind["cpus"] for kind in found] == expected


def test_the_xml_of_a_newer_hwloc_is_named(tree, scratch):
    # Version 3 would do with the hwloc of Debian 12, but later ones read it.
    (scratch / "new.xml").write_text(ODD[1].read_text().replace('version="2.0"', 'version="4.0"'))
    error = tree.run("topology", "--topology", scratch / "new.xml", status=1).stderr
    assert "version 4 of hwloc's XML" in error and "--export-xml-flags v2" in error


def test_text_and_drawing(tree):
    text = tree.run("topology", "-c", "-g", *ODD).stdout
    for line in (
        r"0( +-){8} +offline",
        r"5 .* not allowed",
        r"L2 +unified +1 MiB +1 +16 +1024 +64 B +yes +\(1-3\)",
    ):
        assert re.search(rf"^ +{line}$", text, re.MULTILINE), line
    drawing = """
Socket 1
+----------+----------+
|    4     |    5*    |
+----------+----------+
|      L2 8 GiB       |
+---------------------+
|      M1 4 GiB       |
+---------------------+

* not allowed: 5
Offline: 0
M2: node 9, 1 GiB, no CPUs
"""
    assert text.endswith(drawing)


def test_a_large_drawing_is_folded_and_whole(tree):
    text = tree.run("topology", "-g", "--topology", "pack:2 l3:12 core:48 pu:2").stdout
    drawing = text[text.index("Socket 0\n") :]
    assert max(map(len, drawing.splitlines())) <= 120
    cores = re.findall(r"\| +(\d+) (\d+) +(?=\|)", drawing)
    assert [int(cpu) for core in cores for cpu in core] == span(0, 2303)


def test_file_formats(tree, scratch):
    for suffix in ("svg", "xml", "csv"):
        assert tree.run("topology", *ODD, "-o", scratch / f"t.{suffix}").stdout == ""
    labels = [text.text for text in ElementTree.parse(scratch / "t.svg").findall("{*}text")]
    assert {"Odd <&> chip", "Socket 1", "2 3", "L2 1 MiB", "M0 8 GiB"} <= set(labels)
    xml = ElementTree.parse(scratch / "t.xml")
    assert xml.findtext("cpu_name") == "Odd <&> chip"
    assert [cpu.text for cpu in xml.findall("domains/item[@name='K0']/item")] == ["1", "2", "3"]
    rows = list(csv.reader((scratch / "t.csv").read_text().splitlines()))
    assert {len(row) for row in rows} == {4}
    assert ["machine", "", "offline", "0"] in rows and ["nodes", "1", "distances", "22 10 30"] in rows


def test_this_machine_agrees_with_sysfs(tree):
    first = min(os.sched_getaffinity(0))
    found = tree.under("taskset", "-c", first).json("topology")
    assert found["threads"] == os.sysconf("SC_NPROCESSORS_ONLN") == 1 + len(found["not_allowed"])
    assert found["allowed"] == found["domains"]["N"] == [first]
    ours = [cache for cache in found["caches"] if any(first in group for group in cache["groups"])]
    names = ("level", "type", "size", "ways_of_associativity", "number_of_sets", "coherency_line_size")
    for folder in Path(f"/sys/devices/system/cpu/cpu{first}/cache").glob("index*"):
        if all((folder / name).exists() for name in names):
            level, kind, size, *shape = ((folder / name).read_text().strip() for name in names)
            expected = [int(level), kind.lower(), int(size.removesuffix("K")) * 1024, *map(int, shape)]
            assert expected in [list(cache.values())[:6] for cache in ours]


def test_gpus_and_an_offline_first_cpu_in_sysfs(tree, scratch):
    files = {"devices/system/cpu/online": "1-2", "devices/system/cpu/cpu0/online": "0"}
    for cpu in (1, 2):
        for name in ("core_cpus", "package_cpus"):
            files[f"devices/system/cpu/cpu{cpu}/topology/{name}"] = str(1 << cpu)
    devices = [("0x030000", "0x1a03", "1"), ("0x030200", "0x10de", "2"), ("0x020000", "0x8086", "1-2")]
    for bus, device in enumerate(devices):
        for name, text in zip(("class", "vendor", "local_cpulist"), device, strict=True):
            files[f"bus/pci/devices/0000:0{bus}:00.0/{name}"] = text
    for name, text in files.items():
        (scratch / "sys" / name).parent.mkdir(parents=True, exist_ok=True)
        (scratch / "sys" / name).write_text(text + "\n")
    simulated = tree.with_variables(HWLOC_FSROOT=scratch, HWLOC_COMPONENTS="linux,stop")
    found = simulated.json("topology")
    assert (found["offline"], found["allowed"]) == ([0], [1, 2])
    assert {name: cpus for name, cpus in found["domains"].items() if name[0] == "G"} == {"G0": [2]}
    assert simulated.run("pin", "-p", "-c", "g0").stdout == "2\n"


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--topology", "absent.xml"], 1, "No such file"),
        (["--topology", "/etc/passwd"], 1, "not a topology"),
        (["--topology", "/dev/zero"], 1, "not a topology"),
        (["--topology", "pack:two"], 1, "neither a file nor"),
        (["--topology", "pack:99999 pu:99999"], 1, "more than 16384 CPUs"),
        ([*ODD, "--allowed", "0-1"], 1, "CPU 0 can't be allowed"),
        (["--allowed", "x"], 1, "not a list"),
        (["-g", "--json"], 2, "can't hold a drawing"),
        (["-o", "/dev/full"], 1, "No space"),
    ],
)
def test_wrong_use(tree, arguments, status, message):
    done = tree.run("topology", *arguments, status=status)
    assert message in done.stderr and len(done.stderr.splitlines()) == 2


def test_the_manuals_program_builds_against_the_installed_library(tree, scratch):
    source = re.search(r"```c\n(.*?)```", (SOURCE / "docs/topology.md").read_text(), re.DOTALL)[1]
    (scratch / "main.c").write_text(source)
    library = tree.prefix / "lib"
    user = tree.with_variables(PKG_CONFIG_PATH=library / "pkgconfig", LD_LIBRARY_PATH=library)
    flags = user.execute("pkg-config", "--cflags", "--libs", "hwtally").stdout.split()
    flags += os.environ.get("LDFLAGS", "").split()
    if "libasan" in user.execute("ldd", library / "libhwtally.so").stdout:
        flags.append("-fsanitize=address")
    user.execute("cc", "-std=c99", "-pedantic-errors", scratch / "main.c", "-o", scratch / "main", *flags)
    last = max(os.sched_getaffinity(0))
    output = user.under("taskset", "-c", last).execute(scratch / "main").stdout
    assert output == f"on CPU {last} of {os.cpu_count()}\n"


@pytest.mark.skipif(CONDA_BUILD, reason="its library path comes before LD_LIBRARY_PATH")
def test_forbidden_cpus_are_kept_by_an_hwloc_with_the_flags_of_version_2_4(tree, tmp_path):
    soname = "libhwloc.so.15"
    real_one = subprocess.check_output(["cc", f"-print-file-name={soname}"], text=True).strip()
    renamed = tmp_path / "libhwloc.so.xx"
    renamed.write_bytes(Path(real_one).read_bytes().replace(soname.encode(), renamed.name.encode()))
    older = """
        #include <dlfcn.h>
        int hwloc_topology_set_flags(void *tree, unsigned long flags) {
            int (*set)(void *, unsigned long) = dlsym(dlopen("libhwloc.so.xx", RTLD_LAZY), __func__);
            return flags < 16 ? set(tree, flags) : -1;
        }"""
    link = ["cc", "-shared", "-fPIC", "-o", tmp_path / soname, "-Wl,--no-as-needed", renamed, "-xc", "-"]
    subprocess.run(link, input=older, text=True, check=True)
    pin = ("pin", "-p", "-c", "N:0", "--allowed", "5", *ODD)
    with_older = tree.execute("env", f"LD_LIBRARY_PATH={tmp_path}", tree.hwtally, *pin)
    assert with_older.stdout == "5\n"
