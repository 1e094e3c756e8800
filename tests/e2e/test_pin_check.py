"""`hwtally pin --check`: the table, each warning, and that its remedy works."""

import csv
import os
import re
import signal
import sys

import pytest

from support.pinning import BOTH, FIRST, LIST, SECOND, needs_two_cpus
from support.tree import strict_json

pytestmark = needs_two_cpus

WORK_MS = 150


def checked(tree, *arguments, cpus=LIST):
    return strict_json(tree.run("pin", "-c", cpus, "--check", "--json", *arguments).stderr)


def rows(report):
    return [(thread["role"], *thread["cpus"]) for thread in report["threads"]]


@pytest.mark.parametrize("name", ["pin-gomp", "pin-gomp-static"])
def test_a_good_run_has_exact_times_and_no_warning(tree, name):
    report = checked(tree, tree.program(name), 1, WORK_MS)
    assert rows(report) == [("main", FIRST), ("helper", *BOTH), ("openmp", SECOND)]
    main, helper, worker = (thread["cpu_time_s"] * 1000 for thread in report["threads"])
    assert main >= WORK_MS and worker >= WORK_MS and helper < WORK_MS / 10
    assert all(thread["complete"] for thread in report["threads"])
    assert report["warnings"] == []


def test_threads_shorter_than_a_sample_are_listed(tree):
    report = checked(tree, tree.program("pin-threads"), "e" * 50)
    assert rows(report) == [("main", FIRST)] + [("worker", SECOND)] * 50
    assert report["warnings"] == []


def test_very_many_threads_are_summed_up(tree):
    report = checked(tree, tree.program("pin-threads"), "e" * 6000)
    assert len(report["threads"]) + report["omitted_threads"] == 6001


@pytest.mark.parametrize("name", ["pin-threads", "pin-threads-static"])
def test_idle_threads_in_slots_get_a_skip_mask_that_works(tree, name):
    command = [tree.program(name), "iiib", WORK_MS]
    shared, idle = checked(tree, *command)["warnings"]
    assert f"shared CPU {FIRST};" in shared and shared.endswith("-s 0x7")
    assert idle.startswith(f"CPU {SECOND} stayed idle")
    assert checked(tree, "-s", "0x7", *command)["warnings"] == []


def test_too_many_threads(tree):
    [warning] = checked(tree.with_variables(OMP_NUM_THREADS=4), tree.program("pin-gomp"), 0, WORK_MS)[
        "warnings"
    ]
    assert "shared CPU" in warning and "list 4 CPUs with -c, or set OMP_NUM_THREADS=2" in warning


@pytest.mark.parametrize("first", ["true", "kill -STOP $PPID"], ids=["sampled", "within one sample"])
def test_threads_that_have_ended_need_no_cpu(tree, first):
    line = f'{first}; "$0" "" 60; "$0" "" 60; "$0" "" 60; "$0" bb {WORK_MS}; kill -CONT $PPID'
    [warning] = checked(tree, "sh", "-c", line, tree.program("pin-threads"))["warnings"]
    assert "list 3 CPUs" in warning


def test_a_repeated_cpu(tree):
    [warning] = checked(tree, tree.program("pin-threads"), "b", WORK_MS, cpus=f"{FIRST},{FIRST}")["warnings"]
    assert "list it only once" in warning


def test_programs_that_take_turns_do_not_share(tree):
    report = checked(tree, "sh", "-c", '"$0" "" 60; "$0" "" 60', tree.program("pin-threads"))
    assert report["warnings"] == [
        f"CPU {SECOND} stayed idle; use -c {FIRST}, or run more threads (OMP_NUM_THREADS=2 for OpenMP)"
    ]


def test_nor_do_they_within_one_sample_on_a_busy_cpu(tree):
    threads = tree.program("pin-threads")
    # With hwtally stopped, a single sample covers both.
    line = 'kill -STOP $PPID; "$0" "" 60; "$0" "" 60; kill -CONT $PPID'
    with tree.spawn("taskset", "-c", FIRST, threads, "", 60000) as stranger:
        try:
            assert checked(tree, "sh", "-c", line, threads, cpus=FIRST)["warnings"] == []
        finally:
            stranger.kill()


