"""hwtally export, read by Prometheus's own parsers and by a real Prometheus."""

import json
import os
import re
import select
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import grpc
import pytest
from pytest import approx

from support.calibrations import saved, with_ceilings
from support.cgroups import finish
from support.counting import CPUS, needs_two_cpus
from support.daemon import running_daemon, wait_until
from support.exports import TOKEN, exporter, get, prometheus, series, value_of
from support.jobs import ALICE, BOB, await_job, job_event, show_job, start_job
from support.limits import stated_limits
from support.simulation import cpus, workload

ODD_ID = 'a "b" \\n,c=d {é}'


def run_job(client, name, cgroup, pages):
    worker = cgroup.hold(client, f"touch={pages}")
    start_job(client, name, cgroup, "-g", "SW")
    finish(worker)
    return job_event(show_job(client, name), "page-faults")["value"]


@pytest.mark.needs("promtool")
def test_promtool_accepts_the_metrics_and_a_jobs_id_stays_text(daemon, cgroups, scratch):
    root = daemon.client
    online = root.json("topology")["cpus"]
    whole = with_ceilings(8000, 1000, "node", [cpu["cpu"] for cpu in online])
    root.run("calibrate", "import", saved(scratch, whole))
    faults = run_job(root, ODD_ID, cgroups.child("a"), 20_000)
    start_job(root, "registered", cgroups.child("b"), "--no-count")
    text = root.run("export").stdout
    subprocess.run(["promtool", "check", "metrics"], input=text, text=True, check=True)
    found = series(text)
    assert (
        value_of(found, "job_events", job_id=ODD_ID, event="page-faults")
        == faults
        == approx(20_000, rel=0.01)
    )
    assert value_of(found, "job_info", job_id=ODD_ID, uid=str(ALICE)) == 1
    assert [value_of(found, "job_counting", job_id=name) for name in (ODD_ID, "registered")] == [1, 0]
    assert (value_of(found, "node_jobs"), value_of(found, "node_peak_memory_bytes_per_second")) == (2, 1e9)
    assert "job_flops_per_second" not in found


@needs_two_cpus
def test_the_peaks_of_a_part_of_the_node_are_not_the_nodes(daemon, scratch):
    daemon.client.run("calibrate", "import", saved(scratch, with_ceilings(8000, 1000, "node")))
    assert "node_peak" not in daemon.client.run("export").stdout


@needs_two_cpus
def test_a_cpu_that_a_job_has_lost_is_no_longer_its(tree, cgroups):
    cgroup = cgroups.child("job_7").with_twin("cpuset")
    cpuset = cgroup.twins[0] / "cpuset.cpus"
    cpuset.write_text(str(CPUS[0]))
    with running_daemon(tree, "jobs.period_ms = 20") as daemon:
        worker = cgroup.hold(tree, "spin=20")
        daemon.client.run("job", "start", "7", "--pid", worker.pid)
        finish(worker)
        cpuset.write_text(str(CPUS[1]))
        moved = await_job(daemon.client, "7", lambda job: job["cpus"] == CPUS[:2])
        found = series(daemon.client.run("export").stdout)
    assert (value_of(found, "job_cpus"), value_of(found, "node_allocated_cpus")) == (1, 1)
    assert moved["verdict"] == [] and any("no verdict" in note for note in moved["notes"])


def test_the_busy_time_is_that_of_offline_cpus_too(served, scratch):
    (scratch / "stat").write_text("cpu  700 0 300 9 0 0 0 0 0 0\ncpu0 100 0 100 9 0 0 0 0 0 0\n")
    script = f'mount --bind {scratch}/stat /proc/stat && exec "$@"'
    if served.execute("unshare", "--mount", "true", status=None).returncode != 0:
        pytest.skip("needs a mount namespace")
    done = served.under("unshare", "--mount", "sh", "-c", script, "sh").run("export")
    assert value_of(series(done.stdout), "node_busy_cpu_seconds_total") == 1000 / os.sysconf("SC_CLK_TCK")


