"""Jobs on the host's real cgroups and perf_event."""

import csv
import io
import os
import xml.etree.ElementTree as ET

import grpc
import pytest

from support.cgroups import finish, mount_of
from support.daemon import descriptors_of, running_daemon, wait_until
from support.jobs import ALICE, BOB, await_job, findings, gap_causes, job_event, show_job, start_job
from support.tree import strict_json

CPUS = sorted(os.sched_getaffinity(0))
needs_two_cpus = pytest.mark.skipif(len(CPUS) < 2, reason="needs two CPUs")


@pytest.fixture
def root(daemon):
    return daemon.client


def faults(document):
    return job_event(document, "page-faults")["value"]


def test_two_busy_jobs_are_told_apart(root, cgroups):
    pages = {"small": 40_000, "large": 100_000}
    workers = []
    for name, count in pages.items():
        cgroup = cgroups.child(name)
        workers.append(cgroup.child("step").hold(root, "repeat=10", f"touch={count // 10}", "spin=20"))
        start_job(root, name, cgroup, "-g", "SW")
    outsider = cgroups.child("none").hold(root, "touch=30000")
    finish(*workers, outsider)
    for name, count in pages.items():
        running = show_job(root, name)
        root.run("job", "stop", name)
        ended = show_job(root, name)
        assert (running["state"], ended["state"]) == ("running", "ended")
        assert faults(ended) == faults(running) == pytest.approx(count, rel=0.01)
        (group,) = ended["groups"]
        assert sum(row["events"]["page-faults"]["value"] for row in group["cpus"]) == faults(ended)
        assert sum(s["total"]["events"]["page-faults"]["value"] for s in group["samples"]) == faults(ended)
        assert group["total"]["time_s"] == ended["elapsed_s"]
        assert job_event(ended, "page-faults")["coverage"] == 1
        assert 0.2 <= ended["cpu_time"]["value"] <= job_event(ended, "task-clock")["value"] / 1e9 * 1.1


def test_a_job_is_read_by_its_owner_and_by_monitors_alone(tree, cgroups):
    with running_daemon(tree, 'rights.monitor = ["group:61100"]') as daemon:
        root = daemon.client
        alice, bob, monitor = root.as_user(ALICE), root.as_user(BOB), root.as_user(BOB, [61100])
        start_job(root, "running", cgroups.child("a"))
        start_job(root, "ended", cgroups.child("b"))
        root.run("job", "stop", "ended")
        absent = bob.run("job", "show", "absent", status=1).stderr
        for name in ("running", "ended"):
            assert show_job(alice, name)["uid"] == show_job(monitor, name)["uid"] == ALICE
            assert bob.run("job", "show", name, status=1).stderr == absent.replace("absent", name)
        for user, seen in ((alice, ["running", "ended"]), (monitor, ["running", "ended"]), (bob, [])):
            assert [job["id"] for job in user.json("job", "list")["jobs"]] == seen
            assert [job["id"] for job in user.json("status")["jobs"]] == seen[:1]
        for user in (bob, monitor):
            assert "no job" in user.run("job", "pause", "running", status=1).stderr
        assert "administer" in alice.run("job", "stop", "running", status=1).stderr
        assert "administer" in alice.run("job", "start", "x", "--cgroup", cgroups, status=1).stderr


def test_an_id_that_comes_again_shows_each_user_their_newest(root, cgroups):
    for uid in (ALICE, BOB):
        start_job(root, "7", cgroups, uid=uid)
        root.run("job", "stop", "7")
    assert show_job(root.as_user(ALICE), "7")["uid"] == ALICE
    assert show_job(root, "7")["uid"] == BOB


def test_a_jobs_owner_is_shown_by_name_if_there_is_one(root, cgroups):
    for uid, owner in ((0, "root"), (ALICE, f"uid {ALICE}")):
        start_job(root, "7", cgroups, uid=uid)
        root.run("job", "stop", "7")
        assert f" 7 of {owner}, ended" in root.run("job", "show", "7").stdout


def test_a_job_ends_with_its_cgroup_and_keeps_its_last_counts(daemon, root, cgroups):
    cgroup = cgroups.child("job")
    worker = cgroup.hold(root, "touch=20000", "spin=100")
    start_job(root, "7", cgroup, "-g", "SW")
    with_job = perf_descriptors(daemon)
    finish(worker)
    cgroup.remove()
    wait_until(lambda: perf_descriptors(daemon) == 0, "the daemon notices unasked", timeout=8)
    ended = show_job(root, "7")
    assert with_job == (2 + 4) * len(ended["cpus"])
    assert (ended["state"], ended["end_cause"]) == ("ended", "its cgroup was removed")
    assert faults(ended) == pytest.approx(20_000, rel=0.01)
    assert ended["cpu_time"]["value"] >= 0.1
    root.run("job", "stop", "7")


