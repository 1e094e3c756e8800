"""Jobs across restarts, their expiry, and the spool."""

import contextlib
import csv
import os
import sqlite3
import stat
import time
from pathlib import Path

import pytest

from support.cgroups import finish
from support.counting import CPUS, needs_two_cpus
from support.daemon import running_daemon, wait_until
from support.jobs import ALICE, BOB, await_job, findings, gap_causes, job_event, show_job, start_job
from support.spools import node_of

DAY_NS = 86_400 * 10**9

BYTES_OF_JOBS = "SELECT sum(256 + length(record) + ifnull(length(series), 0)) FROM jobs"


def sql(state, statement, *values):
    with contextlib.closing(sqlite3.connect(state / "hwtally.db", timeout=60)) as database, database:
        return database.execute(statement, values).fetchall()


def stored_ticks(state):
    return sql(state, "SELECT count(*) FROM job_ticks")[0][0]


def listed(tree):
    return [job["id"] for job in tree.json("job", "list")["jobs"]]


@pytest.mark.parametrize("crashes", [False, True])
def test_a_restart_picks_jobs_up_and_records_the_gap(tree, cgroups, scratch, crashes):
    goes_on, ends = cgroups.child("a"), cgroups.child("b")
    with running_daemon(tree, "jobs.period_ms = 20", state=scratch) as daemon:
        for name, cgroup in (("a", goes_on), ("b", ends), ("paused", goes_on)):
            start_job(daemon.client, name, cgroup, "-g", "SW")
        daemon.client.run("job", "pause", "paused")
        finish(goes_on.hold(tree, "touch=20000", "spin=100"), ends.hold(tree, "touch=30000"))
        if crashes:
            goal = stored_ticks(scratch) + 3
            wait_until(lambda: stored_ticks(scratch) >= goal, "the counts are stored")
            daemon.process.kill()
            daemon.process.wait()
    finish(goes_on.hold(tree, "touch=50000", "spin=200"))
    ends.remove()
    cgroups.child("b")  # another cgroup, of the same name
    with running_daemon(tree, state=scratch) as daemon:
        finish(goes_on.hold(tree, "touch=20000", "spin=100"))
        a, b, paused = (show_job(daemon.client, name) for name in ("a", "b", "paused"))
        lines = {line.split()[0]: line for line in daemon.client.run("job", "list").stdout.splitlines()}
        listing = csv.DictReader(daemon.client.run("job", "list", "--csv").stdout.splitlines())
        rows = {row["job"]: row for row in listing}
    faults = job_event(a, "page-faults")
    assert (a["state"], a["counting"], gap_causes(a)) == ("running", "on", ["restart"])
    assert faults["raw"] == pytest.approx(40_000, rel=0.01)
    assert 0.2 < faults["coverage"] < 0.8
    on_cpus = [row["events"]["page-faults"]["value"] for row in a["groups"][0]["cpus"]]
    assert sum(on_cpus) == pytest.approx(faults["value"])
    assert a["cpu_time"]["value"] >= 0.4
    assert a["groups"][0]["total"]["time_s"] == a["elapsed_s"]
    assert (b["state"], b["end_cause"]) == ("ended", "it ended while the daemon was down")
    assert job_event(b, "page-faults")["value"] == pytest.approx(30_000, rel=0.01)
    assert (a["partial"], b["partial"], b["cpu_time"]["coverage"], b["verdict"]) == (False, True, 0, [])
    assert [finding["kind"] for finding in a["verdict"]] == ["cpu_use"]
    assert (lines["b"].count("at least") >= 2, "at least" in lines["a"]) == (True, False)
    assert "with the daemon down" in lines["a"]
    assert (rows["b"]["partial"], rows["b"]["cpu_time_coverage"], rows["a"]["partial"]) == (
        "true",
        "0",
        "false",
    )
    assert float(rows["a"]["gaps_s"]) == pytest.approx(a["gaps"][0]["end_s"] - a["gaps"][0]["start_s"])
    assert (paused["counting"], gap_causes(paused)) == ("paused", ["paused", "restart", "paused"])


def test_a_job_keeps_its_events_when_its_group_has_changed(tree, cgroups, scratch):
    configuration = f'groups.site_folder = "{scratch}"\njobs.groups = ["OWN"]'
    for event in ("page-faults", "context-switches"):
        (scratch / "OWN.txt").write_text(f"SHORT own\nEVENTSET\nA {event}\nMETRICS\nRate A/time\n")
        with running_daemon(tree, configuration, state=scratch) as daemon:
            start_job(daemon.client, "7", cgroups, "--if-absent")
            finish(cgroups.hold(tree, "touch=20000"))
            job = show_job(daemon.client, "7")
    assert (job["counting"], list(job["groups"][0]["total"]["events"])) == ("on", ["page-faults"])
    assert job_event(job, "page-faults")["raw"] == pytest.approx(40_000, rel=0.02)


