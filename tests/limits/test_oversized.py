"""Inputs that never end, that ask for far more than their size, or that arrive too fast."""

import contextlib
import http.client
import os
import re
import socket
import subprocess
from dataclasses import replace

import grpc
import pytest

from limits.daemon_cases import open_session, start_daemon
from limits.file_cases import assemble
from limits.registry import LIMITS
from support.daemon import running_daemon
from support.http2 import most_streams_of
from support.limits import (
    Refused,
    answer_of,
    channel_to,
)
from support.simulation.machine import small_machine
from support.tree import TIMEOUT_S


@pytest.mark.parametrize(
    ("arguments", "endless", "name"),
    [
        ("stat -g {} true", "yes", "size of a group file"),
        ("bench -l {}", "yes", "size of a `.ptt` kernel"),
        ("calibrate show --file {}", "yes", "size of a saved calibration"),
        ("mpirun -n 1 --hostfile {} true", "yes", "size of a host file"),
        ("topology --topology {}", "yes", "size of a topology's XML"),
        ("export --listen 0 --token-file {}", "yes", "size of its token's file"),
        ("report {}", "yes ''", "a text or a gap in a saved result"),
        ("report {}", """printf '{"a":"'; tr '\\0' t </dev/zero""", "a text or a gap in a saved result"),
    ],
)
def test_a_file_without_an_end_is_refused(rig, arguments, endless, name):
    with pytest.raises(Refused):
        rig.run(*arguments.format("/dev/zero").split())
    os.mkfifo(pipe := rig.folder / "pipe")
    with (
        subprocess.Popen(["sh", "-c", f"exec >{pipe}; {endless}"]) as writer,
        pytest.raises(Refused) as refusal,
    ):
        try:
            rig.run(*arguments.format(pipe).split())
        finally:
            writer.kill()
    assert LIMITS[name].is_named_in(str(refusal.value))


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        (["pin", "-p", "-c", "0-2000000000"], "entries that a CPU expression gives"),
        (["stat", "--system", "-S", 1, "-c", "0-2000000000"], "entries that a CPU expression gives"),
        (["topology", "--allowed", "0-2000000000"], "entries of `--allowed`"),
        (["topology", "--topology", "pack:4000000000 pu:4000000000"], "CPUs of a synthetic topology"),
        (
            ["topology", "--topology", f"pack:16384 {'group:1 ' * 100}pu:1"],
            "objects of a topology, synthetic or XML",
        ),
        (
            ["topology", "--topology", f"pack:4096 {'[numa] ' * 999}pu:1"],
            "objects of a topology, synthetic or XML",
        ),
        (["job", "start", "x", "--pid", 1, "--nodes", "n[0-9999][0-9999][0-9999]"], "nodes of a job"),
    ],
)
def test_a_short_text_that_asks_for_much_is_refused(rig, arguments, name):
    with pytest.raises(Refused) as refusal:
        rig.run(*arguments)
    assert LIMITS[name].is_named_in(str(refusal.value))


def test_a_kernel_that_repeats_itself_without_end_is_refused(rig):
    rig = replace(rig, mib=2048)
    with pytest.raises(Refused, match=LIMITS["its assembled code and data"].text):
        assemble(rig, ".rept 2000000000\nnop\n.endr")


def test_deep_files_of_a_site_do_not_end_the_stack(rig):
    site = rig.file("a." * 400_000 + "a = 1", name="site/cpus.toml").parent
    with pytest.raises(Refused, match=r"cpus\.toml:1: .* dots"):
        start_daemon(rig, rig.file(f"groups.site_folder = '{site}'"), rig.folder / "socket")
    events = '[{"EventName": "a", "EventCode": 118, "Other": ' + "[" * 400_000 + "]" * 400_000 + "}]"
    node = rig.fixture("simulate")(small_machine(), site={"zen5/core.json": events})
    assert node.tree.json("groups", "show", "a", "--arch", "zen5")["events"][0]["config"] == "0x76"


def test_long_names_of_groups_are_cut_in_the_status(rig):
    open_session(rig, [{"name": "cs" + ",cs" * 5000}])
    assert ["cs," * 85 + "c..."] in [session.groups for session in rig.call("Node", "GetStatus").sessions]


def test_the_daemon_announces_how_many_calls_it_takes_at_once(capped_daemon):
    with socket.socket(socket.AF_UNIX) as client:
        client.settimeout(TIMEOUT_S)
        client.connect(str(capped_daemon.socket))
        assert most_streams_of(client) == LIMITS["calls at once on a connection"].number


def test_export_refuses_long_headers_and_goes_on(rig):
    def status_with(size):
        with contextlib.closing(
            http.client.HTTPConnection("127.0.0.1", port, timeout=TIMEOUT_S)
        ) as connection:
            connection.request("GET", "/metrics", headers={"Padding": "p" * size})
            return connection.getresponse().status

    limit = LIMITS["headers of a request to `export`"].number
    with rig.tree.spawn(rig.tree.hwtally, "export", "--listen", 0) as exporter:
        try:
            port = int(re.search(r":(\d+)/", next(line for line in exporter.stderr if "serving" in line))[1])
            assert [status_with(size) for size in (limit - 2048, limit, 0)] == [200, 431, 200]
        finally:
            exporter.kill()


def test_a_compressed_request_cannot_grow_in_the_daemon(rig):
    """It is under 1 MiB on the wire. The rig looks at the daemon's peak."""
    method = rig.channel.unary_unary("/hwtally.v1.Node/GetNode")
    with pytest.raises(grpc.RpcError, match="'gzip' is disabled"):
        method(bytes(128 << 20), timeout=TIMEOUT_S, compression=grpc.Compression.Gzip)


def test_requests_beyond_the_rate_are_refused(tree, api):
    with (
        running_daemon(tree, "quotas.requests_per_second = 5") as own,
        channel_to(own.socket) as channel,
        pytest.raises(Refused, match=r"\b5\b.*second"),
    ):
        for _ in range(10_000):
            answer_of(api.NodeStub(channel).GetNode, api.GetNodeRequest())
