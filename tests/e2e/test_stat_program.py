"""hwtally stat runs the program as the shell would, and refuses bad requests before it starts."""

import os
import signal
from pathlib import Path

import pytest

from support.counting import CPUS, faults, needs_two_cpus, stat, total
from support.daemon import status_field, wait_until
from support.host import has_pmu
from support.tree import strict_json


def test_arguments_streams_and_status_pass_through(served):
    script = 'printf "<%s>" "$@"; cat; echo err >&2; exit 42'
    words = ["-g", "", "--", "[a,b]", "a b"]
    with served.spawn(
        served.hwtally, "stat", "-o", "/dev/null", "sh", "-c", script, "sh", *words, stdin=-1
    ) as process:
        assert process.communicate("in") == ("<-g><><--><[a,b]><a b>in", "err\n")
    assert process.returncode == 42


def test_signals_descriptors_affinity_and_limits_are_inherited_unchanged(alone):
    script = "grep -E 'Sig(Blk|Ign)|Cpus_allowed:' /proc/self/status; ls /proc/self/fd; ulimit -n; env | sort"
    shell = alone.under("env", "--ignore-signal=HUP,CHLD", "--block-signal=USR1")
    counted = shell.run("stat", "-g", "TIME", "-c", CPUS[0], "bash", "-c", script)
    assert counted.stdout == shell.execute("bash", "-c", script).stdout


@pytest.mark.parametrize(
    ("command", "status"),
    [(["sh", "-c", "kill -SEGV $$"], 139), (["no-such-program"], 127), (["/etc/passwd"], 126)],
)
def test_statuses_are_the_shells(served, command, status):
    done = served.run("stat", *command, status=status)
    assert ("page-faults" in done.stderr) == (status == 139)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_is_reported_as_partial(alone, served, number):
    command = [alone.hwtally, "stat", "--json", alone.program("work"), "touch=5000", "wait=0"]
    with alone.under("env", "--default-signal").spawn(*command, stdin=-1, process_group=0) as process:
        process.stdout.readline()
        (os.killpg if number == signal.SIGINT else os.kill)(process.pid, number)
        assert process.wait(30) == 128 + number
        report = strict_json(process.stderr.read())
    assert report["partial"]
    assert faults(total(report)) >= 5000


@needs_two_cpus
def test_a_private_daemon_is_out_of_the_way_and_ends_with_its_client(alone, served, scratch):
    command = [alone.hwtally, "stat", "-c", CPUS[0], alone.program("work"), "wait=0"]
    with alone.with_variables(TMPDIR=scratch).spawn(*command, stdin=-1) as process:
        process.stdout.readline()
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
        (daemon,) = (int(pid) for pid in children if status_field(pid, "Name") == "hwtally-private")
        (folder,) = scratch.iterdir()
        assert folder.stat().st_mode & 0o777 == 0o700
        assert os.getpgid(daemon) == daemon
        assert os.sched_getaffinity(daemon) == set(CPUS[1:])
        assert not any("pipe" in os.readlink(f"/proc/{daemon}/fd/{stream}") for stream in range(3))
        process.kill()
        wait_until(lambda: not folder.exists(), "the daemon has cleaned up")
    assert stat(alone.with_variables(TMPDIR=scratch), "true")["exit_status"] == 0
    assert not list(scratch.iterdir())


def test_a_daemon_that_is_named_but_absent_is_not_replaced(tree, scratch):
    done = tree.with_variables(HWTALLY_SOCKET=scratch / "gone").run("stat", "echo", "ran", status=125)
    assert done.stdout == ""
    assert str(scratch / "gone") in done.stderr


def test_a_launcher_gets_a_warning_with_the_right_command(served, scratch):
    (scratch / "srun").symlink_to("/bin/true")
    warning = served.run("stat", "--", scratch / "srun", "./app").stderr.splitlines()[0]
    assert "only the launcher is counted" in warning
    assert "srun OPTIONS hwtally stat" in warning


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("-g NOPE", "groups that work here"),
        ("-g task-clok", "task-clock"),
        ("-g task-clock,", "missing"),
        ("-g ./absent.txt", "absent.txt"),
        ("-g nopmu/event=1/", "nopmu"),
        ("-c 99999", "99999"),
        ("-c 0 -C 0", "-c and -C"),
        ("-t 0", "takes a time"),
        ("-t 5parsecs", "takes a time"),
        ("-t 1ns", "100us"),
        ("-T nan", "takes a time"),
        ("-r 0", "from 1"),
        ("-r 2 -t 1s", "give -r, or else -t"),
        ("-S 1s", "how long"),
        ("-s 0x1", "add -C"),
        ("-p 2147483000", "no process"),
        ("-p x", "-p can't be"),
        ("-o /absent/r.json", "/absent/r.json"),
        ("--frobnicate", "--help"),
    ],
)
def test_a_bad_request_is_explained_and_nothing_runs(served, options, cause):
    done = served.run("stat", *options.split(), "echo", "ran", status=125)
    assert done.stdout == ""
    assert cause in done.stderr
    assert len(done.stderr.splitlines()) == 2


@pytest.mark.skipif(has_pmu(), reason="needs a machine without a PMU")
def test_without_a_pmu_a_hardware_group_names_the_reason_and_the_alternatives(served):
    for group in ("MEM", "BRANCH", "cycles"):
        message = served.run("stat", "-g", group, "true", status=125).stderr
        assert "PMU" in message
        assert "SW, TIME" in message
    partly = total(stat(served, "-g", "CPI", "true"))
    assert partly["events"]["task-clock"]["value"] > 0
    assert "PMU" in partly["metrics"]["CPI"]["reason"]
    assert stat(served, "true")["groups"][0]["name"] == "SW"


def test_too_few_descriptors_is_an_error_that_gives_the_number(alone, served, scratch):
    events = ",".join(f"software/config={'0x' + '0' * zeros}2/" for zeros in range(40))
    limited = alone.with_variables(TMPDIR=scratch)
    message = limited.under("prlimit", "--nofile=32").run("stat", "-g", events, "true", status=125).stderr
    needed = int(message.split("ulimit -n ")[1].split()[0])
    assert needed > 40
    assert not list(scratch.iterdir())
    assert (
        len(total(stat(limited.under("prlimit", f"--nofile={needed}"), "-g", events, "true"))["events"]) == 40
    )
