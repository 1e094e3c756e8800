"""Requests to the daemon, and its own files."""

import contextlib
import os
import resource
import socket
import threading
from dataclasses import replace

import pytest

from limits.registry import case, command_case, spellings
from support.cgroups import mount_of
from support.counting import ALICE
from support.daemon import running_daemon, wait_until
from support.http2 import frame
from support.limits import (
    CPU_SECONDS,
    answer_of,
    capped,
    channel_to,
    padded_request,
)
from support.simulation.machine import small_machine
from support.tree import TIMEOUT_S


def group_file(text, path="OWN"):
    return {"file": {"path": path, "text": text.encode()}}


def group_case(name, text):
    """The daemon must enforce it, whatever a client does."""
    case(name)(lambda rig, n: rig.call("Node", "GetGroup", group=group_file(text(n))))


def open_session(rig, groups=({"name": "TIME"},), **fields):
    return rig.call("Counters", "OpenSession", process={}, groups=groups, **fields)


group_case("size of a group file", lambda n: "METRICS\nM 1".ljust(n, "\n"))
group_case("events in a group", lambda n: "EVENTSET\n" + "".join(f"E{i} faults\n" for i in range(n)))
group_case("metrics in a group", lambda n: "METRICS\n" + "".join(f"M{i} 1\n" for i in range(n)))
group_case("name of an event, a metric or a unit", lambda n: f"METRICS\n{'M' * n} 1")
group_case("length of a formula", lambda n: "METRICS\nM " + "1" * (2 - n % 2) + "+1" * ((n - 1) // 2))
group_case("nesting of a formula", lambda n: f"METRICS\nM {'(' * (n - 1)}1{')' * (n - 1)}")
case("path of a group file")(lambda rig, n: open_session(rig, [group_file("METRICS\nM 1", "p" * n)]))
case("list of events, as in `-g a,b`")(lambda rig, n: open_session(rig, [{"name": "cs,faults".ljust(n)}]))
case("groups in a session")(lambda rig, n: open_session(rig, [{"name": "TIME"}] * n))
case("shortest period of samples and turns", step=-1)(
    lambda rig, n: open_session(rig, sample_period_ns=n * 1000)
)
case("longest period")(lambda rig, n: open_session(rig, rotation_period_ns=n * 3600 * 10**9))
command_case("pattern of `events`", lambda rig, n: ["events", "*" * (n - 2) + "cs"])


@case("figures in a reading", step=256)
def read_many_figures(rig, n):
    """On 255 CPUs, with formulas so long that each counts 64 times."""
    node = rig.fixture("simulate")(small_machine(cpus_per_socket=255, cpus_per_l3=255))
    heavy, light = divmod(n // 256, 64)
    lines = [f"M{i} 1.{'0' * 63 * 128}\n" for i in range(heavy)] + ["L 1\n"] * light
    groups = [group_file("METRICS\n" + "".join(lines[i : i + 16])) for i in range(0, len(lines), 16)]
    rig = rig.on(node.channel)
    session = open_session(rig, groups, cpus=node.kernel.machine.cpus).session_id
    rig.call("Counters", "StartSession", session_id=session)
    reading = rig.call("Counters", "StopSession", session_id=session).reading
    assert [len(group.cpus) for group in reading.groups] == [255] * len(groups)


@case("leases of a user", slack=None)
def take_many_leases(rig, n):
    node = rig.fixture("skylake").start()
    change = {"cpus": [0], "term": "TERM_CONNECTION", "changes": [{"name": "HW_PREFETCHER", "value": "off"}]}
    for _ in range(n - 1):
        node.call("Registers", "BeginLease", **change)
    rig.on(node.channel).call("Registers", "BeginLease", **change)


@case("size of a request, and so of a stored calibration", has_remedy=False)
def send_large_request(rig, n):
    answer_of(rig.channel.unary_unary("/hwtally.v1.Node/GetNode"), padded_request(n))


@case("size of a listing of jobs or calibrations", step=1 << 20)
def list_large_calibrations(rig, n):
    """Each is a little under 1 MiB with its JSON, in which a control character takes six bytes."""
    record = {"fingerprint": {"topology": "any"}, "cpus": [0], "notes": ["\1" * (((1 << 20) - 2048) // 7)]}
    with (
        running_daemon(capped(rig.uncapped, 2048), "calibrations.user_kib = 65536") as own,
        channel_to(own.socket) as channel,
    ):
        for _ in range(n >> 20):
            rig.on(channel).call("Calibrations", "StoreCalibration", calibration=record)
        assert (
            len(rig.on(channel).call("Calibrations", "ListCalibrations", with_json=True).entries) == n >> 20
        )


@case("size of an answer that libhwtally takes", slack=None)
def announce_large_answer(rig, n):
    def serve():
        with listener.accept()[0] as client, contextlib.suppress(ConnectionError):
            received = client.recv(1 << 16)
            client.sendall(frame(4, 0, 0))
            while frame(0, 1, 1, bytes(5)) not in received and (more := client.recv(1 << 16)):
                received += more
            client.sendall(frame(1, 4, 1, b"\x88") + frame(0, 0, 1, b"\0" + n.to_bytes(4)))
            while client.recv(1 << 16):
                pass

    with socket.create_server(str(rig.folder / "mock"), family=socket.AF_UNIX) as listener:
        threading.Thread(target=serve, daemon=True).start()
        rig.execute("env", f"HWTALLY_SOCKET={rig.folder}/mock", rig.tree.hwtally, "status")


def small_node(rig):
    """Its quotas don't depend on this machine's CPUs."""
    return rig.fixture("simulate")(small_machine())


@case("sessions of a user")
def open_many_sessions(rig, n):
    rig = rig.on(small_node(rig).channel)
    for _ in range(n):
        open_session(rig)


@case("connections of a user")
def open_many_connections(rig, n):
    node = small_node(rig)

    def held():
        return next(each.used for each in node.call("Node", "GetStatus").quotas if each.name == "connections")

    wait_until(lambda: held() == 2, "only this connection and the daemon's own are left")
    path = node.root / "accessd.sock"
    with contextlib.ExitStack() as stack:
        for _ in range(n - 2):
            rig.on(stack.enter_context(channel_to(path))).call("Node", "GetNode")


@case("descriptors of a user")
def open_many_descriptors(rig, n):
    if resource.getrlimit(resource.RLIMIT_NOFILE)[1] < n + 1024:
        pytest.skip("needs a higher limit on open files")
    rig = rig.on(small_node(rig).channel)
    for left in range(n, 0, -128):
        group = {"name": ",".join(spellings(min(left, 128)))}
        rig.call("Counters", "OpenSession", whole_cpus={}, cpus=[0], groups=[group])


def tuned(rig):
    rights = 'rights.tune = ["everyone"]\nregisters.enabled = true'
    return rig.fixture("skylake").start(rights)


def begin_lease(rig, changes=1):
    wanted = [{"name": "all", "value": "off"}] * changes
    rig.call("Registers", "BeginLease", cpus=[0, 1], term="TERM_CONNECTION", changes=wanted)


case("changes in a lease", later="twice")(lambda rig, n: begin_lease(rig.on(tuned(rig).channel), n))


@case("time of a lease")
def hold_long_lease(rig, n):
    if os.geteuid() != 0:
        pytest.skip("needs root")
    replace(rig, uncapped=replace(tuned(rig).tree, wrapper=(), uid=ALICE)).run(
        "features", "-c", "0", "-d", "all", "--for", n
    )


def job_case(name, fields):
    @case(name)
    def start(rig, n):
        if os.geteuid() != 0:
            pytest.skip("needs root")
        request = {"id": "job", "cgroup": str(rig.fixture("cgroups").child(str(n))), "uid": ALICE} | fields(n)
        rig.call("Jobs", "StartJob", **request)
        rig.call("Jobs", "StopJob", id=request["id"])


job_case("id of a job", lambda n: {"id": "j" * n})
job_case("label of a job's attempt", lambda n: {"attempt": "a" * n})
job_case("nodes of a job", lambda n: {"nodes": f"n[1-{n}]"})
job_case("groups of a job", lambda n: {"groups": [{"name": "TIME"}] * n})
case("ended jobs in one listing")(lambda rig, n: rig.call("Jobs", "ListJobs", with_ended=True, limit=n))


@case("running jobs", slack=None)
def start_many_jobs(rig, n):
    if resource.getrlimit(resource.RLIMIT_NOFILE)[1] < (3 if mount_of("memory") else 5) * n + 1024:
        pytest.skip("needs a higher limit on open files")
    request = {"cgroup": str(rig.fixture("cgroups")), "uid": ALICE, "without_counting": True}
    tree = capped(rig.uncapped, 1024, 4 * CPU_SECONDS)  # the cap is for one call, and these are thousands
    with running_daemon(tree) as own, channel_to(own.socket) as channel:
        jobs = rig.api.JobsStub(channel)
        for job in range(n - 1):
            jobs.StartJob(rig.api.StartJobRequest(id=str(job), **request), timeout=TIMEOUT_S)
        rig.on(channel).call("Jobs", "StartJob", id="last", **request)


def start_daemon(rig, configuration, path="/dev/null/socket"):
    """It has read its configuration before it finds that it can't make that socket."""
    program = rig.tree.prefix / "sbin" / "hwtally-accessd"
    rig.execute(program, "--config", configuration, "--state", rig.folder, "--socket", path)


def configuration_case(name, text, size=lambda n: None):
    case(name, later="/dev/null")(lambda rig, n: start_daemon(rig, rig.file(text(n), size(n))))


configuration_case("samples of a job's group", lambda n: f"jobs.samples = {n}")
configuration_case("patterns in `jobs.units`", lambda n: f"jobs.units = {['*'] * n}")
configuration_case("a number in accessd.toml", lambda n: f"quotas.sessions = {n}")
case("dots in a line of it, and so parts of a key", later="no such setting")(
    lambda rig, n: start_daemon(rig, rig.file("a." * n + "a = 1"))
)
configuration_case("size of accessd.toml", lambda n: "", lambda n: n)


@case("size of a site's description of CPUs", later="cpus.toml:1:")
def describe_cpus(rig, n):
    site = rig.file("=", n, "site/cpus.toml").parent
    start_daemon(rig, rig.file(f"groups.site_folder = '{site}'"), rig.folder / "socket")


@case("size of a site's list of events", mib=1024)
def list_site_events(rig, n):
    site = rig.file("[]", n, "site/zen3/events.json").parent.parent
    with running_daemon(rig.tree, f"groups.site_folder = '{site}'") as own, channel_to(own.socket) as channel:
        rig.on(channel).call("Node", "ListEvents", arch="zen3", pattern="faults")


@case("size of a record in the spool", later="damaged")
def read_spooled_job(rig, n):
    rig.file("", n, "7/node.job")
    rig.execute(
        "env", "-u", "HWTALLY_SOCKET", f"HWTALLY_SPOOL={rig.folder}", rig.tree.hwtally, "job", "show", 7
    )
