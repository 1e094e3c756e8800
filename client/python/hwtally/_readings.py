"""What can be counted, and what was. share/hwtally/proto describes the fields."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from hwtally._abi import copy_fields, items_of, plain
from hwtally._error import Error


@dataclass(frozen=True)
class Event:
    name: str
    description: str
    pmu: str
    config: int
    unit: str
    mode: str
    obstacle: Error | None
    """Why it can't be counted here."""


@dataclass(frozen=True)
class Metric:
    name: str
    unit: str
    formula: str


@dataclass(frozen=True)
class Group:
    name: str
    summary: str
    description: str
    events: tuple[Event, ...]
    metrics: tuple[Metric, ...]
    obstacle: Error | None
    """Why no part of it can be counted here."""


@dataclass(frozen=True)
class Value:
    value: float | None
    unit: str
    coverage: float
    """The share of the row's time in which it was counted. Below 1, the value is an estimate."""
    reason: str | None
    """Why the value is None."""
    shared_by: str
    """Such as "socket", if it counts all that runs there and not only the session's target; else empty."""


@dataclass(frozen=True)
class Row:
    time_s: float
    events: dict[str, Value]
    metrics: dict[str, Value]

    def __getitem__(self, name: str) -> float | None:
        """The value of the event, or else of the metric."""
        return (self.events[name] if name in self.events else self.metrics[name]).value


@dataclass(frozen=True)
class GroupReading:
    name: str
    total: Row
    cpus: dict[int, Row]


@dataclass(frozen=True)
class Reading:
    elapsed_s: float
    on_cpu_s: float
    elsewhere_s: float
    """The part of on_cpu_s that was spent outside the session's CPUs, and so not counted."""
    groups: tuple[GroupReading, ...]
    notes: tuple[str, ...]
    """What limits trust in the counts: time that they lack; from stop() also delays and leases."""
    note_codes: tuple[str, ...] = ()
    """One for each note, for programs to go by."""

    def __getitem__(self, name: str) -> float | None:
        """The total of an event or metric; of several groups that have it, the one with the best coverage."""
        totals = (group.total.metrics | group.total.events for group in self.groups)
        values = [total[name] for total in totals if name in total]
        if not values:
            raise KeyError(name)
        return max(values, key=lambda value: value.coverage).value


def events_of(events: Any) -> tuple[Event, ...]:
    return tuple(copy_fields(event, Event) for event in items_of(events))


def groups_of(groups: Any) -> tuple[Group, ...]:
    return tuple(
        copy_fields(
            group,
            Group,
            events=events_of(group.events),
            metrics=tuple(copy_fields(metric, Metric) for metric in items_of(group.metrics)),
        )
        for group in items_of(groups)
    )


def _values_of(values: Any) -> dict[str, Value]:
    return {
        plain(value.name): copy_fields(value, Value, value=value.value if value.reason is None else None)
        for value in items_of(values)
    }


def _row_of(row: Any) -> Row:
    return Row(row.time_ns / 1e9, _values_of(row.events), _values_of(row.metrics))


def reading_of(reading: Any) -> Reading:
    groups = tuple(
        GroupReading(
            plain(group.name),
            _row_of(group.total.contents),
            {row.cpu: _row_of(row) for row in items_of(group.cpus)},
        )
        for group in items_of(reading.groups)
    )
    seconds = reading.elapsed_ns / 1e9, reading.on_cpu_ns / 1e9, reading.elsewhere_ns / 1e9
    return Reading(*seconds, groups, plain(reading.notes), plain(reading.note_codes))
