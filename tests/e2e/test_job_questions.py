"""job list and job summary, over one node and over all."""

import csv
import os
import shutil
import time

import grpc
import pytest
from pytest import approx

from support.cgroups import finish
from support.counting import CPUS
from support.daemon import running_daemon, wait_until
from support.jobs import ALICE, BOB, show_job, start_job
from support.paths import SOURCE
from support.spools import HOUR_NS, made_up_job, node_of, put_record

pytestmark = pytest.mark.root
NOW = time.time_ns()
GIB = 2**30


def ids(tree, *options):
    return [job["id"] for job in tree.json("job", "list", *options)["jobs"]]


def sums(tree, by, *options):
    found = tree.json("job", "summary", "--by", by, *options)["sums"]
    return [(row[by], row["jobs"], row["used_core_hours"], row["wasted_core_hours"]) for row in found]


@pytest.fixture
def history(api, spool):
    """Held and wasted core-hours: wide 24 and 15, old 40 and 10, the array 12 and 4, good 4 and 0."""

    def put(name, host, hours_ago, /, **facts):
        put_record(spool, made_up_job(api, name, host, NOW - hours_ago * HOUR_NS, **facts))

    wide = {"uid": ALICE, "nodes": "n[1-2]", "memory": (GIB, 10 * GIB)}
    told = {"account": "physics", "partition": "big", "name": "=wide\x1b", "exit_state": "TIMEOUT"}
    put("wide", "n1", 1, hours=3, use=0.5, watts=100, **wide, **told)
    put("wide", "n2", 1, hours=1, use=0.75, **wide)  # it was held for all three hours
    put("old", "n2", 300, hours=10, use=0.75, uid=BOB, account="physics", partition="small", watts=50)
    put("good", "n3", 2, uid=BOB, account="art", partition="small", memory=(9 * GIB, 10 * GIB), watts=1000)
    for task, (use, state) in enumerate([(1, "COMPLETED"), (0.5, "FAILED"), (0.5, "COMPLETED")]):
        array = {"array_id": "50", "array_task": str(task), "account": "art", "exit_state": state}
        put(
            str(50 + task),
            "n3",
            5 + task,
            use=use,
            uid=ALICE,
            memory=((2 + task % 2) * GIB, 10 * GIB),
            **array,
        )
    return spool


@pytest.fixture
def login(tree, history):
    with node_of(tree, history, "login") as daemon:
        yield daemon.client


def test_jobs_of_all_nodes_are_filtered_sorted_and_folded(login):
    def listed(*options):
        return ids(login, "--all-nodes", *options)

    assert listed() == ["good", "wide", "50", "old"]
    assert listed("--sort", "waste") == ["wide", "old", "50", "good"]
    assert listed("--sort", "cpu") == ["wide", "50", "old", "good"]
    assert listed("--sort", "memory") == ["wide", "50", "good", "old"]
    assert listed("--sort", "energy") == ["good", "old", "wide", "50"]
    assert listed("--user", BOB) == ["good", "old"]
    assert listed("--account", "physics", "--partition", "small") == ["old"]
    assert listed("--since", "7d", "--until", "90m") == ["good", "50"]
    day = time.strftime("%Y-%m-%dT%H:%MZ", time.gmtime(NOW / 1e9 - 24 * 3600))
    assert listed("--until", day) == ["old"]
    assert listed("--array", 50) == listed("--tasks", "--user", ALICE, "-A", "art") == ["50", "51", "52"]

    document = login.json("job", "list", "--all-nodes", "--sort", "waste", "-n", 3)
    wide, _, array = document["jobs"]
    assert document["more"]
    assert (wide["held_core_hours"], wide["wasted_core_hours"], wide["node_count"]) == (24, 15, 2)
    assert (wide["account"], wide["exit_state"], wide["memory_use"]) == ("physics", "TIMEOUT", 0.1)
    assert (wide["energy"]["value"], wide["energy"]["code"]) == (100 * 3 * 3600, "lower_bound")
    assert (array["jobs"], array["failed_jobs"], array["wasted_core_hours"]) == (3, 1, 4)
    assert (array["memory_use"], array["cpu_time"]["value"]) == (0.3, 8 * 3600)
    assert show_job(login, "wide")["wasted_core_hours"] == 15

    text = login.run("job", "list", "--all-nodes", "-n", 3).stdout
    assert all(part in text for part in ("50 (array, 3 runs)", "=wide\\x1b", "the list ends after 3"))
    done = login.run("job", "list", "--all-nodes", "--sort", "waste", "--csv", "-n", 1)
    (row,) = csv.DictReader(done.stdout.splitlines())
    assert (row["job"], row["wasted_core_hours"], row["name"][:2]) == ("wide", "15", "'=")
    assert "the list ends" in done.stderr


