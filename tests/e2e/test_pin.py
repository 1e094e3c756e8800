"""`hwtally pin`, with programs that print their own affinity."""

import os
import shutil
import signal
import subprocess
import sys

import pytest

from support.host import has_memory_policies
from support.limits import stated_limits
from support.paths import BUILD, CONDA_BUILD
from support.pinning import BOTH, FIRST, LIST, SECOND, affinities, needs_two_cpus, pinned, program

pytestmark = needs_two_cpus

OPENMP = [
    "pin-gomp-static",
    "pin-gomp",
    "pin-gomp-stripped",
    "pin-gomp-embedded",
    "pin-omp",
    "pin-omp-stripped",
]
TEAM = {"omp0": FIRST, "omp1": SECOND}
PAIR = {"t0": FIRST, "t1": SECOND}


@pytest.mark.parametrize(
    ("letters", "options", "expected"),
    [
        ("iii", [], [SECOND, FIRST, SECOND]),
        ("eecc", [], [SECOND] * 4),
        ("ieei", [], [SECOND, FIRST, FIRST, FIRST]),
        ("ai", [], [FIRST, SECOND]),
        ("iiii", ["-s", "0x5"], [BOTH, SECOND, BOTH, FIRST]),
        ("i" * 72, ["-s", "BF" + "F" * 16], [BOTH] * 70 + [SECOND, BOTH]),
        ("ii", ["-t", "openmp"], [BOTH, BOTH]),
        ("ii", ["-t", "intel"], [SECOND, FIRST]),
    ],
)
def test_threads_take_slots(tree, letters, options, expected):
    assert list(pinned(tree, *options, tree.program("pin-threads"), letters).values()) == [FIRST, *expected]


@pytest.mark.parametrize("name", ["pin-std-thread", "pin-std-thread-static"])
def test_std_thread(tree, name):
    assert pinned(tree, tree.program(name)) == PAIR


@pytest.mark.parametrize("name", OPENMP)
@pytest.mark.parametrize("helpers", [0, 1, 3])
def test_only_the_team_takes_slots(tree, name, helpers):
    expected = TEAM | {f"helper{number}": BOTH for number in range(helpers)}
    assert pinned(tree, program(tree, name), helpers) == expected