def test_http_gives_jobs_only_for_the_token(daemon, cgroups, token):
    start_job(daemon.client, "secret", cgroups.child("a"))
    with exporter(daemon.client, "--token-file", token) as port, exporter(daemon.client) as open_port:
        assert "job_info" in series(get(port, token=TOKEN)[1])
        for public in (port, open_port):
            status, text = get(public)
            assert (status, value_of(series(text), "up")) == (200, 1)
            assert "job" not in text
        refused = [get(port, token=wrong) for wrong in (TOKEN[:-1], TOKEN[:-1] + "0", TOKEN + "0")]
        assert {status for status, _ in [*refused, get(open_port, token=TOKEN)]} == {401}
        assert (get(port, "/")[0], get(port, method="POST")[0]) == (404, 405)
        with socket.create_connection(("127.0.0.1", port)) as stalled:
            stalled.send(b"GET /metr")
            assert get(port)[0] == 200


def test_a_textfile_has_jobs_only_if_they_are_asked_for(daemon, cgroups, scratch):
    root = daemon.client
    start_job(root, "secret", cgroups)
    (scratch / "link.prom").symlink_to("target.prom")
    for name in ("plain.prom", "link.prom"):
        root.run("export", "-o", scratch / name)
    root.under("sh", "-c", f'exec "$@" >{scratch}/redirected.prom', "sh").run("export")
    for name in ("plain.prom", "target.prom", "redirected.prom"):
        text = (scratch / name).read_text()
        assert value_of(series(text), "up") == 1
        assert "secret" not in text and "job_" not in text and "# Jobs are left out; --jobs" in text
    root.run("export", "--jobs", "-o", scratch / "asked.prom")
    assert value_of(series((scratch / "asked.prom").read_text()), "job_info", job_id="secret") == 1
    assert (scratch / "asked.prom").stat().st_mode & 0o777 == 0o640


def test_a_daemon_that_is_gone_leaves_no_stale_figure(tree, scratch):
    path, file = scratch / "accessd.sock", scratch / "node.prom"
    client = tree.with_variables(HWTALLY_SOCKET=path)

    def is_up():
        return value_of(series(file.read_text()), "up") if file.exists() else None

    with (
        exporter(client) as port,
        client.spawn(client.hwtally, "export", "-o", file, "--every", "100ms") as writer,
    ):
        try:
            wait_until(lambda: is_up() == 0, "it tells that there is no daemon")
            assert (get(port)[0], file.stat().st_mode & 0o777) == (503, 0o644)
            file.chmod(0o664)
            with running_daemon(tree, path=path):
                wait_until(is_up, "it finds the daemon")
                assert get(port)[0] == 200
            wait_until(lambda: list(series(file.read_text())) == ["up"], "the figures are gone")
            with running_daemon(tree, path=path):
                wait_until(is_up, "it finds the daemon again")
                writer.terminate()
                writer.communicate()
        finally:
            writer.kill()
    assert (list(series(file.read_text())), is_up()) == (["up"], 0)
    assert (writer.returncode, [entry.name for entry in scratch.iterdir()]) == (0, ["node.prom"])


@pytest.mark.root
def test_only_a_monitor_exports_jobs(tree):
    with running_daemon(tree, 'rights.monitor = ["group:61100"]') as daemon:
        bob = daemon.client.as_user(BOB)
        assert "hwtally-monitor" in bob.run("export", status=1).stderr
        assert "node_jobs" not in series(bob.run("export", "--no-jobs").stdout)
        assert "node_jobs" in series(daemon.client.as_user(BOB, [61100]).run("export").stdout)
        assert "node_jobs" in series(daemon.client.run("export").stdout)


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        ("--format xml", 2, "prometheus, influx or"),
        ("--listen 70000", 2, "port"),
        ("--listen 0 -o x.prom", 2, "leave out"),
        ("--listen 0 --token-file /etc/passwd", 1, "/etc/passwd"),
        ("--jobs --no-jobs", 2, "contradicts"),
        ("--jobs --listen 0", 2, "--token-file"),
        ("--every 1ms", 2, "100 ms"),
        ("-o /proc/absent/x.prom", 1, "No such file"),
        ("-o /dev/full", 1, "No space"),
    ],
)
def test_bad_input_is_refused(served, options, status, cause):
    assert cause in served.run("export", *options.split(), status=status).stderr


def test_prometheus_sums_a_job_over_two_daemons(tree, cgroups, scratch, token):
    with ExitStack() as stack:
        targets, faults = [], 0
        for pages in (10_000, 30_000):
            client = stack.enter_context(running_daemon(tree)).client
            faults += run_job(client, "4711", cgroups.child(f"job-{pages}"), pages)
            run_job(client, "other", cgroups.child(f"other-{pages}"), 5000)
            targets.append(stack.enter_context(exporter(client, "--token-file", token)))
        query = stack.enter_context(prometheus(tree, scratch, targets))
        rule = 'job_id:hwtally_job_events:sum{job_id="4711", event="page-faults"}'
        wait_until(lambda: query(rule) == [faults], "the rule gives the sum", timeout=90)
        assert faults == approx(40_000, rel=0.01)


