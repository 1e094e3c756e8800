"""Jobs on mounts of cgroups that the host lacks: perf_event on v1, as systemd makes it, and io on v2."""

from pytest import approx

from guests.rig import x86
from guests.rig.accessd import root_daemon
from guests.rig.initramfs import PREFIX
from support.guest_tree import GuestTree
from support.jobs import job_event, show_job

MOUNT = """
mkdir -p /run/v1 /run/v2 && mount -t cgroup2 none /run/v2 && mount -t cgroup -o perf_event none /run/v1 &&
mkdir /run/v2/twin /run/v1/twin /run/v2/single
"""
UNMOUNT = "rmdir /run/v2/twin /run/v1/twin /run/v2/single && umount /run/v1 /run/v2"
INSTRUCTIONS = 10**8


def test_a_job_is_counted_through_its_cgroup_of_v1_or_told_why_not(guest):
    guest.output(MOUNT)
    with root_daemon(guest) as socket:
        root = GuestTree(PREFIX, guest=guest, user="root").with_variables(HWTALLY_SOCKET=socket)
        start = ("--uid", 0, "-g", "instructions")
        assert (
            "cgroup_no_v1" in root.run("job", "start", "single", "--cgroup", "/run/v2/single", *start).stderr
        )
        root.run("job", "start", "twin", "--cgroup", "/run/v2/twin", *start)
        enter = "echo $$ >/run/v1/twin/cgroup.procs; echo $$ >/run/v2/twin/cgroup.procs"
        guest.output(f"sh -c '{enter}; exec {root.program('loop')} {INSTRUCTIONS:012}'")
        assert job_event(show_job(root, "twin"), "instructions")["value"] == approx(INSTRUCTIONS, rel=0.03)
        assert job_event(show_job(root, "single"), "instructions")["value"] is None
    guest.output(UNMOUNT)


def test_a_jobs_bytes_of_disks_are_those_that_dd_moved(core2):
    core2.output(f"""insmod {x86.RAM_DISK_MODULE} rd_nr=1 rd_size=16384 &&
        mkdir /run/v2 && mount -t cgroup2 none /run/v2 && cd /run/v2 &&
        echo +io >cgroup.subtree_control && mkdir job job/without""")
    with root_daemon(core2) as socket:
        root = GuestTree(PREFIX, guest=core2, user="root").with_variables(HWTALLY_SOCKET=socket)
        accounts = {}
        for name in ("job", "job/without"):
            root.run("job", "start", "io", "--cgroup", f"/run/v2/{name}", "--uid", 0, "--no-count")
            core2.output(f"""sh -c 'echo $$ >/run/v2/{name}/cgroup.procs
                dd if=/dev/zero of=/dev/ram0 bs=1M count=8 conv=fsync
                dd if=/dev/ram0 of=/dev/null bs=1M count=3 iflag=direct'""")
            root.run("job", "stop", "io")
            shown = show_job(root, "io")["accounts"]
            accounts[name] = [shown[f"block_{way}"]["value"] for way in ("written", "read")]
    assert accounts == {"job": [8 * 2**20, 3 * 2**20], "job/without": [None, None]}
