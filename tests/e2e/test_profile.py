"""hwtally profile: shares, kinds of code, stacks and rights, on programs whose time is known."""

import re
import signal
from pathlib import Path

import pytest
from pytest import approx

from support.counting import ALICE, BOB, CPUS, needs_two_cpus, value
from support.daemon import descriptors_of, running_daemon, wait_until
from support.paths import SANITIZED
from support.profiles import compiled, functions, profile, seconds, shares_beside_perf, stacks
from support.real_programs import REAL_PROGRAMS
from support.tree import TIMEOUT_S, strict_json

THREE_POINTS = 0.03


def hot(tree, options, steps):
    return profile(tree, *options.split(), tree.program("hot"), *steps.split())


def codes(report):
    return [finding["code"] for finding in report["findings"]]


@pytest.mark.parametrize("options", ["", "-F 3000", f"-C {CPUS[0]},{CPUS[-1]}"])
def test_a_thread_and_a_forked_child_have_their_shares(served, options):
    report = hot(served, options, "shares 200")
    first, second = report["functions"][:2]
    assert (first["name"], first["object"], second["name"]) == ("three_parts", "hot", "one_part")
    assert [first["share"], second["share"]] == approx([0.75, 0.25], abs=THREE_POINTS)
    assert first["total"]["time_s"] == approx(0.6, rel=0.05)
    assert value(first["total"], "CPU time") == approx(first["total"]["time_s"])
    assert report["profile"]["coverage"] > 0.9
    thread, child = report["profile"]["threads"][:2]
    assert (thread["pid"], child["tid"]) == (report["pid"], child["pid"])
    assert [thread["split_s"]["program"], child["split_s"]["program"]] == approx([0.6, 0.2], abs=0.03)
    assert report["warnings"] == []


def test_a_private_daemon_samples_and_the_program_is_undisturbed(alone, scratch):
    script = f"echo out; echo error >&2; {alone.program('hot')} leaf 100; exit 7"
    done = alone.run("profile", "-o", scratch / "p.json", "sh", "-c", script, status=7)
    assert (done.stdout, done.stderr) == ("out\n", "error\n")
    assert seconds(strict_json((scratch / "p.json").read_text()), "leaf") == approx(0.1, abs=0.01)


def test_a_function_has_its_own_events_with_their_error(served):
    report = hot(served, "", "faults 40000 leaf 100")
    faults = functions(report)["faulting"]["total"]["events"]["page-faults"]
    assert faults["value"] == approx(40_000, rel=0.05)
    assert 0 < faults["error"] < 2000
    assert value(functions(report)["faulting"]["total"], "Page fault rate") is None
    events = functions(report)["leaf"]["total"]["events"]
    assert (events["page-faults"]["value"], events["context-switches"]["value"]) == (None, None)
    assert "too few samples" in events["page-faults"]["reason"]
    assert "can't be sampled" in events["context-switches"]["reason"]


def test_time_in_the_kernel_is_that_of_its_own_account(served):
    report = profile(served, "dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=8000", "status=none")
    split = report["profile"]["split_s"]
    assert split["kernel"] == approx(report["usage"]["system_s"]["value"], rel=0.15, abs=0.02)
    assert split["kernel"] > 0.8 * sum(split.values())
    assert sum(function["share"] for function in report["functions"]) < 0.2


def test_threads_too_short_for_a_sample_are_not_taken_for_the_kernel(served):
    report = hot(served, "-F 200", "threads 2500 leaf 200")
    usage = {name: figure["value"] for name, figure in report["usage"].items()}
    assert report["profile"]["split_s"]["kernel"] < usage["system_s"] + 0.3 * usage["user_s"]
    share = functions(report)["leaf"]["share"]
    assert share == approx(0.2 / (usage["user_s"] + usage["system_s"]), abs=THREE_POINTS)
    assert "unsampled_time" in report["note_codes"]
    assert len(report["profile"]["threads"]) == 1025
    text = served.run("profile", "-F", 200, served.program("hot"), "threads", 1000, "leaf", 200).stderr
    assert re.search(r"% +or more .* leaf ", text) and "raise --frequency" in " ".join(text.split())


