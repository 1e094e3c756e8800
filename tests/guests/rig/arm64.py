"""The arm64 guest: Debian's kernel and its PMU driver, on a PMU that QEMU emulates."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from guests.rig.debian import Archive
from guests.rig.host import GUESTS, SOURCE, GuestError, run
from guests.rig.initramfs import write_initramfs
from guests.rig.machine import Guest, booted

FOLDER = GUESTS / "arm64"
ARCHIVE = Archive("arm64", FOLDER)
BUILD = FOLDER / "build/hwtally"
TRIPLET = "aarch64-linux-gnu"
_INITRAMFS = FOLDER / "initramfs.cpio"


def _packages() -> set[str]:
    """The libraries of the host's build, but for MPI, which is large and optional."""
    lines = (SOURCE / "scripts/packages/build.txt").read_text().splitlines()
    names = {line for line in lines if not line.startswith("#")}
    libraries = {name for name in names if name.endswith("-dev") and "mpi" not in name}
    return libraries | {"busybox-static", "libc6-dev", "libstdc++-12-dev"}


def sysroot() -> Path:
    return ARCHIVE.root("sysroot", _packages())


def build() -> None:
    ARCHIVE.kernel()
    libraries = sysroot()
    source, folder = SOURCE / "tests/guests", BUILD.parent
    if not (folder / "build.ninja").exists():
        toolchain = ["--toolchain", f"{source}/arm64.cmake", f"-DCMAKE_SYSROOT={libraries}"]
        run("cmake", "-G", "Ninja", "-S", source, "-B", folder, *toolchain)
    if subprocess.run(["cmake", "--build", folder, "--target", "guest"]).returncode != 0:
        raise GuestError("the build for arm64 failed")
    write_initramfs(_INITRAMFS, BUILD, libraries, TRIPLET)


@contextmanager
def boot(initramfs: Path = _INITRAMFS, clock: str = "sleep=on", more_options: str = "") -> Iterator[Guest]:
    """One instruction takes one cycle and one nanosecond. QEMU counts the instructions of all CPUs as one, so
    counts are exact only while CPU 1 stays offline, as it is at first."""
    if not initramfs.exists():
        raise GuestError("the arm64 guest is not built; run tests/guests/build")
    machine = (
        f"qemu-system-aarch64 -accel tcg -icount shift=0,{clock} -M virt -cpu neoverse-n1 -smp 2 -m 1024"
    )
    options = f"console=ttyAMA0 quiet panic=-1 maxcpus=1 mitigations=off cryptomgr.notests {more_options}"
    with booted(
        [*machine.split(), "-kernel", ARCHIVE.kernel(), "-initrd", initramfs, "-append", options]
    ) as guest:
        yield guest
