"""Programs with LIKWID's markers: built unchanged against hwtally, or already linked against LIKWID."""

import errno
import os
from pathlib import Path

import pytest
from pytest import approx

from support.counting import CPUS, faults, printed, regions, stat
from support.limits import stated_limits
from support.paths import SOURCE

PROGRAMS = SOURCE / "tests" / "programs"
OURS = "-I$L/include -L$L/lib -Wl,-rpath,$L/lib"
C = "cc -D_GNU_SOURCE -fopenmp $S/marked.c"
STRICT = "-Wall -Wextra -Wpedantic -Wshadow -Werror"
PAGES = "echo 'void known_pages() { touch_pages(1000); }' >pages.c; cc -include $S/../known_work.h -c pages.c"
needs_likwid = pytest.mark.skipif(
    not Path("/usr/include/likwid.mod").exists(), reason="needs Debian's likwid"
)


@pytest.fixture
def build(tree, tmp_path):
    """Runs shell commands in an empty folder. $S is that of the sources, and $L that of the LIKWID names."""
    user = tree.with_variables(
        S=PROGRAMS / "likwid_markers", L=tree.prefix / "libexec" / "hwtally" / "likwid"
    )

    def run(commands):
        user.execute("sh", "-ec", commands, cwd=tmp_path)
        return tmp_path / "a.out"

    return run


def about(pages):
    return approx(pages + 15, abs=15)


def found(report, group=0):
    return {
        name: (region["calls"], faults(region["total"])) for name, region in regions(report, group).items()
    }


def check_c(served, *command):
    report = stat(served, "-m", "-g", "page-faults,minor-faults", "-g", "page-faults", "-T", "1h", *command)
    assert (found(report), found(report, 1)) == ({"solve": (6, about(3000))}, {"second": (1, about(700))})
    said = printed(report["stdout"])
    assert [said[name] for name in ("events", "first", "beyond", "calls", "status", "pinned")] == [
        1,
        about(1500),
        -1,
        3,
        0,
        1,
    ]
    assert said["seconds"] > 0 and report["warnings"] == []
    return said


def check_fortran(served, program):
    report = stat(served, "-m", "-g", "page-faults,minor-faults", program)
    assert found(report) == {"solve": (2, about(2000))}
    assert printed(report["stdout"]) == {"events": 2, "calls": 2, "first": about(2000)}


def test_c_builds_unchanged_and_runs_unmeasured_too(served, build):
    program = build(f"{C} {STRICT} -DLIKWID_PERFMON {OURS} -llikwid")
    check_c(served, program)
    alone = served.execute(program)
    said = printed(alone.stdout)
    assert (said["events"], said["calls"], said["seconds"], said["status"]) == (0, 0, 0, -errno.EFAULT)
    assert alone.stderr == ""


def test_cpp_with_the_static_library(served, build):
    check_c(served, build(f"c++ {STRICT} -fopenmp -DLIKWID_PERFMON -xc++ $S/marked.c {OURS} -l:liblikwid.a"))


def test_without_the_definition_no_library_is_needed(served, build):
    assert printed(served.execute(build(f"{C} {STRICT} -I$L/include")).stdout)["calls"] == -1


def test_fortran_builds_unchanged(served, build):
    check_fortran(served, build(f"{PAGES}; gfortran -Wall -Werror $S/marked.f90 pages.o {OURS} -llikwid"))


def test_write_file_has_the_calls_so_far(served, build, tmp_path):
    program = build(f"{C} {STRICT} -DLIKWID_PERFMON -DWITH_FILE {OURS} -llikwid")
    report = stat(served, "-m", "-g", "page-faults", program, cwd=tmp_path)
    assert printed(report["stdout"])["written"] == 0 and report["warnings"] == []
    lines = (tmp_path / "first.txt").read_text().splitlines()
    assert lines[0].startswith("2 1 1 ") and lines[1] == "0:solve-0"
    assert [float(line.split()[6]) for line in lines[2:]] == [about(1500), about(1500)]
    assert printed(served.execute(program).stdout)["written"] == -errno.EFAULT
    source = 'use likwid; call likwid_markerWriteFile("/missing/third.txt  "); end'
    program = build(f"echo '{source}' >write.f90; gfortran write.f90 {OURS} -llikwid")
    assert "can't write the marker file /missing/third.txt: " in served.run("stat", "-m", program).stderr


def test_the_first_releases_calls(served, build):
    report = stat(served, "-m", "-g", "SW", build(f"cc {STRICT} $S/region_ids.c {OURS} -llikwid"))
    assert list(found(report).items()) == [
        ("Main", (1, about(2000))),
        ("Accum", (5, about(1500))),
        ("region 9", (1, about(100))),
    ]
    assert report["warnings"] == []


@needs_likwid
def test_a_binary_of_likwid_s_needs_no_rebuild_and_keeps_the_rest_of_its_library(served, build):
    # An old-style run path goes before LD_LIBRARY_PATH.
    path = "-Wl,--disable-new-dtags,-rpath,/usr/lib/$(cc -print-multiarch)"
    program = build(f"{C} -DLIKWID_PERFMON -DWITH_TOPOLOGY {path} -llikwid")
    assert check_c(served, program)["cpus"] == os.cpu_count()
    check_c(served, "-C", f"{CPUS[0]},{CPUS[-1]}", "sh", "-c", f"{program}; true")


@needs_likwid
def test_a_fortran_binary_of_likwid_s(served, build):
    check_fortran(served, build(f"{PAGES}; gfortran -I/usr/include $S/marked.f90 pages.o -llikwid"))


def test_a_binary_whose_likwid_is_gone(served, build):
    whole = "-Wl,--whole-archive $L/lib/liblikwid.a -Wl,--no-whole-archive"
    gone = f"cc -shared -Wl,-soname,liblikwid.so.5.3 {whole} -o gone.so"
    program = build(f"{gone}; {C} -DLIKWID_PERFMON -I$L/include ./gone.so; rm gone.so")
    assert "liblikwid.so.5.3" in served.execute(program, status=127).stderr
    check_c(served, program)


def test_region_ids_end_at_their_limit(tree, build):
    source = (
        "#include <likwid.h>\n#include <stdio.h>\nint main(void) { char tag[16]; int n = 0, id;"
        'do snprintf(tag, sizeof tag, "%d", n);'
        "while ((id = likwid_markerRegisterRegion(tag)) == n && ++n < 99999);"
        'printf("%d %d", n, id); }'
    )
    program = build(f"echo '{source}' >many.c; cc -DLIKWID_REGION_IDS many.c {OURS} -llikwid")
    limit = stated_limits()["regions with the numbers of LIKWID's oldest API"].number
    assert tree.execute(program).stdout == f"{limit} {-errno.ENOMEM}"
