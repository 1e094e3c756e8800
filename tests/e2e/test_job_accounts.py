"""What a job uses besides CPU time: memory, stalls, the network and GPUs."""

import os
import tempfile
import time

import pytest
from pytest import approx

from support.cgroups import finish
from support.counting import needs_two_cpus, stat
from support.daemon import running_daemon
from support.jobs import await_job, show_job, start_job
from support.paths import BUILD
from support.simulation import cpus

MIB = 2**20
UUID = "GPU-00000000-0000-0000-0000-00000000000"


def run_script(root, cgroup, script, folder="/", status=0):
    folders = " ".join(str(own) for own in (cgroup.folder, *cgroup.twins))
    enter = f"for folder in {folders}; do echo $$ >$folder/cgroup.procs; done"
    root.execute("sh", "-c", f"{enter}; {script}", cwd=folder, status=status)


@pytest.mark.parametrize(
    ("script", "used_mib"),
    [
        ("{dd}", 0),
        ("{dd}; rm file", 0),
        ("{work} touch=25600", 100),
        ("{dd}; {work} touch=25600", 100),
        ("{work} touch=25600 sleep=600; {dd}", 100),
    ],
)
def test_peak_memory_is_without_the_page_cache(served, cgroups, script, used_mib):
    cgroup = cgroups.child("job").with_twin("memory")
    worker = cgroup.hold(served)
    served.run("job", "start", "cache", "--pid", worker.pid, "--memory", "1GiB")
    dd = "dd if=/dev/zero of=file bs=1M count=300"
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:  # on a disk, where /tmp may be memory
        run_script(served, cgroup, script.format(dd=dd, work=served.program("work")), folder)
        served.run("job", "stop", "cache")
    job = show_job(served, "cache")
    assert job["peak_memory"]["value"] / MIB == approx(used_mib, abs=12)
    assert job["accounts"]["peak_memory_with_cache"]["value"] > (300 if "dd" in script else 100) * MIB
    assert job["memory_use"] == approx(used_mib / 1024, abs=0.012)


def test_a_kill_for_lack_of_memory_is_told(served, cgroups):
    cgroup = cgroups.child("job").with_twin("memory")
    (cgroup.twins[0] / "memory.limit_in_bytes").write_text(str(64 * MIB))
    (cgroup.twins[0] / "memory.swappiness").write_text("0")
    served.run("job", "start", "oom", "--pid", cgroup.hold(served).pid)
    run_script(served, cgroup, f"{served.program('work')} touch=51200", status=137)
    served.run("job", "stop", "oom")
    job = show_job(served, "oom")
    assert [job["accounts"][name]["value"] for name in ("oom_kills", "memory_limit")] == [1, 64 * MIB]
    assert job["findings"][0]["code"] == "out_of_memory"
    assert "ask for less" not in job["findings"][0]["text"]


def test_stalls_and_system_time_are_those_of_the_cgroup(served, cgroups):
    cgroup = cgroups.child("job")
    if not os.path.exists("/proc/pressure/cpu"):
        pytest.skip("needs PSI")
    start_job(served, "stalls", cgroup, "--no-count")
    run_script(served, cgroup, f"{served.program('work')} cpu=0 threads=3 touch=20000 spin=100")
    served.run("job", "stop", "stalls")
    accounts = show_job(served, "stalls")["accounts"]
    stalled_us = int((cgroup.folder / "cpu.pressure").read_text().split()[4].removeprefix("total="))
    system_us = int((cgroup.folder / "cpu.stat").read_text().split("system_usec")[1].split()[0])
    assert stalled_us > 100_000
    assert accounts["cpu_stall"]["value"] == approx(stalled_us / 1e6, rel=0.01)
    assert accounts["system_time"]["value"] == approx(system_us / 1e6, abs=0.001)


def test_the_adapters_bytes_are_a_jobs_only_while_it_holds_the_node(simulate, cgroups):
    node = simulate(cpus.machine("skylakex"))

    def set_counters(number):
        for name in ("eth0", "ib0", "bond0"):
            files = {
                "type": 32 if name == "ib0" else 1,
                "statistics/rx_bytes": number,
                "statistics/tx_bytes": 2 * number,
            }
            write_files(f"net/{name}", files | ({} if name == "bond0" else {"device/vendor": 1}))
        write_files(
            "infiniband/mlx5_0/ports/1/counters", {"port_rcv_data": 3 * number, "port_xmit_data": number}
        )

    def write_files(folder, files):
        for name, value in files.items():
            path = node.root / "sys/class" / folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"{value}\n")

    def traffic(name):
        accounts = show_job(node.tree, name)["accounts"]
        kinds = [f"{kind}_{way}" for kind in ("network", "infiniband") for way in ("received", "sent")]
        return [accounts[kind]["value"] for kind in kinds], accounts["network_sent"].get("code")

    set_counters(5000)
    start_job(node.tree, "whole", cgroups.child("a"), "--no-count", "-c", "0-7")
    set_counters(6000)
    assert traffic("whole") == ([1000, 2000, 12_000, 4000], None)
    start_job(node.tree, "guest", cgroups.child("b"), "--no-count", "-c", "0")
    set_counters(9000)
    time.sleep(0.1)
    assert traffic("whole") == ([1000, 2000, 12_000, 4000], "lower_bound")
    assert traffic("guest")[0] == [None] * 4


@pytest.fixture
def gpus(tree, scratch):
    """Gives a tree with the stand-in for NVML, and the function that sets what a GPU tells."""
    (scratch / "gpus").mkdir()
    (scratch / "libnvidia-ml.so.1").symlink_to(tree.program("nvml-stand-in"))

    def set_gpu(index, *numbers):
        (scratch / "new").write_text(" ".join(map(str, numbers)))
        (scratch / "new").rename(scratch / "gpus" / str(index))

    return tree.with_variables(LD_LIBRARY_PATH=scratch, NVML_GPUS=scratch / "gpus"), set_gpu


