"""A root file system in memory: busybox, the agent, a build of hwtally, and the libraries that it loads."""

import re
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from guests.rig.host import GuestError, run

PREFIX = Path("/opt/hwtally")
_TREE = ("bin", "sbin", "lib", "libexec", "share", "tests")
_LOADED_ON_DEMAND = ("libdw.so.1", "libhwloc.so.15", "libmicrohttpd.so.12", "libpfm.so.4", "libgcc_s.so.1")
_USERS = """root:x:0:0::/:/bin/sh
alice:x:60001:60001::/tmp:/bin/sh
bob:x:60002:60002::/tmp:/bin/sh
"""
# Alice has only the rights that everyone has.
_GROUPS = """root:x:0:
alice:x:60001:
bob:x:60002:
hwtally:x:900:bob
"""


def write_initramfs(
    image: Path,
    build: Path | None,
    sysroot: Path,
    triplet: str,
    extend: Callable[[Path], None] = lambda root: None,
) -> None:
    """Without a build, extend() brings hwtally and all libraries."""
    with tempfile.TemporaryDirectory(dir=image.parent) as folder:
        root = Path(folder)
        for name in ("bin", "dev", "etc", "lib", "proc", "run", "sys", "tmp"):
            (root / name).mkdir()
        shutil.copy(sysroot / "bin/busybox", root / "bin")
        (root / "bin/sh").symlink_to("busybox")
        for script in ("init", "agent"):
            shutil.copy(Path(__file__).with_name(script), root)
        (root / "etc/passwd").write_text(_USERS)
        (root / "etc/group").write_text(_GROUPS)
        tree = root / PREFIX.relative_to("/")
        for part in _TREE:
            if build and (build / part).exists():
                # The links in share lead out of the build. Copies for the others would fill the memory.
                shutil.copytree(build / part, tree / part, symlinks=part != "share")
        extend(root)
        if build:
            _copy_libraries(tree, [sysroot / "lib" / triplet, sysroot / "usr/lib" / triplet], root / "lib")
        run("chmod", "-R", "a+rX", root)
        run("sh", "-c", 'find . | cpio --quiet -o -H newc -R 0:0 -O "$0"', image, cwd=root)


def _needed_by(file: Path) -> list[str]:
    with file.open("rb") as stream:
        is_elf = stream.read(4) == b"\x7fELF"
    return re.findall(r"\(NEEDED\).*\[(.*)\]", run("readelf", "--dynamic", file)) if is_elf else []


def _copy_libraries(tree: Path, folders: list[Path], destination: Path) -> None:
    wanted = [name for file in tree.rglob("*") if file.is_file() for name in _needed_by(file)]
    wanted += _LOADED_ON_DEMAND
    while wanted:
        name = wanted.pop()
        if (destination / name).exists() or (tree / "lib" / name).exists():
            continue
        library = next((folder / name for folder in folders if (folder / name).exists()), None)
        if library is None:
            raise GuestError(f"the guest lacks {name}; add its -dev package to scripts/packages/build.txt")
        wanted += _needed_by(Path(shutil.copy(library, destination / name)))
