"""Slurm in a guest, with the plugin."""

from contextlib import contextmanager

from guests.rig.initramfs import PREFIX


@contextmanager
def running_slurm(node, settings=""):
    node.write("/etc/slurm/plugstack.conf", f"optional {PREFIX}/lib/hwtally/hwtally-spank.so {settings}")
    node.output("systemctl start munge; systemctl start slurmctld slurmd")
    node.wait_until("sinfo -h -o %t | grep -qx idle")
    yield
    node.wait_until("sinfo -h -o %t | grep -qx idle")  # the last job's epilog may still run
    node.output("systemctl stop slurmd slurmctld munge")


def submit(node, user, script, options=""):
    """Gives the job's id, at once."""
    path = f"/tmp/script-{user}"
    node.write(path, f"#!/bin/sh\nset -e\n{script}")
    return node.output(f"sbatch --parsable -o /tmp/out-%j {options} {path}", user)


def output_of(node, job):
    """Once it has ended well."""
    node.wait_until(f'[ -z "$(squeue -h -j {job})" ]')
    output = node.output(f"cat out-{job}")
    assert "JobState=COMPLETED" in node.output(f"scontrol show job {job}"), output
    return output
