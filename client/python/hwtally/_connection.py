"""A connection to the system daemon or, where there is none, to a private one, as `hwtally` makes it."""

from __future__ import annotations

import contextlib
import ctypes
import os
import shutil
import signal
import socket
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from hwtally._error import Error
from hwtally._library import check, library, prefix

_T = TypeVar("_T")
_PRIVATE_LISTENER = 3  # as in proto/sockets.h
_LONGEST_PARENT = 64  # a socket's whole path has at most 107 bytes


def _needs_private_daemon() -> bool:
    """A socket that is there but fails is reported, never replaced."""
    if os.environ.get("HWTALLY_SOCKET"):
        return False
    try:
        os.lstat(library().hwtally_default_socket())
    except OSError as failure:
        return isinstance(failure, (FileNotFoundError, NotADirectoryError))
    return False


def _inherited_descriptors() -> Iterator[int]:
    for number in map(int, os.listdir("/proc/self/fd")):
        with contextlib.suppress(OSError):  # the listing's own is closed by now
            if number > _PRIVATE_LISTENER and os.get_inheritable(number):
                yield number


def _spawn_daemon(path: str, listener: socket.socket) -> int:
    program = str(prefix() / "libexec" / "hwtally-private-accessd")
    actions: list[tuple[Any, ...]] = [(os.POSIX_SPAWN_DUP2, listener.fileno(), _PRIVATE_LISTENER)]
    actions += [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_RDWR, 0) for stream in range(3)]
    # A pipe that the daemon kept open would keep its reader waiting.
    actions += [(os.POSIX_SPAWN_CLOSE, number) for number in _inherited_descriptors()]
    try:
        return os.posix_spawn(program, [program, path], os.environ, file_actions=actions, setpgroup=0)
    except OSError as failure:
        raise Error(
            failure.errno or 0,
            f"no daemon is running, and {program} can't be started: {failure.strerror}",
            "install hwtally's daemon, or set HWTALLY_SOCKET to the socket of one that runs",
        ) from None


def _end_daemon(pid: int) -> None:
    with contextlib.suppress(ChildProcessError):  # the program may have reaped it
        if os.waitpid(pid, os.WNOHANG)[0] == 0:
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)


class _CallLock:
    """libhwtally takes one thread at a time. A signal handler may call it within another call."""

    def __init__(self) -> None:
        self._owner = os.getpid()
        self._now = threading.RLock()
        self._next = threading.Lock()  # without it, samples() could starve the other threads

    def __enter__(self) -> None:
        if os.getpid() != self._owner:
            return  # the thread that held the locks was not forked, and the library refuses every call
        is_next = self._next.acquire(timeout=0.2)
        try:
            self._now.acquire()
        finally:
            if is_next:
                self._next.release()

    def __exit__(self, *failure: object) -> None:
        if os.getpid() == self._owner:
            self._now.release()


def _close(lock: _CallLock, session: ctypes.c_void_p, undo: contextlib.ExitStack) -> None:
    """Also runs at the program's exit, when another thread may still be in the library."""
    with lock:
        session.value = None
        undo.close()


class Connection:
    def __init__(self) -> None:
        self.client = ctypes.c_void_p()
        self.session = ctypes.c_void_p()
        self.lock = _CallLock()
        with contextlib.ExitStack() as undo:
            undo.callback(library().hwtally_disconnect, self.client)
            if _needs_private_daemon():
                self._connect_privately(undo)
            else:
                check(library().hwtally_connect(None, ctypes.byref(self.client)))
            self.close = weakref.finalize(self, _close, self.lock, self.session, undo.pop_all())

    def _connect_privately(self, undo: contextlib.ExitStack) -> None:
        owner = os.getpid()
        is_short = len(tempfile.gettempdirb()) <= _LONGEST_PARENT
        folder = tempfile.mkdtemp(prefix="hwtally-", dir=None if is_short else "/tmp")

        def remove_folder() -> None:
            if os.getpid() == owner:
                shutil.rmtree(folder, ignore_errors=True)

        undo.callback(remove_folder)
        path = os.path.join(folder, "accessd.sock")
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(path)
            listener.listen()
            check(library().hwtally_connect(os.fsencode(path), ctypes.byref(self.client)))
            undo.callback(_end_daemon, _spawn_daemon(path, listener))


def ask(function: Any, *arguments: Any, record: Any, convert: Callable[[Any], _T]) -> _T:
    """Calls a function whose last argument takes an answer, and frees that. It raises EOFError for none."""
    answer = ctypes.POINTER(record)()
    check(function(*arguments, ctypes.byref(answer)))
    if not answer:
        raise EOFError
    try:
        return convert(answer.contents)
    finally:
        library().hwtally_result_free(answer)
