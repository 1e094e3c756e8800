"""Markers for `hwtally stat -m`, counter sessions, saved results, and the machine's topology."""

import pkgutil

from hwtally._error import Error
from hwtally._markers import (
    Region,
    RegionValues,
    declare,
    is_active,
    next_group,
    read,
    region,
    register,
    reset,
    start,
    stop,
)
from hwtally._readings import Event, Group, GroupReading, Metric, Reading, Row, Value
from hwtally._saved import Rows, load
from hwtally._session import CutShort, Session, events, groups
from hwtally._topology import (
    Cache,
    Cpu,
    CpuKind,
    Domain,
    Machine,
    NumaNode,
    Topology,
    current_cpu,
    pin_thread,
)

# protoc puts the API's stubs into hwtally/v1, in a folder of the user's, which this package would hide.
__path__ = pkgutil.extend_path(__path__, __name__)

__all__ = [
    "Cache",
    "Cpu",
    "CpuKind",
    "CutShort",
    "Domain",
    "Error",
    "Event",
    "Group",
    "GroupReading",
    "Machine",
    "Metric",
    "NumaNode",
    "Reading",
    "Region",
    "RegionValues",
    "Row",
    "Rows",
    "Session",
    "Topology",
    "Value",
    "current_cpu",
    "declare",
    "events",
    "groups",
    "is_active",
    "load",
    "next_group",
    "pin_thread",
    "read",
    "region",
    "register",
    "reset",
    "start",
    "stop",
]
