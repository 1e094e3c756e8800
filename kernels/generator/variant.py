"""An operation in one precision, kind of access and instruction set; and the work that it declares."""

import ast
from dataclasses import dataclass
from functools import cached_property

from operations import FUSED_STATEMENTS, Operation

LINE_BYTES = 64
LONGEST_STORING_PASS_BYTES = 1024
"""With twice that, Zen 5 loses up to 40% beyond L1."""
LONGEST_PACED_PASS_BYTES = 512
"""With twice that, Zen 5 loses the gain of pacing."""
LONGEST_LOADING_PASS_BYTES = 256
"""With twice that, Zen 5 loses 2% in memory."""
STREAMS = "abcdefg"
ACCUMULATORS = "pq"


@dataclass(frozen=True)
class InstructionSet:
    name: str
    vector_bytes: int | None
    """None for scalar instructions."""
    fused: bool = False


@dataclass(frozen=True)
class Statement:
    target: str
    value: ast.expr

    @staticmethod
    def parse(text: str) -> "Statement":
        match ast.parse(text).body:
            case [ast.Assign([ast.Name(target)], value)]:
                return Statement(target, value)
            case [ast.AugAssign(ast.Name(target), operator, value)]:
                return Statement(target, ast.BinOp(value, operator, ast.Name(target)))
        raise ValueError(f"not an assignment: {text}")

    def reads(self) -> list[str]:
        return [node.id for node in ast.walk(self.value) if isinstance(node, ast.Name)]

    def flops(self) -> int:
        return sum(isinstance(node, ast.BinOp) for node in ast.walk(self.value))


def multiply_add(node: ast.expr) -> tuple[ast.expr, ast.expr, ast.expr] | None:
    match node:
        case ast.BinOp(ast.BinOp(left, ast.Mult(), right), ast.Add(), addend):
            return left, right, addend
    return None


@dataclass(frozen=True)
class Variant:
    operation: Operation
    instructions: InstructionSet
    single: bool
    non_temporal: bool
    paced: bool = False

    @cached_property
    def statements(self) -> list[Statement]:
        fused = FUSED_STATEMENTS.get(self.operation.name) if self.instructions.fused else None
        return [Statement.parse(text) for text in fused or self.operation.statements]

    @property
    def steps(self) -> int:
        is_wide = self.instructions.fused or self.vector_bytes > 16
        return (self.operation.wide_steps if is_wide else None) or self.operation.steps

    @property
    def element_bytes(self) -> int:
        return 4 if self.single else 8

    @property
    def vector_bytes(self) -> int:
        return self.instructions.vector_bytes or self.element_bytes

    @property
    def spacing(self) -> int:
        """Bytes from one vector to the next."""
        return LINE_BYTES if self.operation.whole_lines else self.vector_bytes

    @property
    def pass_vectors(self) -> int:
        unroll = self.operation.unroll
        if self.stored:
            unroll = min(unroll, LONGEST_STORING_PASS_BYTES // self.vector_bytes)
        if self.paced:
            unroll = min(unroll, LONGEST_PACED_PASS_BYTES // self.vector_bytes)
        if self.operation.name == "load":
            unroll = min(unroll, LONGEST_LOADING_PASS_BYTES // self.vector_bytes)
        return -(-unroll // self.tail_vectors) * self.tail_vectors

    @property
    def tail_vectors(self) -> int:
        """The least that the kernel can do: whole cache lines, and whole rounds of the statements."""
        round_vectors = len(self.statements) if self.steps % len(self.statements) else 1
        return max(LINE_BYTES // self.spacing, round_vectors)

    @cached_property
    def loaded(self) -> set[str]:
        return {name for statement in self.statements for name in statement.reads() if name in STREAMS}

    @cached_property
    def stored(self) -> set[str]:
        return {statement.target for statement in self.statements if statement.target in STREAMS}

    @property
    def streams(self) -> int:
        return len(self.loaded | self.stored)

    @cached_property
    def accumulators(self) -> list[str]:
        return [statement.target for statement in self.statements if statement.target in ACCUMULATORS]

    @property
    def uses_constant(self) -> bool:
        return any("s" in statement.reads() for statement in self.statements)

    @property
    def flops(self) -> int:
        return sum(self.statements[step % len(self.statements)].flops() for step in range(self.steps))

    @property
    def streams_loads(self) -> bool:
        """A kernel that stores nothing has its loads made non-temporal instead."""
        return self.non_temporal and not self.stored

    def exists(self) -> bool:
        if self.operation.only_with and (
            self.single or self.non_temporal or self.instructions.name not in self.operation.only_with
        ):
            return False
        if self.instructions.fused and not any(multiply_add(each.value) for each in self.statements):
            return False
        if self.non_temporal and (self.operation.whole_lines or not (self.stored or self.flops == 0)):
            return False
        return not (self.single and self.operation.is_row)
