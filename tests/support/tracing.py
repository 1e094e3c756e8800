"""Steps through a disassembled kernel and counts what it does. It shares nothing with the generator, and
needs no CPU with those instructions. Of each vector register it follows the first element."""

import operator
import re
import subprocess
from collections import Counter

CALL, STREAM_SPACING = 0x1000, 1 << 24
CONSTANT, ACCUMULATORS, STREAMS = CALL + 64, CALL + 128, CALL + 1408
ARITHMETIC = {"add": operator.add, "mul": operator.mul, "div": operator.truediv, "sub": operator.sub}


def disassemble(*command):
    """Each kernel's instructions by address, as a mnemonic and its operands."""
    kernels, code = {}, {}
    listing = subprocess.check_output([*command, "-d", "--no-show-raw-insn"], text=True)
    for block in listing.split("\n\n"):
        if name := re.match(r"\w+ <hwtally_kernel_(\w+)>:", block):
            code = kernels[name[1]] = {}
            for address, mnemonic, rest in re.findall(
                r"^ *(\w+):\t(\S+)[ \t]*([^<\n]*)", block, re.MULTILINE
            ):
                code[int(address, 16)] = mnemonic, re.findall(r"(?:\[.*?\]|[^,\[])+", rest.strip())
    return kernels


def initial(stream, index):
    return float((index * 7 + stream * 3) % 11 + 1)


class Tracer:
    def __init__(self, element_bytes, fields, constant):
        self.element_bytes = element_bytes
        self.memory = {CALL + 8 * i: value for i, value in enumerate(fields)} | {CONSTANT: constant}
        self.memory |= {STREAMS + 8 * i: (i + 1) * STREAM_SPACING for i in range(8)}
        self.registers = {"rdi": CALL, "x0": CALL}
        self.counts = Counter()
        self.loads, self.stores = [], []  # stream, offset, width
        self.prefetches = []  # stream, offset
        self.results = {}  # by stream and index
        self.accumulators = []
        self.mnemonics = set()
        self.is_zero = False

    def run(self, code):
        addresses = list(code)
        at = 0
        while True:
            mnemonic, operands = code[addresses[at]]
            self.counts["instructions"] += 1
            self.mnemonics.add(mnemonic)
            operands = [operand.strip() for operand in operands]
            taken = self.branch(mnemonic, operands)
            self.counts["branches"] += taken is not None
            if mnemonic == "ret":
                return self
            if mnemonic in ("prefetcht0", "prfm"):
                self.prefetches.append(divmod(self.address(operands[-1]) - STREAM_SPACING, STREAM_SPACING))
            elif taken is None:
                self.step(mnemonic, operands)
            at = addresses.index(int(operands[-1], 16)) if taken else at + 1

    def branch(self, mnemonic, operands):
        if mnemonic == "cbz":
            return self.registers[operands[0]] == 0
        return {"ret": True, "je": self.is_zero, "jne": not self.is_zero, "b.ne": not self.is_zero}.get(
            mnemonic
        )

    def address(self, operand):
        base, offset = re.search(r"\[(\w+)(?:\+|, #)?(\w*)\]", operand).groups()
        return self.registers[base] + int(offset or "0", 0)

    def load(self, address, width):
        stream, offset = divmod(address - STREAM_SPACING, STREAM_SPACING)
        if stream < 0:
            return self.memory.get(address, 0.0)
        self.loads.append((stream, offset, width))
        place = stream, offset // self.element_bytes
        return self.results.get(place, initial(*place))

    def store(self, address, width, value):
        stream, offset = divmod(address - STREAM_SPACING, STREAM_SPACING)
        if stream < 0:
            assert ACCUMULATORS <= address < STREAMS
            self.accumulators.append(value)
        else:
            self.stores.append((stream, offset, width))
            self.results[stream, offset // self.element_bytes] = value

    def integer(self, operation, target, left, right):
        self.registers[target] = ARITHMETIC[operation](left, right)
        self.is_zero = self.registers[target] == 0


class X86Tracer(Tracer):
    @staticmethod
    def register(name):
        return re.sub(r"^[yz]mm", "xmm", name).replace("ebx", "rbx")

    @staticmethod
    def width(operand):
        return {"DWORD": 4, "QWORD": 8, "XMMWORD": 16, "YMMWORD": 32, "ZMMWORD": 64}[operand.split()[0]]

    def value(self, operand):
        if "[" in operand:
            return self.load(self.address(operand), self.width(operand))
        return int(operand, 0) if operand.startswith("0x") else self.registers[self.register(operand)]

    def step(self, mnemonic, operands):
        if found := re.fullmatch(r"v?(add|mul|div|fmadd231)([sp])([sd])", mnemonic):
            assert {"s": 4, "d": 8}[found[3]] == self.element_bytes
            assert len({operand[0].lower() for operand in operands}) == 1 or found[2] == "s"
            lanes = (
                1 if found[2] == "s" else {"x": 16, "y": 32, "z": 64}[operands[0][0]] // self.element_bytes
            )
            left, right = map(self.value, operands[-2:])
            fused = found[1] == "fmadd231"
            result = left * right + self.value(operands[0]) if fused else ARITHMETIC[found[1]](left, right)
            self.registers[self.register(operands[0])] = result
            self.counts["flops"] += lanes * (2 if fused else 1)
        elif "mov" in mnemonic and "[" in operands[0]:
            self.store(self.address(operands[0]), self.width(operands[0]), self.value(operands[1]))
        elif "mov" in mnemonic:
            self.registers[self.register(operands[0])] = self.value(operands[1])
        elif mnemonic in ("add", "sub"):
            self.integer(mnemonic, operands[0], *map(self.value, operands))
        elif mnemonic == "test":
            self.is_zero = self.value(operands[0]) == 0
        else:
            assert mnemonic in ("push", "pop", "vzeroupper", "nop")


class ArmTracer(Tracer):
    @staticmethod
    def register(name):
        return re.sub(r"^[qdsv](\d+).*", r"v\1", name)

    def value(self, operand):
        return int(operand[1:], 0) if operand.startswith("#") else self.registers[self.register(operand)]

    def step(self, mnemonic, operands):
        if mnemonic[:2] in ("ld", "st"):
            width = {"s": 4, "d": 8, "x": 8, "q": 16}[operands[0][0]]
            for index, name in enumerate(operands[:-1]):
                address = self.address(operands[-1]) + index * width
                if mnemonic.startswith("ld"):
                    self.registers[self.register(name)] = self.load(address, width)
                else:
                    self.store(address, width, self.value(name))
        elif mnemonic.startswith("f"):
            lanes, kind = re.fullmatch(r"v\d+\.(\d)(\w)|", operands[0] * ("." in operands[0])).groups()
            assert {"s": 4, "d": 8}[kind or operands[0][0]] == self.element_bytes
            left, right = map(self.value, operands[1:])
            fused = mnemonic == "fmla"
            result = (
                left * right + self.value(operands[0]) if fused else ARITHMETIC[mnemonic[1:]](left, right)
            )
            self.registers[self.register(operands[0])] = result
            self.counts["flops"] += int(lanes or 1) * (2 if fused else 1)
        elif mnemonic == "mov":
            self.registers[operands[0]] = self.value(operands[1])
        else:
            self.integer(mnemonic[:3], operands[0], *map(self.value, operands[1:]))
