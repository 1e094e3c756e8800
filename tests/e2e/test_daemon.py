"""The daemon on a shared node: rights, quotas, its configuration, and what clients leave behind."""

import os
import random
import resource
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from pytest import approx

from support.counting import ALICE, BOB, CAROL, DAVE, faults, stat, stat_work, total, waiting_work
from support.daemon import descriptors_of, resident_kib, running_daemon, status_field, wait_until
from support.paths import SANITIZED

COUNTERS_GROUP = 60100


def test_the_daemon_has_room_for_its_descriptors_before_it_has_threads(shared_daemon):
    """Later, Linux would stall them all while the table grows, even as a command is to start."""
    limit, _ = resource.prlimit(shared_daemon.pid, resource.RLIMIT_NOFILE)
    assert int(status_field(shared_daemon.pid, "FDSize")) >= min(limit, 65536)


def refused(tree, *arguments):
    return tree.run("stat", *arguments, status=125).stderr


@pytest.mark.root
def test_a_user_counts_only_processes_of_their_own(served, shared_daemon):
    alice, bob = served.as_user(ALICE), served.as_user(BOB)
    with waiting_work(alice, "wait=0") as hers, waiting_work(alice, "hide=0 wait=0") as hidden:
        assert stat(alice, "-p", hers.pid, "-S", "1ms")["pid"] == hers.pid
        assert "another user" in refused(bob, "-p", hers.pid, "-S", "1ms")
        assert "not dumpable" in refused(alice, "-p", hidden.pid, "-S", "1ms")
    assert "another user" in refused(alice, "-p", shared_daemon.pid, "-S", "1ms")


@pytest.mark.root
@pytest.mark.parametrize(
    ("credentials", "cause"),
    [
        (f"--regid={BOB}", "another group"),
        (f"--regid={ALICE} --inh-caps=+net_raw --ambient-caps=+net_raw", "capabilities"),
    ],
)
def test_a_process_with_more_rights_is_not_ones_own(served, credentials, cause):
    with waiting_work(
        served.under("setpriv", f"--reuid={ALICE}", "--clear-groups", *credentials.split()), "wait=0"
    ) as work:
        assert cause in refused(served.as_user(ALICE), "-p", work.pid, "-S", "1ms")


@pytest.mark.root
def test_a_pid_means_what_it_does_in_the_callers_namespace(served):
    unshare = served.under("unshare", "--pid", "--fork", "--mount-proc")
    if unshare.execute("true", status=None).returncode != 0:
        pytest.skip("needs PID namespaces")
    inside = unshare.under("setpriv", f"--reuid={ALICE}", f"--regid={ALICE}", "--clear-groups")
    report = stat_work(inside, "-g SW", "touch=20000")
    assert report["pid"] < 10
    assert faults(total(report)) == approx(20000, rel=0.01)
    with waiting_work(served.as_user(ALICE), "wait=0") as outside:
        assert "no process" in refused(inside, "-p", outside.pid, "-S", "1ms")


@pytest.mark.root
def test_rights_follow_the_configuration(tree, served):
    assert "count_whole_cpus" in refused(served.as_user(ALICE), "-S", "1ms")
    policy = (
        f'[rights]\ncount_whole_cpus = ["group:{COUNTERS_GROUP}"]\ncount_own_processes = ["user:{ALICE}"]'
    )
    with running_daemon(tree, policy) as daemon:
        alice, bob = daemon.client.as_user(ALICE), daemon.client.as_user(BOB, [COUNTERS_GROUP])
        assert stat(bob, "-S", "1ms")["mode"] == "system"
        assert stat(alice, "true")["mode"] == "command"
        assert f"group:{COUNTERS_GROUP}" in refused(alice, "-S", "1ms")
        assert "count_own_processes" in refused(bob, "true")
        checks = {check["name"]: check for check in alice.json("doctor")["checks"]}
        assert "policy" in checks["whole CPUs"]["obstacle"]["cause"]


@pytest.mark.parametrize(
    "event", ["tracepoint/config=1/", "breakpoint/config=0/", "uprobe/config=0/", "software/config=10/"]
)
def test_only_counting_events_are_allowed_even_to_root(served, event):
    assert "hwtally:" in refused(served, "-g", event, "true")


@pytest.mark.root
def test_status_and_quotas_are_per_user(tree, served):
    with running_daemon(tree, f'[quotas]\nsessions = 1\n[rights]\nmonitor = ["user:{CAROL}"]') as daemon:
        alice, bob, carol = (daemon.client.as_user(uid) for uid in (ALICE, BOB, CAROL))
        with alice.spawn(tree.hwtally, "stat", tree.program("work"), "wait=0", stdin=-1) as counting:
            counting.stdout.readline()
            assert [[s["uid"] for s in user.json("status")["sessions"]] for user in (alice, bob, carol)] == [
                [ALICE],
                [],
                [ALICE],
            ]
            assert "quotas.sessions" in refused(alice, "true")
            assert stat(bob, "true")["exit_status"] == 0
            counting.communicate()
        assert stat(alice, "true")["exit_status"] == 0


