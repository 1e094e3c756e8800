"""How much a user who floods or stalls the daemon slows another's calls. Arguments: a hog, idle or busy."""

import itertools
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from support.daemon import cpu_seconds, descriptors_of, wait_until
from support.load import FLOODS, REFUSED_HOGS, checking_client, hog
from support.tree import Tree
from timing import BUILD, print_ratio, running_daemon

ALTERNATIONS = int(os.environ.get("HWTALLY_LOAD_ALTERNATIONS", 4))
ROUNDS = 60
VICTIM = 60000
PAUSE_MS = 20  # any faster, its own share would make the quiet calls slow, and the ratio look good


def tree_beside(socket: Path) -> Any:
    """Other users may not be able to read the build."""
    for pattern in ("tests/load-*", "lib/libhwtally.so*"):
        folder = socket.parent / Path(pattern).parent
        folder.mkdir()
        for file in BUILD.glob(pattern):
            shutil.copy(file, folder)
    subprocess.run(["chmod", "-R", "a+rX", socket.parent], check=True)
    return Tree(socket.parent).with_variables(HWTALLY_SOCKET=socket)


def p99(times: list[int]) -> float:
    return statistics.quantiles(times, n=100)[-1]


@contextmanager
def every_cpu_busy() -> Iterator[None]:
    """As under a job, whose processes have a group of their own in the scheduler."""
    with ExitStack() as stack:
        for cpu in os.sched_getaffinity(0):
            command = ["taskset", "-c", str(cpu), "sh", "-c", "while :; do :; done"]
            stack.callback(stack.enter_context(subprocess.Popen(command, start_new_session=True)).kill)
        yield


def compare(kind: str, node: str, pid: int, tree: Any) -> None:
    quiet: list[int] = []
    disturbed: list[int] = []
    used = seconds = 0.0
    with checking_client(tree.as_user(VICTIM), 0, PAUSE_MS, "times") as victim:
        victim.run(0)
        descriptors = descriptors_of(pid)
        for uid in range(60001, 60001 + ALTERNATIONS):  # so that each hog begins without a debt
            quiet += victim.run(ROUNDS)
            with hog(tree.as_user(uid), kind):
                before, began = cpu_seconds(pid), time.monotonic()
                disturbed += victim.run(ROUNDS)
                used += cpu_seconds(pid) - before
                seconds += time.monotonic() - began
            wait_until(lambda: descriptors_of(pid) <= descriptors, "the hog's connections are closed")
    label = f"{node} node, p99 with {kind} (daemon {100 * used / seconds:.0f}%) / alone"
    print_ratio(label, p99(disturbed), p99(quiet), 3, "us")


def main() -> None:
    if os.geteuid() != 0:
        return print("the benchmark of load needs root, to be two users")
    for node, kind in itertools.product(("idle", "busy"), FLOODS + REFUSED_HOGS):
        if not set(sys.argv[1:]) <= {kind, node}:
            continue
        with every_cpu_busy() if node == "busy" else nullcontext(), running_daemon() as (pid, variables):
            compare(kind, node, pid, tree_beside(Path(variables["HWTALLY_SOCKET"])))


if __name__ == "__main__":
    main()
