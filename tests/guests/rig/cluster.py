"""The arm64 guest once more, as a cluster of one node: with systemd, D-Bus and Slurm."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from guests.rig import arm64
from guests.rig.host import run
from guests.rig.initramfs import PREFIX, write_initramfs
from guests.rig.machine import Guest

_INITRAMFS = arm64.FOLDER / "cluster.cpio"
PACKAGES = ("systemd", "dbus", "slurmctld", "slurmd", "slurm-client", "munge", "openssl")
BOOT_OPTIONS = "systemd.unit=agent.service systemd.show_status=0"
# As Enterprise Linux 8 boots.
CGROUP_V1 = "systemd.unified_cgroup_hierarchy=0 systemd.legacy_systemd_cgroup_controller=1"
# Each would make the boot longer.
_LEFT_OUT = shutil.ignore_patterns(
    "doc",
    "man",
    "perl*",
    "libperl*",
    "locale",
    "gconv",
    "system-generators",
    "multi-user.target.wants",
    "systemd-firstboot*",
)


def add_services(root: Path, packages: Path) -> None:
    for part in (packages, Path(__file__).with_name("cluster_files")):
        shutil.copytree(part, root, symlinks=True, ignore=_LEFT_OUT, dirs_exist_ok=True)


def build() -> None:
    """After arm64.build(), whose programs it takes."""
    packages = arm64.ARCHIVE.root("services", PACKAGES)

    def extend(root: Path) -> None:
        add_services(root, packages)
        run("env", f"DESTDIR={root}", "cmake", "--install", arm64.BUILD / "systemd", "--prefix", PREFIX)

    write_initramfs(_INITRAMFS, arm64.BUILD, arm64.sysroot(), arm64.TRIPLET, extend)


@contextmanager
def boot(options: str = "") -> Iterator[Guest]:
    """Its clock skips the time in which it is idle, so waiting in it costs next to nothing. It is never idle
    for the host, though."""
    with arm64.boot(_INITRAMFS, "sleep=off", f"{BOOT_OPTIONS} {options}") as guest:
        yield guest
