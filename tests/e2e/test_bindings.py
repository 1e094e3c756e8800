"""C, C++ and Fortran programs, built as users build them against an installed tree that was moved."""

import errno

import pytest
from pytest import approx

from support.calibrations import declared_work
from support.counting import faults, stat
from support.paths import SANITIZED, SOURCE

pytestmark = pytest.mark.skipif(SANITIZED, reason="users' programs link no sanitizer")

CONSUMER = SOURCE / "tests" / "programs" / "bindings" / "consumer"
STRICT = "-Wall -Wextra -Wpedantic -Wshadow -Werror"
MARKERS = "-DHWTALLY_MARKERS $(pkg-config --cflags --libs hwtally-marker)"
GROUP = "page-faults,minor-faults"


@pytest.fixture
def build(tree, tmp_path):
    """Runs shell commands in an empty folder, where $C is that of the sources."""
    user = tree.with_variables(PKG_CONFIG_PATH=tree.prefix / "lib" / "pkgconfig", C=CONSUMER, P=tree.prefix)

    def run(commands):
        user.execute("sh", "-ec", commands, cwd=tmp_path)
        return tmp_path / "a.out"

    return run


def measure(served, program):
    """The calls and page faults of each region, and the words of each line that the program prints."""
    report = stat(served, "-m", "-g", GROUP, program)
    regions = {r["name"]: (r["calls"], faults(r["total"])) for r in report["groups"][0]["regions"]}
    return regions, {name: words for name, *words in map(str.split, report["stdout"].splitlines())}


def about(pages):
    """A thread's start, or a first exception, touches some pages too."""
    return approx(pages + 25, abs=25)


def check_c(served, program):
    assert measure(served, program)[0] == {"solve": (3, about(3000))}


def check_scopes(served, program):
    assert measure(served, program)[0] == {
        "recurse": (1, about(4000)),
        "thrown": (1, about(2000)),
        "buffer": (1, about(3000)),
        "a temporary that is on the heap 1": (1, about(3000)),
        "string": (1, about(3000)),
        "all threads": (1, about(6000)),
        "one thread": (1, about(1000)),
    }


def check_fortran(served, program):
    regions, printed = measure(served, program)
    assert regions == {"solve": (2, about(3000)), "all threads": (1, about(5000)), 1024 * "n": (1, about(0))}
    assert printed == {
        "active": ["T"],
        "read": ["2", "2", "T", str(regions["solve"][1]), "-1"],
        "event0": [],
        "event1": ["page-faults"],
        "event2": ["minor-faults"],
        "event3": [],
        "long": [str(-errno.ENAMETOOLONG)],
        "blank": [str(-errno.EINVAL)],
        "stopped": [str(-errno.ENOENT)],
        "unsized": [str(-errno.EINVAL)],
        "next": ["0"],
    }
    assert served.execute(program).stdout.split()[:4] == ["active", "F", "read", "0"]


@pytest.mark.parametrize(
    "flags", [MARKERS, "-static -DHWTALLY_MARKERS $(pkg-config --static --cflags --libs hwtally-marker)"]
)
def test_c(served, build, flags):
    check_c(served, build(f"cc {STRICT} $C/from_c.c $C/work.c {flags}"))


@pytest.mark.parametrize("standard", [11, 20])
def test_a_scope_guard_ends_its_region_however_the_scope_ends(served, build, standard):
    commands = (
        f"cc -c $C/work.c {MARKERS}; c++ -O1 -std=c++{standard} {STRICT} $C/scopes.cpp work.o {MARKERS}"
    )
    check_scopes(served, build(commands))


def test_without_the_switch_a_program_needs_no_library(tree, build):
    program = build(f"cc -c $C/work.c -I$P/include; c++ {STRICT} $C/scopes.cpp work.o -I$P/include -pthread")
    assert "hwtally" not in tree.execute("nm", program).stdout
    tree.execute(program)


def test_fortran_needs_only_pkg_config(served, build):
    commands = f"cc -c $C/work.c {MARKERS}; gfortran -std=f2008 {STRICT} $C/from_fortran.f90 work.o {MARKERS}"
    check_fortran(served, build(commands))


def test_fortran_declares_its_work(served, build):
    report = stat(
        served, "-m", "-g", "TIME", build(f"gfortran -std=f2008 {STRICT} $C/declares.f90 {MARKERS}")
    )
    assert declared_work(report) == {"mixed": approx((3e6, 5e6, 6e6))}
    assert int(report["stdout"]) == -errno.EINVAL


def test_a_cmake_project_finds_the_package(served, build):
    folder = build("cmake -G Ninja -S $C -B . -DCMAKE_PREFIX_PATH=$P; ninja").parent
    check_c(served, folder / "from_c")
    assert "libhwtally" not in served.execute("ldd", folder / "from_c").stdout
    check_scopes(served, folder / "scopes")
    check_fortran(served, folder / "from_fortran")
    assert served.execute(folder / "sockets").stdout == "3\n"
