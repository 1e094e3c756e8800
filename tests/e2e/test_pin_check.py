"""`hwtally pin --check`: the table, each warning, and that its remedy works."""

import csv
import os
import re
import signal
import sys

import pytest

from support.pinning import BOTH, FIRST, LIST, SECOND, needs_two_cpus, program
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
    [warning] = checked(tree, *command)["warnings"]
    assert "ran unpinned; idle threads took slots" in warning and warning.endswith("-s 0x7")
    report = checked(tree, "-s", "0x7", *command)
    assert report["warnings"] == [] and rows(report)[4] == ("worker", SECOND)
    # A static program's main thread has the whole list again if it outlives the worker.
    assert rows(report)[0] == ("main", FIRST) or name.endswith("static")


def test_too_large_a_team(tree):
    command = [tree.program("pin-gomp"), 0, WORK_MS]
    [warning] = checked(tree.with_variables(OMP_NUM_THREADS=4), *command)["warnings"]
    assert re.fullmatch(
        r"([34]) threads were busy .*; list \1 CPUs with -c, or set OMP_NUM_THREADS=2", warning
    )
    assert checked(tree.with_variables(OMP_NUM_THREADS=2), *command)["warnings"] == []


def test_two_teams(tree):
    command = [tree.program("pin-gomp-teams"), WORK_MS]
    [warning] = checked(tree, *command)["warnings"]
    assert warning.endswith("; set OMP_NUM_THREADS=1")
    report = checked(tree.with_variables(OMP_NUM_THREADS=1), *command)
    assert report["warnings"] == [] and rows(report) == [("main", FIRST), ("openmp", SECOND)]


def test_threads_that_have_ended_need_no_cpu(tree):
    line = '"$0" "" 30; "$0" "" 30; "$0" "" 30; "$0" $1 $2'
    command = ["sh", "-c", line, tree.program("pin-threads")]
    [warning] = checked(tree, *command, "bb", 2 * WORK_MS)["warnings"]
    assert warning.startswith("3 threads were busy at once") and warning.endswith("run only 2 at once")
    assert checked(tree, *command, "b", 2 * WORK_MS)["warnings"] == []


def test_a_program_that_only_starts_mpi_is_not_blamed(tree):
    alone = tree.with_variables(OMPI_MCA_pml="ob1", OMPI_MCA_btl="self", OMPI_MCA_oob_tcp_if_include="lo")
    report = checked(alone, program(tree, "pin-mpi-threads"), "b", WORK_MS)
    assert report["warnings"] == [] and rows(report)[0] == ("main", FIRST)


def test_a_repeated_cpu(tree):
    [warning] = checked(tree, tree.program("pin-threads"), "b", WORK_MS, cpus=f"{FIRST},{FIRST}")["warnings"]
    assert "list it only once" in warning
    assert checked(tree, tree.program("pin-threads"), "b", WORK_MS)["warnings"] == []


def test_programs_that_take_turns_do_not_share(tree):
    report = checked(tree, "sh", "-c", '"$0" "" 60; "$0" "" 60', tree.program("pin-threads"))
    assert report["warnings"] == [f"CPU {SECOND} stayed idle; use -c {FIRST}, or run more threads"]


def test_too_small_a_team(tree):
    command = [tree.program("pin-gomp"), 0, WORK_MS]
    one = tree.with_variables(OMP_NUM_THREADS=1)
    [warning] = checked(one, *command)["warnings"]
    assert warning.endswith(f"use -c {FIRST}, or run more threads (OMP_NUM_THREADS=2 for OpenMP)")
    assert checked(one, *command, cpus=FIRST)["warnings"] == []
    assert checked(tree.with_variables(OMP_NUM_THREADS=2), *command)["warnings"] == []


def test_nor_do_they_within_one_sample_on_a_busy_cpu(tree):
    threads = tree.program("pin-threads")
    # With hwtally stopped, a single sample covers both.
    line = 'kill -STOP $PPID; "$0" "" 60; "$0" "" 60; kill -CONT $PPID'
    with tree.spawn("taskset", "-c", FIRST, threads, "", 60000) as stranger:
        try:
            assert checked(tree, "sh", "-c", line, threads, cpus=FIRST)["warnings"] == []
        finally:
            stranger.kill()