def test_a_task_is_found_by_slurms_name_for_it(login):
    assert " 50_1 " in login.run("job", "list", "--all-nodes", "--array", 50).stdout
    assert show_job(login, "50_1")["id"] == "51"
    assert "no job '50_3'" in login.run("job", "show", "50_3", status=1).stderr


def test_a_failure_is_told_by_the_state_or_else_by_the_exit_code(tree, api, spool):
    good = [("", ""), ("", "0:0"), ("completed", ""), ("CD", "0"), ("REQUEUED", "0:15")]
    bad = [("", "1"), ("", "0:9"), ("", "10"), ("TIMEOUT", "0:0"), ("F", "")]
    for number, (state, code) in enumerate(good + bad):
        put_record(spool, made_up_job(api, str(number), "n1", NOW - number, exit_state=state, exit_code=code))
    with node_of(tree, spool, "login") as login:
        jobs = login.client.json("job", "list", "--all-nodes")["jobs"]
    assert [job["failed_jobs"] for job in jobs] == [0] * len(good) + [1] * len(bad)


def test_a_job_holds_its_nodes_for_the_whole_run_without_a_list_of_them(tree, api, spool):
    put_record(spool, made_up_job(api, "1", "n1", NOW - 2 * HOUR_NS, hours=1))
    put_record(spool, made_up_job(api, "1", "n2", NOW, hours=3, use=0))
    with node_of(tree, spool, "login") as login:
        shown, (listed,) = (
            show_job(login.client, "1"),
            login.client.json("job", "list", "--all-nodes")["jobs"],
        )
    assert [shown["cpu_use"], listed["cpu_use"], shown["verdict"][0]["value"]] == approx([4 / 24] * 3)


def test_one_node_s_part_does_not_pass_for_the_whole_job(daemon, cgroups):
    root = daemon.client
    start_job(root, "1", cgroups, "--nodes", "n[1-2]")
    root.run("job", "stop", "1")
    assert root.run("job", "show", "1", "--line").stdout.endswith(" partial\n")
    for options in ((), ("--brief",)):
        assert "of 1 of its 2 nodes" in root.run("job", "show", "1", *options).stdout


def test_records_wait_while_the_spool_is_an_empty_mount_point(tree, cgroups, scratch):
    spool = scratch / "mounted"
    spool.mkdir()

    def run_job(root, name):
        start_job(root, name, cgroups)
        root.run("job", "stop", name)

    with node_of(tree, spool, "n1", state=scratch / "state") as node:
        run_job(node.client, "before")
        wait_until(lambda: ids(node.client, "--all-nodes") == ["before"], "it is in the spool")
    spool.rename(scratch / "away")
    spool.mkdir()
    with node_of(tree, spool, "n1", state=scratch / "state") as node:
        run_job(node.client, "during")
        assert "not mounted" in node.client.run("job", "list", "--all-nodes", status=1).stderr
        wait_until(lambda: "backlog of 1" in node.client.run("status").stdout, "the record waits")
        (scratch / "away").rename(spool)  # which fails unless that is empty
        wait_until(lambda: ids(node.client, "--all-nodes") == ["during", "before"], "it has been written")


