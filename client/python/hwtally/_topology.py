"""CPUs, caches and memory. <hwtally/topology_records.h> describes the fields; here, unknown is None."""

from __future__ import annotations

import ctypes
import itertools
import os
import weakref
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from hwtally import _abi
from hwtally._abi import copy_fields, plain
from hwtally._library import c_number, c_text, check, library

_FIND_GPUS = 1


@dataclass(frozen=True)
class Machine:
    cpu_name: str | None
    clock_mhz: float | None
    sockets: int
    dies: int
    cores: int
    threads: int
    numa_nodes: int
    allowed: tuple[int, ...]
    not_allowed: tuple[int, ...]
    offline: tuple[int, ...]


@dataclass(frozen=True)
class Cpu:
    number: int
    allowed: bool
    thread: int
    core: int
    die: int
    socket: int
    kind: int
    last_level_cache: int | None
    numa_node: int | None
    core_id: int | None
    socket_id: int | None


@dataclass(frozen=True)
class CpuKind:
    cpus: tuple[int, ...]
    base_mhz: float | None
    max_mhz: float | None


@dataclass(frozen=True)
class Cache:
    level: int
    type: str
    """data, instruction or unified"""
    size_bytes: int | None
    line_bytes: int | None
    associativity: int | None
    sets: int | None
    inclusive: bool | None
    groups: tuple[tuple[int, ...], ...]


@dataclass(frozen=True)
class NumaNode:
    number: int
    allowed: bool
    memory_type: str | None
    memory_bytes: int
    cpus: tuple[int, ...]
    distances: tuple[int, ...] | None


@dataclass(frozen=True)
class Domain:
    name: str
    allowed: tuple[int, ...]
    online: tuple[int, ...]


def _known(record: Any, unknown: int, *names: str) -> dict[str, Any]:
    return {name: None if (field := getattr(record, name)) == unknown else field for name in names}


def _cache_of(cache: Any) -> Any:
    return copy_fields(
        cache,
        Cache,
        type=("data", "instruction", "unified")[cache.type],
        inclusive=None if cache.inclusive < 0 else bool(cache.inclusive),
        groups=tuple(map(plain, cache.groups[: cache.group_count])),
        **_known(cache, 0, "size_bytes", "line_bytes", "associativity", "sets"),
    )


class Topology:
    machine: Machine
    cpus: dict[int, Cpu]
    """The online ones by number, in compact order."""
    cpu_kinds: tuple[CpuKind, ...]
    caches: tuple[Cache, ...]
    numa_nodes: tuple[NumaNode, ...]
    domains: dict[str, Domain]

    def __init__(
        self, source: str | os.PathLike[str] | None = None, *, allowed: str | None = None, gpus: bool = False
    ) -> None:
        """source and allowed are as --topology and --allowed. gpus adds the domains G0 and up."""
        api = library()
        texts = (None if text is None else c_text(text) for text in (source, allowed))
        options = _abi.TopologyOptions(ctypes.sizeof(_abi.TopologyOptions), *texts, _FIND_GPUS * gpus)
        self._handle = ctypes.c_void_p()
        check(api.hwtally_topology_load(options, ctypes.byref(self._handle)))
        weakref.finalize(self, api.hwtally_topology_free, self._handle)

        machine = api.hwtally_topology_machine(self._handle).contents
        self.machine = copy_fields(machine, Machine, **_known(machine, 0, "clock_mhz"))
        self.cpus = {
            cpu.number: copy_fields(
                cpu, Cpu, **_known(cpu, -1, "last_level_cache", "numa_node", "core_id", "socket_id")
            )
            for cpu in self._records(api.hwtally_topology_cpu)
        }
        self.cpu_kinds = tuple(
            copy_fields(kind, CpuKind, **_known(kind, 0, "base_mhz", "max_mhz"))
            for kind in self._records(api.hwtally_topology_cpu_kind)
        )
        self.caches = tuple(map(_cache_of, self._records(api.hwtally_topology_cache)))
        nodes = list(self._records(api.hwtally_topology_numa_node))
        self.numa_nodes = tuple(
            copy_fields(
                node, NumaNode, distances=tuple(node.distances[: len(nodes)]) if node.distances else None
            )
            for node in nodes
        )
        self.domains = {
            plain(domain.name): copy_fields(domain, Domain)
            for domain in self._records(api.hwtally_topology_domain)
        }

    def select(self, expression: str) -> tuple[int, ...]:
        """The CPUs of an expression such as S0:0-3@S1:0-3, in its order."""
        cpus = _abi.CpuList()
        check(library().hwtally_cpu_list_parse(self._handle, c_text(expression), cpus))
        selected: tuple[int, ...] = plain(cpus)
        library().hwtally_cpu_list_free(cpus)
        return selected

    def _records(self, function: Any) -> Iterator[Any]:
        pointers = (function(self._handle, index) for index in itertools.count())
        return (pointer.contents for pointer in itertools.takewhile(bool, pointers))


def pin_thread(cpus: int | Iterable[int]) -> None:
    """Lets the calling thread run on exactly those CPUs."""
    numbers = [c_number(cpu, "CPU") for cpu in (cpus if isinstance(cpus, Iterable) else [cpus])]
    check(
        library().hwtally_pin_thread_to(_abi.CpuList((ctypes.c_int * len(numbers))(*numbers), len(numbers)))
    )


def current_cpu() -> int:
    return check(library().hwtally_current_cpu())
