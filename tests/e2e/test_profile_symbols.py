"""Which name, object and line hwtally profile gives to an address."""

import platform
from pathlib import Path

import pytest
from pytest import approx

from support.profiles import NO_SYMBOL, compiled, functions, profile, seconds

LOOP = 'for (long i = 0; i < 300000000; ++i) __asm__ volatile("");'
PLUGIN = "APART static void {0}(long ms) {{ spin(ms); }}\nAPART void run(long ms) {{ {0}(ms); }}"
ONE_LINE = f"APART static void busy(void) {{\n\n{LOOP}\n}}\nint main(void) {{ busy(); }}"


def hottest(report, *fields):
    return tuple(report["functions"][0][field] for field in fields)


def test_cpp_is_demangled_and_overloads_stay_apart(served, scratch):
    source = """namespace grid { template <typename T> struct Solver {
        APART void step(int) { spin(150); }
        APART void step(double) { spin(50); }
    }; }
    int main() { grid::Solver<float>().step(1); grid::Solver<float>().step(1.0); }"""
    first, second = profile(served, compiled(served, scratch, "a.cpp", source))["functions"][:2]
    assert first["name"] == second["name"] == "grid::Solver<float>::step"
    assert (first["symbol"][-1], second["symbol"][-1]) == ("i", "d")
    assert first["samples"] / second["samples"] == approx(3, rel=0.15)


def test_fortran_and_its_openmp_bodies_have_their_names(served, scratch):
    loop = "real(8) :: s\ninteger :: i\n{}do i = 1, 40000000\ns = s + 1d0 / i\nend do\nend subroutine\n"
    source = "module grid\ncontains\nsubroutine relax(s)\n" + loop.format(
        "!$omp parallel do reduction(+:s)\n"
    )
    source += "end module\nsubroutine outside(s)\n" + loop.format("")
    source += "use grid\nreal(8) :: s = 0\ncall relax(s)\ncall outside(s)\nif (s < 0) print *, s\nend"
    program = compiled(served, scratch, "a.f90", source, "-fopenmp", "-fno-inline", "-g")
    report = profile(served.with_variables(OMP_NUM_THREADS=1), program)
    assert {function["name"] for function in report["functions"][:2]} == {"grid::relax", "outside"}
    assert functions(report)["grid::relax"]["line"] in (7, 8)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="looks for an instruction of x86")
def test_a_body_of_older_clang_is_named_after_the_function_that_starts_it(served, scratch):
    source = """static void body(void) __asm__(".omp_outlined..3");
    APART void fork_call(void (*run)(void)) { run(); }
    APART void solve(void) { fork_call(body); }
    APART void innocent(void) { spin(0); }
    APART static void body(void) { spin(50); }
    int main(void) { solve(); }"""
    program = compiled(served, scratch, "a.c", source, "-fno-toplevel-reorder")
    assert hottest(profile(served, program), "name") == ("solve",)


@pytest.mark.parametrize("debug", ["inside", "beside", "compressed", "no index"])
def test_the_busiest_line_comes_from_any_debug_information(served, scratch, debug):
    program = compiled(served, scratch, "a.c", ONE_LINE, "-g", *["-gz"] * (debug == "compressed"))
    if debug == "beside":
        served.execute("objcopy", "--only-keep-debug", program, scratch / "a.debug")
        served.execute("objcopy", "--strip-all", f"--add-gnu-debuglink={scratch}/a.debug", program)
    if debug == "no index":
        served.execute("objcopy", "--remove-section=.debug_aranges", program)
    assert hottest(profile(served, program), "name", "file", "line") == ("busy", f"{scratch}/a.c", 3)


@pytest.mark.parametrize("linking", ["-static", "-no-pie", "-static-pie"])
def test_every_kind_of_program_has_its_names(served, scratch, linking):
    program = compiled(served, scratch, "a.c", ONE_LINE, linking)
    assert hottest(profile(served, program), "name", "line") == ("busy", None)


def test_a_stripped_function_is_not_taken_for_its_neighbour(served, scratch):
    library = compiled(served, scratch, "libs.so.c", PLUGIN.format("hidden"), "-shared", "-fPIC", "-s")
    report = profile(served.with_variables(PLUGINS=library), served.program("hot"), "plugins", 60)
    assert hottest(report, "name", "object", "symbol") == (NO_SYMBOL, "libs.so", None)


def test_libraries_at_one_address_and_programs_of_one_process_stay_apart(served, scratch):
    paths = [
        compiled(served, scratch, f"{n}.c", PLUGIN.format(n), "-shared", "-fPIC") for n in ("one", "two")
    ]
    source = (
        "#include <unistd.h>\nAPART int main(int n, char **words) { spin(100); execv(words[1], words + 1); }"
    )
    tree = served.with_variables(PLUGINS=":".join(map(str, paths)))
    report = profile(
        tree, compiled(served, scratch, "first.c", source), served.program("hot"), "plugins", 100
    )
    assert [seconds(report, name) for name in ("main", "one", "two")] == approx(3 * [0.1], abs=0.01)
    assert {thread["name"] for thread in report["profile"]["threads"]} == {"first", "hot"}


def test_a_program_that_is_replaced_never_gets_the_names_of_the_next(served, scratch):
    for name in ("old", "new"):
        compiled(served, scratch, f"{name}.c", PLUGIN.format(name) + "int main(void) { run(200); }")
    moved = profile(served, "sh", "-c", "cp old p; ./p; rm p; cp new p; ./p; rm p", cwd=scratch)
    assert [seconds(moved, name) for name in ("old", "new")] == approx([0.2, 0.2], abs=0.02)
    overwritten = profile(served, "sh", "-c", "cp old p; ./p; cp new p; ./p", cwd=scratch)
    assert [seconds(overwritten, name) for name in (NO_SYMBOL, "new")] == approx([0.2, 0.2], abs=0.02)
    assert overwritten["warning_codes"] == ["lost_object"]


def test_a_function_of_several_names_has_the_usual_one(served, scratch):
    source = """#include <stdlib.h>
    int main(void) { for (int i = 0; i < 15000000; ++i) free(malloc(9)); }"""
    report = profile(served, compiled(served, scratch, "a.c", source, "-fno-builtin"))
    assert {"malloc", "free"} <= set(functions(report))


def test_generated_code_is_named_by_its_map(served):
    report = profile(served.with_variables(NAME="py::step:/a b.py"), served.program("hot"), "generated", 60)
    Path(f"/tmp/perf-{report['pid']}.map").unlink()
    assert hottest(report, "name", "object") == ("py::step:/a b.py", "[generated]")
