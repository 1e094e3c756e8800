"""Programs that count through LIKWID's library, or read their markers back."""

import math
import os
import subprocess
import sys
from pathlib import Path

import pytest
from pytest import approx

from support.counting import ALICE, CPUS, faults, printed, regions, stat, total
from support.daemon import descriptors_of, resident_kib, running_daemon, wait_until
from support.liblikwid import PROGRAMS, figures_of, home_of, in_front, install_pylikwid, of_debian, ours
from support.paths import SANITIZED

RELEASES = ["installed", pytest.param("trixie", marks=pytest.mark.real_programs)]


@pytest.fixture(scope="module")
def consumer(tree):
    return ours(tree).build(
        PROGRAMS / "consumer.c", tree.prefix / "tests/consumer", "-Wall", "-Wextra", "-Werror"
    )


def about(pages):
    """Whole CPUs also have the faults of whatever else runs."""
    return approx(pages + 2500, abs=2500)


def check_counts(output):
    said = {name: float(value) for name, _, value in (line.rpartition(" ") for line in output.splitlines())}
    counts = [said.pop(name) for name in ("last", "both", "between", "all")]
    assert counts == [about(20000), about(30000), about(15000), about(70000)]
    assert said.pop("timer") == approx(said.pop("timed"), rel=0.01, abs=5000)
    assert set(said.values()) == {0}, said


def test_counts_by_interval_group_and_run(served, consumer):
    own = in_front(served).with_variables(LIKWID_PERF_PID=0).execute(consumer, "counts", CPUS[-1])
    check_counts(own.stdout)
    assert own.stderr == ""


def test_a_user_without_a_daemon_counts_the_own_process_and_is_told_so(alone, consumer, scratch):
    if os.geteuid() != 0 or int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) not in (1, 2):
        pytest.skip("needs root, and a kernel that lets users count only their own")
    user = in_front(alone).as_user(ALICE).with_variables(TMPDIR=scratch)
    done = user.execute(consumer, "counts", CPUS[-1])
    check_counts(done.stdout)
    assert done.stderr.count("only this process is counted") == 1
    wait_until(lambda: not list(scratch.iterdir()), "the private daemon has gone")


def test_a_service_without_the_right_gets_no_counts_of_its_own(served):
    if os.geteuid() != 0:
        pytest.skip("needs root, for a PID namespace")
    collector = f"{served.program('collector')} {ours(served).file} cpu-clock 1 100"
    user = f"setpriv --reuid={ALICE} --regid={ALICE} --clear-groups"
    done = served.execute("unshare", "-fp", "sh", "-c", f"setsid {user} {collector}; exit $?", status=4)
    assert "count_whole_cpus" in done.stderr and "only this process" not in done.stderr


def helper_for(daemon):
    helpers = subprocess.run(["pgrep", "-f", "^hwtally --serve-liblikwid"], capture_output=True, text=True)
    socket = bytes(daemon.socket)
    (found,) = [pid for pid in helpers.stdout.split() if socket in Path(f"/proc/{pid}/environ").read_bytes()]
    return int(found)


def collecting(tree, events, rounds):
    library = home_of(tree) / "lib/liblikwid.so"
    return tree.spawn(tree.program("collector"), library, events, rounds, 100, stdin=subprocess.PIPE)


def go_on(collector):
    collector.stdin.write("\n")
    collector.stdin.flush()


def test_a_collector_s_rounds_leak_nothing_and_leave_its_host_alone(daemon):
    with collecting(daemon.client, "cpu-clock,page-faults", 1010) as collector:
        assert collector.stdout.readline() == "ready\n"
        others = helper_for(daemon), daemon.pid
        wait_until(lambda: daemon.sessions() == [], "the session is closed")
        before = [(descriptors_of(pid), resident_kib(pid)) for pid in others]
        go_on(collector)
        beside = total(stat(daemon.client, "-g", "SW", daemon.client.program("work"), "touch=1000"))
        assert collector.stdout.readline() == "ready\n"
        for pid, (descriptors, kib), slack in zip(others, before, (300, 4000), strict=True):
            wait_until(lambda p=pid, most=descriptors: descriptors_of(p) <= most, "descriptors are closed")
            assert resident_kib(pid) - kib < slack or SANITIZED
        output, complaints = collector.communicate("\n")
    said = printed(output)
    assert said.pop("rate") == approx(1e9, rel=0.1)
    assert said.pop("heap") < 2000  # malloc's caches; the least leak would be 32 bytes a round
    assert said == {"rounds": 1010, "missing": 0, "descriptors": 0, "threads": 1, "signals": 0, "children": 0}
    assert complaints == "" and {event["coverage"] for event in beside["events"].values()} == {1}
    wait_until(lambda: not Path(f"/proc/{others[0]}/fd/0").exists(), "the helper has ended")


