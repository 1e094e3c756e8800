"""Markers, pinning, machines and command lines."""

import os

from limits.registry import case, command_case, spellings
from support.counting import regions
from support.limits import (
    Refused,
)
from support.tree import strict_json

CPU = min(os.sched_getaffinity(0))


def marked(rig, groups, *steps):
    options = [word for group in groups for word in ("-g", group)]
    return strict_json(rig.run("stat", "-m", "--json", *options, rig.tree.program("work"), *steps).stderr)


def raise_warnings(report):
    if report["warnings"]:
        raise Refused(report["warnings"][-1].replace("; ", "\n"))


@case("name of a region")
def mark_long_name(rig, n):
    raise_warnings(marked(rig, ["SW"], "start=first", "stop=first", f"start={'r' * n}", f"stop={'r' * n}"))


@case("records of regions and threads", slack=4 << 20)
def mark_large_regions(rig, n):
    """Every group has room for the events of the largest: 64 bytes, and 24 for each."""
    names = (f"register={i}" for i in range(n // (64 * (64 + 24 * 100))))
    groups = [",".join(spellings(100))] + ["TIME"] * 63
    raise_warnings(marked(rig, groups, "start=first", "stop=first", *names))


@case("counters of a marked thread, in one group")
def mark_with_many_counters(rig, n):
    row = regions(marked(rig, [",".join(spellings(n))], "start=r", "stop=r"))["r"]["total"]
    assert row["time_s"] > 0
    if reason := row["events"][spellings(1)[0]]["reason"]:
        raise Refused(reason.replace("; ", "\n"))


def print_cpus(expression, topology="pu:1"):
    return ["pin", "-p", "--topology", topology, "-c", expression]


def topology_xml(inside=""):
    sets = 'cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1"'
    leaves = "".join(f'<object type="{kind}" os_index="0" {sets}/>' for kind in ("NUMANode", "PU"))
    machine = (
        f'<object type="Machine" {sets} allowed_cpuset="0x1" allowed_nodeset="0x1">{leaves}{inside}</object>'
    )
    return f'<?xml version="1.0"?>\n<topology version="2.0">{machine}</topology>\n'


def nested_xml(levels):
    return topology_xml('<object type="Misc">' * (levels - 2) + "</object>" * (levels - 2))


command_case(
    "entries in a list to pin to", lambda rig, n: ["pin", "-q", "-c", ",".join([str(CPU)] * n), "true"]
)
command_case("length of a CPU expression", lambda rig, n: print_cpus("0".ljust(n)))
command_case("terms of a CPU expression", lambda rig, n: print_cpus("@".join(["N:0"] * n)))
command_case(
    "entries that a CPU expression gives",
    lambda rig, n: print_cpus("@".join(["N"] * (n // 256) + ["0"] * (n % 256)), "core:16 pu:16"),
)
command_case(
    "entries of `--allowed`",
    lambda rig, n: [
        *print_cpus("0", "pu:16"),
        "--allowed",
        ",".join(["0-15"] * (n // 16) + ["0"] * (n % 16)),
    ],
)
command_case(
    "CPUs of a synthetic topology",
    lambda rig, n: print_cpus("0", f"pack:8 l3:8 core:{n // 128} pu:2"),
    step=128,
)
command_case(
    "objects of a topology, synthetic or XML",
    lambda rig, n: print_cpus("0", rig.file(topology_xml('<object type="Misc"/>' * (n - 3)))),
)
command_case("children of one of its objects", lambda rig, n: print_cpus("0", f"pack:{n} pu:1"))
command_case("nesting of a topology's XML", lambda rig, n: print_cpus("0", rig.file(nested_xml(n))))
command_case("size of a topology's XML", lambda rig, n: print_cpus("0", rig.file(topology_xml(), n)), mib=512)
command_case("a time, as in `-S`", lambda rig, n: ["stat", "-S", n, "-r", 0], later="-r")
command_case("runs of `stat -r`", lambda rig, n: ["stat", "-g", "TIME", "-r", n, "false"])
command_case(
    "repetitions of `bench -r`",
    lambda rig, n: ["bench", "-t", "load", "-w", "N:4kB:1", "-i", 1, "-r", n],
    slack=None,
)
command_case(
    "iterations of `bench -i`", lambda rig, n: ["bench", "-t", "load", "-w", "N:4kB:1", "-i", n], slack=None
)


def layout(*options):
    return ["mpirun", "-p", "--topology", "pu:1", *options]


def host_file(rig, hosts, size=None):
    return ["--hostfile", rig.file("".join(f"n{i}\n" for i in range(hosts)), size)]


command_case("hosts of `mpirun`", lambda rig, n: layout("-n", 1, *host_file(rig, n)))
command_case("size of a host file", lambda rig, n: layout("-n", 1, *host_file(rig, 1, n)))
command_case("ranks on a host", lambda rig, n: layout("--no-pin", "-n", n, "-H", f"a:{n}"))
command_case("ranks in all", lambda rig, n: layout("-n", n), later="room")
command_case("threads of a rank", lambda rig, n: layout("-n", 1, "-t", n), later="need")