def test_stacks_are_whole_without_frame_pointers(served, scratch):
    served.run("profile", "-F", 997, "-o", scratch / "p.folded", served.program("hot"), "calls", 200)
    found = stacks((scratch / "p.folded").read_text())
    through = {stack[-2]: samples for stack, samples in found.items() if stack[-4::3] == ("main", "leaf")}
    assert through == approx({"left": 600, "right": 200}, abs=40)
    assert {stack[0] for stack in found if stack[-1] == "leaf"} == {"_start"}


@needs_two_cpus
def test_waiting_in_openmp_is_no_work(served, scratch):
    source = """#include <omp.h>
    APART void step(void) {
    #pragma omp parallel num_threads(2)
        spin(omp_get_thread_num() == 0 ? 450 : 150);
    }
    int main(void) { step(); }"""
    program = compiled(served, scratch, "team.c", source, "-fopenmp")
    report = profile(served.with_variables(OMP_WAIT_POLICY="active"), program)
    assert seconds(report, "step") == approx(0.6, rel=0.05)
    splits = sorted(
        (thread["split_s"] for thread in report["profile"]["threads"]), key=lambda s: s["program"]
    )
    assert [split["program"] for split in splits] == approx([0.15, 0.45], abs=0.02)
    assert splits[0]["openmp"] > 0.05
    assert "imbalanced" in codes(report)


def test_the_c_library_works_for_its_caller(served, scratch):
    source = """#include <string.h>
    char block[1 << 16];
    APART void run(long ms) { for (clock_t end = clock() + 1000 * ms; clock() < end;)
        for (int i = 0; i < 500; ++i) memset(block, i, sizeof block); }"""
    library = compiled(served, scratch, "libblas.so.c", source, "-shared", "-fPIC", "-fno-builtin")
    report = hot(served.with_variables(PLUGINS=library), "", "plugins 300 leaf 100")
    assert report["functions"][0]["object"].startswith("libc")
    split = report["profile"]["split_s"]
    assert (split["blas"], split["program"]) == approx((0.3, 0.1), abs=0.03)


@needs_two_cpus
@pytest.mark.parametrize("mpi", ["openmpi", "mpich"])
def test_ranks_that_spin_show_their_imbalance(served, scratch, mpi):
    tree = served.with_variables(OMPI_ALLOW_RUN_AS_ROOT=1, OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1)
    tree.run("mpirun", "--profile", "-n", 2, "-o", scratch / "run.json", tree.program(f"uneven-{mpi}"), 200)
    report = strict_json((scratch / "run.json").read_text())
    first, second = (rank["split_s"] for rank in report["profile"]["ranks"])
    assert (first["program"], second["program"]) == approx((0.6, 0.2), abs=0.04)
    assert second["mpi"] > first["mpi"] + 0.05
    assert seconds(report, "compute") == approx(0.8, rel=0.05)
    assert "imbalanced" in codes(report)
    assert "Rank 1" in tree.run("report", scratch / "run.json").stdout.partition("Kinds of code")[2]


def test_a_ranks_time_in_the_kernel_is_that_of_its_own_account(served, scratch):
    tree = served.with_variables(OMPI_ALLOW_RUN_AS_ROOT=1, OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1)
    command = ["dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=8000", "status=none"]
    tree.run("mpirun", "--profile", "-n", 1, "-o", scratch / "run.json", *command)
    report = strict_json((scratch / "run.json").read_text())
    (rank,) = report["profile"]["ranks"]
    assert rank["split_s"]["kernel"] == approx(report["usage"]["system_s"]["value"], rel=0.15, abs=0.02)


def test_lost_samples_lower_the_coverage(served, scratch):
    command = [
        "profile",
        "-F",
        10000,
        "-o",
        scratch / "p.json",
        served.program("hot"),
        "leaf",
        500,
        "leaf",
        0,
    ]
    stop_reader = ["sh", "-c", '"$@" & kill -STOP $PPID; wait; kill -CONT $PPID; "$1" leaf 100', "sh"]
    # With more CPUs, each is sampled less often.
    served.run(*command[:5], "-C", CPUS[0], *stop_reader, *command[5:])
    report = strict_json((scratch / "p.json").read_text())
    assert report["warning_codes"] == ["lost_samples"]
    assert report["profile"]["coverage"] < 0.7
    assert report["profile"]["split_s"]["kernel"] < 0.1