def test_a_collector_outlasts_a_restart_of_the_daemon(tree, shared_daemon, scratch):
    path = scratch / "accessd.sock"
    with running_daemon(tree, path=path) as first:
        collector = collecting(first.client, "cpu-clock", 20)
        assert collector.stdout.readline() == "ready\n"
    with collector, running_daemon(tree, path=path):
        output, complaints = collector.communicate("\n\n")
    assert (printed(output.removeprefix("ready\n"))["missing"], complaints) == (0, "")


def test_an_unknown_event_is_named(served):
    with collecting(served, "page-fault", 1) as collector:
        assert "did you mean page-faults" in collector.communicate()[1] and collector.returncode == 4


def regions_in(output):
    """Each line's tag, group, calls and figures."""
    lines = [line.split("|") for line in output.splitlines() if "|" in line]
    return [(*cells[:3], {n: float(v) for n, v in (c.split("=") for c in cells[3:])}) for cells in lines]


def own_markers(tree, folder):
    return in_front(tree).with_variables(LIKWID_EVENTS="SW|TIME", LIKWID_FILEPATH=folder / "file")


def check_regions(found, *expected):
    assert [(*line[:3], line[3]["page-faults"]) for line in found] == [
        ("a: bcd-1", group, str(calls), approx(pages + 10, abs=10)) for group, calls, pages in expected
    ]


def test_markers_need_no_launcher_and_can_begin_again(alone, consumer, tmp_path):
    done = own_markers(alone, tmp_path).execute(consumer, "markers", "page-faults")
    found = regions_in(done.stdout)
    check_regions(found, ("SW", 2, 1000), ("SW", 1, 3000), ("Custom", 2, 1000), ("Custom", 1, 3000))
    figures = found[1][3]
    assert figures["Page fault rate [1/s]"] == approx(figures["page-faults"] / figures["seconds"], rel=1e-4)
    assert done.stderr == ""


def test_a_file_is_not_read_under_the_names_of_other_events(served, consumer, tmp_path):
    user = own_markers(served, tmp_path)
    user.execute(consumer, "markers", "page-faults")
    check_regions(
        regions_in(user.execute(consumer, "file", "page-faults").stdout),
        ("Custom", 2, 1000),
        ("Custom", 1, 3000),
    )
    assert math.isnan(regions_in(user.execute(consumer, "file", "cpu-clock").stdout)[0][3]["cpu-clock"])
    (tmp_path / "file").write_text("".join((tmp_path / "file").read_text().splitlines(keepends=True)[:-1]))
    assert "written to its end" in user.execute(consumer, "file", "page-faults").stderr
    (tmp_path / "file").write_text("1 1 1\r\n0:of LIKWID-0\r\n0 0 3 7 1.500000e+00 1 4.200000e+01 ")
    expected = ("of LIKWID", "Custom", "7", {"page-faults": 42, "seconds": 1.5})
    assert regions_in(user.execute(consumer, "file", "page-faults").stdout) == [expected]
    (tmp_path / "file").write_text("1 1 1\n0:cut-0\n0 0 3 7 1.5 2 42")
    done = user.execute(consumer, "file", "page-faults")
    assert done.stdout == "" and "file:3: this is no line of a marker file" in done.stderr


@pytest.mark.parametrize("run_path", [False, True])
def test_under_a_launcher_a_binary_of_likwid_s_reads_its_regions_back(served, tmp_path, run_path):
    likwid = of_debian("installed")
    flags = [f"-Wl,--disable-new-dtags,-rpath,{likwid.file.parent}"] * run_path
    program = likwid.build(PROGRAMS / "consumer.c", tmp_path / "a.out", *flags)
    report = stat(
        served.with_variables(TMPDIR=tmp_path), "-m", "-g", "SW", "-C", "N", program, "markers", "TIME"
    )
    check_regions(
        regions_in(report["stdout"]), ("SW", 2, 1000), ("SW", 1, 3000), ("SW", 4, 2000), ("SW", 2, 6000)
    )
    assert faults(regions(report)["a: bcd-1"]["total"]) == approx(8020, abs=20)
    assert report["warnings"] == [] and list(tmp_path.iterdir()) == [program]


