"""The usage in every report, against programs whose figures are known."""

import csv
import io
import os
import re
import subprocess
import xml.etree.ElementTree as ET

import pytest
from pytest import approx

from support.counting import ALICE, CPUS, IGNORING_CHILDREN, stat, stat_work
from support.paths import SANITIZED, SOURCE
from support.tree import strict_json

PAGE = os.sysconf("SC_PAGESIZE")
COPY = "dd if=/dev/zero of=/dev/null bs=512 count=20000 status=none"
COPIED = 512 * 20000


@pytest.fixture(params=["daemon", "no perf_event"])
def user(request, alone):
    tree = request.getfixturevalue("served") if request.param == "daemon" else alone
    tree = tree.as_user(ALICE) if os.geteuid() == 0 else tree
    return tree if request.param == "daemon" else tree.under(alone.program("deny-perf"), "EPERM")


def usage(report):
    return {name: figure["value"] for name, figure in report["usage"].items()}


def cpu_s(report):
    return usage(report)["user_s"] + usage(report)["system_s"]


def test_times_and_memory_agree_with_gnu_time(user, scratch):
    timer = ["time", "-o", scratch / "time", "-f", "%U %S %M", user.program("work")]
    report = stat(user, *timer, "children=2", "touch=30000", "threads=2", "spin=100")
    user_s, system_s, kibibytes = map(float, (scratch / "time").read_text().split())
    assert (usage(report)["user_s"], usage(report)["system_s"]) == approx((user_s, system_s), abs=0.03)
    assert usage(report)["peak_rss_bytes"] == 1024 * kibibytes == approx(30000 * PAGE, abs=4e6)


@pytest.mark.parametrize(
    ("script", "copies"), [(f"exec {COPY}", 1), (f"{COPY}; {COPY} & wait", 2), (f"({COPY} 3>&1 &) | cat", 1)]
)
def test_bytes_are_those_of_all_descendants(user, script, copies):
    found = usage(stat(user, "sh", "-c", script))
    assert found["written_bytes"] == copies * COPIED
    assert found["read_bytes"] == approx(copies * COPIED, abs=50_000)  # loading a program reads too


def test_an_orphans_time_is_counted_though_it_runs_on(user):
    work = user.program("work")
    report = stat(user, "sh", "-c", f"( ({work} spin=300; exec sleep 2 >&- 2>&-) & ) | cat")
    assert cpu_s(report) == approx(0.32, abs=0.05)


def test_children_without_an_account_leave_only_a_bound(user):
    report = stat(user, *IGNORING_CHILDREN, user.program("work"), "children=1", "spin=400")
    assert {figure["code"] for figure in report["usage"].values() if figure["value"]} == {"lower_bound"}
    assert report["findings"] == []


@pytest.mark.parametrize("workers", ["threads=3", "children=3", "exec="])
def test_the_wait_for_a_cpu_agrees_with_what_each_thread_reads_as_it_ends(user, workers):
    report = stat_work(user, "", f"cpu={CPUS[0]} {workers} spin=400 waited=")
    waited_s = sum(map(int, report["stdout"].split())) / 1e9
    assert waited_s > 1.5 or workers == "exec="
    assert usage(report)["cpu_wait_s"] == approx(waited_s, rel=0.15, abs=0.1)


def test_the_wait_of_threads_too_short_to_see_is_only_a_bound(served):
    wait = stat_work(served, "", "repeat=2000 threads=1 touch=20")["usage"]["cpu_wait_s"]
    assert wait["code"] == "lower_bound" and wait["coverage"] < 0.5


def test_a_running_process_has_only_what_it_used_meanwhile(user):
    work = user.program("work")
    script = f"{COPY}; {work} spin=200 touch=50000; echo; read go; {COPY}; {work} spin=300; echo; read go"
    with user.spawn("sh", "-c", script, stdin=subprocess.PIPE) as shell:
        shell.stdout.readline()
        options = ["stat", "--json", "-p", shell.pid, "sh", "-c", "echo; cat"]
        with user.spawn(user.hwtally, *options, stdin=subprocess.PIPE) as counting:
            counting.stdout.readline()
            print(file=shell.stdin, flush=True)
            shell.stdout.readline()
            report = strict_json(counting.communicate()[1])
    assert usage(report)["written_bytes"] == COPIED + 1
    assert cpu_s(report) == approx(0.33, abs=0.07)
    assert usage(report)["peak_rss_bytes"] < 10000 * PAGE


@pytest.mark.root
def test_whole_cpus_have_only_their_times(served):
    report = stat_work(served, f"--system -c {CPUS[0]}", f"cpu={CPUS[0]} spin=400")
    assert 0.35 < cpu_s(report) < report["elapsed_s"] + 0.1
    assert [name for name, value in usage(report).items() if value is not None] == ["user_s", "system_s"]
    assert (report["activity"]["io_calls"], report["activity"]["page_faults"]) == (None, None)


def test_repeats_give_the_mean(served, scratch):
    script = f"test -e {scratch}/ran && {COPY}; : > {scratch}/ran"
    assert usage(stat(served, "-r", "4", "sh", "-c", script))["written_bytes"] == COPIED * 3 / 4


@pytest.mark.needs("mpirun.mpich")
@pytest.mark.skipif(SANITIZED, reason="hwtally is then larger than the ranks, and hides their peak")
def test_ranks_are_summed_and_judged_together(served, scratch):
    steps = "touch=$((10000 + 10000 * PMI_RANK)) spin=$((100 + 600 * PMI_RANK))"
    script = f"{COPY}; exec {served.program('work')} {steps}"
    options = ["--launcher", "mpich", "-n", "2", "--no-pin", "-g", "SW", "-o", scratch / "run.json"]
    served.run("mpirun", *options, "sh", "-c", script)
    report = strict_json((scratch / "run.json").read_text())
    assert [usage(each)["written_bytes"] for each in (report, *report["ranks"])] == [
        2 * COPIED,
        COPIED,
        COPIED,
    ]
    assert usage(report)["peak_rss_bytes"] == approx(20000 * PAGE, abs=4e6)
    assert any(finding["text"].startswith("Imbalanced: of 2 ranks") for finding in report["findings"])


def test_every_format_of_a_saved_result_has_usage_and_findings(served, scratch):
    saved = scratch / "run.json"
    served.run("stat", "-o", saved, "sh", "-c", "head -c 2500000 /dev/zero > /dev/null; sleep 1.5")
    (finding,) = strict_json(saved.read_text())["findings"]
    text, page, table, tree = (
        served.run("report", saved, *option).stdout for option in ([], ["--html"], ["--csv"], ["--xml"])
    )
    assert text.split("\n")[1] == "Finding  " + finding["text"]
    assert re.search(r"Written to files and pipes +2.500 MB\n", text)
    assert page.index("Mostly waiting") < page.index("Command") < page.index("<td>2.500")
    lines = {(line["kind"], line["name"]): line for line in csv.DictReader(io.StringIO(table))}
    assert lines["usage", "written_bytes"]["value"] == "2500000"
    assert lines["finding", "mostly_waiting"]["reason"] == finding["text"]
    assert ET.fromstring(tree).findtext("usage/written_bytes/value") == "2500000"


def test_a_result_of_the_first_release_has_neither(tree):
    saved = SOURCE / "tests/compatibility/releases/0.1.0/stat.json"
    text = tree.run("report", saved).stdout
    assert "Elapsed" in text and "Usage" not in text and "Finding" not in text
