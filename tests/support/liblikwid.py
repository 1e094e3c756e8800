"""What is built against liblikwid: hwtally's, and those of Debian's releases."""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from guests.rig.debian import Archive
from support.likwid import peer_file
from support.paths import BUILD, SOURCE

PROGRAMS = SOURCE / "tests/programs/liblikwid"


@dataclass(frozen=True)
class Library:
    headers: Path
    file: Path

    def build(self, source, program, *flags):
        """Without a run path. What Debian 13's library needs in turn is not there."""
        linked = [self.file, "-Wl,--allow-shlib-undefined", "-pthread"]
        subprocess.run(
            ["cc", "-D_GNU_SOURCE", f"-I{self.headers}", source, *linked, *flags, "-o", program], check=True
        )
        return program


def home_of(tree):
    return tree.prefix / "libexec/hwtally/likwid"


def ours(tree):
    return Library(home_of(tree) / "include", home_of(tree) / "lib/liblikwid.so")


def in_front(tree):
    """The tree, for programs that are to load hwtally's library."""
    return tree.with_variables(LD_LIBRARY_PATH=home_of(tree) / "lib")


def of_debian(release):
    """Of this machine's, or of one such as "trixie"."""
    root = (
        Path("/") if release == "installed" else Archive("amd64", BUILD / "likwid", release).package("likwid")
    )
    return Library(peer_file(root / "usr/include/likwid.h").parent, next(root.glob("usr/lib/*/liblikwid.so")))


def install_pylikwid(tree, folder):
    """From PyPI's source, which looks for LIKWID beside the folders on PATH."""
    pip = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-build-isolation",
        "--no-cache-dir",
        "--no-binary",
        ":all:",
    ]
    tree.with_variables(PATH=f"{tree.likwid_bin}:/usr/bin:/bin").execute(
        *pip, "--target", folder, "pylikwid==0.4.2"
    )
    return folder


def figures_of(output):
    """What bindings.py has printed: each name's values, one for each CPU."""
    rows = (line.split("|") for line in output.splitlines() if "|" in line)
    return {name: [float(value) for value in values] for name, *values in rows}