@pytest.mark.root
def test_identities_hold_while_clients_of_several_users_hang_up_at_random(daemon):
    users = [ALICE, BOB, CAROL, DAVE]

    def behave_erratically(uid, victim):
        user, chance = daemon.client.as_user(uid), random.Random(uid)
        for _ in range(10 if SANITIZED else 40):
            with user.spawn(user.hwtally, "stat", "-p", victim, "-S", "1ms") as doomed:
                try:
                    doomed.wait(chance.uniform(0, 0.01))
                except subprocess.TimeoutExpired:
                    doomed.kill()
                assert doomed.wait() in (125, -9)
            with socket.socket(socket.AF_UNIX) as as_root:
                as_root.connect(str(daemon.socket))
                as_root.send(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"[: chance.randrange(25)])
            assert "another user" in refused(user, "-p", victim, "-S", "1ms")
            assert f"uid {uid}" in refused(user, "-S", "1ms")
            assert stat(user, "true")["exit_status"] == 0
            assert {session["uid"] for session in user.json("status")["sessions"]} <= {uid}

    with (
        waiting_work(daemon.client.as_user(60005), "wait=0") as victim,
        ThreadPoolExecutor(len(users)) as pool,
    ):
        list(pool.map(behave_erratically, users, [victim.pid] * len(users)))


def test_a_thousand_sessions_half_of_them_killed_leave_nothing_behind(daemon):
    client = daemon.client

    def run_sessions(count):
        for number in range(count):
            with client.spawn(
                client.hwtally, "stat", "-t", "1ms", client.program("work"), "wait=0", stdin=-1
            ) as counting:
                assert counting.stdout.readline() == "ready\n"
                if number % 2:
                    counting.kill()
                counting.communicate()
                assert counting.returncode == (-9 if number % 2 else 0)

    def is_back_at(descriptors):
        return not daemon.sessions() and wait_until(
            lambda: descriptors_of(daemon.pid) <= descriptors, "all is closed"
        )

    descriptors = descriptors_of(daemon.pid)
    run_sessions(100)  # allocators and thread pools reach their size
    wait_until(lambda: is_back_at(descriptors), "no session is left")
    memory = resident_kib(daemon.pid)
    run_sessions(0 if SANITIZED else 1000)
    wait_until(lambda: is_back_at(descriptors), "no session is left")
    assert SANITIZED or resident_kib(daemon.pid) <= memory + 1024  # a sanitizer looks for leaks itself


def test_sigterm_stops_the_daemon_while_clients_are_counting(tree, daemon):
    with daemon.client.spawn(
        tree.hwtally, "stat", "-t", "1ms", "-o", os.devnull, tree.program("work"), "wait=0", stdin=-1
    ) as counting:
        counting.stdout.readline()
        daemon.process.terminate()
        assert daemon.process.wait(30) == 0
        assert not daemon.socket.exists()
        assert "gap" in counting.communicate()[1]


def test_a_second_daemon_leaves_the_first_ones_socket_alone(tree, daemon):
    second = tree.execute(tree.prefix / "sbin/hwtally-accessd", "--socket", daemon.socket, status=1)
    assert str(daemon.socket) in second.stderr
    assert daemon.client.json("status")["daemon"]["pid"] == daemon.pid


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("[quotas]\nsesions = 1", 2, "quotas.sessions"),
        ("[quotas]\n\nsessions = -1", 3, "from 1"),
        ('[rights]\nmonitor = "everyone"', 2, "list"),
        ('[rights]\nmonitor = ["group:no-such-group"]', 2, "no-such-group"),
        ("[rights", 1, "TOML"),
    ],
)
def test_a_fault_in_the_configuration_stops_the_start(tree, scratch, text, line, cause):
    (scratch / "c.toml").write_text(text)
    command = [
        tree.prefix / "sbin/hwtally-accessd",
        "--socket",
        scratch / "s",
        "--config",
        scratch / "c.toml",
    ]
    message = tree.execute(*command, status=1).stderr
    assert f"c.toml:{line}:" in message
    assert cause in message


def test_the_sample_configuration_works_with_its_defaults_written_out_and_saved_on_windows(tree, served):
    sample = (tree.prefix / "share/hwtally/accessd.toml").read_text()
    lines = [
        line.removeprefix("#") if line[1:2].isalpha() and "group:" not in line else line
        for line in sample.splitlines()
    ]
    with running_daemon(tree, "\ufeff" + "\r\n".join(lines).replace("[quotas]", "[Quotas]")) as daemon:
        assert {quota["name"]: quota["limit"] for quota in daemon.client.json("status")["quotas"]}[
            "sessions"
        ] == 128