def perf_descriptors(daemon):
    names = []
    for number in os.listdir(f"/proc/{daemon.pid}/fd"):
        try:
            names.append(os.readlink(f"/proc/{daemon.pid}/fd/{number}"))
        except FileNotFoundError:
            continue
    return names.count("anon_inode:[perf_event]")


@pytest.mark.parametrize("layout", ["slurm/uid_1/job_7", "node_slurmstepd.scope/job_7", "s5K1KKYAYG5D00"])
def test_the_cgroup_and_the_owner_are_taken_from_a_process(root, cgroups, layout):
    job = cgroups.child(*layout.split("/"))
    worker = job.child("step_0", "user", "task_0").hold(root.as_user(BOB))
    root.run("job", "start", "7", "--pid", worker.pid)
    finish(job.child("step_batch").hold(root, "touch=20000"))
    document = show_job(root, "7")
    assert (document["uid"], document["cgroup"]) == (BOB, f"/{job.folder.relative_to(mount_of())}")
    assert faults(document) >= 20_000


@pytest.mark.parametrize(("configuration", "options"), [("", ["--no-count"]), ("jobs.count = false", [])])
def test_a_job_that_is_only_registered_has_its_cpu_time_and_no_counter(tree, cgroups, configuration, options):
    with running_daemon(tree, configuration) as daemon:
        start_job(daemon.client, "7", cgroups, *options)
        finish(cgroups.hold(tree, "spin=100"))
        document = show_job(daemon.client, "7")
        assert perf_descriptors(daemon) == 0
        assert (document["counting"], document["groups"]) == ("off", [])
        assert document["cpu_time"]["value"] == pytest.approx(0.12, abs=0.04)
        assert document["held_cpus"] == document["cpus"]
        assert "without counting" in daemon.client.run("job", "resume", "7", status=1).stderr


def test_the_owner_pauses_a_job_from_inside(daemon, root, cgroups):
    start_job(root, "7", cgroups, "-g", "SW")
    inside = cgroups.tree(root.as_user(ALICE))
    inside.run("job", "pause")
    assert (perf_descriptors(daemon), show_job(root, "7")["counting"]) == (0, "paused")
    finish(cgroups.hold(root, "touch=100000", "spin=600"))
    inside.run("job", "resume")
    finish(cgroups.hold(root, "touch=20000", "spin=100"))
    document = inside.json("job", "show")
    counted = job_event(document, "page-faults")
    assert (
        20_000 <= counted["raw"] < 100_000
    )  # with those of hwtally itself, which are many under a sanitizer
    assert 0.05 < counted["coverage"] < 0.7
    assert counted["value"] == counted["raw"]
    assert (document["counting"], gap_causes(document)) == ("on", ["paused"])
    assert "in no job" in root.run("job", "pause", status=1).stderr


def test_a_job_that_is_busy_while_paused_has_no_verdict_on_its_cores(root, cgroups):
    for name in ("busy", "idle"):
        start_job(root, name, cgroups.child(name), "-g", "page-faults")
        finish(cgroups.child(name).hold(root, "touch=100"))
        root.run("job", "pause", name)
    finish(cgroups.child("busy").hold(root, "touch=1000", "spin=400"))
    busy, idle = show_job(root, "busy"), show_job(root, "idle")
    assert list(findings(busy)) == ["cpu_use"]
    assert "idle_cores" in findings(idle)
    brief = root.run("job", "show", "busy", "--brief").stdout
    assert "idle" not in brief and " s paused" in brief and "page-faults at least " in brief
    assert ",paused," in root.run("job", "show", "busy", "--csv").stdout
    assert all(row["events"]["page-faults"]["coverage"] < 0.5 for row in busy["groups"][0]["cpus"])


def test_software_events_are_counted_in_every_groups_turn(tree, cgroups):
    with running_daemon(tree, "jobs.period_ms = 20") as daemon:
        worker = cgroups.hold(tree, "repeat=20", "touch=10000", "spin=5")
        start_job(daemon.client, "7", cgroups, "-g", "page-faults", "-g", "task-clock")
        finish(worker)
        job = show_job(daemon.client, "7")
    assert (faults(job), job_event(job, "page-faults")["coverage"]) == (pytest.approx(200_000, rel=0.01), 1)
    assert [group["total"]["time_s"] for group in job["groups"]] == [job["elapsed_s"]] * 2


