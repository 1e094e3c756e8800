"""Cgroups of the tests' own, for jobs."""

import contextlib
import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest

from support.daemon import wait_until


def mount_of(controller=None):
    """Of cgroup v2, or of a controller of v1; None if there is none."""
    for line in Path("/proc/self/mounts").read_text().splitlines():
        _, folder, kind, options, *_ = line.split()
        if (kind == "cgroup" and controller in options.split(",")) if controller else kind == "cgroup2":
            return Path(folder)
    return None


def own_folder(controller=None):
    """That of this process, so that any limits on it go on to hold."""
    lines = (line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines())
    path = next(path for _, names, path in lines if (controller or "") in names.split(","))
    return mount_of(controller) / path.lstrip("/")


@dataclass(frozen=True)
class Cgroup:
    folder: Path
    stack: contextlib.ExitStack
    twins: tuple = ()  # folders of cgroup v1 that its processes enter too

    def __str__(self):
        return str(self.folder)

    @property
    def inode(self):
        return self.folder.stat().st_ino

    def child(self, *names):
        folder = self.folder
        for name in names:
            folder /= name
            if not folder.exists():
                folder.mkdir()
                self.stack.callback(_remove, folder)
        return Cgroup(folder, self.stack, self.twins)

    def with_twin(self, controller):
        """The same, with a cgroup of that name under a controller of v1."""
        if mount_of(controller) is None:
            pytest.skip(f"needs {controller} on cgroup v1")
        twin = own_folder(controller) / f"{self.folder.parent.name}-v1"
        for folder in (twin, twin / self.folder.name):
            if not folder.exists():
                folder.mkdir()
                self.stack.callback(_remove, folder)
                for name in ("cpuset.cpus", "cpuset.mems") if controller == "cpuset" else ():
                    (folder / name).write_text((folder.parent / name).read_text())
        return Cgroup(self.folder, self.stack, (*self.twins, twin / self.folder.name))

    def add(self, pid):
        for folder in (self.folder, *self.twins):
            (folder / "cgroup.procs").write_text(str(pid))

    def tree(self, tree):
        """The tree, whose commands start in this cgroup."""
        user = () if tree.uid is None else (f"--reuid={tree.uid}", f"--regid={tree.uid}", "--clear-groups")
        enter = ("sh", "-c", f'echo $$ >"{self.folder}/cgroup.procs" && exec "$@"', "sh")
        return tree.as_user(None).under(*enter, "setpriv", *user)

    def hold(self, tree, *steps):
        """Starts the program 'work' in it. It does the steps once finish() is called."""
        process = tree.spawn(tree.program("work"), "wait=0", *steps, stdin=subprocess.PIPE)
        self.stack.enter_context(process)
        self.stack.callback(process.kill)
        assert process.stdout.readline() == "ready\n"
        self.add(process.pid)
        return process

    def remove(self):
        _remove(self.folder)


def finish(*processes):
    for process in processes:
        process.stdin.close()
    assert [process.wait(120) for process in processes] == [0] * len(processes)


def _remove(folder):
    def is_gone():
        with contextlib.suppress(OSError):  # busy while a process is exiting
            folder.rmdir()
        return not folder.exists()

    wait_until(is_gone, f"{folder} can be removed")


@contextlib.contextmanager
def own_cgroups(controller=None):
    """Gives an empty cgroup, to make others in; with a controller, of v1."""
    if mount_of(controller) is None or os.geteuid() != 0 or not os.access(own_folder(controller), os.W_OK):
        pytest.skip(f"needs root, and cgroup {f'v1 with {controller}' if controller else 'v2'} to write to")
    with contextlib.ExitStack() as stack:
        folder = Path(tempfile.mkdtemp(prefix="hwtally-test-", dir=own_folder(controller)))
        stack.callback(_remove, folder)
        folder.chmod(0o755)
        yield Cgroup(folder, stack)
