"""The arm64 guest: Debian's kernel and its PMU driver, on a PMU that QEMU emulates."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

from guests.rig.debian import Archive
from guests.rig.host import GUESTS, SOURCE, GuestError, run
from guests.rig.initramfs import write_initramfs
from guests.rig.machine import Guest, booted

_FOLDER = GUESTS / "arm64"
_ARCHIVE = Archive("arm64", _FOLDER)
_INITRAMFS = _FOLDER / "initramfs.cpio"


def _packages() -> set[str]:
    """The libraries of the host's build, but for MPI, which is large and optional."""
    lists = (SOURCE / "scripts/packages").glob("build*.txt")
    names = {line for file in lists for line in file.read_text().splitlines() if not line.startswith("#")}
    libraries = {name for name in names if name.endswith("-dev") and "mpi" not in name}
    return libraries | {"busybox-static", "libc6-dev", "libstdc++-12-dev"}


def build() -> None:
    _ARCHIVE.kernel()
    sysroot = _ARCHIVE.root("sysroot", _packages())
    source, folder = SOURCE / "tests/guests", _FOLDER / "build"
    if not (folder / "build.ninja").exists():
        toolchain = ["--toolchain", f"{source}/arm64.cmake", f"-DCMAKE_SYSROOT={sysroot}"]
        run("cmake", "-G", "Ninja", "-S", source, "-B", folder, *toolchain)
    if subprocess.run(["cmake", "--build", folder, "--target", "guest"]).returncode != 0:
        raise GuestError("the build for arm64 failed")
    write_initramfs(_INITRAMFS, folder / "hwtally", sysroot, "aarch64-linux-gnu")


@contextmanager
def boot() -> Iterator[Guest]:
    """One instruction takes one cycle and one nanosecond. QEMU counts the instructions of all CPUs as one, so
    counts are exact only while CPU 1 stays offline, as it is at first."""
    if not _INITRAMFS.exists():
        raise GuestError("the arm64 guest is not built; run tests/guests/build")
    machine = "qemu-system-aarch64 -accel tcg -icount shift=0 -M virt -cpu neoverse-n1 -smp 2 -m 1024"
    options = "console=ttyAMA0 quiet panic=-1 maxcpus=1 mitigations=off cryptomgr.notests"
    with booted(
        [*machine.split(), "-kernel", _ARCHIVE.kernel(), "-initrd", _INITRAMFS, "-append", options]
    ) as guest:
        yield guest
