"""Cycles per pair of markers by group and thread count, beside two bare group reads and PAPI's region API."""

import os
import subprocess
import tempfile
from pathlib import Path

from timing import BUILD, HWTALLY, print_ratio

SOURCE = Path(__file__).resolve().parents[2]
PAPI_EVENTS = "perf::TASK-CLOCK,perf::PAGE-FAULTS,perf::CONTEXT-SWITCHES,perf::CPU-MIGRATIONS"


def compile_program(folder: Path) -> Path:
    program = folder / "marker-pairs"
    includes = [f"-I{SOURCE}", f"-I{SOURCE}/client/include"]
    libraries = [f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", "-lhwtally-marker", "-lpapi", "-pthread"]
    subprocess.run(
        ["cc", "-O2", *includes, SOURCE / "tests/bench/marker_pairs.c", "-o", program, *libraries], check=True
    )
    return program


def pair_cycles(program: Path, group: str | None, regions: int, threads: int, *pattern: int) -> list[float]:
    """Of the markers, the bare reads and PAPI."""
    cpus = ",".join(map(str, sorted(os.sched_getaffinity(0))[:threads]))
    launcher = ["stat", "-m", "-g", group, "-o", os.devnull, "-C", cpus] if group else ["pin", "-c", cpus]
    variables = {**os.environ, "PAPI_EVENTS": PAPI_EVENTS, "PAPI_OUTPUT_DIRECTORY": str(program.parent)}
    command = [HWTALLY, *launcher, str(program), *map(str, (regions, threads, *pattern))]
    return [float(word) for word in subprocess.check_output(command, env=variables, text=True).split()]


def main() -> None:
    all_cpus = len(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory(prefix="hwtally-") as folder:
        program = compile_program(Path(folder))
        print(f"a pair without stat -m: {pair_cycles(program, None, 1, 1)[0]:.1f} cycles (at most 10)")
        for regions, threads in ((1, 1), (1000, 1), (1, all_cpus), (1000, all_cpus)):
            case = f"{regions} regions, {threads} threads"
            ours, _, papi = pair_cycles(program, "TIME", regions, threads)
            if papi:
                print_ratio(f"TIME, {case} / PAPI", ours, papi, 1 / 60, "cycles")
            else:
                print(f"TIME, {case}: {ours:.0f} cycles; PAPI does not count on this CPU")
            ours, bare, papi = pair_cycles(program, "SW", regions, threads)
            beside = f" (PAPI: {papi / bare:.2f})" if papi else ""
            print_ratio(f"SW, {case} / two reads{beside}", ours, bare, 1 / 20, "cycles")
        for every in (1, 2, 3, 5, 8, 32):
            ours, bare, alone = pair_cycles(program, "SW", 1, 1, every, 1)
            print_ratio(
                f"SW, a fault in one pair of {every} / two reads", ours - alone, bare - alone, 1.1, "cycles"
            )
        ours, bare, alone = pair_cycles(program, "SW", 1, 1, 1, 0)
        print_ratio("SW, a sleep in each pair / the same with two reads", ours, bare, 1.1, "cycles")
        ours, bare, _ = pair_cycles(program, "SW", 1, 1, 1, 1000)
        print_ratio("SW, 1,000 faults in a pair / the same with two reads", ours, bare, 1.02, "cycles")


if __name__ == "__main__":
    main()
