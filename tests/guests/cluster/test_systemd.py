"""The shipped units under systemd, on a kernel with perf_event_paranoid=3."""

import base64
import re
import time

import pytest
from pytest import approx

from guests.cluster.node import BILLION, LOOP, SERVICE
from guests.rig.initramfs import PREFIX
from support.counting import regions, stat, total, value
from support.http2 import GREETING, unary_call
from support.keys import make_keys

CAP_PERFMON, CAP_SYS_ADMIN, CAP_SYS_PTRACE = 1 << 38, 1 << 21, 1 << 19


def counts_a_loop(tree):
    return value(total(stat(tree, "-g", "instructions", LOOP, 10**8)), "instructions") == approx(
        10**8, rel=0.01
    )


def daemon_status(node):
    text = node.output(f"cat /proc/{node.property('MainPID')}/status")
    return dict(re.findall(r"(\w+):\s+(\S+)", text))


def test_the_sockets_start_the_daemon_and_outlast_it(node):
    node.output(f"systemctl stop {SERVICE}")
    assert node.property("ActiveState") == "inactive"
    report = stat(node.alice, "-m", "-g", "instructions", PREFIX / "tests/regions", "loops", 10**6, 10)
    assert node.property("ActiveState") == "active"
    (region,) = regions(report).values()
    assert value(region["total"], "instructions") == approx(10**7, rel=0.01)

    status = daemon_status(node)
    assert status["Uid"] != "0"
    assert int(status["CapEff"], 16) == int(status["CapBnd"], 16) == CAP_SYS_ADMIN | CAP_SYS_PTRACE
    assert re.search(r"open files +1048576 ", node.output(f"cat /proc/{status['Pid']}/limits"))


def test_the_sandbox_is_rated_3_or_lower(node):
    verdict = node.output(f"systemd-analyze --no-pager security {SERVICE} | tail -n 1")
    assert float(re.search(r": (\d+\.\d)", verdict)[1]) <= 3.0


def test_a_caller_in_a_container_is_served(node):
    assert counts_a_loop(node.alice.under("unshare", "-r", "-p", "-f"))


def test_cap_perfmon_is_enough_only_below_paranoid_3(node):
    with node.drop_in("perfmon.conf"):
        assert int(daemon_status(node)["CapEff"], 16) == CAP_PERFMON | CAP_SYS_PTRACE
        assert "paranoid" in node.alice.run("stat", "-g", "instructions", "true", status=125).stderr
        with node.guest.setting("/proc/sys/kernel/perf_event_paranoid", 2):
            node.restart()
            assert counts_a_loop(node.alice)


def test_the_watchdog_restarts_a_hung_daemon_and_its_job_goes_on(node):
    node.restart()
    before = node.property("MainPID")
    node.output(f"""
        mkfifo go
        systemd-run --unit=patient --uid=alice sh -c '{LOOP} {BILLION}; read x </tmp/go; {LOOP} {BILLION}'
        hwtally job start --unit patient
        sleep 100
        [ $(systemctl show --value -p MainPID {SERVICE}) = {before} ]
        kill -STOP {before}
        sleep 40
        echo >go; rm go""")
    assert node.property("MainPID") not in (before, "0")
    assert "Watchdog timeout" in node.output(f"journalctl -n 20 -u {SERVICE}")
    job = node.ended_job("patient.service")
    assert [gap["cause"] for gap in job["gaps"]] == ["restart"]
    assert value(total(job), "r8") == approx(2 * BILLION, rel=0.03)


def test_the_sockets_outlast_more_crashes_than_systemd_allows_by_default(node):
    node.restart()
    node.output("for i in 1 2 3 4 5; do sleep 1.6; kill -9 $(pidof hwtally-accessd); done; sleep 3")
    assert node.property("ActiveState", f"{SERVICE}.socket") == node.property("ActiveState") == "active"


def test_a_reload_changes_rights_and_fails_on_a_faulty_file(node):
    def rights():
        return node.alice.json("status")["rights"]

    assert "count_whole_cpus" not in rights()
    daemon = node.property("MainPID")
    with node.configured('[rights]\ncount_whole_cpus = ["user:alice"]'):
        node.output(f"systemctl reload {SERVICE}")
        node.wait_until(f"journalctl -q _PID={daemon} HWTALLY_EVENT=reloaded | grep -q .")
    with node.configured("nonsense = 1"):
        assert node.guest.shell(f"systemctl reload {SERVICE}").returncode != 0
        node.output(f"kill -HUP {daemon}")
        node.wait_until(f"journalctl -q _PID={daemon} HWTALLY_EVENT=reload-failed | grep -q .")
    (entry,) = node.journal(f"_PID={daemon}", "PRIORITY=3")
    assert "jobs.nonsense: no such setting" in entry["MESSAGE"]
    assert "count_whole_cpus" in rights()
    assert node.property("MainPID") == daemon
    node.restart()


