"""The shipped descriptions of CPUs, against the vendors' tables."""

import re
import tomllib

import pytest

from support.paths import SOURCE
from support.simulation import vendor
from support.simulation.machine import small_machine
from support.simulation.node import simulated_node

DATA = SOURCE / "groups" / "data"
PORTABLE = sorted(path.stem for path in (DATA / "portable").iterdir())
TYPES = {
    name: table
    for path in sorted((DATA / "cpus").iterdir())
    for name, table in tomllib.loads(path.read_text()).items()
    if "title" in table
}
# Client parts, and the table of the server that has their core.
SAME_CORE = {
    "sandybridge": "jaketown",
    "ivybridge": "ivytown",
    "haswell": "haswellx",
    "broadwell": "broadwellx",
}
SAME_CORE |= {"skylake": "skylakex", "icelake": "icelakex", "tigerlake": "icelakex", "zen4-client": "zen4"}
SAME_CORE |= {"neoverse-n2": "neoverse-v2"}
# What the vendors' tables leave out: the kernel's aliases, and libpfm4's codes for Nehalem's uncore.
UNLISTED = {
    **{
        f"topdown-{name}": 0x8000 + 0x100 * n
        for n, name in enumerate(["retiring", "bad-spec", "fe-bound", "be-bound"])
    },
    **{f"power/energy-{name}/": code for code, name in enumerate(["cores", "pkg", "ram", "gpu"], 1)},
    **{"cpu/slots/": 0x400, "cpu_core/slots/": 0x400, "task-clock": 1},
    **{"uncore_imc/data_reads/": 1, "uncore_imc/data_writes/": 2},
    **{"uncore_imc_free_running/data_read/": 0x20FF, "uncore_imc_free_running/data_write/": 0x30FF},
    **{"UNC_QMC_NORMAL_READS.ANY": 0x72C, "UNC_QMC_WRITES.FULL_ANY": 0x72F},
    **{"UNC_L3_LINES_IN.ANY": 0xF0A, "UNC_L3_LINES_OUT.ANY": 0x1F0B},
}


@pytest.fixture(scope="module")
def node(tree, api):
    with simulated_node(tree, api, small_machine()) as started:
        yield started


def groups_of(node, arch):
    return {group.name: group for group in node.call("Node", "ListGroups", arch=arch).groups}


@pytest.mark.parametrize("arch", [*vendor.TABLES, *SAME_CORE])
def test_groups_show_gives_the_vendors_encodings(node, arch):
    rows = vendor.rows(SAME_CORE.get(arch, arch))
    core_pmu = {"alderlake-p": "cpu_core", "alderlake-e": "cpu_atom"}.get(arch, "cpu")
    core_pmu = "armv8_pmuv3_0" if arch.startswith("neoverse") else core_pmu
    for name in PORTABLE:
        group = node.tree.json("groups", "show", name, "--arch", arch)
        assert group["events"] or group["obstacle"]["cause"].startswith("this CPU can't give it: "), name
        for event in group["events"]:
            assert event["works"], event
            if event["name"] in UNLISTED:
                assert int(event["config"], 16) == UNLISTED[event["name"]], event
            else:
                row = rows[event["name"]]
                assert (event["pmu"], event["config"]) == (
                    row.pmu.replace("core", core_pmu, row.unit == "core"),
                    hex(row.config),
                )


@pytest.mark.parametrize("arch", vendor.TABLES)
def test_a_vendors_name_gives_the_vendors_code_or_nothing(node, arch):
    """libpfm4 knows many of them, and gets some wrong."""
    rows = {name.lower(): row for name, row in vendor.rows(arch).items()}
    listed = [e for e in node.call("Node", "ListEvents", arch=arch).events if not e.HasField("obstacle")]
    found = {event.name.lower().replace(":", "."): event.config for event in listed}
    assert len(found.keys() & rows.keys()) >= 10
    wrong = {
        row.name: hex(row.config) for name, row in rows.items() if found.get(name, row.config) != row.config
    }
    assert wrong == {}


@pytest.mark.parametrize("arch", [name for name in TYPES if name != "generic"])
def test_every_group_resolves_or_says_why_not(node, arch):
    for name, group in groups_of(node, arch).items():
        if group.HasField("obstacle"):
            assert "this CPU can't give it: " in group.obstacle.cause, name
        elif name in PORTABLE:
            assert [metric.name for metric in group.metrics[:3]] == ["Runtime", "Clock", "CPI"]
            assert len(group.description) > 100
            assert not any(event.HasField("obstacle") for event in group.events), name


def test_a_metric_has_one_unit_and_formula_in_every_group():
    lines = [
        re.split(r"\s{2,}", line)
        for path in (DATA / "portable").iterdir()
        for line in path.read_text().splitlines()
    ]
    metrics = {tuple(line) for line in lines if len(line) == 2}
    names = [label.split(" [")[0] for label, _ in metrics]
    assert len(names) == len(set(names)) > 50


def test_cpus_are_identified_as_the_vendors_do():
    def ours(cpu_id):
        ids = (cpu_id, cpu_id.rsplit("-", 1)[0]) if cpu_id.count("-") == 3 else (cpu_id,)
        matching = [
            name for name, table in TYPES.items() if any(re.fullmatch(table.get("match", ""), i) for i in ids)
        ]
        return {SAME_CORE.get(name, name) for name in matching}

    families = ["GenuineIntel-6", "AuthenticAMD-23", "AuthenticAMD-25", "AuthenticAMD-26"]
    ids = [
        f"{family}-{model:X}-{stepping:X}"
        for family in families
        for model in range(256)
        for stepping in (4, 5)
    ]
    patterns = vendor.read_table("cpuid")
    for cpu_id in [*ids, "Arm-41-D0C", "Arm-41-D40", "Arm-41-D49", "Arm-41-D4F"]:
        theirs = {row["arch"] for row in patterns if re.fullmatch(row["pattern"] + "(-[0-9A-F])?", cpu_id)}
        if theirs or cpu_id.startswith("Auth"):
            assert ours(cpu_id) == theirs, cpu_id


def test_the_manual_lists_each_cpu_with_what_it_lacks(node):
    rows = [
        line.split("|")[1:-1]
        for line in (SOURCE / "docs" / "cpus.md").read_text().splitlines()
        if line.startswith("| `")
    ]
    documented = {
        row[0].strip(" `"): set(re.findall(r"\w+", row[2])) for row in rows if row[0].strip(" `") in TYPES
    }
    lacking = {
        arch: {name for name, g in groups_of(node, arch).items() if g.HasField("obstacle")} for arch in TYPES
    }
    assert documented == lacking


def test_an_unknown_type_is_refused_with_the_known_ones(node):
    done = node.tree.run("groups", "show", "MEM", "--arch", "pentium9", status=1)
    assert "no CPU type 'pentium9'" in done.stderr and "sapphirerapids" in done.stderr
