"""`hwtally validate`: software events on this kernel, and the hardware groups on a simulated PMU."""

import os
import struct

import pytest

from support.paths import SANITIZED
from support.simulation import cpus
from support.simulation import workload as simulated
from support.tree import strict_json


def validate(tree, *options):
    done = tree.run("validate", "--json", *options, status=None)
    result = strict_json(done.stdout)
    for check in result["checks"]:
        if check["error"] is None:
            assert check["verdict"] == "not checked" and check["reason"] and check["measured"] is None
        else:
            assert check["verdict"] == ("right" if abs(check["error"]) <= check["tolerance"] else "wrong")
    assert done.returncode == int(result["wrong"] > 0 or result["right"] == 0)
    return result["checks"]


def test_software_events_are_checked_and_the_rest_is_named(shared_daemon):
    checks = validate(shared_daemon.client, "-g", "SW", "-g", "ENERGY", "-s", "50ms")
    found = {check["figure"]: check for check in checks}
    assert found["page-faults"]["expected"] == 4000 and found[None]["group"] == "ENERGY"
    assert found["task-clock"]["measured"] == pytest.approx(found["task-clock"]["expected"], rel=0.5)
    exact = ["context-switches", *["page-faults"] * (not SANITIZED)]
    exact += ["cpu-migrations"] * (len(os.sched_getaffinity(0)) > 1)
    assert {found[event]["verdict"] for event in exact} == {"right"}
    text = shared_daemon.client.run("validate", "-g", "ENERGY", status=1).stdout
    assert text.startswith("Not checked: ENERGY\n") and "0 right, 0 wrong, 1 not checked" in text


def test_a_users_group_with_a_wrong_formula_is_caught(shared_daemon, scratch):
    (scratch / "OWN.txt").write_text("EVENTSET\nN page-faults\nMETRICS\nLoad to store ratio 0*N+2\n")
    checks = validate(shared_daemon.client, "-g", scratch / "OWN.txt", "-s", "5ms")
    assert [checks[-1][key] for key in ("kernel", "expected", "measured", "verdict")] == [
        "triad",
        3,
        2,
        "wrong",
    ]
    assert "NO_SUCH" in shared_daemon.client.run("validate", "-g", "NO_SUCH", status=1).stderr


@pytest.mark.skipif(SANITIZED, reason="the sanitizer must be the first library")
def test_a_clock_that_cannot_be_timed_is_not_checked(shared_daemon, scratch):
    (scratch / "CLOCK.txt").write_text("EVENTSET\nN page-faults\nMETRICS\nClock [MHz] 0*N+2000\n")
    client, cpu = shared_daemon.client, min(os.sched_getaffinity(0))
    options = ("-g", scratch / "CLOCK.txt", "-c", cpu, "-s", "5ms")
    (timed,) = (check for check in validate(client, *options) if check["figure"] == "Clock")
    assert timed["expected"] > 200
    coarse = client.with_variables(LD_PRELOAD=client.program("coarse-clock.so"), COARSE_CLOCK_CPU=cpu)
    (untimed,) = (check for check in validate(coarse, *options) if check["figure"] == "Clock")
    assert untimed["expected"] is None and "too coarse" in untimed["reason"]


def does_the_workload_when_stopped(kernel, cpu):
    """The simulator can't see what really runs, so each session counts the same."""
    answer = kernel.answer
    counts = simulated.Workload("skylakex").counts()

    def answer_after_work(request):
        call, _, enables, _ = struct.unpack_from("4i", request)
        groups = kernel.groups()
        if chr(call) == "e" and not enables and all(group.enabled for group in groups):
            kernel.run(max(group.pid for group in groups), cpu, 10**9, counts)
        return answer(request)

    kernel.answer = answer_after_work


def test_hardware_groups_get_the_kernels_known_work(simulate):
    if 0 not in os.sched_getaffinity(0):
        pytest.skip("needs CPU 0")
    node = simulate(cpus.machine("skylakex"))
    does_the_workload_when_stopped(node.kernel, 0)
    checks = validate(
        node.tree, "-c", 0, "-s", "1ms", "-g", "FLOPS_DP", "-g", "L3", "-g", "DATA", "-g", "TMA"
    )
    found = {(check["kernel"], check["figure"]): check for check in checks}

    def check(kernel, figure, per_byte, measured):
        (row,) = [row for (name, label), row in found.items() if label == figure and name.startswith(kernel)][
            :1
        ]
        assert row["expected"] == pytest.approx(per_byte * row["size_bytes"] * row["iterations"] / 1e9)
        assert row["measured"] == pytest.approx(measured / 1e9)
        assert row["error"] == pytest.approx(row["measured"] / row["expected"] - 1)

    check("stream", "DP operations", 2 / 24, simulated.Workload("skylakex").flops("DP"))
    check("load", "L3 load data volume", 1, 64 * simulated.L2_FILLS)
    check("daxpy", "L3 evict data volume", 1 / 2, 64 * simulated.L2_EVICTIONS)
    check("daxpy", "L3 data volume", 3 / 2, 64 * (simulated.L2_FILLS + simulated.L2_EVICTIONS))
    assert found["stream", "DP vectorization ratio"]["expected"] == 0
    assert 0.75 < found["clload", "Loads per instruction"]["expected"] < 0.9
    assert found[None, None]["reason"] == "no kernel has a known answer for its figures"
