"""A connection to the daemon lasts as long as its client wants it, and no longer."""

import errno
import os
import socket
import subprocess
from contextlib import ExitStack, suppress

import grpc
import pytest

from support.counting import printed
from support.daemon import running_daemon, wait_until
from support.paths import SANITIZED


def edges(tree, mode):
    return tree.execute(tree.program("api-edges"), mode)


def waiting_edges(tree, mode):
    return tree.spawn(tree.program("api-edges"), mode, stdin=subprocess.PIPE)


def let_timers_expire(daemon, jump):
    """gRPC's timers wake up for a call's deadline. That they have shows on a peer that has never greeted."""
    with socket.socket(socket.AF_UNIX) as mute, grpc.insecure_channel(f"unix:{daemon.socket}") as channel:
        mute.connect(str(daemon.socket))
        assert mute.recv(4096)
        with suppress(grpc.RpcError):
            channel.unary_unary("/hwtally.v1.Node/GetNode")(b"", timeout=1)
        jump()
        while mute.recv(4096):
            pass


@pytest.mark.skipif(SANITIZED, reason="the sanitizer must be the first library")
def test_a_client_that_is_silent_for_hours_keeps_its_connection(tree, served, scratch):
    """gRPC's defaults allow two minutes for the greeting, and 20 s to answer a ping after two hours."""
    (clock := scratch / "clock").touch()
    jumping = tree.with_variables(LD_PRELOAD=tree.program("jumping-clock.so"), CLOCK_JUMP_FILE=clock)
    with running_daemon(jumping) as daemon, ExitStack() as stack:
        clients = [
            stack.enter_context(waiting_edges(daemon.client, mode)) for mode in ("idle", "idle-stream")
        ]
        assert [client.stdout.readline() for client in clients] == 2 * ["waiting 0\n"]
        for hours in (3, 6):
            let_timers_expire(daemon, lambda hours=hours: os.truncate(clock, hours * 3600))
        assert [client.communicate("")[0] for client in clients] == 2 * ["node 0\n"]


def test_streams_never_take_the_place_that_a_stop_needs(daemon):
    done = edges(daemon.client, "streams")
    assert printed(done.stdout) == {"refused": -errno.EDQUOT, "stop": 0, "node": 0}
    assert "another client" in done.stderr


def test_a_forked_child_neither_cancels_a_call_nor_keeps_a_session(daemon):
    with waiting_edges(daemon.client, "fork") as process:
        assert [process.stdout.readline() for _ in range(2)] == ["uncancelled 0\n", "waiting 0\n"]
        wait_until(lambda: daemon.sessions() == [], "the session is closed")


def test_the_connection_keeps_off_a_closed_standard_stream(served):
    assert printed(edges(served, "closed-input").stdout) == {"taken": 0, "node": 0}


@pytest.mark.root
def test_flags_and_options_of_a_later_release_are_refused_not_ignored(served):
    done = edges(served, "unknown")
    refused = dict.fromkeys(
        ["field", "shorter", "start", "get", "list", "calibration", "store"], -errno.EINVAL
    )
    assert printed(done.stdout) == {"longer": -errno.ENOENT, "empty": -errno.EINVAL, "node": 0} | refused
    assert done.stderr.count("that it does not know") == len(refused)


def test_a_text_that_is_not_utf_8_is_malformed_input(served):
    done = edges(served, "latin-1")
    assert printed(done.stdout) == {"group": -errno.EINVAL, "node": 0}
    assert "UTF-8" in done.stderr


def test_malformed_requests_fill_neither_the_log_nor_its_pipe(daemon):
    pattern_in_latin_1 = b"\x0a\x01\xfc"
    with grpc.insecure_channel(f"unix:{daemon.socket}") as channel:
        for _ in range(400):
            with pytest.raises(grpc.RpcError) as raised:
                channel.unary_unary("/hwtally.v1.Node/ListEvents")(pattern_in_latin_1, timeout=30)
            assert raised.value.code() == grpc.StatusCode.INTERNAL
    daemon.process.terminate()
    assert 1 <= daemon.process.communicate()[1].count("invalid UTF-8") <= 30
