"""Jobs in cgroup v1, where the host has it. tests/guests has them under Slurm, with perf_event."""

import pytest
from pytest import approx

from support.cgroups import finish, mount_of, own_cgroups
from support.jobs import ALICE, await_job, findings, job_event, show_job, start_job
from support.pinning import BOTH, needs_two_cpus


@pytest.fixture
def v1():
    with own_cgroups("cpuacct") as cgroup:
        yield cgroup


def test_a_job_has_its_own_cpu_time_and_no_count_that_was_not_taken(daemon, v1):
    if mount_of("perf_event"):
        pytest.skip("needs a host without perf_event on cgroup v1")
    root, own, other = daemon.client, v1.child("own"), v1.child("other")
    assert "cores are not counted" in start_job(root, "own", own, "-g", "SW").stderr
    finish(own.child("below").hold(root, "spin=300"), other.hold(root, "spin=600"))
    job = show_job(root, "own")
    assert job["cpu_time"]["value"] == approx(0.3, abs=0.05)
    assert 0 < findings(job)["cpu_use"] < 1
    faults = job_event(job, "page-faults")
    assert faults["value"] is None and "perf_event" in faults["reason"]
    assert own.tree(root.as_user(ALICE)).json("job", "show")["id"] == "own"
    job = show_job(root, "own")  # with the time of that command
    own.child("below").remove()
    own.remove()
    ended = await_job(root, "own", lambda job: job["state"] == "ended")
    assert ended["cpu_time"]["value"] == approx(job["cpu_time"]["value"], abs=0.05)


def test_a_job_whose_accounts_were_removed_unread_is_not_called_idle(daemon, v1):
    root, own = daemon.client, v1.child("own")
    start_job(root, "own", own, "-g", "SW")
    finish(own.hold(root, "spin=300"))
    own.remove()
    ended = await_job(root, "own", lambda job: job["state"] == "ended")
    assert ended["cpu_time"]["coverage"] < 0.5
    assert findings(ended) == {}


@needs_two_cpus
def test_on_a_hybrid_mount_a_job_of_slurms_is_found_in_v1_with_its_cpuset_and_memory(daemon, v1):
    root, cpu = daemon.client, max(BOTH)
    job = v1.child(f"uid_{ALICE}", "job_7").with_twin("cpuset").with_twin("memory")
    (job.twins[0] / "cpuset.cpus").write_text(str(cpu))
    worker = job.child("step_0", "task_0").hold(root, "touch=25600")
    root.run("job", "start", "7", "--pid", worker.pid, "--uid", ALICE)
    finish(worker)
    record = show_job(root, "7")
    assert record["cgroup"].endswith(f"/uid_{ALICE}/job_7")
    assert record["held_cpus"] == [cpu]
    assert record["peak_memory"]["value"] == approx(110 * 2**20, abs=30 * 2**20)


def test_a_job_needs_cpuacct_and_is_not_the_root(daemon, v1):
    assert (
        "root cgroup"
        in daemon.client.run("job", "start", "7", "--cgroup", mount_of("cpuacct"), status=1).stderr
    )
    with own_cgroups("freezer") as frozen:
        refusal = daemon.client.run("job", "start", "7", "--cgroup", frozen, status=1).stderr
    assert "under cpuacct" in refusal and "jobacct_gather/cgroup" in refusal