def test_groups_rotate_and_a_long_series_is_thinned_without_loss(tree, cgroups):
    configuration = 'jobs = {period_ms = 10, samples = 4, groups = ["SW", "NOSUCH", "task-clock"]}'
    with running_daemon(tree, configuration) as daemon:
        start_job(daemon.client, "7", cgroups)
        finish(cgroups.hold(tree, "spin=200"))
        await_job(daemon.client, "7", lambda job: len(job["groups"][1]["samples"]) >= 3)
        daemon.client.run("job", "stop", "7")
        document = show_job(daemon.client, "7")
    assert [group["name"] for group in document["groups"]] == ["SW", "task-clock"]
    assert "NOSUCH" in document["notes"][0]
    samples = [sample["total"] for group in document["groups"] for sample in group["samples"]]
    assert sum(sample["time_s"] for sample in samples) == pytest.approx(document["elapsed_s"])
    clock = sum(sample["events"]["task-clock"]["value"] for sample in samples)
    assert 0.9 * 0.2e9 <= clock <= 1.02e9 * sum(document["nodes"][0]["busy_s"])
    for group in document["groups"]:
        assert 3 <= len(group["samples"]) <= 4
        assert group["total"]["events"]["task-clock"]["value"] == pytest.approx(clock, rel=0.02)


@needs_two_cpus
def test_the_verdict_finds_an_idle_core_and_time_elsewhere_is_told(root, cgroups):
    worker = cgroups.hold(root.under("taskset", "-c", CPUS[0]), "spin=400")
    start_job(root, "both", cgroups, "--cpus", f"{CPUS[0]},{CPUS[-1]}")
    start_job(root, "other", cgroups, "--cpus", CPUS[-1])
    finish(worker)
    both, other = show_job(root, "both"), show_job(root, "other")
    assert both["nodes"][0]["busy_s"][1] == 0
    assert findings(both)["cpu_use"] == pytest.approx(both["cpu_time"]["value"] / both["elapsed_s"] / 2)
    assert findings(other)["idle_cores"] == 1
    assert other["elsewhere_s"] == pytest.approx(0.4, rel=0.2)
    assert "on other CPUs" in other["notes"][0]
    brief = root.run("job", "show", "other", "--brief").stdout
    assert "0% of 1 CPU used; 1 of 1 cores idle" in brief and findings(other)["cpu_use"] < 0.01
    assert "of CPU time on other CPUs" in brief
    assert root.run("job", "list").stdout.count("of CPU time on other CPUs") == 1


@needs_two_cpus
def test_on_a_hybrid_mount_cpuset_and_memory_are_those_of_v1(tree, cgroups):
    cgroup = cgroups.child("job_7").with_twin("cpuset").with_twin("memory")
    cpuset = cgroup.twins[0] / "cpuset.cpus"
    cpuset.write_text(str(CPUS[0]))
    with running_daemon(tree, "jobs.period_ms = 20") as daemon:
        worker = cgroup.hold(tree, "touch=25600")
        daemon.client.run("job", "start", "7", "--pid", worker.pid)
        assert show_job(daemon.client, "7")["held_cpus"] == [CPUS[0]]
        cpuset.write_text(str(CPUS[1]))
        moved = await_job(daemon.client, "7", lambda job: CPUS[1] in job["cpus"])
        assert moved["held_cpus"] == []  # it was not registered with that one
        finish(worker)
        document = show_job(daemon.client, "7")
    assert faults(document) >= 25_600
    assert document["peak_memory"]["value"] == pytest.approx(110 * 2**20, abs=30 * 2**20)


def test_stat_records_the_job_that_it_runs_in(root, cgroups, scratch):
    start_job(root, "a/b", cgroups)
    cgroups.tree(root.as_user(ALICE)).run("stat", "-g", "SW", "-o", scratch / "%j.json", "true")
    assert strict_json((scratch / "a_b.json").read_text())["job"] == "a/b"


