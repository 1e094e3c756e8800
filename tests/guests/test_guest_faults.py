"""A CPU that goes offline, and the root's cpuset, in the x86 guest. It has pure cgroup v2."""

import pytest
from pytest import approx

from guests.rig.accessd import root_daemon
from guests.rig.initramfs import PREFIX
from support.counting import total, value
from support.guest_tree import GuestTree
from support.jobs import await_job, gap_causes, job_event, show_job, start_job
from support.tree import strict_json

ONLINE = "/sys/devices/system/cpu/cpu1/online"
BOUNCE = f"echo 0 >{ONLINE}; echo 1 >{ONLINE}"
PAGES = 2048
TOUCH = f"dd if=/dev/zero of=/dev/null bs={4 * PAGES}k count=1 2>/dev/null"


@pytest.fixture(scope="module")
def root(core2):
    core2.output("echo never >/sys/kernel/mm/transparent_hugepage/enabled || true")
    # Linux gives cgroups the controller perf_event only once some other has been enabled, as systemd does.
    core2.output("echo +pids >/sys/fs/cgroup/cgroup.subtree_control")
    with root_daemon(core2, "jobs.period_ms = 3600000") as socket:
        yield GuestTree(PREFIX, guest=core2, user="root").with_variables(HWTALLY_SOCKET=socket)


@pytest.fixture
def cgroup(root):
    folder = root.guest.output("mktemp -d /sys/fs/cgroup/job-XXXXXX").strip()
    yield folder
    root.guest.output(f"echo 1 >{ONLINE}; rmdir {folder}")


def count(root, options, script):
    return strict_json(root.run("stat", "--json", *options.split(), "sh", "-c", script).stderr)


def touch_in(root, cgroup, cpu):
    root.guest.output(f"taskset -c {cpu} sh -c 'echo $$ >{cgroup}/cgroup.procs; exec {TOUCH}'")


@pytest.mark.parametrize("groups", ["-g SW", "-g cpu-clock"])
def test_a_session_on_a_cpu_that_has_been_offline_has_a_gap(root, groups):
    report = count(root, f"-a {groups}", BOUNCE)
    assert report["partial"]
    assert any("went offline" in warning for warning in report["warnings"])
    stayed, left = (row["events"].values() for row in report["groups"][0]["cpus"])
    assert {event["coverage"] for event in stayed} == {1}
    assert all(event["coverage"] < 1 for event in [*left, *total(report)["events"].values()])


def test_a_timeline_goes_on_and_the_cpu_is_counted_again(root):
    report = count(root, "-a -g cpu-clock -t 100ms", f"sleep 0.5; {BOUNCE}; sleep 0.5")
    assert report["partial"]
    clock = total(report)["events"]["cpu-clock"]
    assert 0.6 < clock["coverage"] < 1
    assert clock["value"] == approx(2e9 * report["elapsed_s"] * clock["coverage"], rel=0.1)


@pytest.mark.parametrize("options", ["-c 0,1", "-a -c 0"])
def test_a_commands_counters_and_those_of_other_cpus_go_on(root, options):
    cpu = 0 if "-a" in options else 1
    touch = f"taskset -c {cpu} {TOUCH}"
    report = count(root, f"-g SW {options}", f"{touch}; {BOUNCE}; {touch}")
    assert not report["partial"]
    assert 2 * PAGES < value(total(report), "page-faults") < 2.5 * PAGES


@pytest.mark.parametrize("stays_offline", [False, True])
def test_a_job_reports_the_gap_and_is_counted_again(root, cgroup, stays_offline):
    with root_daemon(root.guest, "jobs.period_ms = 500") as socket:
        admin = root.with_variables(HWTALLY_SOCKET=socket)
        start_job(admin, "7", cgroup, "-g", "page-faults")
        touch_in(root, cgroup, 1)
        before = job_event(show_job(admin, "7"), "page-faults")["raw"]
        root.guest.output(f"echo 0 >{ONLINE}" if stays_offline else BOUNCE)
        seen = await_job(admin, "7", lambda job: job["gaps"] and job["counting"] == "on")
        # A tick may have come while the CPU was away; the next one finds it again.
        await_job(
            admin, "7", lambda job: len(job["groups"][0]["samples"]) > len(seen["groups"][0]["samples"]) + 1
        )
        touch_in(root, cgroup, 0 if stays_offline else 1)
        job = show_job(admin, "7")
    assert PAGES < before < 1.1 * PAGES
    assert job_event(job, "page-faults")["raw"] == approx(2 * before, rel=0.02)
    assert set(gap_causes(job)) == {"failed"}
    assert "went offline" in job["notes"][0]


def test_a_cpu_that_returns_is_counted_from_an_empty_jobs_first_fault(root, cgroup):
    with root_daemon(root.guest, "jobs.period_ms = 200") as socket:
        admin = root.with_variables(HWTALLY_SOCKET=socket)
        start_job(admin, "7", cgroup, "-g", "page-faults")
        for is_online, cpus in [(0, [0]), (1, [0, 1])]:
            root.guest.output(f"echo {is_online} >{ONLINE}")
            await_job(admin, "7", lambda job, cpus=cpus: job["cpus"] == cpus and job["counting"] == "on")
        touch_in(root, cgroup, 1)
        assert job_event(show_job(admin, "7"), "page-faults")["raw"] >= PAGES


def test_a_cpuset_that_comes_and_goes_in_an_empty_job_costs_it_no_count(root, cgroup):
    """So it looks when cpusets lag behind a CPU that returns."""
    controllers = "/sys/fs/cgroup/cgroup.subtree_control"
    root.guest.output(f"echo +cpuset >{controllers}")
    try:
        with root_daemon(root.guest, "jobs.period_ms = 200") as socket:
            admin = root.with_variables(HWTALLY_SOCKET=socket)
            start_job(admin, "7", cgroup, "-g", "page-faults")
            for listed, cpus in [("0", [0]), ("0-1", [0, 1])]:
                root.guest.output(f"echo {listed} >{cgroup}/cpuset.cpus")
                await_job(admin, "7", lambda job, cpus=cpus: job["cpus"] == cpus)
            touch_in(root, cgroup, 1)
            assert job_event(show_job(admin, "7"), "page-faults")["raw"] >= PAGES
    finally:
        root.guest.output(f"echo -cpuset >{controllers}")


def test_the_roots_cpuset_confines_no_job(root, cgroup):
    assert (
        root.guest.output(f"cat {cgroup}/../cpuset.cpus.effective; ls {cgroup} | grep -c cpuset || true")
        == "0-1\n0\n"
    )
    for cpu in (0, 1):
        start_job(root, f"on{cpu}", cgroup, "--cpus", cpu)
    assert [show_job(root, f"on{cpu}")["held_cpus"] for cpu in (0, 1)] == [[0], [1]]
