"""Named regions for `hwtally stat -m`. Without it, they do nothing and need no library."""

from __future__ import annotations

import ctypes
import errno
import functools
import inspect
import math
import os
import threading
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar, cast, overload

from hwtally._error import Error
from hwtally._library import MARKER_VARIABLE

_Function = TypeVar("_Function", bound=Callable[..., Any])
_NAME_MAX = 1024
_REFUSALS = {
    errno.EALREADY: ("is open already", "stop it first, or use hwtally.region(), which nests"),
    errno.ENOENT: ("is not open, or is not known", "start it first, with the same value of thread"),
    errno.EBUSY: ("is open", "stop it first"),
    errno.ENOMEM: ("finds no room", "use fewer names"),
}


def _load() -> ctypes.PyDLL | None:
    if not (path := os.environ.get(MARKER_VARIABLE)):
        return None
    try:
        # Keeping the interpreter's lock is cheaper than winning it back inside the region.
        library = ctypes.PyDLL(path)
    except OSError as failure:
        warnings.warn(f"hwtally's markers are off: {failure}; make that file readable here", stacklevel=2)
        return None
    library.hwtally_marker_read.argtypes = [ctypes.c_char_p, *3 * [ctypes.c_void_p], ctypes.c_size_t]
    library.hwtally_marker_event_name.argtypes = [ctypes.c_size_t]
    library.hwtally_marker_event_name.restype = ctypes.c_char_p
    return library if library.hwtally_marker_is_active() else None


_LIBRARY = _load()


def _encoded(name: str) -> bytes:
    """Checks the name even without `stat -m`, so that measuring does not change whether a program runs."""
    if not isinstance(name, str):
        raise TypeError(f"a region's name is a str, not {type(name).__name__}")
    encoded = name.encode(errors="surrogateescape")
    if not 0 < len(encoded) <= _NAME_MAX or b"\0" in encoded:
        raise ValueError(f"{name[:40]!r} can't name a region; use 1 to {_NAME_MAX} bytes, and no NUL")
    return encoded


def _function(action: str, thread: bool = True) -> Any:
    return getattr(_LIBRARY, f"hwtally_marker_{action}" if thread else f"hwtally_marker_{action}_process")


def _call(action: str, name: str, *arguments: Any, thread: bool = True) -> int:
    encoded = _encoded(name)
    status: int = _function(action, thread)(encoded, *arguments) if _LIBRARY else 0
    if status < 0:
        state, remedy = _REFUSALS.get(-status, (f"fails: {os.strerror(-status)}", "run 'hwtally doctor'"))
        raise Error(-status, f"can't {action} the region {name!r}, which {state}", remedy)
    return status


def is_active() -> bool:
    """Whether the program runs under `hwtally stat -m`."""
    return _LIBRARY is not None


def start(name: str, *, thread: bool = False) -> None:
    """Opens a region that counts all threads of the process, or with thread only the calling one."""
    _call("start", name, thread=thread)


def stop(name: str, *, thread: bool = False) -> None:
    _call("stop", name, thread=thread)


def register(name: str) -> None:
    """Does ahead of time the work of the calling thread's first start of a thread region."""
    _call("register", name)


def reset(name: str) -> None:
    """Forgets the calls so far of the calling thread's region, or else of the process's."""
    _call("reset", name)


def declare(name: str, flops: float, bytes_moved: float, *, single_precision: bool = False) -> None:
    """Adds to the work of the calling thread's region, or else of the process's, for the roofline."""
    if not (flops >= 0 and bytes_moved >= 0):
        raise ValueError("flops and bytes can't be negative")
    amounts = ctypes.c_double(flops), ctypes.c_double(bytes_moved)
    _call("declare_sp" if single_precision else "declare", name, *amounts)


def next_group() -> None:
    """Moves the process on to the next group of `stat -g`."""
    if _LIBRARY:
        _LIBRARY.hwtally_marker_next_group()


@dataclass(frozen=True)
class RegionValues:
    calls: int
    time_s: float
    events: dict[str, float | None]
    """Scaled for multiplexing; None where not counted."""


def read(name: str) -> RegionValues | None:
    """The finished calls, under the current group, of the calling thread's region or else of the process's.

    None without `stat -m`.
    """
    calls, seconds, values = ctypes.c_uint64(), ctypes.c_double(), (ctypes.c_double * 0)()
    sums = ctypes.byref(calls), ctypes.byref(seconds)
    while (count := _call("read", name, *sums, values, len(values))) > len(values):
        values = (ctypes.c_double * count)()
    if not _LIBRARY:
        return None
    events = {
        os.fsdecode(_LIBRARY.hwtally_marker_event_name(index)): None if math.isnan(value) else value
        for index, value in enumerate(values[:count])
    }
    return RegionValues(calls.value, seconds.value, events)


class _Entries(threading.local):
    def __init__(self) -> None:
        self.opened: list[bool] = []


class Region:
    """A context manager and decorator; region() makes it. It may be reused, nested in itself, and shared."""

    def __init__(self, name: str | None, thread: bool) -> None:
        self._name = None if name is None else _encoded(name)
        self._thread = thread
        if _LIBRARY:
            self._start, self._stop = _function("start", thread), _function("stop", thread)
            self._entries = _Entries()

    def __enter__(self) -> None:
        if self._name is None:
            raise TypeError("a region in a with statement needs a name")
        if _LIBRARY:
            self._entries.opened.append(self._start(self._name) == 0)

    def __exit__(self, *failure: object) -> None:
        # A generator may end on another thread than it began on.
        if _LIBRARY and (self._entries.opened.pop() if self._entries.opened else not self._thread):
            self._stop(self._name)

    def __call__(self, function: _Function) -> _Function:
        """The region of a generator or coroutine lasts from its first step to its end."""
        if inspect.isasyncgenfunction(function):
            raise TypeError("an async generator can't be a region; put a with statement inside it")
        if self._name is None:
            return Region(getattr(function, "__qualname__", type(function).__qualname__), self._thread)(
                function
            )
        if not _LIBRARY:
            return function

        def call(*arguments: Any, **options: Any) -> Any:
            with self:
                return function(*arguments, **options)

        def generate(*arguments: Any, **options: Any) -> Any:
            with self:
                return (yield from function(*arguments, **options))

        async def wait(*arguments: Any, **options: Any) -> Any:
            with self:
                return await function(*arguments, **options)

        wrapper: Callable[..., Any] = call
        if inspect.isgeneratorfunction(function):
            wrapper = generate
        elif inspect.iscoroutinefunction(function):
            wrapper = wait
        return cast(_Function, functools.wraps(function)(wrapper))


@overload
def region(name: str | None = None, *, thread: bool = False) -> Region: ...
@overload
def region(name: _Function) -> _Function: ...
def region(name: Any = None, *, thread: bool = False) -> Any:
    """`with region("solve"):`, or `@region` on a function, whose name is then the default.

    The region counts all threads of the process, such as those of BLAS; with thread, only the calling one.
    """
    return Region(None, thread)(name) if callable(name) else Region(name, thread)