def test_an_event_whose_code_has_changed_is_not_added_to_the_old_counts(tree, cgroups, scratch):
    configuration = f'groups.site_folder = "{scratch}"\njobs.groups = ["OWN_EVENT"]'
    for code in (2, 3):
        (scratch / "own.toml").write_text(f'generic.events.OWN_EVENT = "software/config={code}/"\n')
        with running_daemon(tree, configuration, state=scratch) as daemon:
            start_job(daemon.client, "7", cgroups, "--if-absent")
            job = show_job(daemon.client, "7")
    assert job["counting"] == "failed"
    assert "other events now" in job["notes"][0]


def test_old_jobs_lose_their_samples_and_then_expire(tree, cgroups, scratch):
    with running_daemon(tree, "jobs = {keep_days = 10, keep_samples_days = 2}", state=scratch) as daemon:
        for name, days in (("ancient", 11), ("old", 3), ("recent", 1), ("new", 0)):
            start_job(daemon.client, name, cgroups, "-g", "SW")
            daemon.client.run("job", "stop", name)
            sql(scratch, "UPDATE jobs SET ended_ns = ended_ns - ? WHERE id = ?", days * DAY_NS, name)
        assert listed(daemon.client) == ["new", "recent", "old"]
        old, recent = (show_job(daemon.client, name)["groups"][0] for name in ("old", "recent"))
    assert (len(old["samples"]), len(recent["samples"])) == (0, 1)
    assert old["total"]["events"]["page-faults"]["value"] == 0
    assert sql(scratch, BYTES_OF_JOBS) == sql(scratch, "SELECT sum(bytes) FROM job_bytes")


class Clock:
    """That of the daemons which run in its tree."""

    def __init__(self, tree, folder):
        self.file = folder / "clock"
        self.set(0)
        self.tree = tree.with_variables(
            LD_PRELOAD=next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1")),
            FAKETIME_TIMESTAMP_FILE=self.file,
            FAKETIME_NO_CACHE=1,
            FAKETIME_DONT_FAKE_MONOTONIC=1,
            ASAN_OPTIONS="verify_asan_link_order=0",
        )

    def set(self, days_ahead):
        self.file.with_suffix(".new").write_text(f"{days_ahead:+}d")
        self.file.with_suffix(".new").replace(self.file)


def run_job(daemon, name, cgroup):
    start_job(daemon.client, name, cgroup, "-g", "SW")
    daemon.client.run("job", "stop", name)


def days_ahead(job):
    return round((time.mktime(time.strptime(job["started"][:10], "%Y-%m-%d")) - time.time()) / 86_400, -1)


def test_a_clock_that_leaps_ahead_and_back_erases_no_job(tree, cgroups, scratch):
    clock = Clock(tree, scratch)
    with running_daemon(clock.tree, state=scratch) as daemon:
        run_job(daemon, "before", cgroups)
        clock.set(400)
        run_job(daemon, "ahead", cgroups)
    with running_daemon(clock.tree, state=scratch) as daemon:
        run_job(daemon, "restarted", cgroups)
        clock.set(-400)
        run_job(daemon, "behind", cgroups)
        clock.set(0)
        run_job(daemon, "after", cgroups)
        jobs = {name: show_job(daemon.client, name) for name in listed(daemon.client)}
    starts = {name: days_ahead(job) for name, job in jobs.items()}
    assert starts == {"before": 0, "ahead": 400, "restarted": 400, "behind": -400, "after": 0}
    assert all(job["groups"][0]["samples"] for job in jobs.values())


def test_the_oldest_make_way_within_a_users_quota_and_the_bound(tree, cgroups, scratch):
    with running_daemon(tree, "jobs = {user_kib = 4, total_kib = 7}", state=scratch) as daemon:

        def run_jobs(prefix, count, uid):
            for number in range(count):
                start_job(daemon.client, f"{prefix}{number}", cgroups, "-g", "SW", uid=uid)
                daemon.client.run("job", "stop", f"{prefix}{number}")

        run_jobs("bob", 1, BOB)
        run_jobs("alice", 6, ALICE)
        kept = listed(daemon.client)
        assert (kept[0], kept[-1]) == ("alice5", "bob0")
        assert "alice0" not in kept
        assert 2048 < sql(scratch, f"{BYTES_OF_JOBS} WHERE uid = ?", ALICE)[0][0] <= 4096
        for uid in (61003, 61004, 61005):
            run_jobs(f"of{uid}-", 4, uid)
        assert "bob0" not in listed(daemon.client)
        assert 5120 < sql(scratch, BYTES_OF_JOBS)[0][0] <= 7168


