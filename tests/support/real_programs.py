"""Programs and runtimes from Debian and PyPI, each with about a second of work times a scale."""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from support.paths import BUILD, SOURCE

INPUTS = SOURCE / "tests/programs/pin/real"
PYPI_PYTHON = BUILD / "real-programs/bin/python"


@dataclass(frozen=True)
class RealProgram:
    """Its lines are for a shell in an empty folder, with $INPUTS, $PYTHON, $TESTS and $SCALE."""

    line: str
    preparation: str = "true"
    is_quick: bool = False
    """It needs only the packages of all tests."""
    is_placed: bool = True
    """It has a busy thread for each CPU, and no later idle ones, so each of them is pinned."""
    has_fixed_threads: bool = True

    def prepare(self, folder, scale):
        """Gives the command."""
        settings = f"INPUTS='{INPUTS}' PYTHON='{PYPI_PYTHON}' TESTS='{BUILD}/tests' SCALE={scale}"
        start = f"cd '{folder}'; export {settings} GMX_MAXBACKUP=-1 OMPI_MCA_oob_tcp_if_include=lo; "
        subprocess.run(["sh", "-ec", start + self.preparation], check=True, capture_output=True)
        # A file, since LIKWID's likwid-pin splits a quoted argument.
        (script := Path(folder, "start")).write_text(f"{start} exec {self.line}\n")
        return ["sh", str(script)]


_NUMBERS = "seq 1000000 >numbers"
_WATER = (
    "gmx genconf -f /usr/share/gromacs/top/spc216.gro -nbox 2 2 2 -o water.gro;"
    'gmx grompp -f "$INPUTS/water.mdp" -p "$INPUTS/water.top" -c water.gro'
)


def _gromacs(options, **more):
    return RealProgram(f"gmx mdrun {options} -nsteps $((300 * SCALE)) -noconfout", _WATER, **more)


def _go(flags):
    build = f'GOCACHE=$TESTS/go-cache go build -ldflags="{flags}" "$INPUTS/parallel.go"'
    return RealProgram("./parallel $SCALE", build, is_placed=False, has_fixed_threads=False)


REAL_PROGRAMS = {
    "xz": RealProgram(
        "xz -T0 -1 --block-size=1MiB -kf numbers", "seq $((3000000 * SCALE)) >numbers", is_quick=True
    ),
    "make": RealProgram(
        'make -j"$(nproc)" -f "$INPUTS/Makefile"', _NUMBERS, is_quick=True, has_fixed_threads=False
    ),
    "tbb": RealProgram('"$TESTS/pin-tbb" $SCALE', is_quick=True),
    "multiprocessing": RealProgram(f'{sys.executable} "$INPUTS/pool.py" $SCALE', is_quick=True),
    "joblib": RealProgram(f'{sys.executable} "$INPUTS/jobs.py" $SCALE', is_quick=True),
    "gromacs-ranks": _gromacs("-ntmpi 2 -ntomp 1"),
    "gromacs-ranks-alone": _gromacs("-ntmpi 2"),
    "gromacs-team": _gromacs("-ntmpi 1"),
    "gromacs-serial": _gromacs("-nt 1"),
    # Debian's has no OpenMP. Unbound, its ranks are programs side by side.
    "lammps": RealProgram(
        "mpirun --allow-run-as-root --mca pml ob1 --mca btl self,vader --use-hwthread-cpus "
        '--bind-to none -n 2 lmp -var scale $SCALE -screen none -in "$INPUTS/melt.lammps"'
    ),
    "scikit-learn": RealProgram('"$PYTHON" "$INPUTS/kmeans.py" $SCALE'),
    "scipy": RealProgram('"$PYTHON" "$INPUTS/lu.py" $SCALE', is_placed=False),
    "numba": RealProgram('"$PYTHON" "$INPUTS/prange.py" $SCALE', is_placed=False),
    "rust": RealProgram("./parallel $SCALE", 'rustc -O "$INPUTS/parallel.rs"'),
    "go": _go(""),
    "go-without-id": _go("-buildid="),
    "go-static": _go("-linkmode=external -extldflags=-static"),
    "java": RealProgram(
        "java Parallel $SCALE", 'javac -d . "$INPUTS/Parallel.java"', is_placed=False, has_fixed_threads=False
    ),
}
