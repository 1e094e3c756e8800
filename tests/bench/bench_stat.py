"""Start-up of `hwtally stat` beside `perf stat`, and the idle daemon's memory.

Arguments name further trees to time beside the build, such as the unpacked portable archive.
"""

import sys
from pathlib import Path

from timing import HWTALLY, median_seconds, print_ratio, running_daemon

ROUNDS = 100


def resident_megabytes(pid: int) -> float:
    fields = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return int(fields["VmRSS"].split()[0]) * 1024 / 1e6


def main() -> None:
    ours = [HWTALLY, "stat", "-g", "SW", "true"]
    with running_daemon() as (pid, variables):
        commands = [(ours, variables), (ours, {}), (["perf", "stat", "-e", "task-clock", "true"], {})]
        for tree in sys.argv[1:]:
            commands += [([f"{tree}/bin/hwtally", *ours[1:]], own) for own in (variables, {})]
        served, private, perf, *others = (1000 * seconds for seconds in median_seconds(commands, ROUNDS))
        print_ratio("stat -g SW true, with a daemon running / perf stat", served, perf, 0.33)
        print_ratio("stat -g SW true, with a private daemon / perf stat", private, perf, 1.2)
        for tree, with_daemon, alone in zip(sys.argv[1:], others[::2], others[1::2], strict=True):
            print_ratio(f"{tree}, with the daemon / the build", with_daemon, served, 1)
            print_ratio(f"{tree}, with a private daemon / the build", alone, private, 1)
        print(f"the idle daemon afterwards: {resident_megabytes(pid):.1f} MB resident (at most 30)")


if __name__ == "__main__":
    main()
