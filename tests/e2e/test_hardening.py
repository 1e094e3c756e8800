"""The traces of the hardening flags in what is installed."""

import platform
import re
import stat

import pytest

from support.paths import DEV_BUILD, SANITIZED, SOURCE


@pytest.fixture(scope="module")
def programs(tree):
    """What readelf says of each installed program and shared library."""
    files = [file for file in tree.prefix.rglob("*") if file.is_file() and not file.is_symlink()]
    files = [file for file in files if file.parent != tree.prefix / "tests" and is_elf(file)]
    found = {file.name: tree.execute("readelf", "-Whld", "--dyn-syms", file).stdout for file in files}
    assert {"hwtally", "hwtally-accessd", "hwtally-gateway", "libhwtally-pin.so"} <= found.keys()
    return found


def is_elf(file):
    with file.open("rb") as opened:
        return opened.read(4) == b"\x7fELF"


@pytest.mark.parametrize(
    "trace",
    [r"Type: +DYN", r"GNU_RELRO", r"BIND_NOW", r"GNU_STACK .* RW +0x", r"__stack_chk_fail"],
)
def test_every_program_is_hardened(programs, trace):
    exempt = {"libhwtally-likwid.so"} if "stack_chk" in trace else set()
    assert {name for name, said in programs.items() if not re.search(trace, said)} <= exempt


@pytest.mark.skipif(SANITIZED, reason="the sanitizers take the place of these checks")
@pytest.mark.skipif(DEV_BUILD, reason="the C library checks buffers only in optimised code")
@pytest.mark.parametrize("trace", [r" __(?!stack)\w+_chk@", r"__glibcxx_assert_fail"])
def test_the_daemon_checks_buffers_and_indices(programs, trace):
    assert re.search(trace, programs["hwtally-accessd"])


@pytest.mark.skipif(DEV_BUILD, reason="the instructions are GCC's")
def test_the_daemon_marks_its_branch_targets_and_probes_its_stack(tree):
    if platform.machine() != "x86_64":
        pytest.skip("the instructions are x86's")
    listing = f"objdump -d --no-show-raw-insn {tree.prefix}/sbin/hwtally-accessd"
    traces = tree.execute("sh", "-c", f"{listing} | grep -oE 'endbr64|orq +.0x0,.%rsp.'").stdout
    assert traces.count("endbr64") > 1000 and "orq" in traces


def test_no_library_path_depends_on_the_current_folder(programs):
    paths = [path for said in programs.values() for path in re.findall(r"R(?:UN)?PATH\).*\[(.*)\]", said)]
    assert paths
    trusted = ("$ORIGIN", "/usr/", f"{SOURCE}/build-conda/")
    assert [path for path in ":".join(paths).split(":") if not path.startswith(trusted)] == []


def test_no_library_brings_libstdcxx_into_a_users_program(programs):
    assert [name for name, said in programs.items() if ".so" in name and "[libstdc++" in said] == []


def test_nothing_is_setuid_or_writable_by_others(tree):
    dangerous = stat.S_ISUID | stat.S_ISGID | stat.S_IWOTH
    files = [file for file in tree.prefix.rglob("*") if not file.is_symlink()]
    assert [file for file in files if file.stat().st_mode & dangerous] == []
