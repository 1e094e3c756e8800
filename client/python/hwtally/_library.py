"""Finds and loads libhwtally."""

from __future__ import annotations

import ctypes
import errno
import functools
import json
import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from hwtally import _abi
from hwtally._error import Error

MARKER_VARIABLE = "HWTALLY_MARKER_LIBRARY"
_SONAME = "libhwtally.so.1"


def _checkouts() -> Iterator[Path]:
    """Where the package came from: in place, or as pip recorded it."""
    package = Path(__file__).resolve().parent
    yield package.parent.parent.parent
    for record in package.parent.glob("hwtally-*.dist-info/direct_url.json"):
        from urllib.parse import unquote, urlparse

        if (url := urlparse(json.loads(record.read_text())["url"])).scheme == "file":
            yield Path(unquote(url.path)).parent.parent


def _candidates() -> Iterator[str]:
    def under(prefix: Path) -> str:
        return str(prefix / "lib" / _SONAME)

    if chosen := os.environ.get("HWTALLY_PREFIX"):
        yield under(Path(chosen).absolute())
        return
    if marker_library := os.environ.get(MARKER_VARIABLE):
        yield under(Path(marker_library).parent.parent)
    if program := shutil.which("hwtally"):
        yield under(Path(program).resolve().parent.parent)
    yield _SONAME
    yield under(Path(sys.prefix))
    yield from (under(checkout / "build") for checkout in _checkouts())


@functools.cache
def library() -> ctypes.CDLL:
    failures = []
    for candidate in _candidates():
        try:
            return _abi.declare(ctypes.CDLL(candidate))
        except (OSError, AttributeError) as failure:
            if os.path.exists(candidate) or os.environ.get("HWTALLY_PREFIX"):
                failures.append(f" ({failure})")
    raise Error(
        errno.ENOENT,
        f"can't load {_SONAME}{''.join(failures)}",
        "put hwtally on PATH, or set HWTALLY_PREFIX to the folder that holds its bin and lib",
    )


def prefix() -> Path:
    """Of the tree whose library was loaded."""
    found = _abi.AddressInfo()
    ctypes.CDLL(None).dladdr(library().hwtally_connect, ctypes.byref(found))
    return Path(os.fsdecode(found.file)).resolve().parent.parent


def check(status: int) -> int:
    if status < 0:
        raise _abi.error_of(library().hwtally_last_error().contents)
    return status


def c_text(text: str | os.PathLike[str]) -> bytes:
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise ValueError(f"{text!r} has a NUL character, where C would cut it off")
    return encoded


def c_number(number: int, what: str) -> int:
    """ctypes would wrap it silently."""
    if not 0 <= number < 1 << 31:
        raise ValueError(f"{number} can't be the number of a {what}")
    return number