def unpinned(report):
    return [warning for warning in report["warnings"] if "ran unpinned" in warning]


@pytest.mark.parametrize(
    ("command", "remedy", "followed"),
    [
        ("-s 1 pin-threads b", "drop -s", "pin-threads b"),
        ("-s 2 pin-threads ib", "use -s 0x1", "-s 0x1 pin-threads ib"),
        ("pin-threads ib", "skip them with -s 0x1", "-s 0x1 pin-threads ib"),
        ("pin-threads bi", "skip them with -s 0x2", "-s 0x2 pin-threads bi"),
        ("pin-gomp 1 0", "use 'hwtally pin -t pthreads -s 0x2'", "-t pthreads -s 0x2 pin-gomp 1 0"),
        ("--no-ptrace pin-threads-static b", "dynamically, and keep LD_PRELOAD", "--no-ptrace pin-threads b"),
    ],
)
def test_the_advice_for_unpinned_threads_works(tree, command, remedy, followed):
    searching = tree.with_variables(PATH=f"{os.environ['PATH']}:{tree.prefix}/tests")
    [warning] = unpinned(checked(searching, *command.split(), WORK_MS))
    assert warning.endswith(remedy)
    report = checked(searching, *followed.split(), WORK_MS)
    busy = [thread for thread in report["threads"] if thread["cpu_time_s"] >= WORK_MS / 1000]
    assert unpinned(report) == [] and {len(thread["cpus"]) for thread in busy} == {1}


def test_threads_that_the_program_puts_on_one_cpu(tree):
    crowded = ("taskset", "-c", FIRST, tree.program("pin-threads"), "b", WORK_MS)
    [warning] = checked(tree, *crowded)["warnings"]
    assert f"shared CPU {FIRST};" in warning and warning.endswith("turn its own pinning off")
    assert checked(tree, *crowded[3:])["warnings"] == []


def unpinned_warnings(tree, *lines):
    work = "def work(seconds):\n end = time.process_time() + seconds\n while time.process_time() < end: pass"
    script = "\n".join(["import os, signal, time", work, *lines])
    return unpinned(checked(tree, sys.executable, "-c", script))


@pytest.mark.parametrize(("seconds", "masks"), [((0, 0.05), ["0x1"]), ((0.05, 0.06), [])])
def test_no_mask_skips_a_worker_that_a_long_serial_phase_dwarfs(tree, seconds, masks):
    warnings = unpinned_warnings(
        tree,
        "import threading",
        "def job(seconds):",
        " while time.thread_time() < seconds: pass",
        " time.sleep(60)",
        f"for seconds in {seconds}: threading.Thread(target=job, args=[seconds], daemon=True).start()",
        "work(1)",
    )
    assert [warning.split()[-1] for warning in warnings] == masks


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


def test_a_thread_that_leaves_the_list(tree):
    script = f"import os; os.sched_setaffinity(0, [{SECOND}]); sum(range(10**7))"
    [warning] = checked(tree, sys.executable, "-c", script, cpus=FIRST)["warnings"]
    assert "left the listed CPUs" in warning and warning.endswith("turn its own pinning off")


def test_a_visit_to_another_cpu_as_by_mpi_init_is_no_fault(tree):
    script = f"""if 1:
        import os, signal, time
        time.sleep(0.1)
        os.kill(os.getppid(), signal.SIGSTOP)  # so that its next look finds much work, and the visit
        sum(range(10**7))
        os.sched_setaffinity(0, [{SECOND}])
        os.kill(os.getppid(), signal.SIGCONT)
        time.sleep(0.5)
        os.sched_setaffinity(0, [{FIRST}])
        time.sleep(0.5)"""
    assert checked(tree, sys.executable, "-c", script, cpus=FIRST)["warnings"] == []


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
