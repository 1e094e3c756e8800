"""Where the records of the releases are, and what is compared with them."""

import sys
from pathlib import Path

from compatibility import c_interface, command_interface

HERE = Path(__file__).parent
RELEASES = sorted((HERE / "releases").glob("*"))


def schema_of(database):
    return int(database.stem.removeprefix("schema-"))


DATABASES = sorted((HERE / "databases").glob("*.db"), key=schema_of)


def python_names(tree):
    seeing = tree.with_variables(PYTHONPATH=tree.prefix / "share/hwtally/python", PYTHONDONTWRITEBYTECODE=1)
    return seeing.execute(sys.executable, HERE / "python_interface.py").stdout.splitlines()


# A release has a file NAME.txt of each.
LISTS = {
    "symbols": c_interface.symbols,
    "declarations": c_interface.declarations,
    "bindings": c_interface.bindings,
    "python": python_names,
    "options": command_interface.options,
}
