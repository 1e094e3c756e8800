"""liblikwid's layouts and symbols beside LIKWID's, how builds find it, and its calls for clocks."""

import os
import re
import subprocess
import sys

import pytest

from support.liblikwid import PROGRAMS, home_of, in_front, of_debian, ours
from support.likwid import needs_whole_machine, peer, peer_file

RELEASES = ["installed", pytest.param("trixie", marks=pytest.mark.real_programs)]
STRUCTS = """Likwid_Configuration CpuInfo HWThread CacheLevel CpuTopology NumaNode NumaTopology AffinityDomain
    AffinityDomains TimerData TurboBoost PowerDomain PowerInfo PowerData"""
CONSTANTS = """ACCESSMODE_PERF ACCESSMODE_DAEMON DATACACHE UNIFIEDCACHE DTLB PKG PP1 DRAM PLATFORM
    NUM_POWER_DOMAINS DEBUGLEV_DEVELOP
    POWER_DOMAIN_SUPPORT_STATUS POWER_DOMAIN_SUPPORT_LIMIT POWER_DOMAIN_SUPPORT_INFO"""


def output(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


def layout_program(headers):
    """Prints the place, size and kind of every field that this header has."""
    text = output("cc", "-E", "-P", f"-I{headers}", headers / "likwid.h")
    lines = [f'printf("{name} %ld\\n", (long){name});' for name in CONSTANTS.split()]
    for name in STRUCTS.split():
        lines.append(f'printf("{name} %zu\\n", sizeof({name}));')
        for field in re.findall(r"(\w+)(?:\[\w+\])?;", re.search(rf"\{{([^{{}}]*)\}} {name};", text)[1]):
            member = f"(({name} *)0)->{field}"
            facts = f"offsetof({name}, {field}), sizeof {member}, __builtin_classify_type({member})"
            lines.append(f'printf("{name}.{field} %zu %zu %d\\n", {facts});')
    return (
        "#include <likwid.h>\n#include <stddef.h>\n#include <stdio.h>\nint main() {" + "\n".join(lines) + "}"
    )


def layouts(source, folder, *flags):
    output("cc", "-xc", "-", *flags, "-o", folder / "layouts", input=source)
    return output(folder / "layouts").splitlines()


def symbols(library):
    return {line.split()[-1] for line in output("nm", "-D", "--defined-only", library).splitlines()}


@pytest.mark.parametrize("release", RELEASES)
def test_layouts_and_symbols_are_those_of_the_release(tree, tmp_path, release):
    likwid = of_debian(release)
    soname = likwid.file.resolve().name
    source = layout_program(likwid.headers)
    theirs = layouts(source, tmp_path, f"-I{likwid.headers}")
    assert len(theirs) > 100
    assert (
        layouts(source, tmp_path, f"-I{ours(tree).headers}", f"-DHWTALLY_LIKWID_LAYOUT={soname[-1]}")
        == theirs
    )
    lacking = symbols(likwid.file) - symbols(home_of(tree) / "lib" / soname)
    assert {name for name in lacking if not name.startswith("_")} == set()


def test_each_name_has_its_own_release(tree):
    for name, minor in [*((f".5.{minor}", minor) for minor in range(6)), (".5", 5), ("", 5)]:
        script = f"import ctypes; print(ctypes.CDLL('liblikwid.so{name}').likwid_getMinorVersion())"
        assert in_front(tree).execute(sys.executable, "-S", "-c", script).stdout == f"{minor}\n"


def test_an_installed_likwid_still_works_behind_ours(tree, tmp_path):
    source = tmp_path / "names.c"
    source.write_text(
        "#include <likwid.h>\n#include <stdio.h>\nint main() { puts(cpuFeatures_name(FEAT_XD_BIT)); }"
    )
    program = of_debian("installed").build(source, tmp_path / "a.out")
    assert in_front(tree).execute(program).stdout == tree.execute(program).stdout != ""
    assert in_front(tree).execute("/usr/bin/likwid-pin", "-p").stdout == peer("pin", "-p")
    bench = peer_file("/usr/bin/likwid-bench"), "-t", "copy", "-w", "S0:64kB:1", "-i", 100
    assert "MByte/s:" in in_front(tree).execute(*bench).stdout


def test_a_call_that_nobody_has_fails_with_its_name(tree):
    script = "import ctypes; print(ctypes.CDLL('liblikwid.so.5.0').memsweep_domain(0))"
    done = in_front(tree).execute(sys.executable, "-S", "-c", script)
    assert int(done.stdout) < 0 and "lacks memsweep_domain()" in done.stderr


def test_cmake_finds_it_from_path(tree, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(
        f"""cmake_minimum_required(VERSION 3.16)
        project(consumer C)
        find_package(likwid 5.2 REQUIRED COMPONENTS marker perfctr OPTIONAL_COMPONENTS nvmarker)
        add_executable(consumer {PROGRAMS}/consumer.c)
        target_link_libraries(consumer likwid::likwid pthread)
        get_target_property(definitions likwid::likwid INTERFACE_COMPILE_DEFINITIONS)
        message("${{definitions}} ${{likwid_nvmarker_FOUND}} ${{LIKWID_LIBRARY}} ${{LIKWID_INCLUDE_DIRS}}")"""
    )
    user = tree.with_variables(PATH=f"{tree.likwid_bin}:{os.environ['PATH']}")
    said = user.execute("cmake", "-S", tmp_path, "-B", tmp_path, "-G", "Ninja").stderr
    assert said.split() == ["LIKWID_PERFMON", "FALSE", str(ours(tree).file), str(ours(tree).headers)]
    user.execute("cmake", "--build", tmp_path)
    assert "domain N" in tree.execute(tmp_path / "consumer", "machine").stdout


def test_the_module_sets_what_builds_read(tree, tmp_path):
    (tmp_path / "hwtally").symlink_to(tree.prefix / "share/modulefiles/hwtally")
    script = f"""source {peer_file("/usr/share/modules/init/bash")}
        module load hwtally; module unload hwtally; echo $LIKWID_PREFIX
        HWTALLY_LIKWID_NAMES=1 module load hwtally
        cc $LIKWID_INC {PROGRAMS}/consumer.c $LIKWID_LIB -llikwid -pthread -o {tmp_path}/a.out
        {tmp_path}/a.out machine >/dev/null
        echo $LIKWID_PREFIX $LIKWID_ROOT $LIKWID_INCDIR $LIKWID_LIBDIR
        module unload hwtally; echo ${{LIKWID_ROOT-gone}}"""
    user = tree.with_variables(MODULEPATH=tmp_path, LIKWID_PREFIX="/earlier")
    home = home_of(tree)
    expected = f"/earlier\n{home} {home} {home}/include {home}/lib\ngone\n"
    assert user.execute("bash", "-ec", script).stdout == expected


@needs_whole_machine
def test_clocks_are_read_and_changed(skylake):
    skylake.devices.add_uncore("package_00_die_00")
    script = """if True:
        import ctypes
        c = ctypes.CDLL("liblikwid.so")
        c.freq_getGovernor.restype = ctypes.c_char_p
        print(c.freq_setCpuClockMax(1, 2000000), c.freq_getCpuClockMax(1), c.freq_getCpuClockMin(0))
        print(c.freq_setGovernor(1, b"performance"), c.freq_getGovernor(1).decode())
        print(c.freq_setUncoreFreqMax(0, 1800), c.freq_getUncoreFreqMax(0))
        print(c.freq_setGovernor(1, b"nobody's") < 0, c.freq_getCpuClockMax(99))"""
    done = in_front(skylake.start().tree).execute(sys.executable, "-S", "-c", script)
    setting = skylake.devices.setting
    lowest = setting("cpufreq/policy0/scaling_min_freq")
    assert done.stdout == f"2000000 2000000 {lowest}\n0 performance\n0 1800\nTrue 0\n"
    assert setting("cpufreq/policy1/scaling_max_freq") == "2000000" and "nobody's" in done.stderr