def test_a_damaged_database_is_set_aside_and_what_is_sound_goes_on(tree, cgroups, scratch):
    database = scratch / "hwtally.db"
    with running_daemon(tree, state=scratch) as daemon:
        run_job(daemon, "ended", cgroups)
        start_job(daemon.client, "running", cgroups)
    ((page,),) = sql(scratch, "SELECT rootpage FROM sqlite_master WHERE name = 'jobs_by_uid'")
    with database.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 4096)
    damaged = database.read_bytes()
    with running_daemon(tree, state=scratch) as daemon:
        assert start_job(daemon.client, "new", cgroups).stderr == ""
        assert any("is kept as" in line for line in daemon.process.stderr)
        assert listed(daemon.client) == ["new", "running", "ended"]
    assert (scratch / "hwtally.db.damaged-1").read_bytes() == damaged
    assert sql(scratch, "PRAGMA integrity_check") == [("ok",)]

    with running_daemon(tree, "jobs.period_ms = 20", state=scratch) as daemon:
        with contextlib.closing(sqlite3.connect(database)) as lock, database.open("r+b") as file:
            lock.execute("BEGIN EXCLUSIVE")  # or a commit that is under way would mend the header
            file.write(b"\xff" * 100)
        wait_until((scratch / "hwtally.db.damaged-2").exists, "that is set aside too")
    with running_daemon(tree, state=scratch) as daemon:
        assert listed(daemon.client) == ["new", "running"]


def test_jobs_outlast_a_store_that_fails_and_a_damaged_record_is_named(tree, cgroups, scratch):
    sql(scratch, "CREATE TABLE of_another_program (x)")
    with running_daemon(tree, "jobs.period_ms = 20", state=scratch) as daemon:
        for name in ("ended", "running"):
            start_job(daemon.client, name, cgroups)
        daemon.client.run("job", "stop", "ended")
        assert show_job(daemon.client, "ended")["state"] == "ended"
        (scratch / "hwtally.db").unlink()
        wait_until(lambda: (scratch / "hwtally.db").exists(), "the daemon tries again")
        assert listed(daemon.client) == ["running", "ended"]
        assert show_job(daemon.client, "running")["counting"] == "on"
    sql(scratch, "UPDATE jobs SET record = replace(record, 'stopped', 'stepped') WHERE id = 'ended'")
    with running_daemon(tree, state=scratch) as daemon:
        assert "damaged" in daemon.client.run("job", "show", "ended", status=1).stderr
        assert show_job(daemon.client, "running")["state"] == "running"


def test_a_login_node_merges_the_spool_and_names_missing_nodes(alone, cgroups, spool):
    with node_of(alone, spool, "n01") as first, node_of(alone, spool, "n03.example") as second:
        for daemon, pages in ((first, 20_000), (second, 30_000)):
            cgroup = cgroups.child(str(pages))
            worker = cgroup.hold(alone, f"touch={pages}")
            start_job(daemon.client, "../7", cgroup, "--nodes", "n[01-04]", "-g", "SW")
            finish(worker)
        first.client.run("job", "stop", "../7")
        cgroup.remove()
        wait_until(lambda: len(list(spool.glob("*/*.job"))) == 2, "both records are written")
        parts = [show_job(daemon.client, "../7") for daemon in (first, second)]
        assert len(show_job(first.client, "../7", "--all-nodes")["nodes"]) == 2
    for file in spool.glob("[!.]*/[!.]*"):
        assert (file.stat().st_uid, stat.S_IMODE(file.stat().st_mode)) == (ALICE, 0o400)

    alice = alone.as_user(ALICE).with_variables(HWTALLY_SPOOL=spool)
    merged = show_job(alice, "../7")
    assert merged.keys() == parts[0].keys()
    assert (merged["missing_nodes"], merged["partial"]) == (["n02", "n04"], True)
    faults = job_event(merged, "page-faults")
    assert faults["value"] == sum(job_event(part, "page-faults")["value"] for part in parts)
    assert faults["value"] == pytest.approx(50_000, rel=0.01)
    assert merged["elapsed_s"] == max(part["elapsed_s"] for part in parts)
    rate = merged["groups"][0]["total"]["metrics"]["Page fault rate"]["value"]
    assert rate == pytest.approx(faults["value"] / merged["elapsed_s"])
    assert merged["cpu_time"]["value"] == pytest.approx(sum(part["cpu_time"]["value"] for part in parts))
    for lacking in (faults, merged["cpu_time"]):
        assert (lacking["coverage"], lacking["code"]) == (pytest.approx(0.5, abs=0.02), "lower_bound")
    brief = alice.run("job", "show", "../7", "--brief").stdout
    assert f"Page fault rate [1/s] at least {rate:,.0f} (50%)" in brief
    assert "no record from n02, n04" in alice.run("job", "show", "../7").stdout
    assert "no job" in alone.as_user(BOB).run("job", "show", "../7", "--spool", spool, status=1).stderr

    (record,) = spool.glob("*/n01.job")
    record.write_bytes(record.read_bytes()[:-40])
    damaged = show_job(alice, "../7")
    assert damaged["missing_nodes"] == ["n01", "n02", "n04"]
    assert "n01.job is left out" in damaged["warnings"][0]


