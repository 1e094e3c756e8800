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
_PACKAGES = ("systemd", "dbus", "slurmctld", "slurmd", "slurm-client", "munge", "openssl")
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


def build() -> None:
    """After arm64.build(), whose programs it takes."""
    packages = arm64.ARCHIVE.root("services", _PACKAGES)

    def add_services(root: Path) -> None:
        for part in (packages, Path(__file__).with_name("cluster_files")):
            shutil.copytree(part, root, symlinks=True, ignore=_LEFT_OUT, dirs_exist_ok=True)
        run("env", f"DESTDIR={root}", "cmake", "--install", arm64.BUILD / "systemd", "--prefix", PREFIX)

    write_initramfs(_INITRAMFS, arm64.BUILD, arm64.sysroot(), arm64.TRIPLET, add_services)


@contextmanager
def boot() -> Iterator[Guest]:
    """Its clock skips the time in which it is idle, so waiting in it costs next to nothing. It is never idle
    for the host, though."""
    with arm64.boot(_INITRAMFS, "sleep=off", "systemd.unit=agent.service systemd.show_status=0") as guest:
        yield guest
