"""Which installed file goes into which package, and what it links with."""

import os
import shutil
import subprocess
import sys
from fnmatch import fnmatch
from pathlib import Path

# Paths below the prefix. A file goes into the first package that matches.
PATTERNS = (
    ("hwtally", "share/doc/* lib/hwtally/libraries/*"),
    ("hwtally-likwid", "libexec/hwtally/likwid/*"),
    ("hwtally-dev", "include/* lib/cmake/* lib/pkgconfig/* share/hwtally/proto/*"),
    ("hwtally-dev", "lib/*.a lib/libhwtally.so lib/libhwtally-marker.so"),
    ("hwtally-daemon", "sbin/* libexec/*accessd share/man/man8/* share/hwtally/accessd.toml *slurm* *spank*"),
    ("hwtally-daemon", "lib/systemd/* lib/sysusers.d/* lib/tmpfiles.d/* lib/udev/* share/dbus-1/*"),
    ("hwtally-daemon", "share/hwtally/systemd/* share/hwtally/prometheus/* share/hwtally/grafana/*"),
    ("hwtally", "*"),
)
# The distributions' own places.
MOVES = {
    "deb": {
        "share/hwtally/python/": "lib/python3/dist-packages/",
        "share/zsh/site-functions/": "share/zsh/vendor-completions/",
    },
    "portable": {"lib/pkgconfig/": "share/pkgconfig/"},  # each release has a Python of its own
    "rpm": {
        "share/hwtally/python/": f"lib/python3.{sys.version_info.minor}/site-packages/",
        "lib/pkgconfig/": "share/pkgconfig/",  # pkg-config skips /usr/lib where libraries are in /usr/lib64
    },
}
# These are of use only where MPI or Slurm is installed anyway, so their libraries are no dependencies.
OPTIONAL_PROGRAMS = "*/hwtally-mpi-probe *spank*"


def _matches(name: str, patterns: str) -> bool:
    return any(fnmatch(name, pattern) for pattern in patterns.split())


def _files_below(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_symlink() or path.is_file())


def install(build: Path, folder: Path, prefix: str = "usr") -> Path:
    """Returns the prefix, below the folder."""
    command = ["cmake", "--install", str(build), "--prefix", f"/{prefix}", "--strip"]
    subprocess.run(command, env=os.environ | {"DESTDIR": str(folder)}, stdout=subprocess.DEVNULL, check=True)
    return folder / prefix


def sort_files(prefix: Path, folder: Path, kind: str) -> list[Path]:
    """Gives each package that has files a root of its own, with its name."""
    for file in _files_below(prefix):
        name = str(file.relative_to(prefix))
        root = folder / next(package for package, patterns in PATTERNS if _matches(name, patterns))
        for old, new in MOVES[kind].items():
            name = new + name.removeprefix(old) if name.startswith(old) else name
        targets = [root / "usr" / name]
        if name == "share/hwtally/accessd.toml":
            targets.append(root / "etc/hwtally/accessd.toml")
        for target in targets:
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(file, target, follow_symlinks=False)
    if pages := list(folder.glob("*/usr/share/man/*/*")):
        subprocess.run(["gzip", "-9n", *pages], check=True)
    return sorted(folder.iterdir())


def linked_packages(root: Path, prefix: Path, scratch: Path) -> list[str]:
    """Debian's. CPack can ask dpkg-shlibdeps too, but can't leave the optional programs out."""
    programs = [
        file
        for file in _files_below(root)
        if not file.is_symlink()
        and file.read_bytes().startswith(b"\x7fELF")
        and not _matches(str(file.relative_to(root)), OPTIONAL_PROGRAMS)
    ]
    if not programs:
        return []
    (root / "DEBIAN").mkdir()  # which tells it where $ORIGIN is
    (scratch / "debian").mkdir()
    (scratch / "debian/control").touch()
    command = ["dpkg-shlibdeps", "-O", "--warnings=0", "--ignore-missing-info", f"-l{prefix}/lib"]
    found = subprocess.check_output([*command, *programs], cwd=scratch, text=True)
    (root / "DEBIAN").rmdir()
    names = found.strip().removeprefix("shlibs:Depends=").split(", ")
    return [name for name in names if name and not name.startswith("hwtally")]
