"""64-bit Arm. Neighbouring vectors are loaded and stored in pairs, the only form that can be non-temporal."""

from machine import Field, Machine, Memory, Operand
from variant import InstructionSet

CALL, COUNTER = "x0", "x5"
FIELDS = {Field.REPEATS: "x1", Field.PASSES: "x2", Field.TAILS: "x3", Field.BYTES: "x4"}
POINTERS = ("x6", "x7", "x8", "x9", "x10", "x11", "x12")


class Arm(Machine):
    INSTRUCTION_SETS = (
        InstructionSet("scalar", None),
        InstructionSet("neon", 16),
        InstructionSet("neon_fma", 16, fused=True),
    )
    PREAMBLE = ""
    GROUP = 2
    # v8 to v15 are the caller's.
    ACCUMULATORS = (*range(4, 8), *range(16, 32))
    TEMPORARIES = (0, 1, 2, 3)

    def name(self) -> str | None:
        return None if self.variant.paced else self.usual_name()

    def overwrites_left(self) -> bool:
        return False

    def takes_from_memory(self) -> bool:
        return False

    def alignment(self) -> int:
        return self.variant.element_bytes

    def pointers(self) -> tuple[str, ...]:
        return POINTERS[: self.variant.streams]

    def whole(self, register: int) -> str:
        return {4: "s", 8: "d", 16: "q"}[self.variant.vector_bytes] + str(register)

    def lanes(self, *registers: Operand) -> str:
        if self.variant.instructions.vector_bytes is None:
            return ", ".join(f"{'s' if self.variant.single else 'd'}{register}" for register in registers)
        return ", ".join(f"v{register}.{'4s' if self.variant.single else '2d'}" for register in registers)

    def enter(self) -> None:
        for offset, register in FIELDS.items():
            self.listing.add(f"ldr {register}, [{CALL}, #{offset.value}]")
        for stream, register in enumerate(self.pointers()):
            self.listing.add(f"ldr {register}, [{CALL}, #{Field.STREAMS + 8 * stream}]")

    def leave(self) -> None:
        self.listing.add("ret", branches=1)

    def read_field(self, register: int, offset: int) -> None:
        self.listing.add(f"ldr {self.whole(register)}, [{CALL}, #{offset}]")

    def write_field(self, offset: int, register: int) -> None:
        self.listing.add(f"str {self.whole(register)}, [{CALL}, #{offset}]", 2)

    def begin_loop(self, count: Field, skip_to: str) -> None:
        self.listing.add(f"mov {COUNTER}, {FIELDS[count]}")
        self.listing.add(f"cbz {COUNTER}, {skip_to}", branches=1)

    def end_loop(self, advance: int, label: str) -> None:
        for register in self.pointers():
            self.listing.add(f"add {register}, {register}, #{advance}")
        self.count_down(COUNTER, label)

    def end_repeat(self, label: str) -> None:
        for register in self.pointers():
            self.listing.add(f"sub {register}, {register}, {FIELDS[Field.BYTES]}")
        self.count_down(FIELDS[Field.REPEATS], label)

    def count_down(self, register: str, label: str) -> None:
        self.listing.add(f"subs {register}, {register}, #1", 0)
        self.listing.add(f"b.ne {label}", branches=1)

    def transfer(self, stem: str, registers: list[int], places: list[Memory], non_temporal: bool) -> None:
        micro_ops = 2 if stem == "st" else 1
        addresses = [f"[{POINTERS[place.stream]}, #{place.offset}]" for place in places]
        if self.variant.operation.whole_lines:
            for register, address in zip(registers, addresses, strict=True):
                self.listing.add(f"{stem}r {self.whole(register)}, {address}", micro_ops)
        else:
            first, second = map(self.whole, registers)
            self.listing.add(f"{stem}{'n' * non_temporal}p {first}, {second}, {addresses[0]}", 2 * micro_ops)

    def load(self, registers: list[int], places: list[Memory]) -> None:
        self.transfer("ld", registers, places, self.variant.streams_loads)

    def store(self, places: list[Memory], registers: list[int]) -> None:
        self.transfer("st", registers, places, self.variant.non_temporal)

    def prefetch(self, place: Memory) -> None:
        self.listing.add(f"prfm pldl1keep, [{POINTERS[place.stream]}, #{place.offset}]")

    def compute(self, operation: str, target: int, left: int, right: Operand) -> None:
        self.listing.add(f"f{operation} {self.lanes(target, left, right)}")

    def add_product(self, target: int, left: int, right: Operand) -> None:
        self.listing.add(f"fmla {self.lanes(target, left, right)}")