def test_sums_agree_by_whatever_they_are_made(login):
    assert sums(login, "user") == [(str(ALICE), 4, 17, 19), (str(BOB), 2, 34, 10)]
    assert sums(login, "account") == [("physics", 2, 39, 25), ("art", 4, 12, 4)]
    assert sums(login, "partition") == [("big", 1, 9, 15), ("small", 2, 34, 10), (None, 3, 8, 4)]
    assert sums(login, "node") == [("n2", 2, 33, 19), ("n1", 1, 6, 6), ("n3", 4, 12, 4)]
    assert sums(login, "node", "--account", "physics", "--since", "1w") == [("n2", 1, 3, 9), ("n1", 1, 6, 6)]
    rows = {
        row["user"]: row for row in csv.DictReader(login.run("job", "summary", "--csv").stdout.splitlines())
    }
    assert (float(rows[str(BOB)]["energy_j"]), rows[str(BOB)]["energy_coverage"]) == (1500 * 3600, "1")
    assert float(rows[str(ALICE)]["energy_coverage"]) == approx(12 / 36)


def test_users_see_only_their_own_with_a_daemon_and_without(alone, login, history, scratch):
    without = alone.with_variables(HWTALLY_SPOOL=history, XDG_STATE_HOME=scratch / "state")
    for bob in (login.as_user(BOB), without.as_user(BOB)):
        assert ids(bob, "--all-nodes") == ["good", "old"]
        assert sums(bob, "node") == [("n2", 1, 30, 10), ("n3", 1, 4, 0)]
        assert bob.json("job", "summary")["warnings"] == []
    assert "monitor" in login.as_user(BOB).run("job", "list", "--all-nodes", "-u", ALICE, status=1).stderr
    assert ids(without.as_user(BOB), "--all-nodes", "-u", ALICE) == []


def test_the_api_answers_too_and_opens_no_path_of_the_callers(login, api, history):
    with grpc.insecure_channel(f"unix:{login.variables['HWTALLY_SOCKET']}") as channel:
        jobs = api.JobsStub(channel)
        found = jobs.FindJobs(
            api.FindJobsRequest(filter={"all_nodes": True}, sort="waste", limit=1, offset=1)
        )
        assert ([job.id for job in found.jobs], found.has_more) == (["old"], True)
        added = jobs.SumJobs(api.SumJobsRequest(filter={"all_nodes": True, "uid": BOB}, by="account"))
        assert [(row.key, row.tally.held_core_s / 3600) for row in added.sums] == [
            ("physics", 40),
            ("art", 4),
        ]
        for filter_, by in [({"spool": str(history)}, "user"), ({}, "uid; DROP TABLE runs")]:
            with pytest.raises(grpc.RpcError) as refusal:
                jobs.SumJobs(api.SumJobsRequest(filter={"all_nodes": True, **filter_}, by=by))
            assert refusal.value.code() == grpc.StatusCode.INVALID_ARGUMENT


def test_a_record_that_is_forged_or_damaged_is_left_out_and_told_of(login, api, history):
    assert len(ids(login, "--all-nodes")) == 4
    forged = put_record(history, made_up_job(api, "forged", "n1", NOW, uid=BOB))
    os.chown(forged, ALICE, -1)
    put_record(history, made_up_job(api, "cut", "n1", NOW)).write_bytes(b"\x0a\x7f")
    document = login.json("job", "list", "--all-nodes")
    assert (len(document["jobs"]), document["warnings"][0][:11]) == (4, "2 of the sp")
    for name in ("forged", "cut"):
        shutil.rmtree(history / name)
    assert login.json("job", "list", "--all-nodes")["warnings"] == []


def test_the_spool_expires_and_the_index_remembers(tree, history, scratch):
    long_ago = NOW / 1e9 - 11 * 86_400
    (history / "notes").mkdir()
    (history / "notes/README").write_text("an admin's")
    for path in (*history.glob("old/*"), history / "old", history / "notes/README", history / "notes"):
        os.utime(path, (long_ago, long_ago))
    with node_of(tree, history, "login", "spool_days = 10", state=scratch / "state") as daemon:
        assert (len(ids(daemon.client, "--all-nodes")), (history / "old").exists()) == (4, True)
    with node_of(tree, history, "login", "index = true\nspool_days = 10", state=scratch / "state") as daemon:
        wait_until(lambda: not (history / "old").exists(), "the folder has expired")
        assert ids(daemon.client, "--all-nodes", "--user", BOB) == ["good", "old"]
    assert [(history / name).exists() for name in ("good", "notes/README")] == [True, True]


