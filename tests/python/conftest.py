"""The Python package, installed by pip."""

import json
import os
import shutil
import sys
import textwrap

import pytest

from support.paths import SANITIZED, SOURCE

PRELUDE = """
import dataclasses, json, mmap, os, threading
import hwtally

def touch(pages):
    with mmap.mmap(-1, pages * mmap.PAGESIZE, mmap.MAP_PRIVATE) as memory:
        memory.madvise(mmap.MADV_NOHUGEPAGE)
        for offset in range(0, len(memory), mmap.PAGESIZE):
            memory[offset] = 1

def on_another_thread(function, *arguments):
    thread = threading.Thread(target=function, args=arguments)
    thread.start()
    thread.join()

def failure(function, *arguments, **options):
    try:
        function(*arguments, **options)
    except hwtally.Error as error:
        return [error.errno, str(error)]
    except Exception as error:
        return type(error).__name__

def answer(*values):
    print(json.dumps(values, default=dataclasses.asdict))
"""


@pytest.fixture(scope="module")
def checkout(tree, tmp_path_factory):
    """Has a copy of client/python, which pip has installed to site/."""
    if SANITIZED:
        pytest.skip("Python is not built with the sanitizers")
    folder = tmp_path_factory.mktemp("checkout")
    source = folder / "client" / "python"
    shutil.copytree(
        SOURCE / "client" / "python", source, ignore=shutil.ignore_patterns("build", "*.egg-info")
    )
    offline = ["--no-index", "--no-build-isolation", "--no-cache-dir"]
    at_home = tree.with_variables(HOME=folder)  # pip runs rustc, whose launcher writes there
    at_home.execute(sys.executable, "-m", "pip", "install", *offline, "--target", folder / "site", source)
    return folder


@pytest.fixture
def python(checkout):
    def command(script):
        return [
            "env",
            f"PYTHONPATH={checkout / 'site'}",
            sys.executable,
            "-c",
            PRELUDE + textwrap.dedent(script),
        ]

    return command


@pytest.fixture
def answer(python):
    """What a script passes to answer(), with the tree's hwtally on PATH."""

    def run(tree, script):
        user = tree.with_variables(PATH=f"{tree.prefix / 'bin'}:{os.defpath}")
        done = user.execute(*python(script))
        assert done.stderr == ""
        return json.loads(done.stdout)

    return run
