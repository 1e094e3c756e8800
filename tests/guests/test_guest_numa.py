"""Memory placement on a real kernel with three NUMA nodes, of which the last has no CPU."""

import pytest

from guests.rig.debian import Archive
from guests.rig.host import GUESTS
from guests.rig.initramfs import PREFIX
from guests.rig.machine import booted
from support.guest_tree import GuestTree

ONCE = ("-i", 1, "-r", 1)


@pytest.fixture(scope="module")
def numa():
    qemu = "qemu-system-aarch64 -accel tcg -M virt -cpu neoverse-n1 -smp 2,sockets=2 -m 1152"
    for node, (size, cpus) in enumerate([("512M", ",cpus=0"), ("512M", ",cpus=1"), ("128M", "")]):
        qemu += f" -object memory-backend-ram,id=m{node},size={size} -numa node,memdev=m{node}{cpus}"
    folder = GUESTS / "arm64"
    files = ["-kernel", Archive("arm64", folder).kernel(), "-initrd", folder / "initramfs.cpio"]
    options = "console=ttyAMA0 quiet panic=-1 mitigations=off cryptomgr.notests"
    with booted([*qemu.split(), *files, "-append", options]) as guest:
        yield GuestTree(PREFIX, guest=guest, user="alice")


def nodes(result):
    return [[stream["nodes"] for stream in group["streams"]] for group in result["workgroups"]]


@pytest.mark.parametrize("kernel", ["copy", "jacobi3d"])
def test_each_thread_touches_its_own_part(numa, kernel):
    result = numa.json("bench", "-t", kernel, "-w", "N:8MB", "--small-pages", *ONCE)
    assert nodes(result) == [[[0, 1], [0, 1]]]
    assert min(stream["share_as_intended"] for stream in result["workgroups"][0]["streams"]) > 0.99


@pytest.mark.parametrize("kernel", ["copy", "jacobi3d"])
def test_streams_go_where_they_are_told(numa, kernel):
    result = numa.json("bench", "-t", kernel, "-w", "M0:8MB-0:M1,1:M2", "-w", "M1:8MB", *ONCE)
    assert nodes(result) == [[[1], [2]], [[1], [1]]]


def test_a_node_that_is_too_small_is_noticed(numa):
    result = numa.json("bench", "-t", "load", "-w", "M0:200MB-0:M2", *ONCE)
    assert any("not on the intended NUMA node" in warning for warning in result["warnings"])


def test_the_matrix_has_every_pair(numa):
    result = numa.json("bench", "map", "-t", "load", "--min", "4MB", "--max", "4MB", "-s", "1ms")
    pairs = [(pair["cpus"], pair["memory_node"]) for pair in result["numa"] if pair["latency_ns"]]
    assert pairs == [([cpu], node) for cpu in (0, 1) for node in (0, 1, 2)]


def test_sweep_takes_a_nodes_own_cpus(numa):
    swept = numa.json("sweep", "-c", "1,M2", "--max", "8MB")["nodes"]
    assert [(node["node"], node["cpus"]) for node in swept] == [(1, [1]), (2, [])]
