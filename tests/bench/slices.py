"""Runs benchmarks in short turns, so that all of them meet the same load from the machine's other guests."""

import os
import re
import signal
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path

SLICE_SECONDS, SLICED_SECONDS = 0.01, 0.45


def loop_seconds(warm_up_seconds: float) -> float:
    """What is not sliced lies at the two ends of a timed loop."""
    return SLICED_SECONDS + 3 * warm_up_seconds


class Run:
    """A benchmark that is held within its timed loop, and knows for how long."""

    def __init__(self, command: Sequence[str], size_bytes: int, warm_up_cpu_seconds: float) -> None:
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
        self.held_seconds = 0.0
        while self.fact("statm", 1) * os.sysconf("SC_PAGESIZE") < size_bytes:
            time.sleep(0.005)
        warm = self.user_seconds() + warm_up_cpu_seconds
        while self.user_seconds() < warm:
            time.sleep(0.005)
        self.hold()

    def fact(self, file: str, field: int) -> int:
        if self.process.poll() is not None:
            raise SystemExit(f"{self.process.args!r} has ended before its loop")
        return int(Path(f"/proc/{self.process.pid}/{file}").read_text().split()[field])

    def user_seconds(self) -> float:
        return self.fact("stat", 13) / os.sysconf("SC_CLK_TCK")

    def hold(self) -> None:
        self.process.send_signal(signal.SIGSTOP)
        self.held_at = time.perf_counter()

    def release(self) -> None:
        self.held_seconds += time.perf_counter() - self.held_at
        self.process.send_signal(signal.SIGCONT)

    def finish(self) -> float | None:
        """Its MB/s while it ran; None if it may have been held outside its loop."""
        self.release()
        released = time.perf_counter()
        text = self.process.communicate()[0]
        seconds, rate = (
            float(re.findall(rf"^{label}[ (s)]*:\s+(\S+)", text, re.MULTILINE)[0])
            for label in ("Time", "MByte/s")
        )
        ran = seconds - self.held_seconds
        return (
            rate * seconds / ran if ran > SLICED_SECONDS and time.perf_counter() - released > 0.07 else None
        )


def sliced_rates(
    commands: Sequence[Sequence[str]], size_bytes: int, warm_up_cpu_seconds: float
) -> list[float | None]:
    runs = [Run(command, size_bytes, warm_up_cpu_seconds) for command in commands]
    for _ in range(round(SLICED_SECONDS / SLICE_SECONDS)):
        for run in runs:
            run.release()
            time.sleep(SLICE_SECONDS)
            run.hold()
    return [run.finish() for run in runs]