def test_every_format_keeps_an_odd_id_as_text(root, cgroups):
    name = '=1+1 <b>"é",'
    start_job(root, name, cgroups, "-g", "SW")
    assert show_job(root, name)["id"] == show_job(root, name)["job"] == name
    assert name in root.run("job", "show", name, "--detail").stdout
    assert ET.fromstring(root.run("job", "show", name, "--xml").stdout).findtext("id") == name
    assert next(csv.DictReader(io.StringIO(root.run("job", "list", "--csv").stdout)))["job"] == f"'{name}"
    lines = csv.DictReader(io.StringIO(root.run("job", "show", name, "--csv").stdout))
    names = {line["name"] for line in lines}
    assert {"page-faults", "cpu_time", "idle_cores"} <= names
    assert "exit_status" not in names


def test_bad_requests_are_refused_with_their_cause(daemon, root, cgroups):
    start_job(root, "taken", cgroups, "--no-count")
    start_job(root, "taken", cgroups, "--if-absent")
    here = ["--cgroup", cgroups]
    for arguments, status, cause in [
        (["x"], 2, "--cgroup, --pid or --unit"),
        (["taken", *here], 1, "running already"),
        (["taken", *here, "--if-absent", "--uid", BOB], 1, "running already"),
        (["x" * 256, *here], 1, "1 to 255 bytes"),
        (["a\nb", *here], 1, "control characters"),
        (["x", "--cgroup", cgroups.folder / "absent"], 1, "No such file"),
        (["x", "--cgroup", "/etc"], 1, "is no cgroup"),
        (["x", "--cgroup", mount_of()], 1, "root cgroup"),
        (["x", "--pid", 2**31 - 1], 1, "no process"),
        (["x", *here, "--uid", "no such user"], 2, "no user"),
        (["x", *here, "--cpus", "60000"], 1, "does not exist"),
        (["x", *here, "-g", "NOSUCH"], 1, "no group or event"),
        (["x", *here, *["-g", "SW"] * 17], 1, "more than 16 groups"),
        (["x", *here, "--nodes", "n[1-"], 1, "no list of nodes"),
        (["x", *here, "--nodes", "n[0-999][0-999]"], 1, "65536"),
    ]:
        assert cause in root.run("job", "start", *arguments, status=status).stderr, arguments
    assert "no job" in root.run("job", "stop", "x", status=1).stderr
    assert [job["id"] for job in root.json("job", "list")["jobs"]] == ["taken"]
    assert perf_descriptors(daemon) == 0


def test_without_a_system_daemon_the_remedy_is_named(alone):
    assert "start hwtally-accessd" in alone.run("job", "list", status=1).stderr


def test_one_grpc_call_gives_all_that_a_monitor_needs(tree, api, cgroups, scratch):
    (scratch / "libnvidia-ml.so.1").touch()  # a real one would keep its devices open
    tree = tree.with_variables(LD_LIBRARY_PATH=scratch)
    with running_daemon(tree, "jobs.period_ms = 10") as daemon:
        idle = descriptors_of(daemon.pid)
        with grpc.insecure_channel(f"unix:{daemon.socket}") as channel:
            jobs = api.JobsStub(channel)
            for name in "abc":
                jobs.StartJob(api.StartJobRequest(id=name, cgroup=str(cgroups), groups=[{"name": "SW"}]))
            finish(cgroups.hold(tree, "touch=20000"))
            for name in "ab":
                assert jobs.StopJob(api.StopJobRequest(id=name)).job.state == "ended"
            await_job(daemon.client, "c", lambda job: job["groups"][0]["samples"])
            (job,) = jobs.ListJobs(api.ListJobsRequest(with_counts=True, with_cpus=True)).jobs
            assert job.total.groups[0].total.events[1].value >= 20_000
            assert 0 < job.latest.groups[0].total.time_ns == job.latest.elapsed_ns < job.elapsed_ns
            assert [row.cpu for row in job.latest.groups[0].cpus] == [cpu.cpu for cpu in job.cpus]
            first = jobs.ListJobs(api.ListJobsRequest(with_ended=True, limit=1)).jobs
            rest = api.ListJobsRequest(with_ended=True, started_before_unix_ns=first[-1].started_unix_ns)
            assert [job.id for job in [*first, *jobs.ListJobs(rest).jobs]] == ["c", "b", "a"]
            jobs.StopJob(api.StopJobRequest(id="c"))
        wait_until(lambda: descriptors_of(daemon.pid) <= idle, "all descriptors are closed")


def test_a_cgroup_that_is_only_named_like_a_step_is_the_job_itself(root, cgroups):
    cgroup = cgroups.child("step_by_step")
    root.run("job", "start", "7", "--pid", cgroup.hold(root).pid, "--no-count")
    assert show_job(root, "7")["cgroup"].endswith("/step_by_step")
