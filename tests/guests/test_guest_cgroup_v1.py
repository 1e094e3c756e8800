"""The service and real Slurm on cgroup v1: in the arm64 guest, and with --archive in Debian 11."""

import pytest
from pytest import approx

from guests.cluster.node import BILLION, LOOP, Node
from guests.cluster.slurm import output_of, running_slurm, submit
from guests.rig import cluster, debian11
from guests.rig.initramfs import PREFIX
from support.counting import ALICE, BOB, total
from support.jobs import job_event

OPTIONS = f"{cluster.CGROUP_V1} transparent_hugepage=never"
CONFIGURATION = """
[jobs]
groups = ["page-faults,instructions"]
"""


def touch(pages):
    return f"dd if=/dev/zero of=/dev/null bs={4 * pages}k count=1 2>/dev/null"


def faults_of(pages):
    """Starting the programs takes some more."""
    return approx(pages + 1000, abs=1000)


@pytest.fixture(scope="module", params=["arm64", "debian11"])
def node(request):
    archive = request.config.getoption("archive")
    if request.param == "debian11" and not archive:
        pytest.skip("needs --archive=FILE, from scripts/package --portable")
    with cluster.boot(OPTIONS) if request.param == "arm64" else debian11.boot(archive, OPTIONS) as guest:
        booted = Node(guest)
        booted.has_pmu = request.param == "arm64"
        assert "cgroup2" not in booted.output("cat /proc/mounts")
        booted.write("/etc/hwtally/accessd.toml", CONFIGURATION)
        booted.output(f"chmod 755 /; {PREFIX}/share/hwtally/systemd/install-service")
        booted.output("systemctl enable --now hwtally-accessd.socket; systemctl start hwtally-accessd")
        # The arm64 guest has one CPU online.
        constraints = "CgroupPlugin=cgroup/v1" if booted.has_pmu else "ConstrainCores=yes"
        booted.write("/etc/slurm/cgroup.conf", f"{constraints}\nConstrainRAMSpace=yes")
        booted.output("echo JobAcctGatherType=jobacct_gather/cgroup >>/etc/slurm/slurm.conf")
        # Emulation makes a registration take longer than the plugin would wait.
        with running_slurm(booted, "wait_ms=10000"):
            yield booted


def test_two_users_jobs_run_at_once_and_are_told_apart(node):
    node.output("rm -f meet part; mkfifo -m 666 meet part")
    hers = submit(node, "alice", f"echo >/tmp/meet; {touch(10_000)}; read x </tmp/part")
    his = submit(node, "bob", f"read x </tmp/meet; {touch(20_000)}; {touch(20_000)}; echo >/tmp/part")
    assert output_of(node, hers) == output_of(node, his) == ""
    records = node.ended_job(hers), node.ended_job(his)
    assert [record["uid"] for record in records] == [ALICE, BOB]
    faults = [job_event(record, "page-faults") for record in records]
    assert [count["value"] for count in faults] == [faults_of(10_000), faults_of(40_000)]
    assert [count["coverage"] for count in faults] == [1, 1]
    peaks = [record["peak_memory"]["value"] / 4096 for record in records]
    assert peaks == [approx(10_100, abs=400), approx(20_100, abs=400)]
    assert 0 < records[0]["cpu_time"]["value"] < records[1]["cpu_time"]["value"]
    if not node.has_pmu:
        assert sorted(record["cpus"] for record in records) == [[0], [1]]
    node.alice.run("job", "show", his, status=1)


def test_every_task_of_every_step_is_counted(node):
    steps = f"srun -n 2 {touch(10_000)}; srun -n 1 {touch(10_000)}; echo $SLURM_JOB_ID"
    job = node.output(f"salloc -Q -n 2 sh -c '{steps}'", "bob")
    assert job_event(node.ended_job(job), "page-faults")["value"] == faults_of(30_000)
    assert job_event(node.job(job), "page-faults")["coverage"] == 1


def test_a_job_knows_itself_and_ended_jobs_leave_no_cgroups_behind(node):
    job = submit(node, "alice", f"{PREFIX}/bin/hwtally job show --brief")
    assert f"ob {job}" in output_of(node, job)
    left = node.output("find /sys/fs/cgroup/perf_event/hwtally -name 'job_*'")
    assert left == f"/sys/fs/cgroup/perf_event/hwtally{node.job(job)['cgroup']}"


def test_instructions_are_exact_and_a_users_stat_gets_its_counters(node):
    if not node.has_pmu:
        pytest.skip("needs a PMU")
    measure = f"{PREFIX}/bin/hwtally stat -o /dev/null -g instructions {LOOP} {BILLION}"
    job = submit(node, "alice", f"{LOOP} {3 * BILLION}; {measure}")
    output_of(node, job)
    record = node.ended_job(job)
    assert total(record)["events"]["instructions"]["value"] == approx(4 * BILLION, rel=0.03)
    assert [gap["cause"] for gap in record["gaps"]] == ["yielded"]


def test_a_process_that_joins_unseen_lowers_the_coverage(node):
    enter = "echo \\$\\$ >/sys/fs/cgroup/cpuacct/own/cgroup.procs"
    work = "i=0; while [ \\$((i += 1)) -lt 20000 ]; do :; done"
    node.output(f"""
        mkdir /sys/fs/cgroup/cpuacct/own
        sh -c "{enter}; hwtally job start own --pid \\$\\$ -g task-clock; {work}"
        sh -c "{enter}; {work}"
        hwtally job stop own
        rmdir /sys/fs/cgroup/cpuacct/own""")
    record = node.job("own")
    clock = job_event(record, "task-clock")
    assert clock["coverage"] == approx(0.5, abs=0.2)
    assert clock["value"] / 1e9 == approx(record["cpu_time"]["value"], rel=0.1)


def test_the_service_answers_on_the_bus_and_tells_what_the_kernel_lacks(node):
    node.wait_until(
        "busctl get-property org.hwtally.Accessd1 /org/hwtally/Accessd1 org.hwtally.Accessd1 Version"
    )
    checks = {check["name"]: check["works"] for check in node.alice.json("doctor")["checks"]}
    assert checks["system daemon"]
    assert checks.get("inherit_thread", True) == node.has_pmu  # Linux 6.1 has it, and 5.10 does not
