"""Saved results as rows. The command reads them, so that every kind and every release's files open."""

from __future__ import annotations

import csv
import errno
import html
import io
import os
import re
import subprocess
from collections.abc import Iterable
from typing import TYPE_CHECKING

from hwtally._error import Error
from hwtally._library import prefix

if TYPE_CHECKING:
    Cell = str | int | float | None

_TEXT_COLUMNS = frozenset(
    {"file", "group", "region", "name", "function", "object", "host", "user", "reason", "unit"}
)
_MOST_SHOWN = 60


class Rows(list[dict[str, "Cell"]]):
    """A list of dictionaries, as pandas.DataFrame takes it. Jupyter shows it as a table."""

    def _repr_html_(self) -> str:
        shown = self[:_MOST_SHOWN]
        columns = dict.fromkeys(key for row in shown for key, cell in row.items() if cell is not None)
        lines = [
            _line("th", list(columns)),
            *(_line("td", [row.get(key) for key in columns]) for row in shown),
        ]
        rest = f"<p>{len(shown)} of {len(self)} rows</p>" if len(shown) < len(self) else ""
        return f"<table>{''.join(lines)}</table>{rest}"


def _line(tag: str, cells: list[Cell]) -> str:
    texts = (html.escape("" if cell is None else str(cell)) for cell in cells)
    return "<tr>" + "".join(f"<{tag}>{text}</{tag}>" for text in texts) + "</tr>"


def _cell(column: str, text: str) -> Cell:
    if not text:
        return None
    if column not in _TEXT_COLUMNS and re.fullmatch(r"-?\d+(\.\d+)?(e[-+]?\d+)?", text):
        return int(text) if text.lstrip("-").isdigit() else float(text)
    # CSV guards what a spreadsheet would take for a formula.
    return text[1:] if re.match(r"'[-=+@\t]", text) else text


def _rows_of(path: str) -> list[dict[str, Cell]]:
    command = [os.fspath(prefix() / "bin/hwtally"), "report", "--csv", os.path.abspath(path)]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8")
    if not done.stdout:
        cause, _, remedy = done.stderr.removeprefix("hwtally: ").partition("\n")
        raise Error(errno.EINVAL if os.path.exists(path) else errno.ENOENT, cause, remedy.strip())
    lines = csv.DictReader(io.StringIO(done.stdout, newline=""))
    return [{"file": path} | {column: _cell(column, text) for column, text in line.items()} for line in lines]


def load(*paths: str | os.PathLike[str] | Iterable[str | os.PathLike[str]]) -> Rows:
    """The results that were saved with -o FILE.json, with a row for each figure: the columns of
    `hwtally report --csv`, and "file". A value that was not measured is None, and its row has the reason."""
    files = (
        file for given in paths for file in ([given] if isinstance(given, (str, os.PathLike)) else given)
    )
    return Rows(row for path in files for row in _rows_of(os.fspath(path)))
