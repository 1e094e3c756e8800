"""The built-in kernels: results against plain C, declared work against the instructions; Arm's under QEMU."""

import platform
import re
import shutil
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import pytest

from support.paths import BUILD, SANITIZED, SOURCE
from support.tracing import ArmTracer, X86Tracer, disassemble, initial

IS_X86 = platform.machine() == "x86_64"
CROSS = "aarch64-linux-gnu-"
S = 3.0
FORMULAS = {
    "store": lambda a, *_: S,
    "copy": lambda a, *_: a,
    "update": lambda a, *_: a,
    "divide": lambda a, *_: S / (S / a),
    "daxpy": lambda a, b, *_: b + 2 * S * a,
    "stream": lambda a, b, c, *_: b * S + c,
    "triad": lambda a, b, c, d, *_: b * c + d,
    "jacobi2d": lambda *values: sum(values[1:5]) * S,
    "jacobi3d": lambda *values: sum(values[1:7]) * S,
}
"""An element after two repeats, from the streams' first values."""


@dataclass
class Build:
    check: list
    objdump: list
    tracer: type

    def run(self, task, variables=None):
        done = subprocess.run([*self.check, task], capture_output=True, text=True, timeout=300, env=variables)
        assert done.returncode == 0, done.stdout[-300:] + done.stderr
        return [line.split() for line in done.stdout.splitlines()]


def cross_build(folder):
    subprocess.run(
        [sys.executable, "-B", SOURCE / "kernels/generator/generate.py", "aarch64", folder], check=True
    )
    sources = [
        *SOURCE.glob("kernels/**/*.cpp"),
        *SOURCE.glob("common/*/*.cpp"),
    ]
    # As one file, the standard headers are read only once.
    (folder / "library.cpp").write_text("".join(f'#include "{source}"\n' for source in sources))
    for library in ("fmt", "utf8cpp"):
        (folder / library).symlink_to(f"/usr/include/{library}")
    options = ["-D_GNU_SOURCE", "-c", f"-I{SOURCE}", f"-I{SOURCE}/common/topology/include", f"-I{folder}"]
    programs = SOURCE / "tests/programs/bench"
    commands = [
        [CROSS + "g++", "-std=c++20", *options, "library.cpp"],
        [CROSS + "g++", "-std=c++20", *options, programs / "check.cpp"],
        [
            CROSS + "gcc",
            "-O1",
            *options,
            programs / "reference.c",
            SOURCE / "common/topology/cpu_list.c",
            "kernels.s",
        ],
    ]
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda command: subprocess.run(command, cwd=folder, check=True), commands))
    subprocess.run([CROSS + "g++", *folder.glob("*.o"), "-o", folder / "check"], check=True)
    qemu = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", folder / "check"]
    return Build(qemu, [CROSS + "objdump", folder / "kernels.o"], ArmTracer)


@pytest.fixture(scope="module")
def arm(tmp_path_factory):
    if SANITIZED or not IS_X86:
        pytest.skip("Arm's kernels are cross-compiled once, beside the plain x86 build")
    if not shutil.which(CROSS + "g++") or not shutil.which("qemu-aarch64"):
        pytest.skip(f"needs {CROSS}g++ and qemu-aarch64")
    return cross_build(tmp_path_factory.mktemp("arm"))


@pytest.fixture(params=["native", "arm"])
def build(request):
    if request.param == "arm":
        return request.getfixturevalue("arm")
    objdump = ["objdump", *["-Mintel"] * IS_X86, BUILD / "kernels/CMakeFiles/hwtally_kernels.dir/kernels.s.o"]
    return Build([BUILD / "tests/bench-check"], objdump, X86Tracer if IS_X86 else ArmTracer)


def test_results_equal_the_reference(build):
    verdicts = dict(build.run("results"))
    flags = Path("/proc/cpuinfo").read_text().split()
    assert len(verdicts) > 100
    for name, verdict in verdicts.items():
        needs = {"avx512f"} if "avx512" in name else {"avx", "fma"} & set(name.split("_"))
        assert verdict == ("right" if build.tracer is ArmTracer or needs <= set(flags) else "skipped"), name


def check_instruction_set(name, trace):
    widths = {width for _, _, width in trace.loads + trace.stores}
    named = [
        width for part, width in (("avx512", 64), ("avx", 32), ("sse", 16), ("neon", 16)) if part in name
    ]
    assert widths == {named[0] if named else trace.element_bytes}
    assert any(re.search("fmadd|fmla", mnemonic) for mnemonic in trace.mnemonics) == ("_fma" in name)
    assert any(re.search("movnt|stnp|ldnp", mnemonic) for mnemonic in trace.mnemonics) == ("_mem" in name)
    if "avx" not in name and "_fma" not in name:
        assert not any(mnemonic.startswith("v") for mnemonic in trace.mnemonics)


