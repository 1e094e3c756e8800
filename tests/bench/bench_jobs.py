"""What job monitoring costs the daemon, `job show` on a full store, and the descriptors of a large node."""

import contextlib
import os
import resource
import sqlite3
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from support.cgroups import mount_of, own_cgroups
from support.daemon import cpu_seconds
from timing import HWTALLY, median_seconds, print_ratio, running_daemon

JOBS = 64
LARGE_NODE = 384
STORED_JOBS = 100_000
# Software events rotate and are read like hardware's, and work on any machine.
GROUPS = ["SW", "task-clock,minor-faults,major-faults,context-switches,cpu-migrations,page-faults"]
CPUS = sorted(os.sched_getaffinity(0))


def hwtally(variables: dict[str, str], *arguments: object) -> None:
    subprocess.run([HWTALLY, *map(str, arguments)], env=os.environ | variables, check=True)


@contextlib.contextmanager
def busy_cgroups() -> Iterator[list[int]]:
    """Each has one process that spins on one CPU, and gives way to all other work. Gives those."""
    with own_cgroups() as parent, contextlib.ExitStack() as stack:
        pids = []
        for number in range(JOBS):
            spinner = stack.enter_context(subprocess.Popen(["sh", "-c", "while :; do :; done"]))
            stack.callback(spinner.kill)
            os.sched_setscheduler(spinner.pid, os.SCHED_IDLE, os.sched_param(0))
            os.sched_setaffinity(spinner.pid, [CPUS[number % len(CPUS)]])
            cgroup = parent.child(str(number))
            cgroup = cgroup.with_twin("memory") if mount_of("memory") else cgroup
            cgroup.add(spinner.pid)
            pids.append(spinner.pid)
        yield pids


def monitoring_share(state: Path, members: list[int], setting: str, seconds: int, cpus_each: int) -> float:
    """The daemon's use of one core, in percent."""
    (state / "accessd.toml").write_text(f"[jobs]\ngroups = {GROUPS}\n{setting}")
    with running_daemon("--state", state, "--config", state / "accessd.toml") as (pid, variables):
        for number, member in enumerate(members):
            cpus = ",".join(str(CPUS[(number + n) % len(CPUS)]) for n in range(min(cpus_each, len(CPUS))))
            hwtally(variables, "job", "start", number, "--pid", member, "--cpus", cpus)
        time.sleep(seconds / 6)
        before = cpu_seconds(pid)
        time.sleep(seconds)
        used: float = cpu_seconds(pid) - before
        for number in range(len(members)):
            hwtally(variables, "job", "stop", number)
    return 100 * used / seconds


def descriptors_of_large_node(state: Path, member: int) -> None:
    """From what a job takes on one CPU here. The tests open all of them, on a simulated node."""
    with running_daemon("--state", state) as (pid, variables):
        groups = [word for group in GROUPS for word in ("-g", group)]
        hwtally(variables, "job", "start", "one", "--pid", member, "--cpus", CPUS[0], *groups)
        files = subprocess.run(["ls", "-l", f"/proc/{pid}/fd"], capture_output=True, text=True).stdout
        hwtally(variables, "job", "stop", "one")
    needed = LARGE_NODE * files.count("[perf_event]")
    print_ratio(f"descriptors for {LARGE_NODE} CPUs / the default budget", needed, 128 * LARGE_NODE, 1, "")


def start_among_many(state: Path) -> None:
    """Of a daemon with one job, and of one with 500."""
    with own_cgroups() as parent, contextlib.ExitStack() as stack:
        commands = []
        for running in (1, 500):
            _, variables = stack.enter_context(running_daemon("--state", state / f"start-{running}"))
            for number in range(running):
                hwtally(
                    variables,
                    "job",
                    "start",
                    number,
                    "--cgroup",
                    parent.child(f"{running}-{number}"),
                    "-g",
                    "SW",
                )
            cgroup = parent.child(f"{running}-more")
            script = f"{HWTALLY} job start more --cgroup {cgroup} -g SW && {HWTALLY} job stop more"
            commands.append((["sh", "-c", script], variables))
        few, many = median_seconds(commands, 100)
    print_ratio("job start and stop beside 500 jobs / beside one", 1000 * many, 1000 * few, 1.1)


def fill_store(state: Path) -> None:
    """With copies of the oldest job, under other keys."""
    with contextlib.closing(sqlite3.connect(state / "hwtally.db")) as database, database:
        database.execute(
            "WITH RECURSIVE copy(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copy WHERE n < ?) "
            "INSERT INTO jobs SELECT started_ns - n, ended_ns - n, 'copy' || n, n % 1000, 0, "
            "record_checksum, series_checksum, record, series "
            "FROM copy, (SELECT * FROM jobs ORDER BY started_ns LIMIT 1)",
            [STORED_JOBS],
        )


def show_among_many(state: Path) -> None:
    fill_store(state)
    with running_daemon("--state", state) as (pid, variables):
        show = [HWTALLY, "job", "show", f"copy{STORED_JOBS // 2}"]
        commands = [(show, variables), ([*show, "--json"], variables), ([HWTALLY, "job", "list"], variables)]
        text, document, listing = (1000 * seconds for seconds in median_seconds(commands, 50))
        before = cpu_seconds(pid) + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        median_seconds(commands[:1], 49)
        used = cpu_seconds(pid) + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    print(f"job show takes {1000 * used / 50:.1f} ms of CPU time, in client and daemon together")
    megabytes = (state / "hwtally.db").stat().st_size / 1e6
    print(f"with {STORED_JOBS} stored jobs in {megabytes:.0f} MB; job list takes {listing:.1f} ms")
    print_ratio("job show / its limit", text, 20, 1)
    print_ratio("job show --json, with the samples / its limit", document, 20, 1)


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="hwtally-", dir="/var/tmp") as name:
        state = Path(name)
        with busy_cgroups() as members:
            for label, setting, seconds, cpus_each, limit in [
                ("on one CPU each, every second", "period_ms = 1000", 30, 1, 0.5),
                ("on two CPUs each, every second", "period_ms = 1000", 30, 2, 0.5),
                ("on two CPUs each, at the default period", "", 60, 2, 0.1),
            ]:
                share = monitoring_share(state, members, setting, seconds, cpus_each)
                print_ratio(f"{JOBS} jobs {label} / limit", share, limit, 1, "%")
            descriptors_of_large_node(state, members[0])
        show_among_many(state)
        start_among_many(state)


if __name__ == "__main__":
    main()