@pytest.mark.needs("promtool")
def test_a_job_that_lacks_a_figure_on_one_node_has_no_sum(tree, scratch):
    def given(name, job, node, value, more=""):
        return {
            "series": f'hwtally_job_{name}{{job="c", job_id="{job}", instance="{node}"{more}}}',
            "values": f"{value}",
        }

    inputs = [given("info", job, node, 1) for job in ("whole", "part") for node in "ab"]
    expected = []
    for name, more in (("memory_bytes_per_second", ""), ("power_watts", ', domain="dram"')):
        inputs += [
            given(name, *place, more) for place in (("whole", "a", 3), ("whole", "b", 4), ("part", "a", 5))
        ]
        rule = f"job_id:hwtally_job_{name}:sum"
        sample = {"labels": f'{rule}{{job="c", job_id="whole"{more}}}', "value": 7}
        expected.append({"expr": rule, "eval_time": "0m", "exp_samples": [sample]})
    rules = str(tree.prefix / "share/hwtally/prometheus/hwtally.rules.yml")
    case = {
        "rule_files": [rules],
        "tests": [{"interval": "1m", "input_series": inputs, "promql_expr_test": expected}],
    }
    (scratch / "case.yml").write_text(json.dumps(case))
    tree.execute("promtool", "test", "rules", scratch / "case.yml")


def influx_values(text):
    """By name, type and number."""
    found = {}
    for line in text.splitlines():
        head, value, seconds = re.split(r"(?<!\\) ", line)
        name, *tags = re.split(r"(?<!\\),", head)
        tags = dict(re.split(r"(?<!\\)=", tag) for tag in tags)
        assert (tags["cluster"], len(seconds)) == (r"a\ b", 10)
        key = (name, tags["type"], int(tags["type-id"]))
        assert key not in found
        found[key] = float(value.removeprefix("value="))
    return found


@pytest.fixture
def export_of(tree, api, scratch):
    """Exports a job on CPU 0 whose latest turn has these metrics, from a stand-in for the daemon."""
    jobs = []
    node = api.GetNodeResponse(host="n1", caller_rights=["monitor"])
    answers = {
        "Node": {"GetNode": lambda: node, "GetPower": lambda: api.GetPowerResponse(sockets=[{"cpus": [0]}])},
        "Jobs": {"ListJobs": lambda: api.ListJobsResponse(jobs=jobs)},
    }

    def handler(answer):
        return grpc.unary_unary_rpc_method_handler(lambda *_: answer().SerializeToString())

    def export(name, metrics, *options):
        events = [metric | {"name": "cycles"} for metric in metrics[:1]]
        row = {"time_ns": 10**9, "events": events, "metrics": metrics}
        reading = {"groups": [{"name": "G", "total": row, "cpus": [row]}]}
        facts = {
            "id": name,
            "counting": "on",
            "cpus": [{"cpu": 0, "is_current": True}],
            "groups": [{"name": "G"}],
        }
        jobs[:] = [api.Job(**facts, total=reading, latest=reading)]
        return tree.with_variables(HWTALLY_SOCKET=scratch / "socket").run("export", *options).stdout

    server = grpc.server(ThreadPoolExecutor(1))
    server.add_generic_rpc_handlers(
        [
            grpc.method_handlers_generic_handler(f"hwtally.v1.{name}", {m: handler(a) for m, a in of.items()})
            for name, of in answers.items()
        ]
    )
    server.add_insecure_port(f"unix:{scratch}/socket")
    server.start()
    yield export
    server.stop(0).wait()


@pytest.mark.parametrize(("missed_ns", "estimate", "is_bound"), [(0, 0, 0), (9, 27, 0), (9, 0, 1)])
def test_a_lower_bound_can_be_told_from_an_estimate(export_of, missed_ns, estimate, is_bound):
    count = {"raw": 3, "running_ns": 1, "missed_ns": missed_ns, "missed_estimate": estimate}
    event = {"name": "E", "value": 3 + estimate, "coverage": 1 / (1 + missed_ns), "count": count}
    assert value_of(series(export_of("7", [event])), "job_event_is_lower_bound") == is_bound


