"""Real Slurm with the plugin, on the emulated PMU."""

import re

import pytest
from pytest import approx

from guests.cluster.node import BILLION, EVERY_COUNTER, LOOP, SERVICE
from guests.cluster.slurm import output_of, running_slurm, submit
from guests.rig.initramfs import PREFIX
from support.counting import ALICE, BOB, total, value
from support.tree import strict_json


@pytest.fixture(scope="module", autouse=True)
def slurm(node):
    with running_slurm(node):
        yield


def counts(report):
    return [(event["value"], event["coverage"]) for event in total(report)["events"].values()]


def in_full(instructions):
    return 7 * [(approx(instructions, rel=0.01), approx(1, abs=0.005))]


def test_srun_is_counted_from_the_first_instruction_to_the_end(node):
    job = node.output(f"srun sh -c '{LOOP} {BILLION}; echo $SLURM_JOB_ID'", "alice")
    record = node.ended_job(job)
    assert counts(record) == in_full(BILLION)
    assert value(total(record), "r8") > BILLION
    assert (record["uid"], record["node_list"], record["gaps"]) == (ALICE, "node", [])
    assert node.alice.json("job", "show", job)["uid"] == ALICE
    node.bob.run("job", "show", job, status=1)


def test_two_users_batch_jobs_run_at_once_and_are_told_apart(node):
    node.output("rm -f meet; mkfifo -m 666 meet")
    hers = submit(node, "alice", f"echo >/tmp/meet; {LOOP} {BILLION}", "--hwtally=summary")
    his = submit(node, "bob", f"read x </tmp/meet; {LOOP} {BILLION}; srun {LOOP} {3 * BILLION}; echo done")
    assert output_of(node, his) == "done"
    assert re.search(rf"[Jj]ob {hers}\b", output_of(node, hers))
    assert counts(node.ended_job(hers)) == in_full(BILLION)
    assert counts(record := node.ended_job(his)) == in_full(4 * BILLION)
    assert record["uid"] == BOB


def test_the_steps_of_an_allocation_are_one_job(node):
    steps = f"srun {LOOP} {BILLION}; sleep 5; srun {LOOP} {2 * BILLION}; echo $SLURM_JOB_ID"
    job = node.output(f"salloc -Q sh -c '{steps}'", "bob")
    assert counts(node.ended_job(job)) == in_full(3 * BILLION)


def test_a_users_stat_gets_every_counter_and_the_job_shows_the_loss(node):
    measure = f"{PREFIX}/bin/hwtally stat --json -g {EVERY_COUNTER} {LOOP} {BILLION}"
    job = submit(node, "alice", f"{LOOP} {BILLION}; {measure}; {LOOP} {2 * BILLION}")
    assert counts(strict_json(output_of(node, job))) == 7 * [(approx(BILLION, rel=0.001), 1)]
    record = node.ended_job(job)
    assert counts(record) == 7 * [(approx(4 * BILLION, rel=0.03), approx(0.75, abs=0.03))]
    assert [gap["cause"] for gap in record["gaps"]] == ["yielded"]


def test_the_opt_out_and_pause_leave_no_counter_open(node):
    events = "ls -l /proc/$(pidof hwtally-accessd)/fd | grep -c perf_event || true"
    node.output("rm -f meet; mkfifo -m 666 meet")
    for options, first, has_counters in [
        ("", "", True),
        ("--hwtally=off", "srun true", False),
        ("", f"{PREFIX}/bin/hwtally job pause", False),
    ]:
        job = submit(node, "alice", f"{first}\necho >/tmp/meet; echo >/tmp/meet", options)
        assert (int(node.output(f"cat meet >/dev/null; {events}")) > 0) == has_counters
        assert node.job(job)["state"] == "running"
        node.output("cat meet")
        output_of(node, job)
    assert "takes off, summary" in node.guest.shell("sbatch --hwtally=of --wrap true", "alice").stderr


def test_a_wasteful_and_an_efficient_job_come_out_in_order_with_slurms_facts(node):
    node.output("mkdir -p /var/spool/hwtally")
    with node.configured('spool = "/var/spool/hwtally"'), node.drop_in("spool.conf"):
        burst = "dd if=/dev/zero of=/dev/null bs=20M count=1 2>/dev/null"
        hers = submit(node, "alice", f"{burst}; sleep 6; exit 3", "-J nap -c 2 --mem=400 -A art")
        his = submit(node, "bob", f"{LOOP} {3 * BILLION}", "-J loop --array=5 --mem=100")
        node.wait_until("[ $(hwtally job list --all-nodes --csv | grep -cE 'FAILED|COMPLETED') = 2 ]")
        question = ("job", "list", "--all-nodes", "--sort", "waste")
        wasteful, efficient = node.root.json(*question)["jobs"]
        assert [[job["id"] for job in user.json(*question)["jobs"]] for user in (node.alice, node.bob)] == [
            [hers],
            [his],
        ]
        shown = node.alice.json("job", "show", hers, "--all-nodes")
    keys = ("id", "user", "name", "partition", "array_task", "exit_state", "exit_code", "cores")
    assert [wasteful[key] for key in keys] == [hers, "alice", "nap", "all", None, "FAILED", "3:0", 2]
    assert [efficient[key] for key in keys] == [his, "bob", "loop", "all", "5", "COMPLETED", "0:0", 1]
    assert (wasteful["account"], wasteful["memory_limit_bytes"]) == ("art", 400 * 2**20)
    assert wasteful["cpu_use"] < 0.1 < 0.8 < efficient["cpu_use"]
    assert shown["nodes"][0]["end_cause"] == "its last step has ended"
    assert [shown[name]["coverage"] for name in ("cpu_time", "peak_memory")] == [1, 1]
    assert shown["peak_memory"]["value"] == approx(23 * 2**20, abs=5 * 2**20)
    assert re.fullmatch(
        r"Used 0.. of 2 cores and .* of 400 MiB of memory; ask for less.", shown["findings"][0]["text"]
    )


def seconds_of_jobs(node, trouble, remedy):
    """Of two jobs in a row."""
    timed = "cut -d' ' -f1 /proc/uptime; su alice -c 'srun --quiet echo 0' 2>&1"
    output = node.output(f"{trouble}\n{timed}; {timed}; cut -d' ' -f1 /proc/uptime\n{remedy}")
    start, printed, middle, printed_too, end = map(float, output.split())
    assert printed == printed_too == 0
    return middle - start, end - middle


def test_a_daemon_in_trouble_fails_no_job_and_holds_none_up(node):
    node.restart()
    usual = max(seconds_of_jobs(node, "", ""))
    both = f"{SERVICE} {SERVICE}.socket"
    absent = seconds_of_jobs(node, f"systemctl stop {both}", f"systemctl start {both}")
    assert max(absent) < usual + 0.05
    hung = seconds_of_jobs(node, "kill -STOP $(pidof hwtally-accessd)", "kill -CONT $(pidof hwtally-accessd)")
    assert hung[0] < usual + 0.55
    assert hung[1] < usual + 0.1
    assert "hwtally: the daemon has not answered" in node.output("cat /var/log/slurm/slurmd.log")
    assert node.output("ls /sys/fs/cgroup/system.slice/*slurmstepd.scope | grep job_ || true") == ""


def test_a_job_is_registered_late_once_a_hung_daemon_is_back(node):
    job = node.output("""
        daemon=$(pidof hwtally-accessd)
        kill -STOP $daemon
        (sleep 3; kill -CONT $daemon) &
        su alice -c "srun sh -c 'sleep 6; echo \\$SLURM_JOB_ID'" """)
    assert node.ended_job(job)["uid"] == ALICE
