"""The kernels, each described once. Every precision, kind of store and instruction set is made from these.

In a statement, the letters a to g are the streams 0 to 6, s is a constant, and p and q are accumulators.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Operation:
    name: str
    summary: str
    statements: tuple[str, ...]
    """Applied to each element in turn, from the start again, until `steps` are done."""
    steps: int = 1
    wide_steps: int | None = None
    """Replaces `steps` with AVX and with FMA."""
    unroll: int = 16
    """Vectors per pass of the main loop."""
    needs_pacing: bool = False
    """Zen 3 does one vector a cycle in L1 only if it is fed no faster: see X86.can_pace()."""
    whole_lines: bool = False
    """Touches only the start of each cache line."""
    is_row: bool = False
    """One row of a stencil: doubles only, and its inputs are not aligned."""
    only_with: tuple[str, ...] = ()
    """If set, it exists with these instruction sets alone, for doubles, and with ordinary stores."""
    name_ending: str = ""
    p_registers: int | None = None
    """How many of the accumulators are p's, if not an equal share."""
    prefetch_bytes: int = 0
    """How far ahead each line of each stream is prefetched."""


def _of_four_streams(stem: str, summary: str, statement: str, prefetch_bytes: int) -> Operation:
    """A core keeps more lines on their way from memory for several streams than for one."""
    return Operation(
        f"{stem}4" + (f"_pf{prefetch_bytes}" if prefetch_bytes else ""),
        summary + (f", prefetch {prefetch_bytes} B" if prefetch_bytes else ""),
        tuple(statement.format(stream) for stream in "abcd"),
        steps=4,
        unroll=8,
        only_with=("scalar", "sse", "avx", "avx512", "neon"),
        prefetch_bytes=prefetch_bytes,
    )


OPERATIONS = (
    Operation("load", "load a", ("p = a",)),
    Operation("store", "a = s", ("a = s",), unroll=32),
    Operation("copy", "b = a", ("b = a",)),
    Operation("update", "a = a", ("a = a",)),
    *(_of_four_streams("load", "load a to d", "p = {}", ahead) for ahead in (0, 512, 4096)),
    *(_of_four_streams("update", "a = a to d = d", "{0} = {0}", ahead) for ahead in (0, 512, 4096)),
    Operation("sum", "sum of a", ("p += a",), unroll=28),
    Operation("ddot", "sum of a * b", ("p += a * b",), unroll=28),
    Operation("daxpy", "b = a * s + b", ("b = a * s + b",), needs_pacing=True),
    Operation("stream", "a = b * s + c", ("a = b * s + c",), needs_pacing=True),
    Operation("triad", "a = b * c + d", ("a = b * c + d",), unroll=32),
    # Unlike a / s, this keeps its values however often it is repeated.
    Operation("divide", "a = s / a", ("a = s / a",), unroll=8),
    # The numbers of steps give LIKWID's flops per element.
    Operation("peakflops", "much arithmetic per load", ("p += a", "q *= a"), 16, 15, unroll=28),
    # Zen has two units for FMA and two for addition. They stay busy with 8 and 6 independent results.
    Operation(
        "peakflops_amd_zen",
        "FMAs and additions side by side",
        ("p += a * a", "q += a"),
        steps=30,
        unroll=4,
        only_with=("avx_fma", "avx512_fma"),
        name_ending="_add",
        p_registers=8,
    ),
    Operation("clload", "one load per cache line", ("p = a",), whole_lines=True),
    Operation("clstore", "one store per cache line", ("a = s",), whole_lines=True),
    Operation("clcopy", "one load and store per cache line", ("b = a",), whole_lines=True),
    Operation("jacobi2d", "Jacobi, 5 points", ("a = (b + c + d + e) * s",), unroll=4, is_row=True),
    Operation("jacobi3d", "Jacobi, 7 points", ("a = (b + c + d + e + f + g) * s",), unroll=4, is_row=True),
)

FUSED_STATEMENTS = {"peakflops": ("p += a * a",)}
"""For operations that have no multiply-add of their own to fuse."""
