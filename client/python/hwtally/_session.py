"""Counter sessions, which need no `hwtally stat` around the program."""

from __future__ import annotations

import contextlib
import ctypes
import errno
import os
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from hwtally import _abi
from hwtally._connection import Connection, ask
from hwtally._error import Error
from hwtally._library import c_number, c_text, check, library, prefix
from hwtally._readings import Event, Group, Reading, events_of, groups_of, reading_of

_TARGET_PROCESS, _TARGET_CPUS = 0, 2
_WAIT_MS = 50  # between looks for Ctrl-C, and for other threads' calls


def groups() -> tuple[Group, ...]:
    """The daemon's groups."""
    connection = Connection()
    return ask(library().hwtally_list_groups, connection.client, record=_abi.Groups, convert=groups_of)


def events(pattern: str = "*") -> tuple[Event, ...]:
    """The events that have the pattern as a part of their name; * and ? are wildcards."""
    connection = Connection()
    return ask(
        library().hwtally_list_events,
        connection.client,
        c_text(pattern),
        record=_abi.Events,
        convert=events_of,
    )


def _nanoseconds(seconds: float) -> int:
    if not 0 < seconds < 1e9:
        raise ValueError(f"{seconds} is no period; give a positive number of seconds")
    return max(1, round(seconds * 1e9))


def _find_group_file(group: str | os.PathLike[str]) -> Path | None:
    """The command knows the user's folders. None is a name for the daemon to resolve."""
    if not isinstance(group, str):
        return Path(group)
    command = [c_text(prefix() / "bin/hwtally"), b"--find-group", c_text(group)]
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
    except OSError as failure:
        cause = f"can't run {os.fsdecode(command[0])}: {failure.strerror}"
        raise Error(
            failure.errno or 0, cause, "install it beside the library, or give the group as a Path"
        ) from None
    # Not the exit status, which is lost where the program ignores SIGCHLD.
    if not done.stdout.endswith(b"\n"):
        raise Error(errno.EIO, f"can't look for the group {group!r}", os.fsdecode(done.stderr).strip())
    return Path(os.fsdecode(done.stdout[:-1])) if done.stdout != b"\n" else None


def _add_group(request: ctypes.c_void_p, group: str | os.PathLike[str]) -> None:
    if (file := _find_group_file(group)) is None:
        check(library().hwtally_request_add_group(request, c_text(group)))
    else:
        # C would cut the text off at a NUL. The daemon judges this byte as it would that one.
        text = file.read_bytes().replace(b"\0", b"\xff")
        label = c_text(file).decode(errors="replace").encode()  # the daemon takes only UTF-8
        check(library().hwtally_request_add_group_file(request, label, text))


class CutShort(Error):
    """The daemon has ended a session, or has gone. reading has the counts of its first elapsed_s seconds."""

    reading: Reading


class Session:
    """Counts a process with all its threads and future children, or whole CPUs.

    As a context manager, it starts on entry; on exit it stops, closes, and leaves its reading in `result`.
    """

    groups: tuple[Group, ...]
    notes: tuple[str, ...]
    """What to know about its counts."""
    note_codes: tuple[str, ...]
    """One for each note, for programs to go by."""

    def __init__(
        self,
        *groups: str | os.PathLike[str],
        pid: int = 0,
        system: bool = False,
        cpus: Iterable[int] = (),
        rotation_s: float | None = None,
        sample_period_s: float | None = None,
    ) -> None:
        """groups are as for `stat -g`. pid 0 is this process; system counts all that runs on the CPUs."""
        if system and pid:
            raise ValueError("give a pid or system=True, not both")
        api = library()
        self._result: Reading | None = None
        self._takes_samples = sample_period_s is not None
        self._checkpoint: Reading | None = None
        request = ctypes.c_void_p()
        target = _TARGET_CPUS if system else _TARGET_PROCESS
        check(api.hwtally_request_new(target, c_number(pid, "process"), ctypes.byref(request)))
        try:
            for group in groups:
                _add_group(request, group)
            for cpu in cpus:
                check(api.hwtally_request_add_cpu(request, c_number(cpu, "CPU")))
            if rotation_s is not None:
                check(api.hwtally_request_set_rotation(request, _nanoseconds(rotation_s)))
            if sample_period_s is not None:
                check(api.hwtally_request_set_sampling(request, _nanoseconds(sample_period_s)))
            else:
                check(api.hwtally_request_send_checkpoints(request))
            connection = Connection()
            try:
                check(api.hwtally_session_open(connection.client, request, ctypes.byref(connection.session)))
            except Error:
                connection.close()
                raise
        finally:
            api.hwtally_request_free(request)
        self._connection = connection
        self.groups = groups_of(api.hwtally_session_groups(connection.session).contents)
        self.notes = _abi.plain(api.hwtally_session_notes(connection.session).contents)
        self.note_codes = _abi.plain(api.hwtally_session_note_codes(connection.session).contents)

    def start(self) -> None:
        with self._connection.lock:
            self._take_checkpoints(0)  # opens their stream
            check(library().hwtally_session_start(self._open_handle()))

    def read(self) -> Reading:
        """The counts since the start. Counting goes on."""
        self._take_checkpoints(0)  # or they would fill the stream
        self._checkpoint = self._counts_so_far(library().hwtally_session_read)
        return self._checkpoint

    def stop(self) -> Reading:
        self._result = self._counts_so_far(library().hwtally_session_stop, 0)
        return self._result

    @property
    def result(self) -> Reading:
        """What stop() gave."""
        if self._result is None:
            raise Error(errno.EALREADY, "the session has not stopped", "call read(), or stop() first")
        return self._result

    def samples(self) -> Iterator[Reading]:
        """Waits for the counts of each sample period. After stop() come the remaining ones."""
        if not self._takes_samples:
            raise Error(errno.EALREADY, "the session takes no samples", "give it a sample_period_s")
        while True:
            try:
                yield self._ask(library().hwtally_session_next_sample, _WAIT_MS)
            except EOFError:
                return
            except Error as error:
                if error.errno != errno.ETIMEDOUT:
                    raise

    def close(self) -> None:
        """Releases the counters."""
        self._connection.close()

    def __enter__(self) -> Session:
        self.start()
        return self

    def __exit__(self, *failure: object) -> None:
        try:
            if self._result is None and self._connection.close.alive:
                self.stop()
        finally:
            self.close()

    def _open_handle(self) -> ctypes.c_void_p:
        if not self._connection.close.alive:
            raise Error(errno.EALREADY, "the session is closed", "open a new one")
        return self._connection.session

    def _take_checkpoints(self, wait_ms: int) -> None:
        with contextlib.suppress(Error, EOFError):  # none is left
            while not self._takes_samples:
                reading = self._ask(library().hwtally_session_next_sample, wait_ms)
                if self._checkpoint is None or reading.elapsed_s > self._checkpoint.elapsed_s:
                    self._checkpoint = reading

    def _counts_so_far(self, function: Any, *arguments: int) -> Reading:
        try:
            return self._ask(function, *arguments)
        except Error as error:
            self._take_checkpoints(_WAIT_MS)
            if self._checkpoint is None or not self._connection.close.alive:
                raise
            seconds = self._checkpoint.elapsed_s
            cut_short = CutShort(
                error.errno, error.cause, f"this error's reading has its first {seconds:.3f} s"
            )
            cut_short.reading = self._checkpoint
            raise cut_short from None

    def _ask(self, function: Any, *arguments: int) -> Reading:
        with self._connection.lock:
            return ask(function, self._open_handle(), *arguments, record=_abi.Reading, convert=reading_of)
