"""The daemon as a service, with the test as its manager: reload, notifications and the watchdog."""

import ctypes
import errno
import os
import signal
import socket
import sys
from contextlib import contextmanager

import pytest

from support.counting import ALICE, BOB, waiting_work
from support.daemon import running_daemon, wait_until


def rewrite(daemon, configuration):
    """Reloads, and gives what the daemon has logged about it."""
    (daemon.socket.parent / "accessd.toml").write_text(configuration)
    daemon.process.send_signal(signal.SIGHUP)
    log = ""
    while "reloaded" not in log and "stays as it was" not in log:
        log += (line := daemon.process.stderr.readline())
        assert line, log
    return log


def session_quota(daemon):
    return {quota["name"]: quota["limit"] for quota in daemon.client.json("status")["quotas"]}["sessions"]


@pytest.mark.root
@pytest.mark.parametrize("timeline", [(), ("-t", "10ms")])
def test_a_reload_ends_the_sessions_that_have_lost_their_right(tree, served, timeline):
    with running_daemon(tree, f'rights.count_whole_cpus = ["user:{ALICE}", "user:{BOB}"]') as daemon:
        alice, bob = daemon.client.as_user(ALICE), daemon.client.as_user(BOB)
        command = (tree.hwtally, "stat", "--system", "-g", "SW", *timeline, "cat")
        with alice.spawn(*command, stdin=-1) as hers, bob.spawn(*command, stdin=-1) as his:
            wait_until(lambda: [s["state"] for s in daemon.sessions()] == ["running"] * 2, "both count")
            assert f"uid {BOB}" in rewrite(daemon, f'rights.count_whole_cpus = ["user:{ALICE}"]')
            assert [session["uid"] for session in daemon.sessions()] == [ALICE]
            assert "ended the session" not in hers.communicate()[1]
            assert "has ended the session: counting whole CPUs needs" in his.communicate()[1]
        assert "count_whole_cpus" in bob.run(*command[1:], status=125).stderr


@pytest.mark.root
def test_a_reload_gives_a_right(tree, served):
    with running_daemon(tree, "rights.count_own_processes = []") as daemon:
        alice = daemon.client.as_user(ALICE)
        with waiting_work(alice, "wait=0") as work:
            alice.run("stat", "-p", work.pid, "-S", "1ms", status=125)
            rewrite(daemon, "")
            alice.run("stat", "-p", work.pid, "-S", "1ms")


def test_a_faulty_file_changes_nothing_and_what_needs_a_restart_is_named(tree, daemon):
    assert "restart" not in rewrite(daemon, "quotas.sessions = 7")
    assert session_quota(daemon) == 7

    assert "accessd.toml:2: quotas.z" in rewrite(daemon, "quotas.sessions = 9\nquotas.z = 1")
    assert session_quota(daemon) == 7
    check = (
        tree.prefix / "sbin/hwtally-accessd",
        "--check",
        "--config",
        daemon.socket.parent / "accessd.toml",
    )
    assert "accessd.toml:2:" in tree.execute(*check, status=1).stderr

    assert "only a restart changes markers.revocable\n" in rewrite(daemon, "markers.revocable = true")
    assert session_quota(daemon) > 9
    tree.execute(*check)


@contextmanager
def stopped_thread(tid):
    """Stops one thread, as a deadlock would, while the others run on."""
    seize, interrupt, detach, any_thread = 0x4206, 0x4207, 17, 0x40000000
    ptrace = ctypes.CDLL(None, use_errno=True).ptrace
    if ptrace(seize, tid, None, None) != 0 and ctypes.get_errno() == errno.EPERM:
        pytest.skip("needs ptrace")
    assert ptrace(interrupt, tid, None, None) == 0
    os.waitpid(tid, any_thread)
    try:
        yield
    finally:
        ptrace(detach, tid, None, None)


def test_the_watchdog_is_fed_only_while_calls_are_answered(tree, scratch):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(scratch / "notify"))
        manager.settimeout(30)
        managed = tree.with_variables(NOTIFY_SOCKET=scratch / "notify", WATCHDOG_USEC=300_000)
        with running_daemon(managed) as daemon:
            assert {manager.recv(99), manager.recv(99)} == {b"READY=1", b"WATCHDOG=1"}

            def complaints_until(text):
                while text not in (line := daemon.process.stderr.readline()):
                    assert line

            with stopped_thread(daemon.pid):
                os.set_blocking(daemon.process.stderr.fileno(), False)
                daemon.process.stderr.buffer.read()
                os.set_blocking(daemon.process.stderr.fileno(), True)
                complaints_until("has not answered")
                manager.setblocking(False)
                with pytest.raises(BlockingIOError):
                    while True:
                        manager.recv(99)
                complaints_until("has not answered")
                with pytest.raises(BlockingIOError):
                    manager.recv(99)
            manager.settimeout(30)
            assert manager.recv(99) == b"WATCHDOG=1"


def test_a_socket_unit_without_the_side_socket_is_refused(tree, scratch):
    pass_on = """if 1:
        import os, sys
        os.dup2(0, 3)
        os.execve(sys.argv[1], sys.argv[1:], {"LISTEN_FDS": "1", "LISTEN_PID": str(os.getpid())})"""
    with socket.socket(socket.AF_UNIX) as only:
        only.bind(str(scratch / "s"))
        only.listen()
        command = (sys.executable, "-c", pass_on, tree.prefix / "sbin/hwtally-accessd", "--state", scratch)
        assert "ListenSequentialPacket" in tree.execute(*command, stdin=only, status=1).stderr


def test_a_private_daemon_loads_neither_grpc_nor_libsystemd(alone, scratch):
    alone.with_variables(LD_DEBUG="files", LD_DEBUG_OUTPUT=scratch / "loaded").run("stat", "-g", "SW", "true")
    loaded = "".join(file.read_text() for file in scratch.glob("loaded.*"))
    assert "hwtally-private-accessd" in loaded
    assert "libgrpc" not in loaded
    assert "libsystemd" not in loaded
