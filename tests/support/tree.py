"""Runs the programs of an installed tree."""

import json
import os
import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from support.paths import BUILD, SANITIZED

TIMEOUT_S = 600 if SANITIZED else 120
_OUTSIDE_SETTINGS = ("HWTALLY_", "XDG_", "OMP_", "KMP_", "GOMP_", "SLURM_", "OMPI_", "PMI", "OPENBLAS_NUM")
_SETPRIV = shutil.which("setpriv")


def _has_become(pid, uid):
    status = Path(f"/proc/{pid}/status").read_text()
    return f"\nUid:\t{uid}\t" in status and not status.startswith("Name:\tsetpriv\n")


class _Process(subprocess.Popen):
    def __exit__(self, failure, *rest):
        """A test that has failed does not wait for a process that it would have ended."""
        if failure is not None:
            self.kill()
        super().__exit__(failure, *rest)


@dataclass(frozen=True)
class Tree:
    """An installation, as one user with one environment sees it."""

    prefix: Path
    uid: int | None = None
    groups: tuple = ()
    variables: dict = field(default_factory=dict)
    wrapper: tuple = ()

    @property
    def hwtally(self):
        return self.prefix / "bin" / "hwtally"

    @property
    def likwid_bin(self):
        return self.prefix / "libexec" / "hwtally" / "likwid" / "bin"

    def program(self, name):
        """A program from tests/programs."""
        return self.prefix / "tests" / name

    def as_user(self, uid, groups=()):
        return replace(self, uid=uid, groups=tuple(groups))

    def with_variables(self, **variables):
        return replace(self, variables=self.variables | {name: str(v) for name, v in variables.items()})

    def under(self, *wrapper):
        """Commands are run by this one, such as taskset."""
        return replace(self, wrapper=self.wrapper + wrapper)

    def spawn(self, *command, **options):
        """Starts any command."""
        inherited = {name: v for name, v in os.environ.items() if not name.startswith(_OUTSIDE_SETTINGS)}
        settings = {
            "env": inherited | {"HOME": "/nonexistent"} | self.variables,
            "cwd": "/",
            "text": True,
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
        }
        words = [str(word) for word in self.wrapper + command]
        if self.uid is None:
            return _Process(words, **settings | options)
        # Popen's own user= would fork, in which grpcio's handler hangs now and then while a channel is open.
        groups = f"--groups={','.join(map(str, self.groups))}" if self.groups else "--clear-groups"
        switch = [_SETPRIV, f"--reuid={self.uid}", f"--regid={self.uid}", groups]
        process = _Process(switch + words, **settings | options)
        while process.poll() is None and not _has_become(process.pid, self.uid):
            time.sleep(0.0005)
        return process

    def execute(self, *command, status=0, **options):
        """Runs any command to its end, and checks its exit status unless that is None."""
        with self.spawn(*command, **options) as process:
            try:
                stdout, stderr = process.communicate(timeout=TIMEOUT_S)
            finally:
                process.kill()
        assert status in (None, process.returncode), f"exit status {process.returncode}:\n{stdout}{stderr}"
        return subprocess.CompletedProcess(command, process.returncode, stdout, stderr)

    def run(self, *arguments, **options):
        """Runs hwtally."""
        return self.execute(self.hwtally, *arguments, **options)

    def likwid(self, tool, *arguments, **options):
        """Runs one of LIKWID's names, such as "pin" for likwid-pin."""
        return self.execute(self.likwid_bin / f"likwid-{tool}", *arguments, **options)

    def json(self, *arguments, **options):
        """Runs an hwtally command that reports on standard output."""
        return strict_json(self.run(*arguments, "--json", **options).stdout)


@contextmanager
def installed_tree():
    """The build, installed and then moved to a folder that every user can read."""
    with tempfile.TemporaryDirectory(prefix="hwtally-tests-") as name:
        folder = Path(name)
        folder.chmod(0o755)
        install = ["cmake", "--install", BUILD, "--prefix", folder / "installed"]
        subprocess.run(install, check=True, stdout=subprocess.DEVNULL, umask=0o022)
        prefix = (folder / "installed").rename(folder / "moved")
        (prefix / "tests").mkdir()
        for program in (BUILD / "tests").iterdir():
            if program.is_file() and os.access(program, os.X_OK) and program.name != "unit-tests":
                shutil.copy(program, prefix / "tests")
        subprocess.run(["chmod", "-R", "a+rX", prefix], check=True)
        yield Tree(prefix)


def strict_json(text):
    def refuse(word):
        raise AssertionError(f"{word} is not JSON")

    document = json.loads(text, parse_constant=refuse)
    assert document["schema"] == 1
    return document