def test_the_sandbox_lets_the_daemon_reach_registers_only_with_that_drop_in(node):
    # These commands run in the daemon's sandbox. This CPU has no MSRs, so another device stands in.
    setting = "/sys/devices/system/cpu/cpu0/power/pm_qos_resume_latency_us"
    attempt = f"ExecStartPre=-/bin/sh -c 'ls /dev/ttyAMA0 >$STATE_DIRECTORY/seen; echo 77 >{setting}'"

    def reaches():
        return node.output(f"cat /var/lib/hwtally/seen {setting}; echo 0 >{setting}").split()

    with node.drop_in("perfmon.conf", attempt):
        assert reaches() == ["0"]
    with node.drop_in("registers.conf", attempt):
        assert reaches() == ["/dev/ttyAMA0", "77"]
        assert int(daemon_status(node)["CapEff"], 16) & (1 << 17), "CAP_SYS_RAWIO"
        assert counts_a_loop(node.alice)


def test_the_spool_gets_a_record_of_the_owners_with_that_drop_in(node):
    node.output(
        "mkdir -p /var/spool/hwtally; chgrp hwtally-monitor /var/spool/hwtally; chmod 2755 /var/spool/hwtally"
    )
    with node.configured('spool = "/var/spool/hwtally"'), node.drop_in("spool.conf"):
        node.output("systemd-run --wait --unit=watched-spooled --uid=alice sleep 5")
        node.wait_until("ls /var/spool/hwtally/watched-spooled.service/* 2>/dev/null")
        modes = node.output("cd /var/spool/hwtally/watched-spooled.service; stat -c '%U %G %a' . *")
        assert modes.splitlines() == ["root hwtally-monitor 2755", "alice hwtally-monitor 440"]
    node.restart()


@pytest.mark.parametrize("job_comes", ["before", "during"])
def test_the_idle_calibration_gives_way_to_a_job(node, job_comes):
    steps = [
        f"systemd-run --unit=watched-{job_comes} sleep 600",
        "systemctl start --no-block hwtally-calibrate",
    ]
    first, second = steps if job_comes == "before" else reversed(steps)
    state = "systemctl show --value -p ActiveState hwtally-calibrate"
    states = node.output(f"{first}; sleep 0.2; {state}; {second}; sleep 0.5; {state}")
    node.output(f"systemctl stop watched-{job_comes}")
    assert states.split() == ["inactive" if job_comes == "before" else "activating", "inactive"]
    assert f"gives way to job 'watched-{job_comes}" in node.output("journalctl -u hwtally-calibrate")
    assert node.property("Result", "hwtally-calibrate") == "success"
    assert node.root.json("calibrate", "list")["calibrations"] == []
    assert node.property("UnitFileState", "hwtally-calibrate.timer") == "linked"


def test_the_export_service_gives_jobs_for_its_token(node):
    token = "0123456789abcdef"
    fetch = "wget -q -O - http://127.0.0.1:9870/metrics"
    node.output(f"umask 077; echo {token} >/etc/hwtally/export.token")
    node.output(
        "systemd-run --unit=watched-exported --uid=alice sleep 1000000; systemctl start hwtally-export"
    )
    node.wait_until(f"{fetch} >public")
    metrics = node.output(f"{fetch} --header 'Authorization: Bearer {token}'")
    node.output("systemctl stop watched-exported hwtally-export")
    assert 'hwtally_job_info{job_id="watched-exported.service",uid="60001",user="alice"} 1' in metrics
    assert "job" not in node.output("cat public")
    assert node.property("Result", "hwtally-export") == "success"


def test_the_gateway_service_answers_a_listed_client(node, tmp_path):
    keys, folder = make_keys(tmp_path), "/etc/hwtally/gateway"
    node.output(f"date -s @{int(time.time())}")  # by the guest's slow clock, the keys aren't valid yet
    for name in ("node.pem", "node.key", "scheduler.pem", "scheduler.key", "ca.pem"):
        node.write(f"{folder}/{name.replace('ca.', 'client-ca.')}", (keys / name).read_text())
    node.write(f"{folder}/subjects", "CN=scheduler,O=site")
    request = base64.b64encode(GREETING + unary_call("/hwtally.v1.Jobs/ListJobs")).decode()
    client = f"openssl s_client -quiet -alpn h2 -cert {folder}/scheduler.pem -key {folder}/scheduler.key"
    node.output(f"chmod 600 {folder}/node.key; systemd-run --unit=watched-remotely sleep 1000000")
    node.output("systemctl start hwtally-gateway")
    node.wait_until("netstat -ltn | grep -q :9871 && hwtally job list | grep -q watched-remotely")
    node.output(f"echo {request} | base64 -d | timeout 5 {client} -connect 127.0.0.1:9871 >answer || true")
    node.output("systemctl stop watched-remotely hwtally-gateway")
    assert "watched-remotely.service" in node.output("strings answer")
    assert node.property("Result", "hwtally-gateway") == "success"
