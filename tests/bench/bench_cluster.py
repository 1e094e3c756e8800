"""The index of a million jobs on 2,000 made-up nodes: how fast it takes records in, in how much memory, and
how long each question takes. An argument is another number of jobs.

Records come as they do on a cluster, with the nodes' logs, and leave the spool once they are in the index.
"""

import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from support.api import generate_api
from support.daemon import status_field
from support.paths import SOURCE
from support.spools import HOUR_NS, made_up_job
from timing import HWTALLY, median_seconds, print_ratio, running_daemon

NODES, USERS, ROUND = 2000, 500, 20_000
YEAR_NS = 360 * 24 * HOUR_NS
QUESTIONS = [
    "list --all-nodes",
    *(f"list --all-nodes --sort {key}" for key in ("waste", "cpu", "memory", "energy")),
    "list --all-nodes --sort waste --tasks",
    "list --all-nodes --sort waste --since 7d",
    "list --all-nodes --sort waste --user 1007",
    "list --all-nodes --sort waste --account project3 --partition cpu",
    *(f"summary --by {key}" for key in ("user", "account", "partition", "node")),
    "summary --by node --partition cpu --since 30d",
]


class Cluster:
    """A third of its jobs are tasks of arrays. Of the others, a tenth has 4 nodes, and 1 in 2,000 has 256."""

    def __init__(self, api: Any, spool: Path, jobs: int) -> None:
        self.api, self.spool, self.jobs, self.records = api, spool, jobs, 0
        self.random, self.first_ns = random.Random(1), time.time_ns() - YEAR_NS
        # 64 cores, and a real record's groups, which the index has to read and leave aside.
        real = api.Job.FromString((SOURCE / "tests/compatibility/precisions/spool/7/n01.job").read_bytes())
        job = made_up_job(api, "", "", HOUR_NS, cores=64, watts=300, memory=(1, 2**37))
        job.groups.extend(real.groups)
        job.total.groups.extend(real.total.groups)
        self.common = job.SerializeToString()
        (spool / ".log").mkdir()

    def end_jobs(self, numbers: range) -> None:
        logs: dict[str, list[int]] = {}
        for number in numbers:
            is_task, draw = number // 50 % 3 == 0, self.random.random()
            user = number // 50 * 7 % USERS if is_task else self.random.randrange(USERS)
            width = 1 if is_task or draw > 0.1 else 4 if draw > 0.0005 else 256
            first, elapsed_ns = self.random.randrange(NODES - width + 1), int(HOUR_NS * (1 + 20 * draw))
            job = self.api.Job(
                id=str(number),
                uid=1000 + user,
                started_unix_ns=self.first_ns + YEAR_NS * number // self.jobs - elapsed_ns,
                elapsed_ns=elapsed_ns,
                nodes=f"n[{first}-{first + width - 1}]",
                cpu_time={"value": 64 * elapsed_ns / 1e9 * self.random.random()},
                peak_memory={"value": 2**37 * self.random.random()},
                description={"account": f"project{user % 80}", "partition": ("cpu", "fat", "gpu")[user % 3]},
            )
            job.description.array_id = str(number // 50 * 50) if is_task else ""
            os.mkdir(f"{self.spool}/{number}")
            for node in range(first, first + width):
                job.host = f"n{node}"
                with open(f"{self.spool}/{number}/n{node}.job", "wb") as file:
                    file.write(self.common + job.SerializeToString())  # the later fields stand
                logs.setdefault(job.host, []).append(number)
            self.records += width
        for host, written in logs.items():
            with open(f"{self.spool}/.log/{host}", "a") as log:
                log.write("".join(f"\n{number}\n" for number in written))


def fill_index(cluster: Cluster, pid: int, variables: dict[str, str]) -> None:
    rates, peaks_mb = [], []
    for first in range(0, cluster.jobs, ROUND):
        records = cluster.records
        cluster.end_jobs(range(first, min(first + ROUND, cluster.jobs)))
        newest = str(min(first + ROUND, cluster.jobs) - 1)
        ask = [HWTALLY, "job", "list", "--all-nodes", "--tasks", "--csv", "--user", "0"]
        began = time.perf_counter()
        # A question does not wait for a long round, if the index was current a moment ago.
        while True:
            asked = time.perf_counter()
            subprocess.run(ask, env=os.environ | variables, stdout=subprocess.DEVNULL, check=True)
            if time.perf_counter() - asked < 1.9:
                break
        rates.append((cluster.records - records) / (time.perf_counter() - began))
        peaks_mb.append(int(status_field(pid, "VmHWM")) / 1000)
        for number in range(first, int(newest) + 1):
            shutil.rmtree(f"{cluster.spool}/{number}")
    print(f"{cluster.records} records")
    print("peak memory [MB] on the way:", *(f"{peak:.0f}" for peak in peaks_mb[:: len(peaks_mb) // 10 or 1]))
    print_ratio("2,000 records a second / those of the slowest round", 2000, min(rates), 1, "")
    print_ratio(
        "peak memory at the end / after a tenth", peaks_mb[-1], peaks_mb[len(peaks_mb) // 10], 1.1, "MB"
    )


def main() -> None:
    jobs = int(sys.argv[1]) if sys.argv[1:] else 1_000_000
    with (
        tempfile.TemporaryDirectory(prefix="hwtally-", dir="/var/tmp") as name,
        tempfile.TemporaryDirectory(prefix="hwtally-", dir="/dev/shm") as spool,
    ):
        state = Path(name)
        (state / "share/hwtally").mkdir(parents=True)
        (state / "share/hwtally/proto").symlink_to(SOURCE / "proto")
        (state / "accessd.toml").write_text(f'jobs.spool = "{spool}"')
        cluster = Cluster(generate_api(state, state), Path(spool), jobs)
        with running_daemon("--state", state, "--config", state / "accessd.toml") as (pid, variables):
            fill_index(cluster, pid, variables)
            summary = [HWTALLY, "job", "summary", "--by", "partition", "--csv"]
            rows = subprocess.check_output(summary, env=os.environ | variables, text=True).splitlines()[1:]
            if (found := sum(int(row.split(",")[1]) for row in rows)) != jobs:
                raise SystemExit(f"the index has {found} jobs")
            print(f"{jobs} jobs in {(state / 'hwtally-index.db').stat().st_size / 1e6:.0f} MB")
            commands = [([HWTALLY, "job", *question.split()], variables) for question in QUESTIONS]
            for question, seconds in zip(QUESTIONS, median_seconds(commands, 3), strict=True):
                print_ratio(f"job {question} / its limit", 1000 * seconds, 1000, 1)


if __name__ == "__main__":
    main()
