"""Two hosts, `alpha` and `beta`, in namespaces of their own with a network between them."""

import os
import shutil
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

from support.daemon import wait_until
from support.tree import Tree

_SCRIPTS = Path(__file__).parent / "cluster_scripts"


@dataclass
class Cluster:
    login: Tree
    """Runs commands on alpha, where Open MPI and MPICH reach beta through /run/cluster/rsh."""

    def start_slurm(self, *epilogue):
        """Each host is a node with all of this machine's CPUs."""
        if not all(shutil.which(name, path="/usr/sbin") for name in ("slurmd", "slurmctld", "munged")):
            pytest.skip("needs Slurm")
        self.login.execute("/run/cluster/start-slurm", *epilogue)
        wait_until(
            lambda: self.login.execute("sinfo", "-h", "-o", "%D %T", status=None).stdout == "2 idle\n",
            "both nodes are idle",
        )


@contextmanager
def running_cluster(tree):
    """All that was started on the hosts ends with it."""
    namespaces = ("--net", "--uts", "--ipc", "--mount")
    if os.geteuid() != 0 or tree.execute("unshare", *namespaces, "true", status=None).returncode != 0:
        pytest.skip("needs root, and namespaces")
    boot = ("unshare", *namespaces, "--pid", "--mount-proc", "--kill-child", _SCRIPTS / "boot")
    with tree.spawn(*boot, stdin=subprocess.PIPE) as holder:
        try:
            assert holder.stdout.readline() == "up\n", holder.stderr.read()
            enter = (
                "nsenter",
                "-t",
                holder.pid,
                *namespaces,
                f"--pid=/proc/{holder.pid}/ns/pid_for_children",
            )
            yield Cluster(
                tree.under(*enter).with_variables(
                    OMPI_ALLOW_RUN_AS_ROOT=1,
                    OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1,
                    OMPI_MCA_plm_rsh_agent="/run/cluster/rsh",
                    PRTE_MCA_plm_ssh_agent="/run/cluster/rsh",  # from Open MPI 5 on
                    HYDRA_LAUNCHER="rsh",
                    HYDRA_LAUNCHER_EXEC="/run/cluster/rsh",
                    SLURM_CONF="/run/cluster/slurm.conf",
                )
            )
        finally:
            holder.kill()
