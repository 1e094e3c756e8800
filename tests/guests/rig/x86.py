"""The x86 guest: Debian's kernel and its msr driver, with the host's build. QEMU keeps what is written to MSR
0x1a0, for each CPU apart, and drops writes to the others that hwtally knows."""

import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from guests.rig.debian import Archive
from guests.rig.host import GUESTS
from guests.rig.initramfs import PREFIX, write_initramfs
from guests.rig.machine import Guest, booted

_ARCHIVE = Archive("amd64", GUESTS / "x86")
MSR_MODULE = PREFIX / "lib/msr.ko"
RAM_DISK_MODULE = PREFIX / "lib/brd.ko"


@contextmanager
def packed(installed: Path, more: Mapping[Path, str] | None = None) -> Iterator[tuple[Path, Path]]:
    """The kernel and an initramfs, with more files by folder. The first call fetches Debian's packages."""
    kernel = _ARCHIVE.kernel("arch/x86/kernel/msr.ko", "drivers/block/brd.ko")
    tools = _ARCHIVE.root("tools", ["msr-tools"])
    with tempfile.TemporaryDirectory() as name:
        tree, image = Path(name) / "tree", Path(name) / "initramfs.cpio"
        for source, place in {
            installed / "bin/hwtally": "bin",
            installed / "sbin/hwtally-accessd": "sbin",
            installed / "libexec/hwtally-private-accessd": "libexec",
            tools / "usr/sbin/rdmsr": "sbin",
            kernel.with_name("msr.ko"): "lib",
            kernel.with_name("brd.ko"): "lib",
            **(more or {}),
        }.items():
            (tree / place).mkdir(parents=True, exist_ok=True)
            shutil.copy(source, tree / place)
        shutil.copytree(installed / "share/hwtally", tree / "share/hwtally")
        write_initramfs(image, tree, Path("/"), "x86_64-linux-gnu")
        yield kernel, image


@contextmanager
def boot(files: tuple[Path, Path], cpu: str, cpus: int = 2) -> Iterator[Guest]:
    """Two sockets. The msr module is not loaded yet. bob is in the group hwtally-tune."""
    machine = f"qemu-system-x86_64 -accel tcg -M q35 -vga none -cpu {cpu} -smp {cpus},sockets=2 -m 512"
    options = "console=ttyS0 quiet panic=-1 mitigations=off cryptomgr.notests no_timer_check"
    with booted([*machine.split(), "-kernel", files[0], "-initrd", files[1], "-append", options]) as guest:
        guest.output("ln -s lib /lib64; echo hwtally-tune:x:901:bob >>/etc/group")
        yield guest
