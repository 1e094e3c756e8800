"""A collector's round through liblikwid, beside LIKWID's where that starts, else bare system calls."""

import os
import statistics
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path

from timing import BUILD, print_ratio, running_daemon

SOURCE = Path(__file__).with_name("liblikwid_rounds.c")
HOME = BUILD / "libexec/hwtally/likwid"
ALLOWANCE_MS = 2


def round_ms(program: Path, group: str | None, variables: Mapping[str, str]) -> float | None:
    command = [str(program), "100", *([group] if group else [])]
    done = subprocess.run(
        command, env={**os.environ, **variables}, capture_output=True, text=True, check=False
    )
    return float(done.stdout) if done.returncode == 0 else None


def compare(label: str, ours: Path, peer: Path | None, variables: Mapping[str, str]) -> None:
    group, peers_group = ("BRANCH", "BRANCH") if peer else ("SW", None)
    pairs = [
        (round_ms(ours, group, variables), round_ms(peer or ours, peers_group, variables)) for _ in range(5)
    ]
    times = [[time for time in column if time is not None] for column in zip(*pairs, strict=True)]
    if min(map(len, times)) < len(pairs):
        print(f"{label}: a round failed; it needs the right to count whole CPUs")
        return
    own, other = map(statistics.median, times)
    print_ratio(
        f"{label} / {'LIKWID' if peer else 'bare system calls'}", own, other, 2 + ALLOWANCE_MS / other
    )


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="hwtally-") as folder:
        ours, theirs = Path(folder, "ours"), Path(folder, "theirs")
        flags = [f"-I{HOME}/include", f"-L{HOME}/lib", f"-Wl,-rpath,{HOME}/lib"]
        subprocess.run(["cc", "-O2", SOURCE, *flags, "-llikwid", "-o", ours], check=True)
        built = subprocess.run(
            ["cc", "-O2", SOURCE, "-llikwid", "-o", theirs], capture_output=True, check=False
        )
        peer = theirs if built.returncode == 0 and round_ms(theirs, "BRANCH", {}) else None
        with running_daemon("--state", Path(folder, "state")) as (_, variables):
            compare(f"a round on {os.cpu_count()} CPUs", ours, peer, variables)
        compare("with a private daemon", ours, peer, {})


if __name__ == "__main__":
    main()
