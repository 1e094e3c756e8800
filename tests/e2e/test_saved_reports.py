"""What a command reports at once, and what `hwtally report` makes of the same result when it was saved.

A run can be reported only once, so two are compared, without their figures. tests/unit/views_test.cpp
compares every byte.
"""

import csv
import io
import re
import shutil

import pytest

from support.calibrations import saved, with_ceilings
from support.cgroups import finish
from support.counting import CPUS
from support.jobs import start_job

SUFFIXES = ("txt", "csv", "xml", "html")
MPIRUN = "mpirun --launcher mpich -n 2 --no-pin"
COMMANDS = ["stat", "stat -c N", "stat -m", "stat -t 10ms -c N", MPIRUN, f"{MPIRUN} -m"]
# On a busy machine, one run has findings and the next has none.
FINDING = r"(?m)^Finding.*|^result,.*,finding,.*|<dt>Findings?</dt>|(?s:(?<=<findings)>.*?</findings>)"


def outline(file):
    """The names in it: what does not differ from run to run."""
    text = re.sub(FINDING, "", file.read_text())
    if file.suffix == ".csv":
        lines = [line for line in csv.DictReader(io.StringIO(text)) if line["scope"] != "imbalance"]
        names = [(each["scope"], each["region"], each["name"]) for each in lines if each["name"]]
    elif file.suffix == ".txt":
        names = re.findall(r"^(?!Note|Warning) *([A-Za-z(][^\d\n]*?)(?: {2}|\d|$)", text, re.M)
    elif file.suffix == ".xml":
        names = re.findall(r"<(?!item)(\w+)", text)
    else:
        names = re.findall(r"<(?:h2|th|dt|figcaption|summary)\b[^>]*>([^<\d]+)", text)
    return list(dict.fromkeys(names))


@pytest.mark.parametrize("command", COMMANDS)
def test_a_run(daemon, scratch, command):
    if command.startswith("mpirun") and not shutil.which("mpirun.mpich"):
        pytest.skip("needs mpich")
    client = daemon.client
    client.run("calibrate", "import", saved(scratch, with_ceilings(1e7, 1e7)))
    for suffix in ("json", *SUFFIXES):
        options = ["-g", "SW", "-o", scratch / f"live.{suffix}"]
        client.run(*command.split(), *options, client.program("calibrate-declarer"), status=None)
    for suffix in SUFFIXES:
        live, again = scratch / f"live.{suffix}", scratch / f"again.{suffix}"
        client.run("report", scratch / "live.json", "-o", again)
        assert outline(again) == outline(live) != []
        assert "page-faults" in live.read_text()
        assert bool(re.search("Roofline|roofline[,>]", live.read_text())) == ("-m" in command.split())


@pytest.mark.root
def test_a_job(daemon, cgroups, scratch):
    client, cgroup = daemon.client, cgroups.child("job")
    worker = cgroup.hold(client, "touch=2000")
    start_job(client, "4711", cgroup, "-g", "SW", "--cpus", ",".join(map(str, CPUS)))
    finish(worker)
    client.run("job", "stop", "4711")
    client.run("job", "show", "4711", "-o", scratch / "job.json")
    for options in ([], ["--detail"], ["--csv"], ["--xml"], ["--json"]):
        live = client.run("job", "show", "4711", *options).stdout
        assert client.run("report", scratch / "job.json", *options).stdout == live
        assert "page-faults" in live
    client.run("job", "show", "4711", "-o", scratch / "job.html")
    assert client.run("report", scratch / "job.json", "--html").stdout == (scratch / "job.html").read_text()
