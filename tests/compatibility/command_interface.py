"""What scripts see of the commands: options, JSON fields and exported series, one a line."""

import json
import re
import subprocess
import sys

from compatibility.scene import JOB, LEASED_CPU
from support.calibrations import saved, simulated, with_ceilings
from support.cgroups import finish
from support.counting import CPUS
from support.daemon import running_daemon, wait_until
from support.jobs import start_job
from support.paths import SOURCE
from support.tree import strict_json

sys.path.append(str(SOURCE / "packaging/manual"))
from commands import all_commands, with_actions

TYPES = {
    dict: "an object",
    list: "a list",
    str: "a text",
    bool: "a truth",
    int: "a number",
    float: "a number",
}
TYPES[type(None)] = "null"
QUESTIONS = (
    ("topology", "--topology", "pack:2 [numa] l3:1 l2:2 l1d:1 core:1 pu:2"),
    ("groups",),
    ("groups", "show", "MEM"),
    ("events", "page-faults"),
    ("doctor",),
    ("status",),
    ("features", "-c", LEASED_CPU),
    ("frequency",),
    ("power", "-i"),
    ("job", "list"),
    ("job", "show", JOB),
    ("calibrate", "list"),
    ("calibrate", "show", 1),
    ("calibrate", "export", 1),
)


def options(tree):
    for command in with_actions(all_commands(tree.hwtally)):
        yield f"hwtally {command.name}"
        for option in command.options:
            value = " VALUE" if option.placeholder else ""
            yield from (f"hwtally {command.name} {name}{value}" for name in option.names)
    for program in sorted([*tree.prefix.glob("sbin/*"), *tree.likwid_bin.iterdir()]):
        yield program.name
        said = tree.execute(program, "--help", status=None)
        listed = re.findall(r"^\s*(-[\w-]+(?:, *-[\w-]+)*)", said.stdout + said.stderr, re.M)
        yield from (f"{program.name} {name.strip()}" for names in listed for name in names.split(","))


def fields(node, tree, cgroups, scratch):
    """node holds the scene."""
    documents = {" ".join(map(str, question[:2])): node.tree.json(*question) for question in QUESTIONS}
    with running_daemon(tree, "jobs.period_ms = 20") as daemon:
        documents |= _documents_of_this_machine(daemon, cgroups, scratch)
        exported = daemon.client.run("export").stdout
        influx = daemon.client.run("export", "--format", "influx", "--cluster", "c").stdout
    for name, document in documents.items():
        yield from (f"{name}: {path}" for path in _paths(document) if path.startswith("."))
    for name, labels in re.findall(r"^(\w+)(\{.*\})? \S+$", exported, re.M):
        if name in ("hwtally_job_peak_memory_bytes", "hwtally_node_temperature_celsius"):
            continue  # not every machine has them
        yield f"export: {name}"
        yield from (f"export: {name}.{label}" for label in re.findall(r'(\w+)="', labels))
    for name, tags in re.findall(r"^(\w+),(\S+) value=", influx, re.M):
        yield from (f"export as influx: {name}.{tag}" for tag in re.findall(r"([\w-]+)=", tags))


def _documents_of_this_machine(daemon, cgroups, scratch):
    """It leaves a job running that has had a turn."""
    served, cpu = daemon.client, CPUS[0]
    online = [each["cpu"] for each in served.json("topology")["cpus"]]
    served.run("calibrate", "import", saved(scratch, with_ceilings(1000, 1000, "node", online)))
    start_job(served, "7", cgroups, "-g", "SW")
    finish(cgroups.hold(served, "spin=50"))
    wait_until(lambda: "hwtally_job_metric{" in served.run("export").stdout, "the job has had a turn")
    with served.spawn(served.hwtally, "stat", "-g", "SW", "cat", stdin=subprocess.PIPE):
        daemon.wait_for_running_session()
        status = served.json("status")
    run = marked_run(served)
    (scratch / "run.json").write_text(json.dumps(run))
    small_map = ("--min", "8KiB", "--max", "16KiB", "--threads", 1, "-s", "1ms", "--no-numa")
    ranks = [scratch / f"rank-{rank}.json" for rank in range(2)]
    for rank, file in enumerate(ranks):
        file.write_text(json.dumps(marked_run(served.with_variables(PMI_RANK=rank, PMI_SIZE=len(ranks)))))
    slow_node = saved(scratch, with_ceilings(1, 1e-5))
    checked = served.json("calibrate", "check", "--reference", slow_node)
    return {
        "stat": run,
        "report of ranks": served.json("report", *ranks),
        "calibrate check": checked,
        "validate": served.json("validate", "-g", "SW", "-g", "ENERGY", "-s", "10ms", status=None),
        "sweep": served.json("sweep", "--max", "3MiB"),
        "status in use": status,
        "top": served.json("top", "-d", "100ms"),
        "report of two": served.json("report", scratch / "run.json", scratch / "run.json"),
        "advise": served.json("advise", "--file", saved(scratch, simulated("dunnington"))),
        "bench": served.json("bench", "-t", "copy", "-w", f"{cpu}:64kB", "-s", 0.01),
        "bench map": served.json("bench", "map", *small_map),
        "pin": served.json("pin", "-c", cpu, "-p"),
        "mpirun": served.json("mpirun", "-p", "-n", 2, "--topology", "pu:2"),
    }


def marked_run(tree):
    steps = ("start=outer", "touch=1000", "spin=20", "stop=outer")
    options = ("--json", "-m", "-g", "SW", "-C", CPUS[0], "-t", "5ms")
    return strict_json(tree.run("stat", *options, tree.program("work"), *steps).stderr)


def _paths(value, path=""):
    yield path
    yield f"{path} is {TYPES[type(value)]}"
    # Whether there are remarks depends on the machine and its load.
    if isinstance(value, list) and not path.endswith((".warnings", ".notes")):
        for element in value:
            yield from _paths(element, f"{path}[]")
    elif isinstance(value, dict):
        # Under these keys stand the names of events and metrics, which all have one shape.
        has_names = path.endswith((".events", ".metrics"))
        for key, member in value.items():
            yield from _paths(member, f"{path}.{'*' if has_names else key}")
