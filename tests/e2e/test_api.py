"""The daemon's API, through grpcio and through libhwtally."""

import errno
import math
import os
import re

import grpc
import pytest
from pytest import approx

from support.counting import printed, waiting_work
from support.daemon import descriptors_of, resident_kib, running_daemon
from support.paths import SANITIZED, SANITIZERS, SOURCE


def connect(daemon):
    return grpc.insecure_channel(f"unix:{daemon.socket}", [("grpc.use_local_subchannel_pool", 1)])


@pytest.fixture
def channel(shared_daemon):
    with connect(shared_daemon) as opened:
        yield opened


def open_session(api, counters, pid=0, group="SW", **fields):
    request = api.OpenSessionRequest(process={"pid": pid}, groups=[{"name": group}], **fields)
    return counters.OpenSession(request).session_id


def refusal(call, request):
    with pytest.raises(grpc.RpcError) as raised:
        call(request)
    return raised.value


def test_grpcio_runs_a_whole_session_and_gets_metrics(api, channel, served):
    counters = api.CountersStub(channel)
    with waiting_work(served, "wait=0 threads=2 touch=10000") as work:
        session = open_session(api, counters, work.pid, sample_period_ns=5_000_000)
        counters.StartSession(api.StartSessionRequest(session_id=session))
        stream = counters.StreamSession(api.StreamSessionRequest(session_id=session))
        assert (
            counters.ReadSession(api.ReadSessionRequest(session_id=session))
            .reading.groups[0]
            .total.events[1]
            .value
            < 10
        )
        work.stdin.close()
        work.wait()
    row = counters.StopSession(api.StopSessionRequest(session_id=session)).reading.groups[0].total
    values = {each.name: each.value for each in [*row.events, *row.metrics]}
    assert values["page-faults"] == approx(20000, rel=0.01)
    assert values["Page fault rate"] == approx(values["page-faults"] / row.time_ns * 1e9)
    assert sum(each.sample.groups[0].total.events[1].value for each in stream) == values["page-faults"]
    counters.CloseSession(api.CloseSessionRequest(session_id=session))
    assert (
        refusal(counters.ReadSession, api.ReadSessionRequest(session_id=session)).code()
        == grpc.StatusCode.NOT_FOUND
    )


def test_no_other_connection_can_touch_a_session(api, channel, shared_daemon):
    mine = api.CountersStub(channel)
    session = open_session(api, mine)
    with connect(shared_daemon) as other:
        theirs = api.CountersStub(other)
        for verb in ("Start", "Read", "Stop", "Close"):
            request = getattr(api, f"{verb}SessionRequest")(session_id=session)
            assert refusal(getattr(theirs, f"{verb}Session"), request).code() == grpc.StatusCode.NOT_FOUND
        stream = theirs.StreamSession(api.StreamSessionRequest(session_id=session))
        assert refusal(list, stream).code() == grpc.StatusCode.NOT_FOUND
    mine.StartSession(api.StartSessionRequest(session_id=session))


@pytest.mark.parametrize(
    ("fields", "fault"),
    [
        ({}, "FAULT_INVALID"),
        ({"process": {}, "groups": [{"name": "NOPE"}]}, "FAULT_NOT_FOUND"),
        ({"process": {}, "groups": [{"name": "../generic/SW"}]}, "FAULT_INVALID|FAULT_NOT_FOUND"),
        ({"process": {}, "groups": [{"name": "SW"}] * 65}, "FAULT_INVALID"),
        ({"process": {}, "groups": [{"file": {"path": "x", "text": b"\xff\0"}}]}, "FAULT_INVALID"),
        ({"process": {}, "cpus": [2**32 - 1]}, "FAULT_INVALID"),
        ({"process": {"pid": 2**32 - 1}}, "FAULT_INVALID|FAULT_NOT_FOUND"),
        ({"process": {}, "sample_period_ns": 2**64 - 1}, "FAULT_INVALID"),
    ],
)
def test_an_error_carries_its_kind_its_cause_and_its_remedy(api, channel, fields, fault):
    error = refusal(api.CountersStub(channel).OpenSession, api.OpenSessionRequest(**fields))
    assert re.fullmatch(fault, dict(error.trailing_metadata())["hwtally-fault"])
    assert [bool(line) for line in error.details().split("\n")] == [True, True]