def test_an_interrupted_run_has_its_profile(daemon):
    tree = daemon.client
    with tree.spawn(tree.hwtally, "profile", "--json", tree.program("hot"), "leaf", 60_000) as process:
        daemon.wait_for_running_session()
        pid = int(Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text())
        wait_until(lambda: int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) > 1e8, "it has run")
        process.send_signal(signal.SIGTERM)
        report = strict_json(process.communicate(timeout=TIMEOUT_S)[1])
    assert (report["partial"], report["functions"][0]["name"]) == (True, "leaf")


@pytest.mark.root
def test_sampling_needs_its_right_and_ends_with_it(tree):
    with running_daemon(tree, f'rights.sample_own_processes = ["user:{ALICE}"]') as daemon:
        idle = descriptors_of(daemon.pid)
        assert hot(daemon.client.as_user(ALICE), "", "leaf 50")["functions"][0]["name"] == "leaf"
        bob = daemon.client.as_user(BOB)
        refusal = bob.run("profile", "echo", "ran", status=125)
        assert refusal.stdout == ""
        assert all(word in refusal.stderr for word in ("sample_own_processes", "admin", f"user:{ALICE}"))
        assert "sample_own_processes" in bob.run("doctor", status=None).stdout
        wait_until(lambda: descriptors_of(daemon.pid) <= idle + 2, "the events are closed")


@pytest.mark.root
def test_a_setuid_child_is_not_sampled(served, setuid_work):
    report = profile(served.as_user(ALICE), "sh", "-c", f"{setuid_work} spin=300; true")
    assert "work" not in {function["object"] for function in report["functions"]}
    assert report["profile"]["coverage"] < 0.2


def test_without_perf_event_the_error_says_who_can_help(alone):
    errors = alone.under(alone.program("deny-perf"), "EACCES").run("profile", "echo", "ran", status=125)
    assert errors.stdout == ""
    assert all(word in errors.stderr for word in ("can't sample", "admin", "sample_own_processes"))


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("profile", "no program"),
        ("profile -g SW -g TIME true", "one group"),
        ("profile -F 10001 true", "--frequency"),
        ("stat -o /dev/null.folded true", "hwtally profile"),
        ("mpirun -n 1 --profile -m true", "--profile"),
        ("mpirun -n 1 --frequency 99 true", "--profile"),
    ],
)
def test_wrong_usage_is_refused(served, words, complaint):
    assert complaint in served.run(*words.split(), status=125).stderr


NUMPY = "import numpy as n; a = n.random.rand(700, 700); [(a @ a, n.sort(a), n.sin(a)) for _ in range(60)]"


@pytest.mark.parametrize(
    "name", ["numpy", *(pytest.param(n, marks=pytest.mark.real_programs) for n in ("lammps", "gromacs-team"))]
)
def test_the_top_functions_of_real_programs_are_perfs(served, scratch, name):
    command = (
        ["/usr/bin/python3", "-c", NUMPY] if name == "numpy" else REAL_PROGRAMS[name].prepare(scratch, 3)
    )
    ours, theirs = shares_beside_perf(served.with_variables(OPENBLAS_NUM_THREADS=1), scratch, command)
    top = dict(list(theirs.items())[:3])
    print(*(f"{key}: {ours.get(key, 0):.1%}, perf {share:.1%}" for key, share in top.items()), sep="\n")
    assert {key: ours.get(key) for key in top} == approx(top, abs=THREE_POINTS)


@pytest.mark.skipif(SANITIZED, reason="a sanitizer keeps freed memory")
def test_memory_grows_with_the_addresses_and_not_with_the_run(tree):
    lines = tree.execute(tree.program("replay-samples"), 16, 60).stdout.splitlines()
    peaks_kib = [int(line.split()[1]) for line in lines]
    assert peaks_kib[-1] - peaks_kib[4] < 4096, "480,000 further samples"