def test_threads_past_those_that_it_keeps_track_of_have_the_whole_list(tree):
    limit = stated_limits()["live threads and processes that pinning keeps track of"].number
    small_stacks = tree.under("prlimit", f"--stack={256 << 10}", "--cpu=60")
    found = pinned(small_stacks, program(tree, "pin-threads"), "i" * (limit + 99))
    assert list(found.values()) == [FIRST, SECOND] * (limit // 2) + [BOTH] * 100


def test_forking_while_threads_start(tree):
    assert pinned(tree, tree.program("pin-fork-storm"))["t0"] in (FIRST, BOTH)


ASKED = PAIR | {"told0": BOTH, "told1": BOTH, "counted": 2, "attributes": 2, "last0": FIRST}


@pytest.mark.parametrize("name", ["pin-asker", "pin-asker-static"])
def test_a_program_is_told_the_list_and_may_set_it_again(tree, name):
    assert pinned(tree, tree.program(name)) == ASKED


def test_a_static_main_thread_that_could_ask_unseen_has_the_list(tree):
    assert pinned(tree, tree.program("pin-asker-static"), 2000) == ASKED | {"last0": BOTH}


@pytest.mark.parametrize("name", ["pin-asker", "pin-asker-static"])
def test_where_every_thread_is_of_the_team_each_is_told_the_truth(tree, name):
    assert pinned(tree, "-t", "pthreads", tree.program(name))["told1"] == SECOND


@pytest.mark.parametrize("way", ["clone", "syscall", "_Fork", "timer", "aio"])
def test_what_starts_past_the_library_has_the_whole_list(tree, way):
    if way == "_Fork" and CONDA_BUILD:
        pytest.skip("needs the headers of glibc 2.34")
    assert pinned(tree, tree.program("pin-bypass"), way) == {"t0": FIRST, "t1": BOTH}


@pytest.mark.parametrize("runtime", ["gomp", "omp", "gomp-embedded", "gomp-static"])
@pytest.mark.parametrize("size", [1, 2, 3])
def test_two_teams_pin_no_two_threads_to_one_cpu_and_are_told_the_truth(tree, runtime, size):
    # The tracer of a static program sees a binding only at its next look.
    work_ms = 100 if runtime == "gomp-static" else 0
    found = pinned(tree.with_variables(OMP_NUM_THREADS=size), program(tree, f"pin-{runtime}-teams"), work_ms)
    numbers = [10 * team + member for team in (1, 2) for member in range(size)]
    places = sorted(found[f"omp{n}"] for n in numbers if found[f"omp{n}"] != BOTH)
    assert places == (sorted(BOTH) if size == 1 else [])
    if runtime in ("gomp", "omp"):
        assert [found[f"told{n}"] for n in numbers] == [found[f"omp{n}"] for n in numbers]
        assert found["told0"] == BOTH


@pytest.mark.parametrize("name", ["pin-gomp", "pin-omp"])
def test_a_cpu_that_is_listed_twice_gets_two_threads(tree, name):
    done = tree.run("pin", "-c", f"{FIRST},{FIRST},{SECOND},{SECOND}", program(tree, name))
    assert affinities(done.stdout) == {"omp0": FIRST, "omp1": FIRST, "omp2": SECOND, "omp3": SECOND}


@pytest.mark.parametrize("name", ["pin-gomp", "pin-omp", "pin-gomp-embedded", "pin-gomp-static"])
def test_skip_mask_with_openmp(tree, name):
    assert pinned(tree, "-s", "7", program(tree, name), 3).items() >= TEAM.items()
    three = tree.with_variables(OMP_NUM_THREADS=3)
    assert pinned(three, "-s", "1", tree.program(name)) == {"omp0": FIRST, "omp1": BOTH, "omp2": SECOND}
    everyone = pinned(tree, "-t", "pthreads", tree.program(name), 1)
    assert everyone == {"omp0": BOTH, "helper0": SECOND, "omp1": FIRST}


@pytest.mark.parametrize("name", ["pin-gomp", "pin-omp", "pin-gomp-static"])
def test_the_users_openmp_settings(tree, name):
    path = program(tree, name)
    assert pinned(tree.with_variables(OMP_NUM_THREADS=1), path) == {"omp0": FIRST}
    assert pinned(tree.with_variables(OMP_NUM_THREADS="2,1"), path) == TEAM
    rivals = {"KMP_AFFINITY": "disabled", "OMP_PLACES": "cores", "OMP_PROC_BIND": "false"}
    done = tree.with_variables(**rivals).run("pin", "-c", LIST, path)
    assert affinities(done.stdout) == TEAM
    assert all(f"{name}={value} is overridden" in done.stderr for name, value in rivals.items())


@pytest.mark.parametrize("shell", ["sh", "bash"])
@pytest.mark.parametrize(
    "line", ['"$@"', 'exec "$@"', 'd=$(dirname "$1"); /bin/true; "$@" | cat', 'timeout 60 env A=1 "$@"; true']
)
def test_through_scripts(tree, scratch, shell, line):
    script = scratch / "start"
    script.write_text(f"#!/bin/{shell}\n{line}\n")
    script.chmod(0o755)
    assert pinned(tree, script, tree.program("pin-std-thread")) == PAIR
    for name in ("pin-gomp", "pin-gomp-static", "pin-omp"):
        assert pinned(tree, script, program(tree, name)) == TEAM


WHERE = """
import os

def where(label, task="thread-self"):
    status = open(f"/proc/{task}/status").read()
    os.write(1, f"{label} {status.split('Cpus_allowed_list:')[1].split()[0]}\\n".encode())
"""


def python(tree, scratch, source, *arguments):
    (scratch / "main.py").write_text(WHERE + source)
    return pinned(tree, sys.executable, scratch / "main.py", *arguments)


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_multiprocessing_has_a_worker_on_each_cpu(tree, scratch, method):
    source = """
import multiprocessing, os, sys

def report(barrier):
    barrier.wait()
    where(f"w{os.getpid()}")
    barrier.wait()

if __name__ == "__main__":
    context = multiprocessing.get_context(sys.argv[1])
    barrier = context.Barrier(2)
    with context.Pool(2, report, (barrier,)) as pool:
        pool.map(abs, [0])
"""
    assert sorted(python(tree, scratch, source, method).values()) == sorted(BOTH)


LIST_THREADS = """
for number, thread in enumerate(sorted(map(int, os.listdir("/proc/self/task")))):
    where(f"t{number}", thread)
"""


def test_a_thread_gives_its_cpu_to_a_later_one_and_gets_it_back(tree, scratch):
    source = """
import threading
ending = threading.Event()
threads = [threading.Thread(target=ending.wait) for _ in range(2)]
for thread in threads:
    thread.start()
where("displaced")
for number, thread in enumerate(threads):
    where(f"t{number + 1}", thread.native_id)
ending.set()
while len(os.listdir("/proc/self/task")) > 1:
    os.sched_yield()
where("back")
"""
    assert python(tree, scratch, source) == {"displaced": BOTH, "t1": SECOND, "t2": FIRST, "back": FIRST}


def test_a_thread_that_pins_itself_gets_that_cpu_for_itself(tree, scratch):
    source = f"""
import threading
threading.Thread(target=threading.Event().wait, daemon=True).start()
os.sched_setaffinity(0, [{SECOND}])
print("told", *os.sched_getaffinity(0), flush=True)
"""
    assert python(tree, scratch, source + LIST_THREADS) == {"told": SECOND, "t0": SECOND, "t1": BOTH}


def test_a_program_that_a_team_starts_leaves_it_its_cpus(tree, scratch):
    source = """
import ctypes, subprocess, sys
region = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: None)
ctypes.CDLL("libgomp.so.1").GOMP_parallel(region, None, 0, 0)
waiting = [sys.executable, "-c", "print(flush=True); input()"]
other = subprocess.Popen(waiting, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
other.stdout.readline()
where("other", other.pid)
"""
    ending = 'other.communicate(b"\\n")'
    assert python(tree, scratch, source + LIST_THREADS + ending) == PAIR | {"other": BOTH}


def test_static_programs_side_by_side_keep_apart(tree, scratch):
    source = """
import subprocess, sys
pipe = subprocess.PIPE
programs = [subprocess.Popen([sys.argv[1], "wait"], stdin=pipe, stdout=pipe) for _ in "ab"]
for program in programs:
    program.stdout.readline()
for program in programs:
    where(f"p{program.pid}", program.pid)
"""
    assert sorted(python(tree, scratch, source, tree.program("pin-serial-static")).values()) == sorted(BOTH)


def test_openblas_has_a_worker_on_each_cpu(tree, scratch):
    pytest.importorskip("numpy")
    source = "import os, numpy\nnumpy.ones((300, 300)) @ numpy.ones((300, 300))\n" + LIST_THREADS
    assert python(tree, scratch, source) == PAIR


@pytest.mark.parametrize("library", ["libgomp.so.1", "libomp.so.5"])
def test_a_runtime_that_is_loaded_late(tree, scratch, library):
    program(tree, "pin-omp")
    source = """
import ctypes, os, sys, threading
threading.Thread(target=threading.Event().wait, daemon=True).start()
region = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: None)
ctypes.CDLL(sys.argv[1]).GOMP_parallel(region, None, 0, 0)
"""
    assert python(tree, scratch, source + LIST_THREADS, library) == {"t0": FIRST, "t1": BOTH, "t2": SECOND}


@pytest.mark.parametrize("name", ["pin-gomp", "pin-omp"])
def test_a_team_beside_another_program_starts_at_its_own_slot(tree, scratch, name):
    source = """
import subprocess, sys
waiting = [sys.executable, "-c", "print(flush=True); input()"]
with subprocess.Popen(waiting, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
    other.stdout.readline()
    subprocess.run(sys.argv[1])
    other.communicate(b"\\n")
"""
    assert python(tree, scratch, source, program(tree, name)) == {"omp0": SECOND, "omp1": FIRST}


def test_a_killed_program_frees_its_slot(tree):
    line = f'{sys.executable} -c "import os; os.kill(os.getpid(), 9)"; "$0"'
    done = tree.run("pin", "-c", LIST, "sh", "-c", line, tree.program("pin-std-thread"))
    assert affinities(done.stdout) == PAIR


def test_an_inner_choice_of_cpus_stands(tree):
    threads, team = tree.program("pin-std-thread"), tree.program("pin-gomp")
    assert pinned(tree, "taskset", "-c", FIRST, threads) == {"t0": FIRST, "t1": FIRST}
    assert pinned(tree, "taskset", "-c", SECOND, team) == {"omp0": SECOND}
    assert pinned(tree, tree.hwtally, "pin", "-c", SECOND, team) == {"omp0": SECOND}
    assert pinned(tree, tree.hwtally, "pin", "-c", f"{SECOND},{FIRST}", threads) == {
        "t0": SECOND,
        "t1": FIRST,
    }


def test_losing_the_library_is_said(tree):
    done = tree.run("pin", "-c", LIST, "env", "LD_PRELOAD=", tree.program("pin-std-thread"))
    assert affinities(done.stdout) == {"t0": BOTH, "t1": BOTH}
    assert done.stderr.count("lacks the pinning library") == 1


def test_teams_that_lose_the_library_have_the_whole_list(tree):
    found = pinned(tree, "-q", "env", "LD_PRELOAD=", tree.program("pin-gomp-teams"))
    assert [found[f"omp{number}"] for number in (10, 11, 20, 21)] == [BOTH] * 4


def test_other_preloads_and_sanitized_programs_work(tree, scratch):
    shown = tree.with_variables(LD_PRELOAD="libm.so.6", ASAN_OPTIONS="verify_asan_link_order=0")
    assert shown.run("pin", "-c", LIST, "printenv", "LD_PRELOAD").stdout.endswith("-pin.so:libm.so.6\n")
    source = __file__.replace("e2e/test_pin.py", "programs/pin/threads.c")
    subprocess.run(
        ["cc", "-D_GNU_SOURCE", "-pthread", "-fsanitize=address", source, "-o", scratch / "a"], check=True
    )
    assert pinned(tree, scratch / "a", "e") == PAIR


def mpirun(tree, *options):
    if not shutil.which("mpirun"):
        pytest.skip("needs Open MPI")
    local = ["--mca", "pml", "ob1", "--mca", "btl", "self,vader"]
    # Only Open MPI 4 reads this variable; version 5 refuses to start with nothing but the loopback.
    return tree.with_variables(OMPI_MCA_oob_tcp_if_include="lo").under(
        "mpirun", "--allow-run-as-root", *local, *options
    )


def test_mpi_threads_take_no_slots(tree):
    launched = mpirun(tree, "-np", 1, "--bind-to", "none")
    assert pinned(launched, program(tree, "pin-mpi-gomp")) == TEAM
    assert pinned(launched, tree.program("pin-mpi-threads"), "ii") == PAIR | {"t2": FIRST}
    done = launched.run("pin", "-c", LIST, "--check", tree.program("pin-mpi-threads"))
    assert " runtime " in done.stderr


def test_ranks_that_are_bound_apart_keep_apart(tree):
    launched = mpirun(tree, "-np", 2, "--use-hwthread-cpus", "--bind-to", "hwthread")
    done = launched.run("pin", "-c", "N", program(tree, "pin-mpi-gomp"))
    assert len(set(done.stdout.splitlines())) == 2 and "hwtally" not in done.stderr


@pytest.mark.parametrize(("starter", "cpus"), [([], FIRST), (["env"], "N")])
def test_ranks_on_the_same_cpus_are_warned_of(tree, starter, cpus):
    if len(os.sched_getaffinity(0)) != os.cpu_count():
        pytest.skip("needs all CPUs")
    launched = mpirun(tree, "-np", 2, "--use-hwthread-cpus", "--bind-to", "none", *starter)
    assert launched.run("pin", "-c", cpus, "true").stderr.count("this node has 2 MPI ranks") == 2


def test_mpis_binding_is_named(tree):
    done = mpirun(tree, "-np", 1, "--bind-to", "hwthread").run("pin", "-c", LIST, "true", status=125)
    assert "binding that the MPI launcher gave rank 0" in done.stderr and "--bind-to none" in done.stderr


@pytest.mark.parametrize("quiet", [[], ["-q"]])
@pytest.mark.parametrize("expression", [FIRST, f"{SECOND},99999", "N:99"])
def test_forbidden_cpus_are_refused(tree, quiet, expression):
    done = tree.under("taskset", "-c", SECOND).run("pin", *quiet, "-c", expression, "echo", "ran", status=125)
    assert done.stdout == "" and f"the allowed CPUs are {SECOND}\n" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ([], 125, "no program"),
        (["-s", "0xg", "true"], 125, "not a hexadecimal"),
        (["-t", "fibers", "true"], 125, "use pthreads"),
        (["-i", "-m", "true"], 125, "two different"),
        (["--json", "true"], 125, "--check"),
        (["--topology", "pu:2", "true"], 125, "add -p"),
        (["-p", "true"], 2, "runs no program"),
        (["no-such-program"], 127, "No such file"),
        (["--check", "no-such-program"], 127, "No such file"),
        (["/etc/passwd"], 126, "Permission denied"),
    ],
)
def test_wrong_use(tree, arguments, status, message):
    assert message in tree.run("pin", "-c", LIST, *arguments, status=status).stderr


