"""`hwtally pin` with static programs: the tracer places their threads, and changes nothing else."""

import os
import select
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support.daemon import wait_until
from support.paths import CONDA_BUILD
from support.pinning import BOTH, FIRST, LIST, SECOND, affinities, needs_two_cpus, pinned

pytestmark = needs_two_cpus


@pytest.fixture(params=[[], ["sh", "-c", 'exec "$@"', "sh"]], ids=["direct", "script"])
def starter(request):
    return request.param


@pytest.fixture
def lifecycle(tree, starter):
    """Starts the program that is told on its input what to do."""

    def start(*arguments, **options):
        command = [*starter, tree.program("pin-lifecycle-static"), *arguments]
        return tree.spawn(tree.hwtally, "pin", "-c", LIST, *command, stdin=subprocess.PIPE, **options)

    return start


def answer(process, letter):
    process.stdin.write(letter)
    process.stdin.flush()
    return process.stdout.readline()


@pytest.mark.parametrize(
    ("letters", "options", "expected"),
    [
        ("iii", [], [SECOND, FIRST, SECOND]),
        ("eecc", [], [SECOND] * 4),
        ("a", [], [FIRST]),
        ("i" * 72, ["-s", "BF" + "F" * 16], [BOTH] * 70 + [SECOND, BOTH]),
        ("ii", ["-t", "openmp"], [BOTH, BOTH]),
    ],
)
def test_threads_take_slots(tree, starter, letters, options, expected):
    found = pinned(tree, *options, *starter, tree.program("pin-threads-static"), letters)
    assert list(found.values()) == [FIRST, *expected]


@pytest.mark.parametrize(("other", "expected"), [("b", {FIRST}), ("i", set(BOTH))])
def test_past_its_traced_calls_the_main_thread_is_pinned_only_beside_workers(tree, other, expected):
    with tree.spawn(
        tree.hwtally, "pin", "-c", LIST, tree.program("pin-threads-static"), other, 60000
    ) as process:
        try:
            # Its work is to read a clock, by system calls.
            while int(Path(f"/proc/{process.pid}/schedstat").read_text().split()[0]) < 300_000_000:
                assert process.poll() is None
                time.sleep(0.05)
            wait_until(lambda: os.sched_getaffinity(process.pid) == expected, "it has its CPUs")
        finally:
            process.kill()


def test_a_program_without_threads(tree, starter):
    assert pinned(tree, *starter, tree.program("pin-serial-static")) == {"t0": FIRST}


def test_a_program_that_is_found_in_path(tree):
    searching = tree.with_variables(PATH=f"{os.environ['PATH']}:{tree.prefix}/tests")
    assert pinned(searching, "env", "pin-std-thread-static") == {"t0": FIRST, "t1": SECOND}


def test_without_ptrace_there_is_one_warning(tree, starter):
    command = ["pin", "--no-ptrace", "-c", LIST, *starter]
    done = tree.run(*command, tree.program("pin-std-thread-static"))
    assert affinities(done.stdout) == {"t0": BOTH, "t1": BOTH}
    assert done.stderr.count("share all listed CPUs") == 1
    done = tree.run(*command, tree.program("pin-gomp-static"), 1)
    assert affinities(done.stdout) == {"helper0": FIRST, "omp0": FIRST, "omp1": SECOND}
    assert done.stderr.count("outside its OpenMP team") == 1
    assert tree.run("pin", "-q", *command[1:], tree.program("pin-gomp-static")).stderr == ""


def test_another_tracer_is_left_alone(tree, starter):
    traced = tree.under("strace", "-f", "-o", "/dev/null").with_variables(ASAN_OPTIONS="detect_leaks=0")
    done = traced.run("pin", "-c", LIST, *starter, tree.program("pin-std-thread-static"))
    assert affinities(done.stdout) == {"t0": BOTH, "t1": BOTH}
    assert done.stderr.count("ptrace is off, forbidden or in use") == 1


def test_the_children_of_a_program_without_threads_are_not_crowded(tree, starter):
    done = tree.run("pin", "-c", LIST, *starter, tree.program("pin-forker-static"))
    assert affinities(done.stdout) == {"child0": BOTH}


@pytest.mark.skipif(CONDA_BUILD, reason="with glibc 2.28, it looks like one without processes, and is traced")
def test_a_program_with_threads_and_processes_gets_the_list_and_a_warning(tree, starter):
    done = tree.run("pin", "-c", LIST, *starter, tree.program("pin-fork-storm-static"))
    assert affinities(done.stdout) == {"t0": BOTH}
    assert done.stderr.count("is statically linked, so") == 1


def test_threads_that_start_at_once_all_get_the_list(lifecycle):
    with lifecycle() as process:
        assert process.communicate("t") == ("cpus 200\n", "")


def test_before_its_first_team_a_program_is_told_the_list(lifecycle):
    with lifecycle() as process:
        assert affinities(process.communicate("a")[0]) == {"told0": BOTH}


def test_signals_children_and_status_are_the_programs_own(lifecycle):
    with lifecycle(preexec_fn=lambda: signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])) as process:
        assert process.communicate("sw") == ("received 42\nchildren 0\npending 0\n", "")
    assert process.returncode == 7


def test_a_forked_child_is_let_go_with_the_whole_list(lifecycle):
    with lifecycle() as process:
        assert affinities(process.communicate("f")[0]) == {"child0": BOTH, "TracerPid:": 0}


def test_the_next_program_is_pinned_by_the_library(tree, lifecycle):
    with lifecycle(tree.program("pin-gomp"), 1) as process:
        assert affinities(process.communicate("e")[0]) == {"helper0": BOTH, "omp0": FIRST, "omp1": SECOND}


def test_the_tracer_holds_no_stream_open(lifecycle):
    with lifecycle() as process:
        assert answer(process, "c") == ""


@pytest.mark.skipif(not hasattr(os, "pidfd_open"), reason="needs a Python with pidfd_open")
def test_job_control_and_the_tracers_end(lifecycle):
    with lifecycle() as process:
        answer(process, "s")
        status = Path(f"/proc/{process.pid}/status").read_text()
        tracer = os.pidfd_open(int(status.split("TracerPid:")[1].split()[0]))
        process.send_signal(signal.SIGSTOP)
        assert os.waitid(os.P_PID, process.pid, os.WSTOPPED).si_status == signal.SIGSTOP
        process.stdin.write("s")
        process.stdin.flush()
        assert select.select([process.stdout], [], [], 0.1)[0] == []
        process.send_signal(signal.SIGCONT)
        assert process.stdout.readline() == "received 42\n"
        process.terminate()
        assert process.wait() == -signal.SIGTERM
    assert select.select([tracer], [], [], 60)[0] == [tracer]
    os.close(tracer)


@pytest.mark.root
def test_as_an_ordinary_user(tree, starter):
    found = pinned(tree.as_user(61234), *starter, tree.program("pin-std-thread-static"))
    assert found == {"t0": FIRST, "t1": SECOND}
