"""Start-up of `hwtally pin` and `hwtally topology` beside their peers, and what pinning costs a program."""

import os

from timing import BUILD, HWTALLY, median_seconds, print_ratio

ROUNDS = 200


def compare(ours: list[str], peer: list[str], target: float, rounds: int = ROUNDS) -> None:
    # In any other locale, taskset spends a quarter of its time on loading that.
    locale = {"LC_ALL": "C"}
    our_seconds, peer_seconds = median_seconds([([HWTALLY, *ours], locale), (peer, locale)], rounds)
    print_ratio(f"{' '.join(ours)} / {peer[0]}", 1000 * our_seconds, 1000 * peer_seconds, target)


def print_thread_cost(cpus: str, name: str) -> None:
    threads = 2000
    program = [str(BUILD / "tests" / name), "e" * threads]
    starters = [
        ["taskset", "-c", cpus],
        [HWTALLY, "pin", "-c", cpus],
        [HWTALLY, "pin", "-c", cpus, "--check"],
    ]
    seconds = median_seconds([(starter + program, {}) for starter in starters], 9)
    plain, pinned, checked = (1e6 * each / threads for each in seconds)
    print(f"{name}, us to start and join one: taskset {plain:.0f}, pin {pinned:.0f}, --check {checked:.0f}")


def main() -> None:
    allowed = [str(cpu) for cpu in sorted(os.sched_getaffinity(0))]
    one, two = allowed[0], ",".join(allowed[:2])
    compare(["pin", "-c", one, "true"], ["taskset", "-c", one, "true"], 2)
    compare(["pin", "-c", two, "true"], ["taskset", "-c", two, "true"], 2)
    compare(["pin", "-c", "S0:0", "true"], ["hwloc-bind", "package:0.core:0", "true"], 0.33)
    compare(["topology"], ["likwid-topology"], 0.2, 20)
    compare(["topology", "-c", "-g"], ["likwid-topology", "-c", "-g"], 0.2, 20)
    print_thread_cost(two, "pin-threads")
    print_thread_cost(two, "pin-threads-static")


if __name__ == "__main__":
    main()
