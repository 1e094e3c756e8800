"""The read-only listener with mutual TLS."""

import os
import re
import socket
import ssl

import grpc
import pytest

from support.http2 import most_streams_of
from support.jobs import ALICE, start_job
from support.keys import make_keys
from support.limits import padded_request, stated_limits


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    return make_keys(tmp_path_factory.mktemp("keys"))


def gateway_command(tree, keys, subjects, daemon_socket):
    files = {"--certificate": "node.pem", "--key": "node.key", "--client-ca": "ca.pem"}
    options = [word for flag, name in files.items() for word in (flag, keys / name)]
    program = tree.prefix / "sbin" / "hwtally-gateway"
    return [program, "--listen", "127.0.0.1:0", *options, "--subjects", subjects, "--socket", daemon_socket]


@pytest.fixture
def subjects(scratch):
    path = scratch / "subjects"
    path.write_text("\ufeff# who may read\r\nsubject=CN=scheduler,O=site \r\n\r\n\tdns:portal.example")
    return path


@pytest.fixture
def port(daemon, keys, subjects):
    """That of a running gateway."""
    # Its calls pass from thread to thread inside gRPC, unseen by ThreadSanitizer. They share no state.
    tree = daemon.client.with_variables(TSAN_OPTIONS="report_bugs=0")
    with tree.spawn(*gateway_command(tree, keys, subjects, daemon.socket)) as process:
        try:
            yield int(re.search(r"port (\d+)", process.stderr.readline())[1])
            process.terminate()
            assert process.wait(60) == 0, process.stderr.read()
        finally:
            process.kill()


@pytest.fixture
def connect(port, keys):
    """Gives a channel to it, for the holder of a certificate."""

    def channel_of(name):
        own = [(keys / f"{name}.{suffix}").read_bytes() for suffix in ("key", "pem")] if name else []
        credentials = grpc.ssl_channel_credentials((keys / "ca.pem").read_bytes(), *own)
        return grpc.secure_channel(f"127.0.0.1:{port}", credentials, [("grpc.enable_http_proxy", 0)])

    return channel_of


def failure(call, request):
    with pytest.raises(grpc.RpcError) as caught:
        call(request, timeout=60)
    return caught.value


def test_a_listed_client_reads_jobs_and_changes_nothing(daemon, connect, cgroups, api):
    start_job(daemon.client, "4711", cgroups.child("a"), "-g", "SW")
    for name in ("scheduler", "portal"):
        with connect(name) as channel:
            jobs = api.JobsStub(channel)
            job = jobs.GetJob(api.GetJobRequest(id="4711"), timeout=60).job
            assert (job.uid, job.state, job.total.groups[0].name) == (ALICE, "running", "SW")
            absent = failure(jobs.GetJob, api.GetJobRequest(id="absent"))
            assert absent.code() == grpc.StatusCode.NOT_FOUND
            assert ("hwtally-fault", "FAULT_NOT_FOUND") in absent.trailing_metadata()
            for call, request in (
                (jobs.StopJob, api.StopJobRequest(id="4711")),
                (jobs.PauseJob, api.PauseJobRequest(id="4711")),
                (api.CountersStub(channel).OpenSession, api.OpenSessionRequest(whole_cpus={})),
            ):
                assert failure(call, request).code() == grpc.StatusCode.UNIMPLEMENTED
            (listed,) = jobs.ListJobs(api.ListJobsRequest(), timeout=60).jobs
            assert (listed.id, listed.counting) == ("4711", "on")


@pytest.mark.parametrize("name", ["unlisted", "self-signed", None])
def test_anyone_else_is_refused(connect, api, name):
    with connect(name) as channel:
        refusal = failure(api.JobsStub(channel).ListJobs, api.ListJobsRequest())
    if name == "unlisted":
        assert refusal.code() == grpc.StatusCode.PERMISSION_DENIED
        assert "CN=scheduler,O=other" in refusal.details()
    else:
        assert refusal.code() == grpc.StatusCode.UNAVAILABLE


@pytest.mark.parametrize("text", ["DNS:portal.example", "CN=scheduler,O=site\nnonsense"])
def test_a_change_of_the_list_counts_at_once(connect, subjects, api, text):
    with connect("scheduler") as channel:
        ask = api.NodeStub(channel).GetNode
        assert ask(api.GetNodeRequest(), timeout=60).host == os.uname().nodename
        subjects.write_text(text)
        assert failure(ask, api.GetNodeRequest()).code() == grpc.StatusCode.PERMISSION_DENIED


def test_a_daemon_that_is_gone_is_named(daemon, connect, api):
    daemon.process.terminate()
    daemon.process.wait()
    with connect("scheduler") as channel:
        assert "hwtally-accessd" in failure(api.JobsStub(channel).ListJobs, api.ListJobsRequest()).details()


def test_bad_files_stop_the_start(tree, keys, subjects, scratch):
    command = gateway_command(tree, keys, subjects, scratch / "none.sock")
    assert "no private key" in tree.execute(*command, "--key", keys / "node.pem", status=1).stderr
    assert "fits the certificate" in tree.execute(*command, "--key", keys / "ca.key", status=1).stderr
    assert "--certificate is missing" in tree.execute(*command[:3], status=2).stderr
    subjects.write_text("CN=a\nO = site, CN = b\n")
    assert f"{subjects}:2" in tree.execute(*command, status=1).stderr


def test_it_announces_how_many_calls_it_takes_at_once(port, keys):
    context = ssl.create_default_context(cafile=keys / "ca.pem")
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # these certificates state no key usage
    context.load_cert_chain(keys / "scheduler.pem", keys / "scheduler.key")
    context.set_alpn_protocols(["h2"])
    with context.wrap_socket(
        socket.create_connection(("127.0.0.1", port), 60), server_hostname="127.0.0.1"
    ) as client:
        assert most_streams_of(client) == stated_limits()["calls at once on a connection to it"].number


def test_a_request_past_the_limit_is_refused(connect):
    limit = stated_limits()["size of a request to the gateway"].number
    with connect("scheduler") as channel:
        call = channel.unary_unary("/hwtally.v1.Node/GetNode")
        assert call(padded_request(limit), timeout=60)
        assert failure(call, padded_request(limit + 1)).code() == grpc.StatusCode.RESOURCE_EXHAUSTED
