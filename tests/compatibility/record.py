"""Records what this build offers and stores. Run it as root for a release, or for a new schema:

PYTHONPATH=tests /usr/bin/python3 -m compatibility.record
"""

import contextlib
import json
import shutil
import sqlite3
import tempfile
from pathlib import Path

from compatibility import command_interface, proto_interface, scene
from compatibility.releases import HERE, LISTS
from support.api import generate_api
from support.cgroups import own_cgroups
from support.daemon import running_daemon
from support.simulation.register_node import register_node
from support.tree import installed_tree

# These tell of the node that answers, not of what was stored.
LIVE = {"daemon", "version", "kernel", "cpu", "places", "stale", "changes"}


def write_json(path, value):
    path.write_text(json.dumps(value, separators=(",", ":")) + "\n")


def write_lines(path, lines):
    path.write_text("".join(f"{line}\n" for line in sorted(set(lines))))


def record_store(registers, scratch, release):
    """Gives a node that has opened the new database."""
    uncore = scene.machine(registers)
    pristine = uncore.controls()
    with own_cgroups() as cgroups:
        scene.fill(uncore, cgroups, scratch)
    shutil.copytree(scratch / "spool", release / "spool", copy_function=shutil.copyfile)
    left = [(*place, value) for place, value in uncore.controls().items() if pristine[place] != value]
    with contextlib.closing(sqlite3.connect(uncore.node.root / "state/hwtally.db")) as filled:
        (version,) = filled.execute("PRAGMA user_version").fetchone()
        filled.execute("VACUUM INTO ?", [str(scratch / "filled.db")])

    node = scene.open_database(scene.machine(registers), scratch / "filled.db", left)
    questions = ("calibrate export 1", f"job show {scene.JOB}", f"job show {scene.RUNNING_JOB}")
    answers = {
        question: {key: value for key, value in node.tree.json(*question.split()).items() if key not in LIVE}
        for question in questions
    }
    database = HERE / f"databases/schema-{version}.db"
    if not database.exists():
        shutil.copyfile(scratch / "filled.db", database)
        write_json(database.with_suffix(".json"), {"registers_left": left, "answers": answers})
    write_json(release / "calibration.json", node.tree.json("calibrate", "export", 1))
    return node


def record_release(tree, stack):
    scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="hwtally-")))
    scratch.chmod(0o755)
    (scratch / "api").mkdir()
    api = generate_api(tree.prefix, scratch / "api")
    release = HERE / "releases" / tree.run("--version").stdout.split()[-1]
    if release.exists():
        raise SystemExit(f"{release} is recorded already; raise the version in CMakeLists.txt")
    release.mkdir(parents=True)

    node = record_store(
        lambda machine: stack.enter_context(register_node(tree, api, machine)), scratch, release
    )
    served = stack.enter_context(running_daemon(tree)).client
    for name, lines_of in LISTS.items():
        write_lines(release / f"{name}.txt", lines_of(tree))
    fields = command_interface.fields(node, tree, stack.enter_context(own_cgroups()), scratch)
    write_lines(release / "fields.txt", (line for line in fields if not line.endswith(" is null")))
    (release / "api.binpb").write_bytes(proto_interface.descriptor_set(tree))
    shutil.copyfile(tree.prefix / "share/hwtally/accessd.toml", release / "accessd.toml")
    result = command_interface.marked_run(served) | {
        "host": "node01",
        "command": ["./app"],
        "kernel": "Linux",
    }
    result["daemon"]["socket"] = "/run/hwtally/accessd.sock"
    result["groups"][0]["definition"]["file"] = "/usr/share/hwtally/groups/generic/SW.txt"
    write_json(release / "stat.json", result)


if __name__ == "__main__":
    with installed_tree() as installed, contextlib.ExitStack() as resources:
        record_release(installed, resources)
