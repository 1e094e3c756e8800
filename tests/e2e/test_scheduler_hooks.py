"""What schedulers and their hooks rely on, as far as it can be shown without them."""

import shutil
import signal
import time

import pytest
from pytest import approx

from support.cgroups import finish
from support.daemon import running_daemon, wait_until
from support.jobs import ALICE, await_job, job_event, show_job, start_job
from support.paths import SOURCE
from support.spools import made_up_job, put_record


def run_step(root, cgroups, pages, *options):
    """In a cgroup that is there only for the step."""
    cgroup = cgroups.child("job")
    worker = cgroup.hold(root, f"touch={pages}")
    start_job(root, "7", cgroup, *options)
    finish(worker)
    cgroup.remove()
    return await_job(root, "7", lambda job: job["state"] == "ended")


def faults(job):
    return job_event(job, "page-faults")["value"]


def test_the_steps_of_one_attempt_add_up_although_their_cgroup_is_removed(daemon, cgroups):
    root, first = daemon.client, ("-g", "SW", "--attempt", "0")
    run_step(root, cgroups, 10_000, *first)
    job = run_step(root, cgroups, 20_000, *first)
    assert faults(job) == approx(30_000, rel=0.01)
    assert job_event(job, "page-faults")["coverage"] == 1
    assert job["gaps"] == []
    assert len(root.json("job", "list")["jobs"]) == 1


def test_the_time_between_steps_is_missed_by_no_group(tree, cgroups):
    options = ("-g", "SW", "-g", "minor-faults", "-g", "page-faults", "--attempt", "0")
    with running_daemon(tree, "jobs.period_ms = 3600000") as daemon:
        run_step(daemon.client, cgroups, 10_000, *options)
        job = run_step(daemon.client, cgroups, 20_000, *options)
    events = [
        job_event(job, name, g) for g, name in enumerate(("page-faults", "minor-faults", "page-faults"))
    ]
    assert [(event["value"], event["coverage"]) for event in events] == [(approx(30_000, rel=0.01), 1)] * 3


@pytest.mark.parametrize(
    "second", [("-g", "SW", "--attempt", "1"), ("-g", "SW"), ("-g", "page-faults", "--attempt", "0")]
)
def test_another_attempt_or_other_groups_make_a_new_job(daemon, cgroups, second):
    run_step(daemon.client, cgroups, 10_000, "-g", "SW", "--attempt", "0")
    assert faults(run_step(daemon.client, cgroups, 20_000, *second)) == approx(20_000, rel=0.01)
    assert len(daemon.client.json("job", "list")["jobs"]) == 2


def test_a_job_that_is_registered_late_says_so(daemon, cgroups):
    root, cgroup = daemon.client, cgroups.child("late")
    finish(cgroup.hold(root, "spin=700"))
    start_job(root, "late", cgroup)
    assert any("before it was registered" in note for note in show_job(root, "late")["notes"])


def test_the_hook_for_other_schedulers_works_as_documented(daemon, cgroups):
    manual = (SOURCE / "docs/admin.md").read_text()
    (hook,) = [line for line in manual.splitlines() if line.startswith("timeout 1 hwtally")]
    hook = hook.replace("timeout 1 hwtally", str(daemon.client.hwtally))
    worker = cgroups.child("pbs").hold(daemon.client, "touch=10000")
    variables = {"JOB_ID": "12[3].server", "PID": worker.pid, "OWNER": ALICE, "NODES": "a,b"}
    for _ in range(2):
        assert daemon.client.with_variables(**variables).execute("sh", "-c", hook).stderr == ""
    finish(worker)
    assert faults(show_job(daemon.client, "12[3].server")) == approx(10_000, rel=0.01)


@pytest.fixture
def slurm_step(daemon, cgroups):
    """Runs the plugin's hooks for a step of job 12, in the cgroups that Slurm 26.05 makes."""
    root = daemon.client
    if not root.program("spank-host").exists():
        pytest.skip("needs Slurm's headers")

    def run(step, *option, complaint="", **variables):
        host = cgroups.child("sEKNKTV3WPV500", f"step_{step}", "slurm").tree(root).with_variables(**variables)
        plugin = root.prefix / "lib/hwtally/hwtally-spank.so"
        settings = f"socket={daemon.socket}", "wait_ms=10000"
        said = host.execute(root.program("spank-host"), plugin, 12, step, *settings, *option).stderr
        assert complaint in said if complaint else said == ""
        return show_job(root, "12")

    return run


@pytest.mark.root
def test_a_step_after_slurms_extern_one_brings_the_nodes_and_the_opt_out(slurm_step):
    def facts(job):
        return job["node_list"], job["counting"], job["cgroup"].rsplit("/")[-1]

    assert facts(slurm_step("extern")) == ("", "on", "sEKNKTV3WPV500")
    assert facts(slurm_step("batch", SLURM_JOB_NODELIST="n[1-2]"))[:2] == ("n[1-2]", "on")
    assert facts(slurm_step(0, "off", SLURM_JOB_NODELIST="other"))[:2] == ("n[1-2]", "paused")


@pytest.mark.root
@pytest.mark.parametrize("word", ["HET", "PACK"])
def test_a_component_of_a_heterogeneous_job_has_its_own_nodes(slurm_step, word):
    variables = {"SLURM_JOB_NODELIST": "a1,b[1-2]"}
    for component, (job, nodes) in enumerate([(11, "a1"), (12, "b[1-2]")]):
        variables[f"SLURM_JOB_ID_{word}_GROUP_{component}"] = job
        variables[f"SLURM_JOB_NODELIST_{word}_GROUP_{component}"] = nodes
    assert slurm_step(0, **variables)["node_list"] == "b[1-2]"