def test_turns_that_0_1_0_has_left_and_earlier_runs_do_not_skew_the_merge(tree, api, spool):
    def write(host, turn_s, count, uid=0, started=2, nodes="n[1-3]"):
        row = {"cpu": -1, "time_ns": turn_s * 10**9}
        row["events"] = [{"name": "e", "count": {"raw": count, "running_ns": turn_s * 10**9}}]
        group = {"name": "G", "events": [{"name": "e", "variables": ["E"], "scale": 1, "mode": "user"}]}
        group["metrics"] = [{"name": "Rate", "formula": "E/time"}]
        facts = {"id": "7", "uid": uid, "host": host, "nodes": nodes, "started_unix_ns": started}
        job = api.Job(**facts, elapsed_ns=30 * 10**9, groups=[group], total={"groups": [{"total": row}]})
        (spool / "7" / f"{host}.job").write_bytes(job.SerializeToString())
        os.chown(spool / "7" / f"{host}.job", uid, -1)

    if os.geteuid() != 0:
        pytest.skip("needs root")
    (spool / "7").mkdir()
    write("n1", 20, 2000)
    write("n2", 10, 5000)
    write("n3", 20, 999_000, uid=BOB, started=1)
    merged = show_job(tree, "7", "--spool", spool)
    rate = merged["groups"][0]["total"]["metrics"]["Rate"]
    assert (rate["value"], rate["coverage"]) == (pytest.approx(100 + 500), pytest.approx(0.5 * 2 / 3))
    assert job_event(merged, "e")["value"] == pytest.approx(3000 + 15_000)
    assert merged["missing_nodes"] == ["n3"]
    assert "earlier job" in merged["warnings"][0]

    # Slurm's extern step, the only one on a node that is reached by ssh, does not know the nodes.
    for started in (1, 3):
        write("n1", 20, 2000, started=started, nodes="")
        merged = show_job(tree, "7", "--spool", spool)
        assert [node["host"] for node in merged["nodes"]] == ["n1", "n2"]
        assert (merged["node_list"], merged["missing_nodes"]) == ("n[1-3]", ["n3"])


@pytest.mark.root
@pytest.mark.parametrize("is_labelled", [True, False])
def test_the_merge_has_one_attempt_and_each_node_once(tree, api, spool, is_labelled):
    def write(file, start_s, attempt, cpu_time_s):
        facts = {"id": "7", "host": file[:2], "nodes": "n[1-3]", "attempt": attempt if is_labelled else ""}
        times = {"started_unix_ns": start_s * 10**9, "elapsed_ns": 20 * 10**9}
        job = api.Job(**facts, **times, cpu_time={"value": cpu_time_s, "coverage": 1}, total={})
        (spool / "7" / file).write_bytes(job.SerializeToString())

    def shown(*options):
        job = show_job(tree, "7", "--spool", spool, *options)
        return job["cpu_time"]["value"], job["missing_nodes"]

    (spool / "7").mkdir()
    again_s = 1010 if is_labelled else 1200
    write("n3.job", 1000, "0", 1)
    write("n1.job", again_s, "1", 10)
    write("n1 (copy).job", again_s, "1", 10)
    write("n2.job", again_s + 1, "1", 100)
    assert (shown(), shown("--earlier", 1)) == ((110, ["n3"]), (1, ["n1", "n2"]))
    assert "only 2 runs" in tree.run("job", "show", "7", "--spool", spool, "--earlier", 2, status=1).stderr


