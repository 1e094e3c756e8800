"""The records and functions of libhwtally's headers, for ctypes. A record may leave out its last fields."""

from __future__ import annotations

import ctypes
import os
from ctypes import POINTER, c_bool, c_char_p, c_double, c_int, c_size_t, c_uint64, c_void_p
from typing import Any

from hwtally._error import Error


def _record(**fields: Any) -> Any:
    return type("Record", (ctypes.Structure,), {"_fields_": list(fields.items())})


def _list_of(record: Any) -> Any:
    return _record(count=c_size_t, items=POINTER(POINTER(record)))


AddressInfo = _record(file=c_char_p, base=c_void_p, symbol=c_char_p, address=c_void_p)

Failure = _record(code=c_int, cause=c_char_p, remedy=c_char_p)
Names = _record(count=c_size_t, items=POINTER(c_char_p))
Event = _record(
    name=c_char_p,
    variables=Names,
    description=c_char_p,
    pmu=c_char_p,
    config=c_uint64,
    config1=c_uint64,
    unit=c_char_p,
    scale=c_double,
    mode=c_char_p,
    obstacle=POINTER(Failure),
)
Events = _list_of(Event)
Metric = _record(name=c_char_p, unit=c_char_p, formula=c_char_p)
Group = _record(
    name=c_char_p,
    summary=c_char_p,
    description=c_char_p,
    origin=c_char_p,
    events=Events,
    metrics=_list_of(Metric),
    constants=_list_of(c_void_p),
    obstacle=POINTER(Failure),
)
Groups = _list_of(Group)
Value = _record(
    name=c_char_p,
    unit=c_char_p,
    value=c_double,
    reason=c_char_p,
    coverage=c_double,
    count=c_void_p,
    shared_by=c_char_p,
)
Row = _record(cpu=c_int, time_ns=c_uint64, events=_list_of(Value), metrics=_list_of(Value))
GroupReading = _record(name=c_char_p, total=POINTER(Row), cpus=_list_of(Row))
Reading = _record(
    elapsed_ns=c_uint64,
    groups=_list_of(GroupReading),
    on_cpu_ns=c_uint64,
    elsewhere_ns=c_uint64,
    notes=Names,
    unseen_ns=c_uint64,
    gaps=Names,
    is_checkpoint=c_int,
    note_codes=Names,
    interval=c_void_p,
)

CpuList = _record(cpus=POINTER(c_int), count=c_size_t)
TopologyOptions = _record(size=c_size_t, source=c_char_p, allowed=c_char_p, flags=c_uint64)
Machine = _record(
    cpu_name=c_char_p,
    clock_mhz=c_double,
    clock_source=c_char_p,
    **dict.fromkeys(["sockets", "dies", "cores", "threads", "numa_nodes"], c_size_t),
    **dict.fromkeys(["allowed", "not_allowed", "offline"], CpuList),
)
Cpu = _record(
    number=c_int,
    allowed=c_bool,
    **dict.fromkeys(["thread", "core", "die", "socket", "last_level_cache", "kind", "numa_node"], c_int),
    **dict.fromkeys(["core_id", "socket_id"], c_int),
)
CpuKind = _record(cpus=CpuList, base_mhz=c_double, max_mhz=c_double)
Cache = _record(
    level=c_int,
    type=c_int,
    **dict.fromkeys(["size_bytes", "line_bytes", "associativity", "sets"], c_uint64),
    inclusive=c_int,
    groups=POINTER(CpuList),
    group_count=c_size_t,
)
NumaNode = _record(
    number=c_int,
    allowed=c_bool,
    memory_type=c_char_p,
    memory_bytes=c_uint64,
    cpus=CpuList,
    distances=POINTER(c_uint64),
)
Domain = _record(name=c_char_p, allowed=CpuList, online=CpuList)

_HANDLE = _OUTPUT = c_void_p
# The result, then the arguments.
_FUNCTIONS: dict[str, list[Any]] = {
    "last_error": [POINTER(Failure)],
    "result_free": [None, _HANDLE],
    "default_socket": [c_char_p],
    "connect": [c_int, c_char_p, _OUTPUT],
    "disconnect": [None, _HANDLE],
    "list_groups": [c_int, _HANDLE, _OUTPUT],
    "list_events": [c_int, _HANDLE, c_char_p, _OUTPUT],
    "request_new": [c_int, c_int, c_int, _OUTPUT],
    "request_free": [None, _HANDLE],
    "request_add_group": [c_int, _HANDLE, c_char_p],
    "request_add_group_file": [c_int, _HANDLE, c_char_p, c_char_p],
    "request_add_cpu": [c_int, _HANDLE, c_int],
    "request_set_rotation": [c_int, _HANDLE, c_uint64],
    "request_send_checkpoints": [c_int, _HANDLE],
    "request_set_sampling": [c_int, _HANDLE, c_uint64],
    "session_open": [c_int, _HANDLE, _HANDLE, _OUTPUT],
    "session_groups": [POINTER(Groups), _HANDLE],
    "session_notes": [POINTER(Names), _HANDLE],
    "session_note_codes": [POINTER(Names), _HANDLE],
    "session_start": [c_int, _HANDLE],
    "session_read": [c_int, _HANDLE, _OUTPUT],
    "session_stop": [c_int, _HANDLE, c_uint64, _OUTPUT],
    "session_next_sample": [c_int, _HANDLE, c_int, _OUTPUT],
    "topology_load": [c_int, POINTER(TopologyOptions), _OUTPUT],
    "topology_free": [None, _HANDLE],
    "topology_machine": [POINTER(Machine), _HANDLE],
    "topology_cpu": [POINTER(Cpu), _HANDLE, c_size_t],
    "topology_cpu_kind": [POINTER(CpuKind), _HANDLE, c_size_t],
    "topology_cache": [POINTER(Cache), _HANDLE, c_size_t],
    "topology_numa_node": [POINTER(NumaNode), _HANDLE, c_size_t],
    "topology_domain": [POINTER(Domain), _HANDLE, c_size_t],
    "cpu_list_parse": [c_int, _HANDLE, c_char_p, POINTER(CpuList)],
    "cpu_list_free": [None, POINTER(CpuList)],
    "pin_thread_to": [c_int, CpuList],
    "current_cpu": [c_int],
}


def declare(library: ctypes.CDLL) -> ctypes.CDLL:
    for name, (result, *arguments) in _FUNCTIONS.items():
        function = getattr(library, f"hwtally_{name}")
        function.restype, function.argtypes = result, arguments
    return library


def error_of(failure: Any) -> Error:
    return Error(-failure.code, os.fsdecode(failure.cause), os.fsdecode(failure.remedy))


def items_of(records: Any) -> list[Any]:
    return [pointer.contents for pointer in records.items[: records.count]]


def plain(field: Any) -> Any:
    """Copies a text, a list of texts or CPUs, or an error out of the library's memory."""
    if isinstance(field, bytes):
        return os.fsdecode(field)
    if isinstance(field, Names):
        return tuple(map(os.fsdecode, field.items[: field.count]))
    if isinstance(field, CpuList):
        return tuple(field.cpus[: field.count])
    if isinstance(field, POINTER(Failure)):
        return error_of(field.contents) if field else None
    return field


def copy_fields(record: Any, kind: Any, **converted: Any) -> Any:
    """Makes the dataclass kind from the fields of the same names, but for those that are given."""
    rest = {name: plain(getattr(record, name)) for name in kind.__dataclass_fields__ if name not in converted}
    return kind(**rest, **converted)