@pytest.mark.root
def test_the_last_step_ends_the_job_while_its_cgroup_is_there(slurm_step, cgroups):
    told = {
        "SLURM_JOB_NAME": "x",
        "SLURM_JOB_PARTITION": "gpu",
        "SLURM_STEP_GPUS": "1,2",
        "ALLOC_CORES": "0-2,8",
    }
    other = cgroups.child("sEKNKTV3WPV500", "step_7")
    job = slurm_step(0, TASK_EXITS=1, **told)
    assert [job[key] for key in ("state", "name", "partition", "gpu_count", "cores")] == [
        "running",
        "x",
        "gpu",
        2,
        4,
    ]
    other.remove()
    first = slurm_step(0, TASK_EXITS=1)
    assert (first["state"], first["cpu_time"]["coverage"], first["name"]) == ("ended", 1, "x")
    # A further step goes on with it, and a variable that is spoilt does not keep it from that.
    second = slurm_step(0, SLURM_JOB_ACCOUNT=300 * "a", complaint="more than 255 bytes")
    assert (second["state"], second["started"], second["name"]) == ("running", first["started"], "x")


@pytest.mark.root
def test_a_contained_hook_registers_the_job(slurm_step):
    assert slurm_step(0, CONTAIN_SPANK=1)["state"] == "running"


@pytest.mark.root
@pytest.mark.parametrize("variables", [{}, {"CONTAIN_SPANK": 1}])
def test_a_request_to_a_hung_daemon_ends_with_the_step_and_takes_nothing_along(daemon, cgroups, variables):
    root, step = daemon.client, cgroups.child("job_12", "step_0")
    if not root.program("spank-host").exists():
        pytest.skip("needs Slurm's headers")
    # The plugin leaves a mark in /run.
    host = step.tree(root).under(
        "unshare", "--mount", "sh", "-c", 'mount -t tmpfs own /run && exec "$@"', "sh"
    )
    plugin = root.prefix / "lib/hwtally/hwtally-spank.so"
    daemon.process.send_signal(signal.SIGSTOP)
    try:
        said = host.with_variables(**variables).execute(
            root.program("spank-host"), plugin, 12, 0, f"socket={daemon.socket}", "wait_ms=50"
        )
        wait_until(lambda: (step.folder / "cgroup.procs").read_text() == "", "the step is empty", timeout=5)
    finally:
        daemon.process.send_signal(signal.SIGCONT)
    assert said.stderr == "hwtally: the daemon has not answered; job 12 goes on"


@pytest.mark.root
def test_the_plugin_is_built_anew_from_an_installation_alone(daemon, cgroups, scratch):
    root = daemon.client
    if not root.program("spank-host").exists():
        pytest.skip("needs Slurm's headers")
    shutil.copytree(root.prefix / "share/hwtally/slurm", scratch / "share/hwtally/slurm")
    (scratch / "bin").symlink_to(root.prefix / "bin")
    plugin = root.execute(scratch / "share/hwtally/slurm/build-plugin").stdout.split()[-1]
    host = cgroups.child("job_12", "step_0").tree(root)
    host.execute(root.program("spank-host"), plugin, 12, 0, f"socket={daemon.socket}", "wait_ms=10000")
    assert show_job(root, "12")["cgroup"].endswith("/job_12")


@pytest.mark.real_programs
def test_sacct_finds_a_jobs_summary(tree, api, cluster, spool, scratch):
    put_record(spool, made_up_job(api, "1", "alpha", time.time_ns(), cores=64, use=0.05))
    epilogue, script = scratch / "epilogue", tree.prefix / "share/hwtally/slurm/admin-comment"
    epilogue.write_text(f"#!/bin/sh\nSLURM_CONF=/run/cluster/slurm.conf HWTALLY_SPOOL={spool} exec {script}")
    epilogue.chmod(0o755)
    cluster.start_slurm(epilogue)
    cluster.login.execute("srun", "sleep", 1)
    question = ("sacct", "-XnP", "-j", 1, "-o", "State,AdminComment")
    line = "COMPLETED|hwtally: nodes=1 core_hours=64 wasted=60.8 cpu_use=5% asked_for_too_much\n"
    wait_until(lambda: cluster.login.execute(*question).stdout == line, "sacct has it", period=0.5)


def test_calibrate_if_idle_gives_way_to_a_job(daemon, cgroups):
    root = daemon.client
    command = ("calibrate", "--if-idle", "--no-mpi")
    with root.spawn(root.hwtally, *command) as calibration:
        start_job(root, "arrival", cgroups.child("a"))
        assert "gives way to job 'arrival'" in calibration.communicate()[1]
    assert calibration.returncode == 0
    assert root.json("calibrate", "list")["calibrations"] == []
    assert "monitor" in root.as_user(ALICE).run(*command, status=1).stderr


@pytest.mark.root
def test_without_a_bus_only_units_fail(tree, scratch):
    without_bus = tree.with_variables(DBUS_SYSTEM_BUS_ADDRESS=f"unix:path={scratch}/none")
    with running_daemon(without_bus, 'jobs.units = ["a.service"]') as daemon:
        start = ("job", "start", "--unit")
        assert "can't connect to the system bus" in daemon.client.run(*start, "a", status=1).stderr
        assert "no unit's name" in daemon.client.run(*start, "a b", status=1).stderr
        assert "no unit's name" in daemon.client.run(*start, 256 * "a", status=1).stderr