def check_accesses(accesses, streams, stream_bytes, repeats, by_line):
    """Each byte of each stream, or the start of each line, once per repeat; and nothing beyond."""
    step = 64 if by_line else max((width for _, _, width in accesses), default=1)
    used = {stream for stream, _, _ in accesses}
    assert len(used) == streams
    expected = {(stream, offset): repeats for stream in used for offset in range(0, stream_bytes, step)}
    assert Counter((stream, offset) for stream, offset, _ in accesses) == expected


def check_values(operation, trace):
    for (stream, index), value in trace.results.items():
        if operation.startswith("update4"):
            assert value == initial(stream, index)
            continue
        assert value == FORMULAS[operation.removeprefix("cl")](
            *(initial(stream, index) for stream in range(7))
        )
    indices = [offset // trace.element_bytes for stream, offset, _ in trace.loads if stream == 0]
    if operation in ("sum", "ddot"):
        terms = [initial(0, index) * (initial(1, index) if operation == "ddot" else 1) for index in indices]
        assert sum(trace.accumulators) == sum(terms)


def test_declared_work_is_that_of_the_instructions(build):
    kernels = disassemble(*build.objdump)
    traced = set()
    for name, operation, *figures in build.run("declared"):
        size, elements, repeats, passes, tails, flops, moved, loads, stores, steps, branches = map(
            int, figures
        )
        traced.add(name)
        try:
            trace = build.tracer(size, (repeats, passes, tails, elements * size), S).run(kernels[name])
            assert trace.counts["flops"] == flops * elements * repeats
            check_accesses(trace.loads, loads, elements * size, repeats, operation.startswith("cl"))
            check_accesses(trace.stores, stores, elements * size, repeats, operation.startswith("cl"))
            check_instruction_set(name, trace)
            check_values(operation, trace)
            ahead = int(operation.partition("_pf")[2] or 0)
            lines = [(stream, offset + ahead) for stream, offset, _ in trace.loads if offset % 64 == 0]
            assert sorted(trace.prefetches) == (sorted(lines) if ahead else [])
            if not operation.startswith("jacobi"):
                assert moved == (loads + stores) * size
                assert (trace.counts["instructions"], trace.counts["branches"]) == (steps, branches)
        except AssertionError as error:
            raise AssertionError(name) from error
    assert traced == set(kernels)


def test_a_users_kernel_on_arm(arm, tmp_path):
    source = tmp_path / "last.ptt"
    header = "STREAMS 38\nTYPE DOUBLE\nFLOPS 1\nBYTES 24\nldr FPR9, SCALAR\nLOOP 1\n"
    body = "ldr FPR1, [STR37, GPR6, lsl #3]\nfadd FPR1, FPR1, FPR9 // plus one\nstr FPR1, [STR0], #8\n"
    tools = {"AS": shutil.which(CROSS + "as"), "LD": shutil.which(CROSS + "ld"), "PATH": "/usr/bin"}
    source.write_text(header + body)
    assert [int(total) for (total,) in arm.run(source, tools)] == [160 * n for n in (38, *range(1, 38))]
    source.write_text(header + body + "ldr x9, [GPR6]\n")
    with pytest.raises(AssertionError, match=r"last\.ptt:10: the kernel crashed in 'ldr x9"):
        arm.run(source, tools)


@pytest.mark.skipif(SANITIZED or not IS_X86, reason="needs a plain x86 build")
@pytest.mark.parametrize(
    ("cpu", "widest", "refused", "lacking"),
    [("core2duo", "sse", "load_mem", "SSE4.1"), ("Nehalem", "sse", "copy_avx", "AVX"),
     ("SandyBridge", "avx", "triad_avx_fma", "FMA"), ("Haswell", "avx_fma", "sum_avx512", "AVX-512")],
)  # fmt: skip
@pytest.mark.needs("qemu-x86_64")
def test_older_cpus(tree, cpu, widest, refused, lacking):
    old = tree.under("qemu-x86_64", "-cpu", cpu)
    assert (
        old.json("bench", "-t", "stream", "--best", "-w", "N:9kB:1", "-i", 1)["kernel"] == f"stream_{widest}"
    )
    assert f"{refused} needs {lacking}," in old.run("bench", "-t", refused, "-w", "N:9kB", status=1).stderr


@pytest.mark.skipif(
    not shutil.which("likwid-bench") or SANITIZED, reason="needs likwid-bench, and a plain build"
)
def test_likwids_names_have_its_accounting(tree):
    listed = subprocess.check_output(["likwid-bench", "-a"], text=True, cwd="/")
    names = re.findall(r"^(\w+) - ", listed, re.MULTILINE)
    assert len(names) > 100
    for name in names:
        text = subprocess.check_output(["likwid-bench", "-l", name], text=True, stderr=subprocess.DEVNULL)
        theirs = dict(line.split(": ", 1) for line in text.splitlines() if ": " in line)
        ours = tree.json("bench", "-l", name)
        labels = ("Number of streams", "Flops per element", "Bytes per element", "Load Ops", "Store Ops")
        keys = ("streams", "flops_per_update", "bytes_per_update", "loads_per_update", "stores_per_update")
        assert [ours[key] for key in keys] == [int(theirs[label]) for label in labels], name
        assert theirs["Data Type"].lower().startswith(ours["type"]), name