def test_health_and_reflection_answer(channel):
    serving, list_services = b"\x08\x01", b"\x3a\x00"
    assert channel.unary_unary("/grpc.health.v1.Health/Check")(b"") == serving
    reflect = channel.stream_stream("/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo")
    (services,) = reflect(iter([list_services]))
    assert b"hwtally.v1.Counters" in services
    assert b"hwtally.v1.Node" in services


def test_a_program_built_with_pkg_config_counts_itself(served, scratch):
    flags = served.with_variables(PKG_CONFIG_PATH=served.prefix / "lib/pkgconfig").execute(
        "pkg-config", "--cflags", "--libs", "hwtally"
    )
    sanitizers = [f"-fsanitize={SANITIZERS}"] if SANITIZED else []
    served.execute(
        "cc",
        SOURCE / "tests/programs/stat/api_user.c",
        "-o",
        scratch / "user",
        *sanitizers,
        *flags.stdout.split(),
    )
    own_faults = 0.05 if SANITIZERS == "thread" else 0.01  # its shadow memory takes some
    assert printed(served.execute(scratch / "user", "count").stdout) == {
        "first": approx(20000, rel=own_faults),
        "final": approx(50000, rel=own_faults),
        "restart": -errno.EALREADY,
        "threads": 1,
        "unknown": -errno.ENOENT,
        "null": -errno.EINVAL,
        "leaked": 0,
    }


def test_a_call_ends_at_its_deadline_or_when_cancelled_and_the_client_stays_usable(daemon):
    done = daemon.client.execute(daemon.client.program("api-user"), "give-up", daemon.pid)
    assert printed(done.stdout) == {
        "deadline": -errno.ETIMEDOUT,
        "cancelled": -errno.ECANCELED,
        "afterwards": 0,
        "leaked": 0,
    }


@pytest.mark.skipif(SANITIZED, reason="the sanitizer holds on to freed memory")
def test_a_long_timeline_needs_no_more_memory_or_descriptors(tree, served):
    samples = int(os.environ.get("HWTALLY_TEST_SAMPLES", 100_000))
    with running_daemon(tree, "[sessions]\nshortest_period_us = 1") as daemon:
        command = [tree.program("api-user"), "sample", samples, 10_000]
        with daemon.client.spawn(*command, stdin=-1) as user:
            marks = []
            for _ in range(2):
                assert user.stdout.readline() == "mark\n"
                marks.append([(descriptors_of(pid), resident_kib(pid)) for pid in (daemon.pid, user.pid)])
                print(file=user.stdin, end="x", flush=True)
            outcome = printed(user.stdout.read())
    for early, late in zip(*marks, strict=True):
        assert late[0] == early[0]
        assert late[1] < early[1] + 4096
    assert outcome["sum"] == outcome["total"] >= samples // 100


def test_the_library_exports_only_versioned_symbols_and_needs_no_cpp_runtime(tree):
    library = tree.prefix / "lib" / "libhwtally.so.1"
    symbols = [
        line.split()[-1] for line in tree.execute("nm", "-D", "--defined-only", library).stdout.splitlines()
    ]
    assert "hwtally_connect@@HWTALLY_1" in symbols
    assert all(re.fullmatch(r"hwtally_\w+@@HWTALLY_1|HWTALLY_1", symbol) for symbol in symbols)
    assert not re.search("libstdc|grpc", tree.execute("readelf", "-d", library).stdout)


def test_what_was_not_measured_is_nan_to_a_generated_getter(shared_daemon, api):
    with grpc.insecure_channel(f"unix:{shared_daemon.socket}") as channel:
        counters = api.CountersStub(channel)
        group = {"file": {"path": "OWN", "text": b"EVENTSET\nF page-faults\nMETRICS\nNone F/0\nZero F*0"}}
        session = counters.OpenSession(api.OpenSessionRequest(process={}, groups=[group])).session_id
        counters.StartSession(api.StartSessionRequest(session_id=session))
        reading = counters.StopSession(api.StopSessionRequest(session_id=session)).reading
    none, zero = reading.groups[0].total.metrics
    assert math.isnan(none.value) and none.reason
    assert (zero.value, zero.reason) == (0, "")
