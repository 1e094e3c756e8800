"""Turns a variant's statements into the instructions of a loop body."""

import ast
import itertools
from collections.abc import Sequence

from machine import Machine, Memory, Operand
from variant import LINE_BYTES, STREAMS, Statement, multiply_add

OPERATIONS: dict[type[ast.operator], str] = {ast.Add: "add", ast.Mult: "mul", ast.Div: "div"}

Value = Sequence[Operand]
"""One operand for each vector of a group."""


def constant_register(machine: Machine) -> int:
    return machine.ACCUMULATORS[0]  # no kernel has both


class Body:
    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self.variant = machine.variant
        # Accumulators take turns, so that no instruction waits for the one before.
        names = self.variant.accumulators
        shares = [machine.ACCUMULATORS[index :: len(names)] for index in range(len(names))]
        if cut := self.variant.operation.p_registers:
            shares = [machine.ACCUMULATORS[:cut], machine.ACCUMULATORS[cut:]]
        self.turns = {name: itertools.cycle(share) for name, share in zip(names, shares, strict=True)}
        self.statements = itertools.cycle(self.variant.statements)
        self.free: list[int] = []
        self.known: dict[str, Value] = {}
        self.offsets: list[int] = []

    def write(self, vectors: int) -> None:
        for first in range(0, vectors, self.machine.GROUP):
            group = range(first, min(first + self.machine.GROUP, vectors))
            self.offsets = [vector * self.variant.spacing for vector in group]
            self.free = [*self.machine.TEMPORARIES, *([] if self.turns else self.machine.ACCUMULATORS[1:])]
            self.known = {} if self.turns else {"s": [constant_register(self.machine)] * len(group)}
            if (ahead := self.variant.operation.prefetch_bytes) and self.offsets[0] % LINE_BYTES == 0:
                for name in sorted(self.variant.loaded):
                    self.machine.prefetch(Memory(STREAMS.index(name), self.offsets[0] + ahead))
            if self.variant.steps > 1 and self.variant.flops > 0:
                for name in sorted(self.variant.loaded):
                    self.known[name] = self.in_registers(self.places(name))
            for statement in itertools.islice(self.statements, self.variant.steps):
                self.execute(statement)

    def execute(self, statement: Statement) -> None:
        if statement.target in STREAMS:
            result = self.in_registers(self.evaluate(statement.value))
            self.machine.store(self.places(statement.target), result)
            return
        accumulators = [next(self.turns[statement.target]) for _ in self.offsets]
        self.known[statement.target] = accumulators
        if isinstance(statement.value, ast.Name):
            self.machine.load(accumulators, self.places(statement.value.id))
        else:
            self.evaluate(statement.value)

    def evaluate(self, node: ast.expr) -> Value:
        if isinstance(node, ast.Name):
            return self.known.get(node.id) or self.places(node.id)
        assert isinstance(node, ast.BinOp)
        if self.variant.instructions.fused and (parts := multiply_add(node)):
            return self.fuse(*map(self.evaluate, parts))
        left, right = self.evaluate(node.left), self.evaluate(node.right)
        if not isinstance(node.op, ast.Div) and self.fitness(right) > self.fitness(left):
            left, right = right, left
        sources, last = self.in_registers(left), self.as_last_operand(right)
        targets = sources if self.is_writable(sources) else self.take()
        for operands in zip(targets, sources, last, strict=True):
            self.machine.compute(OPERATIONS[type(node.op)], *operands)
        if self.is_writable(last):
            self.free += self.in_registers(last)
        return targets

    def fuse(self, left: Value, right: Value, addend: Value) -> Value:
        if isinstance(left[0], Memory) and not isinstance(right[0], Memory):
            left, right = right, left
        factors, targets = self.in_registers(left), self.in_registers(addend)
        for operands in zip(targets, factors, self.as_last_operand(right), strict=True):
            self.machine.add_product(*operands)
        return targets

    def fitness(self, value: Value) -> int:
        """How well a value serves as the left operand, which must be a register and may be overwritten."""
        if value[0] in self.machine.ACCUMULATORS and self.turns:
            return 3
        if self.is_writable(value):
            return 2
        return int(isinstance(value[0], Memory) == self.machine.overwrites_left())

    def is_writable(self, value: Value) -> bool:
        kept = [known for name, known in self.known.items() if name not in self.turns]
        return not isinstance(value[0], Memory) and value not in kept

    def places(self, stream: str) -> list[Memory]:
        return [Memory(STREAMS.index(stream), offset) for offset in self.offsets]

    def in_registers(self, value: Value) -> list[int]:
        places = [operand for operand in value if isinstance(operand, Memory)]
        if not places:
            return [operand for operand in value if isinstance(operand, int)]
        registers = self.take()
        self.machine.load(registers, places)
        return registers

    def as_last_operand(self, value: Value) -> Value:
        return value if self.machine.takes_from_memory() else self.in_registers(value)

    def take(self) -> list[int]:
        return [self.free.pop(0) for _ in self.offsets]
