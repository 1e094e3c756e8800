"""Each finding, with a program that has the problem and one that has not.

Other programs may run on the machine, so a test asks only about its own finding.
"""

import json
import time

import pytest

from support.counting import CPUS, needs_two_cpus, stat, stat_work
from support.profiles import compiled
from support.simulation import cpus
from support.simulation.calibrated import calibrated
from support.simulation.workload import Workload

ONE_CPU = f"cpu={CPUS[0]}"


def found(report):
    return {finding["code"]: finding["text"] for finding in report["findings"]}


@pytest.mark.parametrize(
    ("code", "evidence", "with_it", "without"),
    [
        ("mostly_waiting", "slept for", "sleep=1000", "spin=300"),
        ("mostly_kernel", "page faults", "repeat=60 touch=5000", "touch=1000 spin=300"),
        pytest.param(
            "one_busy_thread", "of 8", "idle=7 spin=400", "idle=3 threads=4 spin=100", marks=needs_two_cpus
        ),
        ("more_threads_than_cpus", "on 1 CPU", f"{ONE_CPU} threads=4 spin=100", f"{ONE_CPU} idle=4 spin=300"),
        ("imbalanced", "of 2 busy threads", "threads=2 spin=200 first= spin=600", "threads=2 spin=400"),
        (
            "imbalanced",
            "of 3 threads in region 'a'",
            "threads=3 meet=3 start=a sleep=100 once=900 stop=a",
            "repeat=2 threads=1 start=a sleep=100 once=400 stop=a",
        ),
    ],
)
def test_a_finding_that_needs_no_counter(alone, code, evidence, with_it, without):
    denied = alone.under(alone.program("deny-perf"), "EPERM")
    options = "-m" if "start=" in with_it else ""
    assert evidence in found(stat_work(denied, options, with_it))[code]
    assert code not in found(stat_work(denied, options, without))


def test_equal_work_is_no_imbalance_however_long_a_thread_waits(served):
    steps = "threads=3 meet=3 start=a spin=80 sleep=1 once=900 stop=a"
    assert "imbalanced" not in found(stat_work(served, "-m", steps))


def test_small_blocks_are_named(served):
    report = stat(served, "dd", "if=/dev/zero", "of=/dev/null", "bs=512", "count=2000000", "status=none")
    assert "reads and writes of 512 bytes" in found(report)["mostly_kernel"]


def test_neighbours_slow_only_a_program_that_wants_their_cpu(served):
    with served.spawn(served.program("work"), ONE_CPU, "threads=2", "spin=60000") as neighbour:
        try:
            busy, asleep = (
                found(stat_work(served, "", f"{ONE_CPU} {step}")) for step in ("spin=300", "sleep=1000")
            )
        finally:
            neighbour.kill()
    assert list(busy) == ["slowed_by_neighbours"]
    assert list(asleep) == ["mostly_waiting"]


@pytest.mark.root
@needs_two_cpus
def test_a_programs_own_threads_are_no_neighbours(served):
    first_in_line = ["chrt", "--rr", "1", served.program("work"), ONE_CPU, "threads=3", "spin=500"]
    if served.execute("chrt", "--rr", "1", "true", status=None).returncode != 0:
        pytest.skip("needs real-time scheduling")
    # Behind those threads, hwtally would not get to look at them before they end.
    codes = found(stat(served.under("taskset", "-c", str(CPUS[1])), *first_in_line))
    assert "more_threads_than_cpus" in codes and "slowed_by_neighbours" not in codes


def test_a_runtimes_own_threads_make_no_imbalance(served, scratch):
    source = """#include <pthread.h>
    #include <sys/prctl.h>
    void *helper(void *name) { prctl(PR_SET_NAME, name); spin(200); return 0; }
    int main(int n, char **words) { pthread_t t; pthread_create(&t, 0, helper, words[1]); spin(600); }"""
    program = compiled(served, scratch, "app.c", source)
    assert "imbalanced" in found(stat(served, program, "app2"))
    assert "imbalanced" not in found(stat(served, program, "C2 Compiler"))


def test_a_pool_that_only_spins_as_it_starts_makes_no_imbalance(served, scratch):
    source = """#include <pthread.h>
    void *worker(void *none) { spin(110); return none; }
    int main(void) { pthread_t t; pthread_create(&t, 0, worker, 0); spin(400); }"""
    assert "imbalanced" not in found(stat(served, compiled(served, scratch, "app.c", source)))


def test_there_is_nothing_to_say_of_true(served):
    assert stat(served, "true")["findings"] == []


def simulated_findings(node, group, counts):
    with node.command("stat", "--json", "-c", "0", "-g", group) as run:
        run.run(counts)
        time.sleep(0.2)  # a shorter run is not judged
    return found(json.loads(run.report))


@pytest.mark.parametrize("flops", ["DP FLOP rate [MFLOP/s] 10\n", ""], ids=["with FLOPs", "traffic alone"])
def test_memory_bound(simulate, scratch, flops):
    node, event = calibrated(simulate, "skylakex"), "FP_ARITH_INST_RETIRED.SCALAR_DOUBLE"
    group = scratch / "POINT.txt"
    group.write_text(f"EVENTSET\nN {event}\nMETRICS\n{flops}Memory bandwidth [MB/s] N\n")
    assert "at 85% of the measured bandwidth" in simulated_findings(node, group, {event: 85})["memory_bound"]
    assert "memory_bound" not in simulated_findings(node, group, {event: 30})


def test_hardly_vectorised(simulate):
    node, scalar = simulate(cpus.machine("skylakex")), Workload("skylakex", ["DP"])
    scalar.instructions["DP"] = {0: 9 * 10**9, 128: 0, 256: 25 * 10**7, 512: 0}
    assert "did 10% of" in simulated_findings(node, "FLOPS_DP", scalar.counts())["hardly_vectorised"]
    assert "hardly_vectorised" not in simulated_findings(node, "FLOPS_DP", Workload("skylakex").counts())