@pytest.mark.parametrize(("coverage", "is_shown"), [(0.1, True), (0.099, False)])
def test_a_rate_needs_a_tenth_of_its_turn(export_of, coverage, is_shown):
    flops = [{"name": "DP FLOP rate", "unit": "MFLOP/s", "value": 3, "coverage": coverage}]
    found = series(export_of("7", flops))
    rates = [
        value_of(found, name) for name in ("job_flops_per_second", "job_metric", "job_events_per_second")
    ]
    assert rates == ([3e6, 3, 3] if is_shown else [None, None, None])
    assert (value_of(found, "job_events"), value_of(found, "job_event_coverage_ratio")) == (3, coverage)
    lines = influx_values(export_of("7", flops, "--format", "influx", "--cluster", "a b"))
    assert lines.get(("flops_dp", "hwthread", 0)) == (3e6 if is_shown else None)


@pytest.mark.parametrize(
    ("name", "tag"),
    [("a,b=c d", r"a\,b\=c\ d"), (r"a\x2db.scope", r"a\x2db.scope"), ("a\\", r"a\x5c"), (r"a\,", r"a\x5c\,")],
)
def test_influx_lines_have_only_what_the_format_can_hold(export_of, name, tag):
    metrics = [{"name": "Clock", "unit": "MHz", "value": 5}, {"name": "CPI", "value": 5e-324}]
    text = export_of(name, [metric | {"coverage": 1} for metric in metrics], "--format", "influx")
    (line,) = [line for line in text.splitlines() if "jobid" in line]
    assert line.startswith(f"clock,hostname=n1,type=hwthread,type-id=0,jobid={tag},unit=MHz value=5 ")


@pytest.mark.parametrize("cpu", ["icelakex", "zen3"])
def test_rates_of_a_job_that_holds_a_socket(simulate, cgroups, cpu):
    node = simulate(cpus.machine(cpu), configuration="jobs.period_ms = 200")
    work, cgroup = workload.Workload(cpu, ["DP"]), cgroups.child("a")
    start_job(node.tree, "7", cgroup, "-c", "0-3", "-g", "MEM_DP")
    intensity = work.flops("DP") / 64 / (workload.MEMORY_READS + workload.MEMORY_WRITES)
    precision, name = ("mixed", "flops_any") if cpu == "zen3" else ("double", "flops_dp")

    def exported(read, *options):
        """A turn may end in the midst of the work, and then has only a part of some counts."""

        def has_the_ratio():
            node.kernel.run(1, 1, 10**9, work.counts(), cgroup.inode)
            found, flops, memory = read(node.tree.run("export", *options).stdout)
            return flops and memory and flops / memory == approx(intensity) and found

        return wait_until(has_the_ratio, "a turn has the work's flops per byte")

    def from_prometheus(text):
        found = series(text)
        return (
            found,
            value_of(found, "job_flops_per_second", precision=precision),
            value_of(found, "job_memory_bytes_per_second"),
        )

    def from_influx(text):
        found = influx_values(text)
        return found, found.get((name, "hwthread", 1)), 1e6 * found.get(("mem_bw", "socket", 0), 0)

    found = exported(from_prometheus)
    assert len(found["job_flops_per_second"]) == 1
    assert found["job_flops_per_second"][0][1] == approx(
        1e6 * value_of(found, "job_metric", metric="DP FLOP rate")
    )
    found = exported(from_influx, "--format", "influx", "--cluster", "a b")
    assert found["ipc", "hwthread", 1] == approx(workload.INSTRUCTIONS / workload.CYCLES)
    assert {key for key in found if key[0].startswith("flops")} == {(name, "hwthread", n) for n in range(4)}
    assert ("mem_bw", "socket", 1) not in found

    node.tree.run("job", "pause", "7")
    assert not {"job_flops_per_second", "job_metric"} & set(series(node.tree.run("export").stdout))


def test_a_connection_past_the_limit_waits_for_a_free_one(served):
    limit = stated_limits()["connections to `export`"].number
    with exporter(served) as port, ExitStack() as stack:
        held = [stack.enter_context(socket.create_connection(("127.0.0.1", port))) for _ in range(limit + 1)]
        request = b"GET /metrics HTTP/1.1\r\nHost: node\r\nConnection: close\r\n\r\n"
        held[-1].sendall(request)
        assert select.select([held[-1]], [], [], 0.2)[0] == []
        held[-2].sendall(request)
        assert [connection.recv(12) for connection in held[-2:]] == [b"HTTP/1.1 200"] * 2
