"""The rights that a job's CPUs give its owner, on a simulated node."""

import contextlib
import subprocess

import pytest

from support.daemon import wait_until
from support.jobs import ALICE, BOB, show_job, start_job
from support.simulation import cpus
from support.simulation.jobs import ENERGY, NO_RIGHTS, READS, SECOND, counted, run_job
from support.tree import strict_json


def refusal(tree, *options):
    """Empty if stat counts."""
    result = tree.run("stat", *options, "true", status=None)
    assert result.returncode in (0, 125)
    return result.stderr if result.returncode else ""


def test_held_cpus_give_the_right_to_count_what_sees_only_them(server, cgroups):
    alice, bob = server.tree.as_user(ALICE), server.tree.as_user(BOB)
    assert "count_whole_cpus" in refusal(alice, "--system", "-c", "0", "-g", "SW")
    start_job(server.tree, "a", cgroups.child("a"), "--cpus", "0-4", "--no-count")
    start_job(server.tree, "b", cgroups.child("b"), "--cpus", "4-6", "--no-count", uid=BOB)
    start_job(server.tree, "c", cgroups.child("c"), "--cpus", "7", "--no-count", "--no-rights", uid=BOB)
    assert [job["held_cpus"] for job in server.tree.json("job", "list")["jobs"]] == [[], [5, 6], [0, 1, 2, 3]]
    any_thread = "cpu/event=0x3c,any=1/"
    for user, options, is_allowed in [
        (alice, "--system -c 0-1 -g SW", True),
        (alice, "--system -g SW", False),
        (alice, f"-c 0 -g {READS}", True),
        (alice, f"-c 1 -g {ENERGY}", True),
        (alice, f"-g {READS}", False),
        (alice, f"-c 0 -g {any_thread}", True),
        (alice, f"-g {any_thread}", False),
        (bob, "--system -c 0 -g SW", False),
        (bob, f"-c 0 -g {READS}", False),
        (bob, f"-c 0 -g {any_thread}", False),
    ]:
        assert (refusal(user, *options.split()) == "") == is_allowed, options
    assert "yours holds 0-3" in refusal(alice, "--system", "-g", "SW")


@contextlib.contextmanager
def session_of(node, uid, **fields):
    """Opens a session as that user; gives a function that tells why it can't be read, if it can't."""
    script = (
        "import sys, grpc\n"
        "call = grpc.insecure_channel(sys.argv[1]).unary_unary\n"
        "session = call('/hwtally.v1.Counters/OpenSession')(bytes.fromhex(sys.argv[2]))[:2]\n"
        "call('/hwtally.v1.Counters/StartSession')(session)\n"
        "print(flush=True)\n"
        "for _ in sys.stdin:\n"
        "    try: call('/hwtally.v1.Counters/ReadSession')(session); print(flush=True)\n"
        "    except grpc.RpcError as error: print(repr(error.details()), flush=True)\n"
    )
    request = node.api.OpenSessionRequest(**fields).SerializeToString().hex()
    command = ["/usr/bin/python3", "-c", script, f"unix:{node.root}/accessd.sock", request]
    with node.tree.as_user(uid).spawn(*command, stdin=subprocess.PIPE) as client:

        def objection():
            print(file=client.stdin, flush=True)
            return client.stdout.readline().strip()

        assert client.stdout.readline() == "\n", client.stderr.read()
        yield objection


@pytest.mark.parametrize("change", ["another job starts", "the job is stopped", "its cgroup is removed"])
def test_a_session_ends_with_its_right(server, cgroups, change):
    job = cgroups.child("a")
    start_job(server.tree, "a", job, "--cpus", "4-7", "--no-count")
    with (
        session_of(server, ALICE, process={}, cpus=[5], groups=[{"name": READS}]) as of_socket,
        session_of(server, ALICE, whole_cpus={}, cpus=[5], groups=[{"name": "SW"}]) as of_cpu,
    ):
        start_job(server.tree, "beside", cgroups.child("b"), "--cpus", "0", "--no-count", uid=BOB)
        assert of_socket() == of_cpu() == ""
        if change == "another job starts":
            start_job(server.tree, "c", cgroups.child("c"), "--cpus", "7", "--no-count", uid=BOB)
            assert of_cpu() == ""
        elif change == "the job is stopped":
            server.tree.run("job", "stop", "a")
            assert "has ended the session" in of_cpu()
        else:
            job.remove()
            wait_until(lambda: not server.kernel.groups(), "the counters are closed", timeout=8)
        assert "count_whole_cpus" in of_socket()
        assert server.kernel.groups("uncore") == []


def test_inside_a_job_stat_keeps_to_the_jobs_socket(server, cgroups):
    start_job(server.tree, "a", cgroups, "--cpus", "4-7", "--no-count")
    with server.command("stat", "--json", "-g", READS, tree=cgroups.tree(server.tree.as_user(ALICE))) as run:
        run.run({READS: 2100}, cpu=5)
        server.kernel.run(1, 0, SECOND, {READS: 999_000})
    assert counted(strict_json(run.report), READS) == (2100, 1)


def test_the_systems_cpus_spoil_no_socket_and_are_nobodys(simulate, cgroups):
    node = simulate(cpus.machine("skylakex"), configuration=NO_RIGHTS + 'jobs.system_cpus = "0"')
    start_job(node.tree, "a", cgroups.child("a"), "--cpus", "1-3", "-g", READS)
    start_job(node.tree, "service", cgroups.child("s"), "--cpus", "0", "--no-count", uid=BOB)
    run_job(node, cgroups.child("a"), {READS: 2100}, cpu=1)
    assert counted(show_job(node.tree, "a"), READS) == (2100, 1)
    assert refusal(node.tree.as_user(ALICE), "-c", "1", "-g", READS) == ""
    for uid, listed in ((ALICE, "0-1"), (BOB, "0")):
        assert "count_whole_cpus" in refusal(node.tree.as_user(uid), "--system", "-c", listed, "-g", "SW")
