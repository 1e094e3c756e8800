"""The x86 guests whose perf drivers run on the model in tests/guests/model, with the host's build."""

import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from guests.rig import kernel
from guests.rig.host import GuestError
from guests.rig.initramfs import PREFIX, write_initramfs
from guests.rig.machine import Guest, booted

# Family, model and stepping, by which the model knows its part.
PARTS = {
    "hsx": (6, 0x3F, 2),
    "bdx": (6, 0x4F, 1),
    "skx": (6, 0x55, 4),
    "clx": (6, 0x55, 7),
    "icx": (6, 0x6A, 6),
    "spr": (6, 0x8F, 8),
    "gnr": (6, 0xAD, 1),
    "srf": (6, 0xAF, 3),
    "adl": (6, 0x97, 2),
    "zen2": (0x17, 0x31, 0),
    "zen3": (0x19, 0x01, 1),
    "zen4": (0x19, 0x11, 1),
    "zen5": (0x1A, 0x02, 1),
}
# Jobs need cpusets, and Linux enables the controller perf_event along with any other.
ENABLE_CONTROLLERS = "echo +pids +cpuset >/sys/fs/cgroup/cgroup.subtree_control"
_HOST_PROGRAMS = ("/usr/bin/env", "/usr/bin/perf", "/usr/bin/strace", "/usr/bin/xz")
# Each instruction takes 2 ns and idle time is skipped, so the guest's clock knows nothing of the host's load.
_MACHINE = "qemu-system-x86_64 -accel tcg -icount shift=1,sleep=off -M q35 -nodefaults -m 1G"
_CPUS = 8
_OPTIONS = (
    "console=ttyS0 quiet panic=-1 no_timer_check tsc=reliable tsc_early_khz=1000000 known_clocks"
    " random.trust_cpu=on"  # or the daemon waits while the kernel gathers entropy
    " norandmaps"  # or QEMU translates a program anew at each start
    f" PATH={PREFIX}/bin:{PREFIX}/sbin:/bin"
)


@dataclass(frozen=True, order=True)
class Setup:
    """What a boot decides."""

    part: str
    release: str = kernel.USUAL_RELEASE
    options: str = ""
    nodes_per_socket: int = 1


@contextmanager
def packed(installed: Path, extend: Callable[[Path], None] = lambda root: None) -> Iterator[Path]:
    """An initramfs with that tree. Of its test programs only spin, work and collector are there, and they and
    the host's programs are in the tree's bin."""

    def add_programs(root: Path) -> None:
        own = [str(installed / "tests" / name) for name in ("spin", "work", "collector")]
        for program in (*own, *_HOST_PROGRAMS):
            shutil.copy(program, root / PREFIX.relative_to("/") / "bin")
        (root / "lib64").symlink_to("lib")
        with (root / "etc/group").open("a") as groups:
            groups.write("hwtally-tune:x:901:bob\n")
        extend(root)

    with tempfile.TemporaryDirectory() as name:
        tree, image = Path(name) / "tree", Path(name) / "initramfs.cpio"
        left_out = shutil.ignore_patterns("tests", "*.a", "*mpi-probe", "hwtally-gateway", "man", "doc")
        shutil.copytree(installed, tree, symlinks=True, ignore=left_out)
        write_initramfs(image, tree, Path("/"), "x86_64-linux-gnu", add_programs)
        yield image


def _apic_ids(setup: Setup) -> Sequence[int]:
    return (0, 1, 2, 3, 4, 6) if setup.part == "adl" else range(_CPUS)


def _cpus(setup: Setup) -> list[str]:
    """Before QEMU 8.1, a CPU that uses up its turn takes that of the next in QEMU's list too, and so can
    starve it. Each is therefore followed by a spare CPU of a further socket, which Linux leaves alone."""
    family, model, stepping = PARTS[setup.part]
    vendor = "vendor=GenuineIntel,level=0x1b" if family == 6 else "vendor=AuthenticAMD,xlevel=0x80000022"
    identity = f"family={family},model={model},stepping={stepping},model-id=Modelled {setup.part}"
    cores = 4 if setup.part == "adl" else 2
    words = ["-cpu", f"Nehalem,rdrand=on,{vendor},{identity}"]
    words += ["-smp", f"1,sockets={_CPUS // cores},cores={cores},threads=2,maxcpus={2 * _CPUS}"]
    for cpu in [index for real in _apic_ids(setup) for index in (real, real + _CPUS)][1:]:
        place = f"socket-id={cpu // 2 // cores},core-id={cpu // 2 % cores},thread-id={cpu % 2}"
        words += ["-device", f"Nehalem-x86_64-cpu,{place}"]
    nodes = 0 if setup.part == "adl" else 2 * setup.nodes_per_socket
    for node in range(nodes):
        first, last = _CPUS // nodes * node, _CPUS // nodes * (node + 1) - 1
        cpus = f"cpus={first}-{last},cpus={first + _CPUS}-{last + _CPUS}"
        words += ["-object", f"memory-backend-ram,id=memory{node},size={1024 // nodes}M"]
        words += ["-numa", f"node,nodeid={node},{cpus},memdev=memory{node}"]
    return words


@contextmanager
def boot(initramfs: Path, setup: Setup) -> Iterator[Guest]:
    """CPUs 0-3 are one socket and 4-7 the other; 0 and 1 share a core, and so on. Alder Lake has one socket,
    where 0-3 are two P-cores, and 4 and 5 are E-cores."""
    image = kernel.image(setup.release)
    if not image.exists():
        raise GuestError(f"Linux {setup.release} is not built; run tests/guests/build x86 x86-long")
    options = f"{_OPTIONS} nr_cpus={len(_apic_ids(setup))} {setup.options}"
    files: list[str | Path] = ["-kernel", image, "-initrd", initramfs, "-append", options]
    # An idle guest would race through its time, and keep a core of the host busy.
    with booted([*_MACHINE.split(), *_cpus(setup), *files], pauses=True) as guest:
        yield guest