def test_a_spool_of_0_1_0_opens_whole(alone, spool, scratch, api):
    shutil.copytree(SOURCE / "tests/compatibility/releases/0.1.0/spool", spool, dirs_exist_ok=True)
    root = alone.with_variables(XDG_STATE_HOME=scratch / "state")
    (job,) = root.json("job", "list", "--spool", spool)["jobs"]
    old = api.Job.FromString((spool / "4711/node01.job").read_bytes())
    assert (job["id"], job["uid"], job["used_core_s"]) == (old.id, old.uid, approx(old.cpu_time.value))
    assert job["held_core_s"] == approx(len({cpu.core for cpu in old.cpus}) * old.elapsed_ns / 1e9)


def run_two_jobs(root, cgroups):
    for name, uid, step in (("idle", ALICE, "sleep=700"), ("busy", BOB, "spin=300")):
        worker = cgroups.child(name).hold(root.under("taskset", "-c", CPUS[0]), step)
        given = ("--cores", 8, "--name", "a b") if name == "idle" else ("--cpus", CPUS[0])
        start_job(root, name, cgroups.child(name), *given, uid=uid)
        finish(worker)
        root.run("job", "stop", name)


def test_a_daemon_that_cannot_give_files_away_serves_their_owners(tree, cgroups, spool):
    """As on a file server that squashes root."""
    unprivileged = tree.under("setpriv", "--bounding-set=-chown,-dac_override,-dac_read_search")
    with node_of(unprivileged, spool, "n1") as node, node_of(unprivileged, spool, "login") as login:
        assert ids(login.client, "--all-nodes") == []
        run_two_jobs(node.client, cgroups)
        node.client.run("job", "stop", "idle", "--state", "CANCELLED", "--account", "art")

        def states():
            jobs = login.client.json("job", "list", "--all-nodes", "--sort", "waste")["jobs"]
            return [(job["id"], job["name"], job["exit_state"]) for job in jobs]

        wait_until(lambda: states() == [("idle", "a b", "CANCELLED"), ("busy", None, None)], "both are there")
        assert (spool / "idle/n1.job").stat().st_uid == 0
        assert (spool / ".log/n1").read_text().split()[1:3] == ["idle", "busy"]
        job = show_job(login.client.as_user(ALICE), "idle")
        assert (job["account"], job["findings"][0]["text"]) == ("art", "Used 0.0 of 8 cores; ask for less.")
        assert "no job" in login.client.as_user(BOB).run("job", "show", "idle", status=1).stderr


def test_one_node_answers_the_same_questions_with_its_running_jobs(daemon, cgroups):
    root = daemon.client
    run_two_jobs(root, cgroups)
    start_job(root, "open", cgroups.child("open"), "--cpus", CPUS[0])
    assert ids(root, "--sort", "waste")[0] == "idle"
    assert ids(root, "--user", ALICE) == ids(root.as_user(ALICE), "--since", "1h") == ["open", "idle"]
    assert ids(root, "--user", ALICE, "--running") == ["open"]
    plain, asked = (root.json("job", "list", *options)["jobs"][1:] for options in ((), ("--since", "1h")))
    assert plain == asked
    assert [row[:2] for row in sums(root, "user")] == [(str(ALICE), 2), (str(BOB), 1)]
    root.run("job", "stop", "open")
    assert [row[:2] for row in sums(root, "user")] == [(str(ALICE), 2), (str(BOB), 1)]
    assert [root.json("job", "list", "-n", n)["more"] for n in (2, 3, "all")] == [True, False, False]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("list", "--since", "2027-02-30"), "--since can't be"),
        (("list", "--since", "7"), "--since can't be"),
        (("list", "--since", "1M"), "--since can't be"),
        (("list", "--since", "27-01-01"), "--since can't be"),
        (("list", "--account", "art,physics"), "not a list"),
        (("list", "--array", "50_1"), "without a task"),
        (("list", "--since", "1h", "--until", "2h"), "not after"),
        (("list", "--sort", "size"), "choose among"),
        (("list", "--all-nodes", "--running"), "only jobs that have ended"),
        (("summary", "--by", "group"), "choose among"),
    ],
)
def test_a_bad_question_is_refused(served, options, cause):
    assert cause in served.run("job", *options, status=2).stderr


