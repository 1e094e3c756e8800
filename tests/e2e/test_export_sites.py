"""What sites build on hwtally export: alerts, dashboards, TLS and ClusterCockpit."""

import http.client
import json
import re
import ssl
import time
from contextlib import closing

import pytest
from pytest import approx

from support.cgroups import finish
from support.daemon import wait_until
from support.exports import TOKEN, exporter, prometheus, series, value_of
from support.jobs import show_job, start_job
from support.simulation import cpus, workload


def test_a_job_that_is_shorter_than_a_scrape_is_exported(daemon, cgroups):
    root = daemon.client
    worker = cgroups.hold(root, "spin=100")
    start_job(root, "short", cgroups, "--account", "art")
    finish(worker)
    root.run("job", "stop", "short")
    found = series(root.run("export").stdout)
    assert value_of(found, "job_ended_info", job_id="short", account="art") == 1
    assert value_of(found, "job_cpu_seconds_total") == show_job(root, "short")["cpu_time"]["value"] >= 0.1
    assert (value_of(found, "node_jobs"), value_of(found, "job_info")) == (0, None)
    assert "short" not in root.run("export", "--no-jobs").stdout
    wait_until(
        lambda: "short" not in root.run("export", "--ended", "1s").stdout, "it is left out", period=0.2
    )


def test_jobs_leave_the_node_only_by_tls(daemon, cgroups, token, scratch):
    root, certificate, key = daemon.client, scratch / "export.pem", scratch / "export.key"
    request = (
        "req",
        "-x509",
        "-newkey",
        "ec",
        "-pkeyopt",
        "ec_paramgen_curve:P-256",
        "-nodes",
        "-subj",
        "/CN=n1",
    )
    root.execute(
        "openssl", *request, "-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key
    )
    start_job(root, "secret", cgroups)
    listen = ("export", "--token-file", token, "--listen")
    assert "--tls-cert" in root.under("unshare", "--net").run(*listen, "0.0.0.0:0", status=2).stderr
    assert "PEM" in root.run(*listen, 0, "--tls-cert", certificate, "--tls-key", token, status=1).stderr
    with exporter(root, "--token-file", token, "--tls-cert", certificate, "--tls-key", key) as port:
        trust = ssl.create_default_context(cafile=certificate)
        with closing(http.client.HTTPSConnection("127.0.0.1", port, context=trust)) as connection:
            connection.request("GET", "/metrics", headers={"Authorization": f"Bearer {TOKEN}"})
            assert 'job_id="secret"' in connection.getresponse().read().decode()


@pytest.mark.needs("promtool")
def test_each_alert_fires_for_its_trouble_alone(tree, scratch):
    job = 'job="hwtally", job_id="7"'
    busy = {f"hwtally_job_info{{{job}}}": "1x90", f"hwtally_job_held_core_seconds_total{{{job}}}": "0+480x90"}
    used = f"hwtally_job_used_core_seconds_total{{{job}}}"
    cases = {
        "HwtallyDown": ("hwtally_up", "1x90", "0x90"),
        "HwtallyStoreDown": ("hwtally_store_up", "1x90", "0x90"),
        "HwtallyStoreDamaged": ("hwtally_store_damaged_files", "0x90", "1x90"),
        "HwtallySpoolStuck": ('hwtally_part_up{part="spool"}', "1x90", "0x90"),
        "HwtallyCountersFailed": ("hwtally_failed_counters", "0x90", "2x90"),
        "HwtallyNodeDegraded": ("hwtally_calibration_check_passed", "1x90", "0x90"),
        "HwtallyJobIdle": (used, "0+400x90", "0+20x90"),
    }
    rules = tree.prefix / "share/hwtally/prometheus/hwtally.alerts.yml"
    assert set(re.findall(r"alert: (\w+)", rules.read_text())) == set(cases)

    def case(sick):
        given = busy | {name: bad if alert == sick else good for alert, (name, good, bad) in cases.items()}
        firing = {"expr": 'count by (alertname) (ALERTS{alertstate="firing"})', "eval_time": "80m"}
        firing["exp_samples"] = [{"labels": f'{{alertname="{sick}"}}', "value": 1}] if sick else []
        inputs = [{"series": name, "values": values} for name, values in given.items()]
        return {"interval": "1m", "input_series": inputs, "promql_expr_test": [firing]}

    tests = {"rule_files": [str(rules)], "tests": [case(sick) for sick in (None, *cases)]}
    (scratch / "cases.yml").write_text(json.dumps(tests))
    tree.execute("promtool", "test", "rules", scratch / "cases.yml")