def test_the_number_of_threads_is_left_to_the_program_and_its_user(tree):
    command = ["pin", "-c", LIST, "sh", "-c", "echo ${OMP_NUM_THREADS-unset} $(nproc)"]
    assert tree.run(*command).stdout == "unset 2\n"
    assert tree.with_variables(OMP_NUM_THREADS=5).run(*command).stdout == "5 5\n"


def test_the_program_is_undisturbed(tree):
    line = 'echo $$ $OMP_PROC_BIND "$@" ${HWLOC_PLUGINS_PATH-unset}; ls /proc/$$/fd; kill $$'
    with tree.spawn(tree.hwtally, "pin", "-c", "N:1,0", "sh", "-c", line, "sh", "-c", "--", "a b") as process:
        assert process.stdout.read() == f"{process.pid} close -c -- a b unset\n0\n1\n2\n"
    assert process.returncode == -signal.SIGTERM


@pytest.mark.skipif(not has_memory_policies(), reason="needs set_mempolicy")
@pytest.mark.parametrize(("option", "policy"), [("-i", "interleave"), ("-m", "bind")])
def test_memory_policy(tree, option, policy):
    node = next(cpu["numa_node"] for cpu in tree.json("topology")["cpus"] if cpu["cpu"] == FIRST)
    done = tree.run("pin", "-c", FIRST, option, "cat", "/proc/self/numa_maps")
    assert {line.split()[1] for line in done.stdout.splitlines()} == {f"{policy}:{node}"}


@pytest.mark.root
def test_as_an_ordinary_user(tree):
    assert pinned(tree.as_user(61234), "sh", "-c", '"$0"; true', tree.program("pin-std-thread")) == PAIR


def test_the_build_takes_no_library_from_the_current_folder(tree, scratch):
    for name in ("libc.so.6", "libnghttp2.so.14", "libhwloc.so.15"):
        (scratch / name).write_text("not a library\n")
    assert (
        tree.execute(BUILD / "bin/hwtally", "pin", "-c", "N:0", "echo", "ran", cwd=scratch).stdout == "ran\n"
    )