def test_a_job_on_2000_nodes_takes_one_screen_and_names_its_outliers(tree, api, spool):
    for number in range(1990):
        use = {7: 0.1, 1234: 0.3}.get(number, 0.9)
        facts = {"use": use, "watts": 100, "nodes": "n[0-1999]", "notes": [f"note {number}"]}
        put_record(spool, made_up_job(api, "big", f"n{number}", NOW, **facts))
    show = ("job", "show", "big", "--spool", spool)
    text = tree.run(*show).stdout
    assert len(text.splitlines()) <= 24
    assert all(part in text for part in ("n7 (10), n1234 (30)\n", "n1997 and 2 more", "Package power [W]"))
    assert "Package power [W]" in tree.run(*show, "--brief").stdout
    assert len(tree.run(*show, "--detail").stdout.splitlines()) > 1990
    assert tree.run(*show, "--line").stdout.endswith(" partial\n")


def test_a_sick_node_says_so(tree, cgroups, scratch):
    def troubles(root):
        in_status = {part["name"] for part in root.json("status")["health"] if part["obstacle"]}
        assert in_status <= {check["name"] for check in root.json("doctor")["checks"] if not check["works"]}
        assert root.run("status").stdout.count("TROUBLE") == len(in_status)
        lines = (line.split() for line in root.run("export").stdout.splitlines())
        return in_status, {words[0].removeprefix("hwtally_"): words[1] for words in lines}

    state = scratch / "state"
    state.mkdir()
    small_disk = tree.under(
        "unshare", "--mount", "sh", "-c", f'mount -t tmpfs -o size=2m own {state} && exec "$@"', "sh"
    )
    with node_of(small_disk, scratch / "absent", "n1", state=state) as daemon:
        root, inside = daemon.client, f"/proc/{daemon.pid}/root{state}"
        wait_until(lambda: "TROUBLE" in root.run("status").stdout, "the spool has been tried")
        found, figures = troubles(root)
        assert (found, figures["store_up"], figures["spool_backlog_records"]) == ({"spool"}, "1", "0")
        start_job(root, "1", cgroups)
        root.run("job", "stop", "1")
        assert troubles(root)[1]["spool_backlog_records"] == "1"

        tree.execute("dd", "if=/dev/zero", f"of={inside}/filler", status=1)
        found, figures = troubles(root)
        assert ("store" in found, figures["store_up"], figures["up"]) == (True, "0", "1")
        os.unlink(f"{inside}/filler")
        assert troubles(root)[1]["store_up"] == "1"

        with open(f"{inside}/hwtally.db", "r+b") as database:
            database.write(200 * b"x")
        found, figures = troubles(root)
        assert ("store" in found, figures["store_damaged_files"]) == (True, "1")


def test_the_verdict_of_an_admins_check_outlasts_a_restart(tree, api, scratch):
    with (
        running_daemon(tree, state=scratch) as daemon,
        grpc.insecure_channel(f"unix:{daemon.socket}") as channel,
    ):
        assert "calibration_check" not in daemon.client.run("export").stdout
        api.CalibrationsStub(channel).StoreCheck(api.StoreCheckRequest(has_passed=False, performance=0.5))
    with running_daemon(tree, state=scratch) as daemon:
        text = daemon.client.run("export").stdout
        assert "\nhwtally_calibration_check_passed 0\n" in text
        assert "\nhwtally_calibration_check_performance_ratio 0.5\n" in text
        assert "only 50% of its reference" in daemon.client.run("doctor").stdout