def test_a_library_that_is_opened_by_name_under_a_launcher_is_ours(served):
    script = """if True:
        import ctypes, os
        library = ctypes.CDLL("liblikwid.so")
        library.likwid_markerInit()
        library.likwid_markerStartRegion(b"opened"), library.likwid_markerStopRegion(b"opened")
        print(*(os.environ["LIKWID_" + name] for name in ("MODE", "EVENTS", "THREADS")))"""
    report = stat(served, "-m", "-g", "SW", "-g", "TIME", "-C", CPUS[-1], sys.executable, "-c", script)
    assert "opened" in regions(report, 0) | regions(report, 1)
    assert report["stdout"] == f"1 SW|TIME {CPUS[-1]}\n"


@pytest.mark.parametrize("release", RELEASES)
def test_a_binary_of_debian_s_runs_on_our_library(served, consumer, tmp_path, release):
    program = of_debian(release).build(PROGRAMS / "consumer.c", tmp_path / "a.out")
    user = in_front(served)
    assert user.execute(program, "machine").stdout == user.execute(consumer, "machine").stdout
    check_counts(user.with_variables(LIKWID_PERF_PID=0).execute(program, "counts", CPUS[0]).stdout)
    check_regions(
        regions_in(own_markers(served, tmp_path).execute(program, "markers", "SW").stdout),
        *[("SW", 2, 1000), ("SW", 1, 3000)] * 2,
    )


def test_the_machine_is_the_one_that_likwid_sees(tree, tmp_path):
    program = of_debian("installed").build(PROGRAMS / "consumer.c", tmp_path / "a.out")
    theirs = tree.execute(program, "machine").stdout
    assert "domain M0" in theirs and in_front(tree).execute(program, "machine").stdout == theirs


@pytest.fixture(scope="module")
def pylikwid(tree):
    return install_pylikwid(tree, tree.prefix / "tests/pylikwid")


@pytest.mark.real_programs
def test_pylikwid_counts(served, pylikwid):
    user = in_front(served).with_variables(PYTHONPATH=pylikwid)
    work = f"taskset -c {CPUS[-1]} {served.program('work')} touch=100000"
    figures = figures_of(user.execute(sys.executable, PROGRAMS / "bindings.py", "SW", work, CPUS[-1]).stdout)
    assert figures["page-faults"] == [approx(110000, abs=10000)]
    assert figures["Page fault rate [1/s]"][0] == approx(figures["page-faults"][0] / figures["seconds"][0])


@pytest.mark.real_programs
def test_pylikwid_describes_the_machine_and_reads_a_region(served, pylikwid):
    script = """if True:
        import mmap, pylikwid as p
        memory = mmap.mmap(-1, 1000 * mmap.PAGESIZE)
        p.markerinit(), p.markerstartregion("pages")
        for page in range(1000): memory[page * mmap.PAGESIZE] = 1
        p.markerstopregion("pages")
        events, values, seconds, calls = p.markergetregion("pages")
        print(events, calls, int(values[1]) // 20, p.getcputopology()["numHWThreads"])
        print(p.initaffinity()["domains"][1]["tag"], p.cpustr_to_cpulist("N:0"), p.getcpuinfo()["short_name"])
        print("SW" in [group["Name"] for group in p.getgroups()], p.getconfiguration()["daemonMode"])"""
    report = stat(served.with_variables(PYTHONPATH=pylikwid), "-m", "-g", "SW", sys.executable, "-c", script)
    short_name = served.likwid("perfctr", "-i").stdout.partition("CPU short:")[2].split()[0]
    assert report["stdout"] == f"4 1 50 {os.cpu_count()}\nS0 [{CPUS[0]}] {short_name}\nTrue 1\n"
    assert faults(regions(report)["pages"]["total"]) == approx(1010, abs=10)
