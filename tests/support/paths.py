"""Where the tests find the source, the build and the data that others have made."""

import fcntl
import functools
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("HWTALLY_BUILD", SOURCE / "build"))
SANITIZERS = re.search("HWTALLY_SANITIZE:STRING=(.*)", (BUILD / "CMakeCache.txt").read_text())[1]
SANITIZED = bool(SANITIZERS)
DEV_BUILD = "HWTALLY_DEV:BOOL=ON" in (BUILD / "CMakeCache.txt").read_text()
CONDA_BUILD = "/build-conda/" in (BUILD / "CMakeCache.txt").read_text()
LINUX_SOURCE = Path("/usr/src/linux-source-6.12.tar.xz")


def shared_data(name):
    """A file of the independent data beside the checkout; skips the test where it is absent."""
    path = SOURCE.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"needs ../shared/data/{name}")
    return path


@functools.cache
def pmu_events():
    """Linux's tools/perf/pmu-events, unpacked into the build folder once for each version of the package."""
    if not LINUX_SOURCE.exists():
        pytest.skip(f"needs {LINUX_SOURCE}, from Debian's package linux-source-6.12")
    folder = BUILD / "pmu-events" / str(LINUX_SOURCE.stat().st_size)
    folder.parent.mkdir(exist_ok=True)
    with (folder.parent / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            partial = folder.with_name("partial")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            member = "linux-source-6.12/tools/perf/pmu-events"
            subprocess.run(
                ["tar", "-xf", LINUX_SOURCE, "-C", partial, "--strip-components=4", member], check=True
            )
            partial.rename(folder)
    return folder