def setting_gpu(scratch, index, numbers):
    """For a shell. The stand-in must not see half of it."""
    return f"echo {numbers} >{scratch}/new; mv {scratch}/new {scratch}/gpus/{index}"


def figures(gpu):
    return gpu["index"], *(gpu[name]["value"] for name in ("use", "peak_memory", "energy"))


@pytest.mark.real_programs
def test_nvidias_own_binding_accepts_the_stand_in(gpus):
    tree, set_gpu = gpus
    set_gpu(0, 75, 200, 1, 3 * MIB, os.getpid(), 5 * MIB)
    script = """
import time, pynvml as n
n.nvmlInit()
gpu = n.nvmlDeviceGetHandleByIndex(n.nvmlDeviceGetCount() - 1)
print(n.nvmlDeviceGetUUID(gpu), n.nvmlDeviceGetUtilizationRates(gpu).gpu)
print(n.nvmlDeviceGetMemoryInfo(gpu).total >> 30)
print(*(f"{p.pid}:{p.usedGpuMemory >> 20}" for p in n.nvmlDeviceGetComputeRunningProcesses(gpu)))
print(round(n.nvmlDeviceGetTotalEnergyConsumption(gpu) / 1000 / time.clock_gettime(time.CLOCK_BOOTTIME)))
"""
    said = tree.execute(BUILD / "real-programs/bin/python", "-c", script).stdout.split()
    assert said == [f"{UUID}0", "75", "16", "1:3", f"{os.getpid()}:5", "200"]


def test_a_job_gets_its_own_gpus_and_nothing_of_a_shared_one(gpus, cgroups):
    tree, set_gpu = gpus
    with running_daemon(tree, "jobs.period_ms = 20") as daemon:
        root = daemon.client
        hers, his = (cgroups.child(name).hold(root) for name in "ab")
        set_gpu(0, 80, 300, hers.pid, 100 * MIB)
        set_gpu(1, 0, 50)
        set_gpu(2, 40, 100, hers.pid, 7 * MIB, his.pid, 9 * MIB)
        set_gpu(3, -1, -1, his.pid, MIB)
        start_job(root, "b", cgroups.child("b"), "--no-count")
        start_job(root, "a", cgroups.child("a"), "--no-count", "--gpus", f"0,{UUID}1")
        await_job(root, "a", lambda job: job["elapsed_s"] > 1)
        root.run("job", "stop", "a")
        a, b = show_job(root, "a"), show_job(root, "b")
        finish(hers, his)
    seconds = a["elapsed_s"]
    assert [figures(gpu) for gpu in a["gpus"]] == [
        (0, approx(0.8), 100 * MIB, approx(300 * seconds, rel=0.05)),
        (1, 0, 0, approx(50 * seconds, rel=0.05)),
        (2, None, 7 * MIB, None),
    ]
    assert "other programs" in a["gpus"][2]["use"]["reason"]
    assert (a["gpu_count"], a["gpu_use"]["value"], a["energy"]["code"]) == (3, None, "lower_bound")
    assert [figures(gpu) for gpu in b["gpus"]] == [(2, None, 9 * MIB, None), (3, None, MIB, None)]


def test_gpus_that_idle_or_cannot_be_seen_are_told_of(gpus, cgroups):
    tree, set_gpu = gpus
    set_gpu(0, 0, 50)
    for client, is_told in [
        (
            tree,
            lambda job: any("0% of 1 GPU; ask for less" in finding["text"] for finding in job["findings"]),
        ),
        (
            tree.with_variables(NVML_GPUS="/absent"),
            lambda job: any("nvidia.conf" in note for note in job["notes"]),
        ),
    ]:
        with running_daemon(client, "jobs.period_ms = 20") as daemon:
            start_job(daemon.client, "a", cgroups, "--no-count", "--gpus", 0)
            await_job(daemon.client, "a", is_told)


def test_stat_shows_the_gpus_that_its_command_runs_on(gpus, served, scratch):
    tree, set_gpu = gpus
    set_gpu(0, 100, 400, os.getpid(), MIB)
    set_gpu(1, 0, 200)
    script = f"sleep 0.3; sleep 2 & {setting_gpu(scratch, 1, f'20 200 $! {64 * MIB}')}; wait"
    client = served.with_variables(**tree.variables)
    client.run("stat", "-g", "SW", "-o", scratch / "out.json", "sh", "-c", script)
    run = client.json("report", scratch / "out.json")
    assert [figures(gpu) for gpu in run["gpus"]] == [
        (1, approx(0.2 * 2 / 2.3, rel=0.15), 64 * MIB, approx(400, rel=0.15))
    ]
    assert "idle_gpus" in [finding["code"] for finding in run["findings"]]
    assert "Stand-in 16GB" in client.run("report", scratch / "out.json").stdout


@pytest.mark.parametrize(
    ("steps", "code"), [("sleep=700", "mostly_waiting"), ("idle=4 spin=700", "one_busy_thread")]
)
@needs_two_cpus
def test_waiting_for_a_busy_gpu_is_no_finding(gpus, served, scratch, steps, code):
    tree, set_gpu = gpus
    for use in (0, 100):
        set_gpu(0, use, 200)
        script = f"{setting_gpu(scratch, 0, f'{use} 200 $$ {MIB}')}; exec {tree.program('work')} {steps}"
        run = stat(served.with_variables(**tree.variables), "-g", "SW", "sh", "-c", script)
        assert (code in [finding["code"] for finding in run["findings"]]) == (use == 0)
