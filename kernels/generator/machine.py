"""What the generator needs from an architecture."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from enum import IntEnum
from typing import ClassVar

from variant import InstructionSet, Variant


class Field(IntEnum):
    """Offsets in struct Call of kernels/call.hpp."""

    REPEATS = 0
    PASSES = 8
    TAILS = 16
    BYTES = 24
    CONSTANT = 64
    ACCUMULATORS = 128
    STREAMS = 1408


ACCUMULATOR_BYTES = 64


@dataclass(frozen=True)
class Memory:
    stream: int
    offset: int


Operand = int | Memory
"""A vector register's number, or a place in a stream."""


@dataclass
class Cost:
    instructions: int = 0
    micro_ops: int = 0
    branches: int = 0


@dataclass
class Listing:
    """Assembly, with the cost of each part that runs a different number of times."""

    lines: list[str] = field(default_factory=list)
    costs: dict[str, Cost] = field(default_factory=dict)
    part: str = "call"

    def add(self, instruction: str, micro_ops: int = 1, branches: int = 0) -> None:
        """A load or an operation is one micro-op, a store two; a branch and its comparison are one."""
        self.lines.append("    " + instruction)
        cost = self.costs.setdefault(self.part, Cost())
        cost.instructions += 1
        cost.micro_ops += micro_ops
        cost.branches += branches


class Machine(ABC):
    INSTRUCTION_SETS: ClassVar[tuple[InstructionSet, ...]]
    PREAMBLE: ClassVar[str]
    GROUP: ClassVar[int]
    """Vectors that are worked on side by side."""
    ACCUMULATORS: ClassVar[tuple[int, ...]]
    TEMPORARIES: ClassVar[tuple[int, ...]]

    def __init__(self, variant: Variant) -> None:
        self.variant = variant
        self.listing = Listing()

    @abstractmethod
    def name(self) -> str | None:
        """The variant's name, or None if the architecture can't do it."""

    def usual_name(self, scalar_suffix: str = "") -> str:
        variant = self.variant
        suffix = "_" + variant.instructions.name if variant.instructions.vector_bytes else scalar_suffix
        stem = variant.operation.name + "_sp" * variant.single + "_mem" * variant.non_temporal
        return stem + suffix + variant.operation.name_ending

    @abstractmethod
    def alignment(self) -> int:
        """Bytes to which the streams must be aligned."""

    @abstractmethod
    def enter(self) -> None: ...

    @abstractmethod
    def leave(self) -> None: ...

    @abstractmethod
    def read_field(self, register: int, offset: int) -> None: ...

    @abstractmethod
    def write_field(self, offset: int, register: int) -> None: ...

    @abstractmethod
    def begin_loop(self, count: Field, skip_to: str) -> None: ...

    @abstractmethod
    def end_loop(self, advance: int, label: str) -> None: ...

    @abstractmethod
    def end_repeat(self, label: str) -> None: ...

    @abstractmethod
    def load(self, registers: list[int], places: list[Memory]) -> None: ...

    @abstractmethod
    def store(self, places: list[Memory], registers: list[int]) -> None: ...

    @abstractmethod
    def prefetch(self, place: Memory) -> None: ...

    @abstractmethod
    def compute(self, operation: str, target: int, left: int, right: Operand) -> None: ...

    @abstractmethod
    def add_product(self, target: int, left: int, right: Operand) -> None:
        """target += left * right"""

    @abstractmethod
    def takes_from_memory(self) -> bool:
        """Whether the last operand of arithmetic may be in memory."""

    @abstractmethod
    def overwrites_left(self) -> bool:
        """Whether arithmetic has only two operands."""
