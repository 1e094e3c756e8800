"""An x86 node as old as Enterprise Linux 8: Debian 11, with Linux 5.10, systemd 247 and Slurm 20.11.
It runs the portable archive."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from guests.rig import cluster
from guests.rig.debian import Archive
from guests.rig.host import GUESTS, SOURCE, run
from guests.rig.initramfs import PREFIX, write_initramfs
from guests.rig.machine import Guest, booted

_ARCHIVE = Archive("amd64", GUESTS / "debian11", "bullseye")


@contextmanager
def boot(portable: Path, options: str) -> Iterator[Guest]:
    kernel = _ARCHIVE.kernel()
    services = _ARCHIVE.root("services", cluster.PACKAGES)
    headers = _ARCHIVE.root("headers", ["libslurm-dev"]) / "usr/include/slurm"

    def extend(root: Path) -> None:
        cluster.add_services(root, services)
        tree = root / PREFIX.relative_to("/")
        tree.mkdir(parents=True)
        run("tar", "-xf", portable, "--strip-components=1", cwd=tree)
        # The guest has no compiler, and the host's would need a newer glibc.
        compiler = SOURCE / f"build-conda/tools/bin/{os.uname().machine}-conda-linux-gnu-gcc"
        run("env", f"CC={compiler}", tree / "share/hwtally/slurm/build-plugin", "-idirafter", headers.parent)

    with tempfile.TemporaryDirectory() as folder:
        image = Path(folder) / "initramfs.cpio"
        write_initramfs(image, None, Path("/"), "x86_64-linux-gnu", extend)
        machine = "qemu-system-x86_64 -accel tcg -M q35 -vga none -cpu max -smp 2 -m 2G"
        options += f" console=ttyS0 quiet panic=-1 mitigations=off cryptomgr.notests {cluster.BOOT_OPTIONS}"
        with booted([*machine.split(), "-kernel", kernel, "-initrd", image, "-append", options]) as guest:
            yield guest