def queries_of_dashboards(tree):
    variables = {"$cluster": "hwtally", "$job_id": "7", "$__rate_interval": "1m", "$__range": "1h"}
    for file in (tree.prefix / "share/hwtally/grafana").glob("*.json"):
        dashboard = json.loads(file.read_text())
        queries = [target["expr"] for panel in dashboard["panels"] for target in panel["targets"]]
        for variable in dashboard["templating"]["list"][1:]:
            selector, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
            queries.append(f'count by ({label}) (label_replace({selector}, "set", "1", "{label}", ".+")) ')
        yield from (re.sub(r"\$\w+", lambda name: variables[name[0]], query) for query in queries)


@pytest.mark.root
def test_every_query_of_the_dashboards_and_alerts_finds_its_series(
    tree, api, simulate, cgroups, scratch, token, spool
):
    (scratch / "gpus").mkdir()
    (scratch / "gpus/0").write_text("50 100")
    (scratch / "libnvidia-ml.so.1").symlink_to(tree.program("nvml-stand-in"))
    with_gpu = tree.with_variables(LD_LIBRARY_PATH=scratch, NVML_GPUS=scratch / "gpus")
    settings = f'jobs.period_ms = 500\njobs.spool = "{spool}"'
    node = simulate(cpus.machine("icelakex"), configuration=settings, tree=with_gpu)
    for name in ("device/vendor", "statistics/rx_bytes"):
        (node.root / "sys/class/net/eth0" / name).parent.mkdir(parents=True)
        (node.root / "sys/class/net/eth0" / name).write_text("1")
    cgroup, work = cgroups.child("a").with_twin("memory"), workload.Workload("icelakex", ["DP"])
    given = ("-c", "0-7", "-g", "MEM_DP", "--gpus", 0, "--memory", "1GB")
    node.tree.run("job", "start", "7", "--pid", cgroup.hold(tree).pid, *given)
    node.call("Calibrations", "StoreCheck", has_passed=True, performance=0.9)

    alerts = (tree.prefix / "share/hwtally/prometheus/hwtally.alerts.yml").read_text()
    unanswered = {*queries_of_dashboards(tree), *re.findall(r"hwtally_\w+", alerts)}
    assert len(unanswered) > 35
    with exporter(node.tree, "--token-file", token) as port, prometheus(tree, scratch, [port]) as query:
        deadline = time.monotonic() + 60
        while unanswered and time.monotonic() < deadline:
            node.kernel.run(1, 1, 10**8, work.counts(), cgroup.inode)
            unanswered = {each for each in unanswered if not query(each)}
            time.sleep(0.1)
    assert unanswered == set()


def test_clustercockpit_gets_its_sites_units_and_nanoseconds(simulate, cgroups):
    node = simulate(cpus.machine("icelakex"), configuration="jobs.period_ms = 400")
    work, cgroup = workload.Workload("icelakex", ["DP", "SP"]), cgroups.child("a")
    start_job(node.tree, "7", cgroup, "-c", "0-3")  # with the default groups

    def values(form):
        lines = (line.split() for line in node.tree.run("export", "--format", form).stdout.splitlines())
        found = {
            re.sub(",unit=[^,]*|,hostname=[^,]*", "", head): (head, value[6:], at)
            for head, value, at in lines
        }
        return {key: (head, float(value), int(at)) for key, (head, value, at) in found.items()}

    flops, memory = "flops_any,type=hwthread,type-id=1,jobid=7", "mem_bw,type=socket,type-id=0,jobid=7"

    def both_of_one_turn():
        node.kernel.run(1, 1, 10**8, work.counts(), cgroup.inode)
        before, ours, after = values("influx"), values("clustercockpit"), values("influx")
        is_same = all(
            key in before and before[key][1] == after.get(key, (0, 0))[1] > 0 for key in (flops, memory)
        )
        return is_same and (before, ours)

    tagged, ours = wait_until(both_of_one_turn, "both precisions have had a turn")
    for key, factor in [(flops, 1e9), (memory, 1e3), ("mem_used,type=node,type-id=0", 1e9)]:
        assert ours[key][1] * factor == approx(tagged[key][1], rel=0.2 if "mem_used" in key else 1e-9)
        assert ours[key][2] / 1e9 == approx(tagged[key][2], abs=30)
        assert "unit=" not in ours[key][0]