@pytest.mark.root
def test_the_merge_tells_only_of_what_was_watched_and_counted(tree, api, spool):
    """As 0.1.0 has left it: n2 was busy while paused, and had no groups."""
    second = 10**9
    row = {"cpu": -1, "time_ns": 10 * second, "events": [{"count": {"raw": 5, "running_ns": second}}]}
    group = {"name": "G", "events": [{"name": "e", "scale": 1, "mode": "user"}]}
    nodes = {
        "n1": {"watched_ns": 10 * second, "groups": [group], "total": {"groups": [{"total": row}]}},
        "n2": {"watched_ns": second, "gaps": [{"cause": "paused", "end_ns": 9 * second}], "total": {}},
    }
    (spool / "7").mkdir()
    for host, facts in nodes.items():
        job = api.Job(id="7", host=host, elapsed_ns=10 * second, **facts)
        job.cpu_time.value, job.cpu_time.coverage = 9, 1
        job.cpus.add(busy_ns=9 * second if host == "n1" else 0)
        job.verdict.add(kind="idle_cores", value=host == "n2")
        (spool / "7" / f"{host}.job").write_bytes(job.SerializeToString())
    merged = show_job(tree, "7", "--spool", spool)
    assert findings(merged) == {"cpu_use": pytest.approx(0.9)}
    assert [findings(node) for node in merged["nodes"]] == [{"idle_cores": 0}, {}]
    assert (job_event(merged, "e")["value"], job_event(merged, "e")["coverage"]) == (5, 0.5)
    assert "9.000 s paused" in tree.run("job", "show", "7", "--spool", spool, "--brief").stdout


def test_an_id_means_its_newest_run_also_after_the_clock_was_set_back(tree, cgroups, scratch, spool):
    def cgroups_in(job):
        return [node["cgroup"].rsplit("/", 1)[1] for node in job["nodes"]]

    clock = Clock(tree, scratch)
    with node_of(clock.tree, spool, "n1") as first, node_of(clock.tree, spool, "n2") as second:
        for number, daemon in enumerate((first, first, second)):
            clock.set(-10 * number)
            run_job(daemon, "7", cgroups.child(f"run{number}"))
            wait_until(lambda n=number: len(list(spool.glob("7/n*"))) > n, "the record is written")
            wait_until((spool / "7/n1.job").exists, "it has its name")
        assert cgroups_in(show_job(first.client, "7")) == ["run1"]
        runs = [cgroups_in(show_job(first.client, "7", "--earlier", back)) for back in range(3)]
    assert runs == [["run2"], ["run1"], ["run0"]]


def test_a_node_whose_store_was_behind_leaves_the_fuller_record(tree, cgroups, scratch, spool):
    with node_of(tree, spool, "n1", state=scratch) as daemon:
        start_job(daemon.client, "7", cgroups.child("job"), "-g", "SW")
        behind = (scratch / "hwtally.db").read_bytes()
        finish(cgroups.child("job").hold(tree, "touch=20000"))
        cgroups.child("job").remove()
        wait_until((spool / "7/n1.job").exists, "the record is written")
    (scratch / "hwtally.db").write_bytes(behind)
    with node_of(tree, spool, "n1", state=scratch) as daemon:
        settled = "SELECT ended_ns IS NOT NULL AND NOT awaits_spool FROM jobs"
        wait_until(lambda: sql(scratch, settled) == [(1,)], "it has been offered again")
        job = show_job(daemon.client, "7")
    assert (job["partial"], job_event(job, "page-faults")["value"]) == (
        False,
        pytest.approx(20_000, rel=0.01),
    )


def test_a_job_that_runs_again_from_an_old_store_leaves_the_fuller_record(tree, cgroups, scratch, spool):
    with node_of(tree, spool, "n1", state=scratch) as daemon:
        start_job(daemon.client, "7", cgroups, "-g", "SW")
        behind = (scratch / "hwtally.db").read_bytes()
        finish(cgroups.hold(tree, "touch=20000"))
        daemon.client.run("job", "stop", "7")
        wait_until((spool / "7/n1.job").exists, "the record is written")
    record = (spool / "7/n1.job").read_bytes()
    (scratch / "hwtally.db").write_bytes(behind)
    with node_of(tree, spool, "n1", state=scratch) as daemon:
        daemon.client.run("job", "stop", "7")
        wait_until(lambda: sql(scratch, "SELECT awaits_spool FROM jobs") == [(0,)], "it has been offered")
    assert (spool / "7/n1.job").read_bytes() == record


