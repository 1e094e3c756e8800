"""Calibrations of this machine: what is measured, kept and given up. No test depends on a figure."""

import contextlib
import os
import signal

import pytest

from support.calibrations import saved, with_ceilings
from support.daemon import status_field, wait_until
from support.tree import strict_json

CPUS = sorted(os.sched_getaffinity(0))[:2]
ON_TWO_CPUS = ("-c", ",".join(map(str, CPUS)))
needs_two_cpus = pytest.mark.skipif(len(CPUS) < 2, reason="needs two CPUs")


def undisturbed(calibrate):
    """Other work on this machine rightly makes a calibration give up, so it gets several tries."""
    for _ in range(5):
        found = calibrate()
        if not any("given up" in note for note in found["notes"]):
            return found
    pytest.fail(str(found["notes"]))


def measured_transports(calibration):
    """By name, each with a cost for every size."""
    for transport in calibration["communication"]:
        costs = transport["layers"][0]["costs"]
        assert (costs[0]["bytes"], costs[-1]["bytes"]) == (8, 2 << 20)
        assert costs[-1]["mbyte_per_s"] > costs[0]["mbyte_per_s"] > 0
    return {transport["name"]: transport for transport in calibration["communication"]}


@needs_two_cpus
def test_measures_messages_through_shared_memory_and_mpi(cluster):
    command = ("calibrate", "--only", "communication", "--no-store", *ON_TWO_CPUS)
    found = undisturbed(lambda: cluster.login.json(*command))
    expected = ["shared_memory", "mpi"][: len(found["cores"])]
    assert list(measured_transports(found)) == expected, found["notes"]


@needs_two_cpus
@pytest.mark.parametrize("launcher", ["mpirun.openmpi --host alpha,beta", "srun -N2 -n2 -c2"])
def test_measures_messages_between_hosts(cluster, scratch, launcher):
    if launcher.startswith("srun"):
        cluster.start_slurm()
    # The two hosts have the same CPUs, so each rank takes its own.
    apart = f'[ "$(hostname)" = alpha ] && c={CPUS[0]} || c={CPUS[1]}; exec taskset -c $c "$@"'
    state = ("env", f"XDG_STATE_HOME={scratch}")
    command = (
        *launcher.split(),
        "sh",
        "-c",
        apart,
        "sh",
        *state,
        cluster.login.hwtally,
        "calibrate",
        "--json",
    )
    found = undisturbed(lambda: strict_json(cluster.login.execute(*command).stdout))
    transport = measured_transports(found)["mpi_across_nodes"]
    assert (transport["rank_hosts"], transport["rank_cpus"]) == (["alpha", "beta"], CPUS)
    assert cluster.login.under(*state).json("calibrate", "show")["communication"] == [transport]


@needs_two_cpus
@pytest.mark.parametrize("crowded_cpu", CPUS)
def test_messages_on_a_busy_node_get_no_figure(tree, crowded_cpu):
    with contextlib.ExitStack() as stack:
        for _ in range(8):
            spinner = tree.spawn("taskset", "-c", crowded_cpu, "sh", "-c", "while :; do :; done")
            stack.enter_context(spinner)
            stack.callback(spinner.kill)
        found = tree.json("calibrate", "--only", "communication", "--no-store", "--no-mpi", *ON_TWO_CPUS)
    assert not found["trusted"]
    assert any("too busy" in warning for warning in found["warnings"])
    assert (found["communication"] == []) == any("given up" in note for note in found["notes"])


def test_one_part_keeps_the_others(daemon, scratch):
    earlier = with_ceilings(8000, 1000) | {"notes": ["ceilings: stays", "communication: goes"]}
    daemon.client.run("calibrate", "import", saved(scratch, earlier))
    merged = daemon.client.json("calibrate", "--only", "communication", "-c", CPUS[0])
    assert (merged["id"], merged["ceilings"]) == (2, earlier["ceilings"])
    assert [note.split(",")[0] for note in merged["notes"]] == [
        "ceilings: stays",
        "the other parts are from calibration 1",
        "communication: messages need two CPUs",
    ]


def test_an_interrupted_run_is_reported_but_not_stored(daemon):
    attended = daemon.client.under("env", "--default-signal=INT")  # a shell's background job ignores it
    with attended.spawn(attended.hwtally, "calibrate", "--json") as process:
        catches_sigint = 1 << (signal.SIGINT - 1)
        wait_until(lambda: int(status_field(process.pid, "SigCgt"), 16) & catches_sigint, "it measures")
        process.send_signal(signal.SIGINT)
        report = strict_json(process.communicate()[0])
    assert (process.returncode, report["partial"], report["id"]) == (128 + signal.SIGINT, True, None)
    assert daemon.client.json("calibrate", "list")["calibrations"] == []