@pytest.mark.parametrize(
    ("options", "name", "arguments", "remedy"),
    [
        (["-s", "1"], "pin-threads", ["b", WORK_MS], "drop -s"),
        ([], "pin-gomp", [1, 0, WORK_MS], "-t pthreads"),
        (["--no-ptrace"], "pin-threads-static", ["b", WORK_MS], "link the program dynamically"),
    ],
)
def test_unpinned_busy_threads(tree, options, name, arguments, remedy):
    warnings = checked(tree, *options, tree.program(name), *arguments)["warnings"]
    assert any("ran unpinned" in warning and remedy in warning for warning in warnings), warnings


def unpinned_warnings(tree, *lines):
    work = "def work(seconds):\n end = time.process_time() + seconds\n while time.process_time() < end: pass"
    script = "\n".join(["import os, signal, time", work, *lines])
    return [text for text in checked(tree, sys.executable, "-c", script)["warnings"] if "unpinned" in text]


def test_a_sample_taken_while_a_thread_starts_a_program_does_not_make_it_unpinned(tree, scratch):
    pipe = scratch / "pipe"
    os.mkfifo(pipe)
    # hwtally sleeps through the work, and wakes while the pipe holds the thread inside posix_spawn().
    assert not unpinned_warnings(
        tree,
        "hwtally, starter = os.getppid(), os.getpid()",
        "os.kill(hwtally, signal.SIGSTOP)",
        "work(0.3)",
        "if os.fork() == 0:",
        " while len(os.sched_getaffinity(starter)) == 1: time.sleep(0.01)",
        f" os.kill(hwtally, signal.SIGCONT); time.sleep(0.5); open('{pipe}', 'w'); os._exit(0)",
        f"wait_for_pipe = (os.POSIX_SPAWN_OPEN, 0, '{pipe}', os.O_RDONLY, 0)",
        "os.posix_spawnp('true', ['true'], os.environ, file_actions=[wait_for_pipe])",
    )


@pytest.mark.parametrize("then", ["work(0.3)", f"work(1.5); os.sched_setaffinity(0, [{FIRST}]); work(0.3)"])
def test_a_thread_that_unpins_itself_for_good_or_for_long(tree, then):
    [warning] = unpinned_warnings(tree, f"os.sched_setaffinity(0, [{FIRST}, {SECOND}])", then)
    assert warning.endswith("turn the program's own pinning off")


def test_a_static_team_behind_a_script_is_seen(tree):
    report = checked(tree, "sh", "-c", f'"$0" 0 {WORK_MS}; true', tree.program("pin-gomp-static"))
    assert [thread["cpus"] for thread in report["threads"][1:]] == [[FIRST], [SECOND]]
    assert report["warnings"] == []


def test_text_and_files(tree, scratch):
    done = tree.run("pin", "-c", LIST, "--check", "sh", "-c", "echo out; exit 3", status=3)
    assert done.stdout == "out\n"
    assert re.fullmatch(rf"Process +Thread .*\n *(\d+) +\1 +sh +main +{FIRST} +0\.\d+\n", done.stderr)
    done = tree.run(
        "pin", "-c", LIST, "--check", "-o", scratch / "t.csv", tree.program("pin-threads"), "", 60
    )
    assert "stayed idle" in done.stderr
    [row] = csv.DictReader((scratch / "t.csv").read_text().splitlines())
    assert row["CPUs"] == str(FIRST) and float(row["CPU time [s]"]) >= 0.06


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_still_gives_a_report(tree, ending):
    attended = tree.under("env", "--default-signal=HUP")
    with attended.spawn(
        tree.hwtally, "pin", "--check", "--json", "sh", "-c", "echo; exec sleep 60"
    ) as process:
        process.stdout.readline()
        process.send_signal(ending)
        report = strict_json(process.stderr.read())
    assert process.returncode == report["exit_status"] == 128 + ending
    assert report["partial"] and len(report["threads"]) == 1