@needs_two_cpus
def test_a_job_that_has_gained_a_cpu_on_one_node_has_no_verdict(tree, cgroups, spool):
    with (
        node_of(tree, spool, "n1", "period_ms = 20") as steady,
        node_of(tree, spool, "n2", "period_ms = 20") as growing,
    ):
        for name, daemon, cpus in (("a", steady, CPUS[:1]), ("b", growing, CPUS[:2])):
            cgroup = cgroups.child(name).with_twin("cpuset")
            cpuset = cgroup.twins[0] / "cpuset.cpus"
            cpuset.write_text(str(CPUS[0]))
            worker = cgroup.hold(tree, "spin=20")
            daemon.client.run("job", "start", "7", "--pid", worker.pid, "--nodes", "n[1-2]")
            cpuset.write_text(",".join(map(str, cpus)))
            await_job(daemon.client, "7", lambda job, cpus=cpus: job["cpus"] == cpus)
            finish(worker)
            daemon.client.run("job", "stop", "7")
        wait_until(lambda: len(list(spool.glob("*/*.job"))) == 2, "both records are written")
        verdicts = [show_job(daemon.client, "7")["verdict"] for daemon in (steady, growing)]
        merged = show_job(steady.client, "7", "--all-nodes")
    assert verdicts[0] != [] and verdicts[1] == merged["verdict"] == []
    assert any("no verdict" in note for note in merged["notes"])


def test_a_record_waits_for_its_spool_across_a_restart(tree, cgroups, scratch):
    spool = scratch / "later"
    with node_of(tree, spool, "n1", state=scratch) as daemon:
        start_job(daemon.client, "7", cgroups)
        daemon.client.run("job", "stop", "7")
    with node_of(tree, spool, "n1", state=scratch):
        spool.mkdir()
        wait_until((spool / "7" / "n1.job").exists, "the record is written")
        wait_until(lambda: sql(scratch, "SELECT awaits_spool FROM jobs") == [(0,)], "it is marked")


def test_a_spool_that_comes_late_gets_the_newest_job_of_an_id(tree, cgroups, scratch):
    spool = scratch / "later"
    with node_of(tree, spool, "n1", state=scratch) as daemon:
        for name in ("first", "second"):
            start_job(daemon.client, "7", cgroups.child(name))
            daemon.client.run("job", "stop", "7")
    spool.mkdir()
    with node_of(tree, spool, "n1", state=scratch) as daemon:
        wait_until(lambda: sql(scratch, "SELECT max(awaits_spool) FROM jobs") == [(0,)], "all is written")
        assert show_job(daemon.client, "7", "--all-nodes")["nodes"][0]["cgroup"].endswith("/second")


def test_a_hung_spool_blocks_nothing(tree, cgroups, spool):
    """The spool is a FUSE mount whose server never answers, in a namespace of the daemon's own."""
    mount = (
        f'exec 9<>/dev/fuse && mount -ic -t fuse -o fd=9,rootmode=40000,user_id=0,group_id=0 hung "{spool}"'
    )
    # The leak check at exit would wait for the thread that hangs.
    unchecked = tree.with_variables(ASAN_OPTIONS="detect_leaks=0")
    hung = unchecked.under("unshare", "--mount", "sh", "-c", f'{mount} && exec "$@"', "sh")
    if hung.execute("true", status=None).returncode != 0:
        pytest.skip("needs FUSE and a mount namespace")
    with node_of(hung, spool, "n1", "period_ms = 10") as daemon:
        for name in "ab":
            start_job(daemon.client, name, cgroups)
            await_job(daemon.client, name, lambda job: len(job["groups"][0]["samples"]) >= 2)
            daemon.client.run("job", "stop", name)
        assert listed(daemon.client) == ["b", "a"]


def test_bad_settings_stop_the_start_with_their_line(tree, scratch):
    for setting in ("period_ms = 1", 'groups = "SW"', "groups = []", 'system_cpus = "a"', 'spool = "here"'):
        (scratch / "accessd.toml").write_text(f"[jobs]\n{setting}")
        command = [tree.prefix / "sbin" / "hwtally-accessd", "--check", "--config", scratch / "accessd.toml"]
        assert f"accessd.toml:2: jobs.{setting.split()[0]}" in tree.execute(*command, status=1).stderr
