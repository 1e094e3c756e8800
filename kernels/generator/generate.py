"""Writes the built-in kernels for an architecture: generate.py ARCHITECTURE FOLDER.

kernels.s holds the code, and kernels.inc its records for kernels/catalog.cpp.
"""

import itertools
import sys
from collections.abc import Iterator
from dataclasses import astuple
from pathlib import Path

from aarch64 import Arm
from body import Body, constant_register
from machine import ACCUMULATOR_BYTES, Field, Machine
from operations import OPERATIONS
from variant import Variant
from x86_64 import X86

MACHINES: dict[str, type[Machine]] = {"x86_64": X86, "aarch64": Arm}


def write_loop(machine: Machine, part: str, count: Field, vectors: int, label: str) -> None:
    listing = machine.listing
    listing.part = "repeat"
    machine.begin_loop(count, f"{label}_done")
    listing.lines.append(f"{label}:")
    listing.part = part
    Body(machine).write(vectors)
    machine.end_loop(vectors * machine.variant.spacing, label)
    listing.lines.append(f"{label}_done:")


def write_kernel(machine: Machine, name: str) -> None:
    variant, listing = machine.variant, machine.listing
    accumulators = machine.ACCUMULATORS if variant.accumulators else ()
    fields = [Field.ACCUMULATORS + index * ACCUMULATOR_BYTES for index in range(len(accumulators))]
    machine.enter()
    if variant.uses_constant:
        machine.read_field(constant_register(machine), Field.CONSTANT.value)
    for register, offset in zip(accumulators, fields, strict=True):
        machine.read_field(register, offset)

    listing.lines.append(f".L{name}_repeat:")
    write_loop(machine, "pass", Field.PASSES, variant.pass_vectors, f".L{name}_pass")
    write_loop(machine, "tail", Field.TAILS, variant.tail_vectors, f".L{name}_tail")
    listing.part = "repeat"
    machine.end_repeat(f".L{name}_repeat")

    listing.part = "call"
    for register, offset in zip(accumulators, fields, strict=True):
        machine.write_field(offset, register)
    machine.leave()


def function(machine: Machine, name: str) -> list[str]:
    """The main loop starts a cache line. The padding lies before the function, where it is never run."""
    symbol = f"hwtally_kernel_{name}"
    return [
        "    .balign 64",
        f"    .skip (-(.L{name}_pass - {symbol})) & 63",
        f"    .type {symbol}, %function",
        f"{symbol}:",
        *machine.listing.lines,
        f"    .size {symbol}, . - {symbol}",
    ]


def record(machine: Machine, name: str) -> str:
    variant = machine.variant
    vector_elements = variant.spacing // variant.element_bytes
    costs = [astuple(machine.listing.costs[part]) for part in ("call", "repeat", "pass", "tail")]
    fields = [
        f'"{name}"',
        f'"{variant.operation.name}"',
        f'"{variant.operation.summary}"',
        f"InstructionSet::{variant.instructions.name}",
        str(variant.single).lower(),
        str(variant.non_temporal).lower(),
        variant.streams,
        variant.flops,
        len(variant.loaded),
        len(variant.stored),
        variant.pass_vectors * vector_elements,
        variant.tail_vectors * vector_elements,
        machine.alignment(),
        "{" + ", ".join("{{{}, {}, {}}}".format(*cost) for cost in costs) + "}",
    ]
    return "{" + ", ".join(map(str, fields)) + "},"


def kernels(architecture: type[Machine]) -> Iterator[tuple[Machine, str]]:
    both = (False, True)
    for operation, single, non_temporal, instructions, paced in itertools.product(
        OPERATIONS, both, both, architecture.INSTRUCTION_SETS, both
    ):
        machine = architecture(Variant(operation, instructions, single, non_temporal, paced))
        if machine.variant.exists() and (name := machine.name()):
            write_kernel(machine, name)
            yield machine, name


def main(architecture: str, folder: str) -> None:
    made = list(kernels(MACHINES[architecture]))
    assembly = [MACHINES[architecture].PREAMBLE, "    .text"]
    for machine, name in made:
        assembly += function(machine, name)
    # Distances, because a table of addresses would be relocated at every start of the program.
    table = "hwtally_kernel_distances"
    assembly += [
        "    .section .rodata",
        "    .balign 4",
        f"    .globl {table}",
        f"    .hidden {table}",
        f"{table}:",
    ]
    assembly += [f"    .long hwtally_kernel_{name} - ." for _, name in made]
    assembly.append('    .section .note.GNU-stack, "", %progbits')
    Path(folder, "kernels.s").write_text("\n".join(assembly) + "\n")
    Path(folder, "kernels.inc").write_text("".join(record(*kernel) + "\n" for kernel in made))


if __name__ == "__main__":
    main(*sys.argv[1:])
