"""x86-64, in Intel syntax."""

from machine import Field, Machine, Memory, Operand
from variant import InstructionSet

CALL, COUNTER, STAGING = "rdi", "rcx", "rbx"
FIELDS = {Field.REPEATS: "rsi", Field.PASSES: "rax", Field.TAILS: "rdx", Field.BYTES: "r8"}
POINTERS = ("r9", "r10", "r11", "r12", "r13", "r14", "r15")
PACING_NOPS = {"sse_fma": 3, "avx_fma": 3, "avx512_fma": 5}
CALLEE_SAVED = ("rbx", "r12", "r13", "r14", "r15")


class X86(Machine):
    INSTRUCTION_SETS = (
        InstructionSet("scalar", None),
        InstructionSet("sse", 16),
        InstructionSet("sse_fma", 16, fused=True),
        InstructionSet("avx", 32),
        InstructionSet("avx_fma", 32, fused=True),
        InstructionSet("avx512", 64),
        InstructionSet("avx512_fma", 64, fused=True),
    )
    PREAMBLE = "    .intel_syntax noprefix"
    GROUP = 1
    ACCUMULATORS = tuple(range(2, 16))
    TEMPORARIES = (0, 1)

    def name(self) -> str | None:
        if self.variant.streams_loads and self.is_scalar():
            return None
        # As in LIKWID, store_mem and stream_mem mean SSE.
        is_taken = self.variant.non_temporal and self.variant.operation.name in ("store", "stream")
        name = self.usual_name("_scalar" if is_taken else "")
        if self.can_pace():
            return name + ("_paced" if self.variant.paced else "_unpaced")
        return None if self.variant.paced else name

    def can_pace(self) -> bool:
        """Once a backlog of loads, FMAs and stores builds up on Zen 3, a vector takes 1.5 cycles for good.
        Padded to the six instructions that the core dispatches in a cycle, it takes one. With AVX-512, Zen 5
        gains a sixth from padding to its eight."""
        variant = self.variant
        suits = variant.instructions.name in PACING_NOPS and not variant.non_temporal
        return suits and variant.operation.needs_pacing

    def is_scalar(self) -> bool:
        return self.variant.instructions.vector_bytes is None

    def overwrites_left(self) -> bool:
        return self.variant.instructions.name in ("scalar", "sse")

    def takes_from_memory(self) -> bool:
        return not (self.variant.instructions.name == "sse" and self.variant.operation.is_row)

    def alignment(self) -> int:
        is_strict = self.variant.non_temporal or self.variant.instructions.name == "sse"
        return self.variant.vector_bytes if is_strict else self.variant.element_bytes

    def pointers(self) -> tuple[str, ...]:
        return POINTERS[: self.variant.streams]

    def stores_integers(self) -> bool:
        """The only scalar non-temporal store, movnti, takes a general register."""
        return self.variant.non_temporal and self.is_scalar()

    def saved(self) -> list[str]:
        used = self.pointers() + (STAGING,) * self.stores_integers()
        return [register for register in used if register in CALLEE_SAVED]

    def text(self, operand: Operand) -> str:
        if isinstance(operand, Memory):
            return f"[{POINTERS[operand.stream]} + {operand.offset}]"
        return {32: "ymm", 64: "zmm"}.get(self.variant.vector_bytes, "xmm") + str(operand)

    def mnemonic(self, stem: str) -> str:
        form = ("s" if self.is_scalar() else "p") + ("s" if self.variant.single else "d")
        return ("" if self.overwrites_left() else "v") + stem + form

    def move(self) -> str:
        return self.mnemonic("mov" if self.is_scalar() else "movu")

    def staging(self) -> str:
        return "ebx" if self.variant.single else STAGING

    def enter(self) -> None:
        for register in self.saved():
            self.listing.add(f"push {register}", 2)
        for offset, register in FIELDS.items():
            self.listing.add(f"mov {register}, [{CALL} + {offset.value}]")
        for stream, register in enumerate(self.pointers()):
            self.listing.add(f"mov {register}, [{CALL} + {Field.STREAMS + 8 * stream}]")
        if self.stores_integers() and not self.variant.loaded:
            self.listing.add(f"mov {self.staging()}, [{CALL} + {Field.CONSTANT.value}]")

    def leave(self) -> None:
        if self.variant.vector_bytes > 16:
            self.listing.add("vzeroupper")
        for register in reversed(self.saved()):
            self.listing.add(f"pop {register}")
        self.listing.add("ret", branches=1)

    def read_field(self, register: int, offset: int) -> None:
        self.listing.add(f"{self.move()} {self.text(register)}, [{CALL} + {offset}]")

    def write_field(self, offset: int, register: int) -> None:
        self.listing.add(f"{self.move()} [{CALL} + {offset}], {self.text(register)}", 2)

    def begin_loop(self, count: Field, skip_to: str) -> None:
        self.listing.add(f"mov {COUNTER}, {FIELDS[count]}")
        self.listing.add(f"test {COUNTER}, {COUNTER}", 0)
        self.listing.add(f"jz {skip_to}", branches=1)

    def end_loop(self, advance: int, label: str) -> None:
        for register in self.pointers():
            self.listing.add(f"add {register}, {advance}")
        self.count_down(COUNTER, label)

    def end_repeat(self, label: str) -> None:
        for register in self.pointers():
            self.listing.add(f"sub {register}, {FIELDS[Field.BYTES]}")
        self.count_down(FIELDS[Field.REPEATS], label)

    def count_down(self, register: str, label: str) -> None:
        self.listing.add(f"sub {register}, 1", 0)
        self.listing.add(f"jnz {label}", branches=1)

    def load(self, registers: list[int], places: list[Memory]) -> None:
        for register, place in zip(registers, places, strict=True):
            if self.stores_integers() and self.variant.flops == 0:
                self.listing.add(f"mov {self.staging()}, {self.text(place)}")
                continue
            streaming = "movntdqa" if self.overwrites_left() else "vmovntdqa"
            mnemonic = streaming if self.variant.streams_loads else self.move()
            self.listing.add(f"{mnemonic} {self.text(register)}, {self.text(place)}")

    def store(self, places: list[Memory], registers: list[int]) -> None:
        for place, register in zip(places, registers, strict=True):
            if not self.stores_integers():
                mnemonic = self.mnemonic("movnt") if self.variant.non_temporal else self.move()
                self.listing.add(f"{mnemonic} {self.text(place)}, {self.text(register)}", 2)
                for _ in range(PACING_NOPS[self.variant.instructions.name] if self.variant.paced else 0):
                    self.listing.add("nop")
                continue
            if self.variant.flops > 0:
                mnemonic = "movd" if self.variant.single else "movq"
                self.listing.add(f"{mnemonic} {self.staging()}, {self.text(register)}")
            self.listing.add(f"movnti {self.text(place)}, {self.staging()}", 2)

    def prefetch(self, place: Memory) -> None:
        self.listing.add(f"prefetcht0 {self.text(place)}")

    def compute(self, operation: str, target: int, left: int, right: Operand) -> None:
        operands = [target, left, right]
        if self.overwrites_left():
            if target != left:
                self.listing.add(f"movaps {self.text(target)}, {self.text(left)}")
            del operands[1]
        self.arithmetic(operation, operands)

    def add_product(self, target: int, left: int, right: Operand) -> None:
        self.arithmetic("fmadd231", [target, left, right])

    def arithmetic(self, stem: str, operands: list[Operand]) -> None:
        micro_ops = 2 if isinstance(operands[-1], Memory) else 1
        self.listing.add(f"{self.mnemonic(stem)} {', '.join(map(self.text, operands))}", micro_ops)
