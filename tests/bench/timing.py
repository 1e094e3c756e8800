"""Times whole commands beside a peer. Runs are interleaved, so that noise hits all alike."""

import os
import socket as sockets
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

BUILD = Path(os.environ.get("HWTALLY_BUILD", Path(__file__).resolve().parents[2] / "build"))
HWTALLY = str(BUILD / "bin" / "hwtally")

Command = tuple[Sequence[str], Mapping[str, str]]
"""The arguments, and variables to add to the environment."""


def run_seconds(command: Command) -> float:
    arguments, variables = command
    environment = {**os.environ, **variables}
    silence = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_WRONLY, 0) for stream in (1, 2)]
    start = time.perf_counter()
    _, status = os.waitpid(
        os.posix_spawnp(arguments[0], list(arguments), environment, file_actions=silence), 0
    )
    seconds = time.perf_counter() - start
    if status != 0:
        raise SystemExit(f"{' '.join(arguments)} failed; run it alone to see why")
    return seconds


def median_seconds(commands: Sequence[Command], rounds: int) -> list[float]:
    times = [[run_seconds(command) for command in commands] for _ in range(rounds + 1)]
    return [statistics.median(column) for column in zip(*times[1:], strict=True)]


def paired_ratios(
    seconds: Callable[[list[str]], float], base: list[str], others: Sequence[list[str]], rounds: int
) -> list[list[float]]:
    """For each of the others, its time in each round over the mean of the base's runs before and after it."""
    ratios: list[list[float]] = [[] for _ in others]
    before = seconds(base)
    for _ in range(rounds):
        for own, other in zip(ratios, others, strict=True):
            between, after = seconds(other), seconds(base)
            own.append(2 * between / (before + after))
            before = after
    return ratios


def print_ratio(label: str, ours: float, peer: float, target: float, unit: str = "ms") -> None:
    verdict = "met" if ours / peer <= target else "MISSED"
    print(
        f"{label:<58}{ours:9.2f} /{peer:9.2f} {unit} = {ours / peer:6.3f}  (at most {target:.3g}: {verdict})"
    )


def is_listening(path: Path) -> bool:
    with sockets.socket(sockets.AF_UNIX) as probe:
        return probe.connect_ex(str(path)) == 0


@contextmanager
def running_daemon(*options: str | Path) -> Iterator[tuple[int, dict[str, str]]]:
    """Gives its pid, and the variables that lead a client to it."""
    with tempfile.TemporaryDirectory(prefix="hwtally-") as folder:
        socket = Path(folder, "accessd.sock")
        with subprocess.Popen(
            [BUILD / "sbin" / "hwtally-accessd", "--socket", socket, *options], stderr=subprocess.DEVNULL
        ) as daemon:
            try:
                while not is_listening(socket) and daemon.poll() is None:
                    time.sleep(0.01)
                yield daemon.pid, {"HWTALLY_SOCKET": str(socket)}
            finally:
                daemon.terminate()
