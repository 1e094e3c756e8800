"""Sessions and the topology in Python, and how the package finds its parts."""

import errno
import json
import os
import re

import pytest
from pytest import approx

from python.pages import about
from support.counting import CPUS, faults, stat


@pytest.mark.parametrize("daemon_of", ["served", "alone"])
def test_a_session_counts_the_process(request, answer, scratch, daemon_of):
    (scratch / "MINE.txt").write_text("EVENTSET\nF page-faults\nMETRICS\nDouble [pages] 2*F\n", "utf-8-sig")
    script = """
        with hwtally.Session("mine") as session:
            touch(2000)
            first = session.read()
            if (child := os.fork()) == 0:
                session.close()
                os._exit(0)
            os.waitpid(child, 0)
            on_another_thread(touch, 30000)
        answer(first["page-faults"], session.result, session.groups[0].metrics, failure(session.read),
               failure(os.wait), os.listdir(os.environ["TMPDIR"]))
    """
    user = request.getfixturevalue(daemon_of).with_variables(HWTALLY_GROUP_PATH=scratch, TMPDIR=scratch)
    first, result, metrics, closed, children, files = answer(user, script)
    row = result["groups"][0]["total"]
    assert (first, faults(row)) == (about(2000), approx(32000, rel=0.03))
    assert row["metrics"] == {
        "Double": {"value": 2 * faults(row), "unit": "pages", "coverage": 1, "reason": None, "shared_by": ""}
    }
    assert metrics == [{"name": "Double", "unit": "pages", "formula": "2*F"}]
    assert (closed[0], children, files) == (errno.EALREADY, "ChildProcessError", ["MINE.txt"])


@pytest.mark.parametrize(("how", "pause_s"), [("SIGTERM", 0.1), ("SIGKILL", 1.5)])
def test_a_session_that_loses_its_daemon_keeps_its_counts(daemon, answer, how, pause_s):
    script = f"""
        import signal, time
        try:
            with hwtally.Session("page-faults") as session:
                touch(10000)
                time.sleep({pause_s})
                os.kill({daemon.process.pid}, signal.{how})
                while failure(hwtally.groups) is None:
                    time.sleep(0.01)
                touch(20000)
        except hwtally.CutShort as error:
            answer(error.reading["page-faults"])
    """
    assert answer(daemon.client, script) == [approx(10000, rel=0.05)]


def test_a_signal_handler_can_end_the_session_whose_samples_it_has_interrupted(served, answer):
    script = """
        import signal
        session = hwtally.Session("page-faults", sample_period_s=1000)
        session.start()
        signal.signal(signal.SIGALRM, lambda *_: session.stop())
        signal.setitimer(signal.ITIMER_REAL, 0.02)
        answer(sum(sample["page-faults"] for sample in session.samples()), session.result["page-faults"])
    """
    of_samples, whole = answer(served, script)
    assert of_samples == whole


def test_a_fork_neither_inherits_a_readers_lock_nor_keeps_the_session(served, answer):
    script = """
        import warnings
        warnings.filterwarnings("ignore", "This process .* is multi-threaded")
        session = hwtally.Session("page-faults", sample_period_s=1000)
        session.start()
        reader = threading.Thread(target=failure, args=[list, session.samples()])
        reader.start()
        session.read()
        if (child := os.fork()) == 0:
            session.close()
            os._exit(0)
        status = os.waitpid(child, 0)[1]
        answer(status, session.read()["page-faults"] > 0)
        session.close()
    """
    assert answer(served, script) == [0, True]


def test_a_private_daemon_keeps_no_pipe_open_and_takes_a_path_in_latin_1(alone, answer, scratch):
    file = scratch / os.fsdecode(b"gr\xfcn.txt")
    file.write_text("EVENTSET\nF page-faults\n")
    script = f"""
        import select
        reading, writing = os.pipe()
        os.set_inheritable(writing, True)
        with hwtally.Session({str(file)!r}) as session:
            os.close(writing)
            has_ended = select.select([reading], [], [], 0)[0] == [reading]
        answer(has_ended, session.groups[0].name, session.result.notes)
    """
    assert answer(alone, script) == [True, "gr\ufffdn", []]
    assert stat(alone, "-g", file, "true")["groups"][0]["name"] == "gr\ufffdn"


def test_groups_are_found_and_read_as_by_stat(served, answer, scratch):
    """In LIKWID's folder too, which is named after the CPU."""
    short_name = re.search(r"CPU short:\t(\w*)", served.likwid("perfctr", "-i").stdout)[1]
    (folder := scratch / ".likwid/groups" / short_name).mkdir(parents=True)
    (folder / "Mine.TXT").write_bytes(b"EVENTSET\r\nF page-faults # gr\xfcn\0\r\nT task-clock\r\n")
    (folder / "WIDE.txt").write_text("EVENTSET\nF page-faults\n", "utf-16")
    script = """
        events = hwtally.Session("mine").groups[0].events
        answer([event.name for event in events], failure(hwtally.Session, "wide"))
    """
    events, refusal = answer(served.with_variables(HOME=scratch), script)
    assert events == ["page-faults", "task-clock"]
    assert refusal[0] == errno.EINVAL and re.search("WIDE.txt:1: .*another encoding", refusal[1])


def test_the_total_of_a_group_that_takes_turns_is_the_whole_sessions(served, answer):
    script = """
        with hwtally.Session("task-clock", "page-faults", rotation_s=0.005) as session:
            for _ in range(100):
                touch(1000)
        reading, row = session.result, session.result.groups[1].total
        answer(reading["page-faults"], row.events["page-faults"].coverage, row.time_s == reading.elapsed_s)
        assert failure(reading.__getitem__, "cycles") == "KeyError"
    """
    assert answer(served, script) == [approx(100_000, rel=0.2), approx(0.5, abs=0.15), True]


def test_a_child_that_the_kernel_stops_counting_is_told_of(served, answer, setuid_work):
    script = f"""
        import subprocess
        def notes_on(program):
            with hwtally.Session("SW") as session:
                subprocess.run([program, "spin=200"], check=True)
            reading = session.result
            assert len(session.note_codes) == len(session.notes)
            coverage = reading.groups[0].total.events["task-clock"].coverage
            return coverage < 0.5, *reading.notes, *reading.note_codes
        answer(notes_on("{served.program("work")}"), notes_on("{setuid_work}"))
    """
    plain, (lacks_coverage, note, code) = answer(served, script)
    assert code == "unseen_time"
    assert plain == [False] and lacks_coverage and re.search(r"0\.[12]\d s more CPU time .* setuid", note)


def test_the_time_that_is_told_of_keeps_up_even_once_it_is_a_small_share(served, answer, setuid_work):
    script = f"""
        import subprocess
        with hwtally.Session("SW") as session:
            subprocess.run(["{setuid_work}", "spin=100"], check=True)
            early = session.read().notes
            subprocess.run(["{served.program("work")}", "spin=1000"], check=True)
            subprocess.run(["{setuid_work}", "spin=100"], check=True)
        answer(*early, *session.result.notes)
    """
    early, late = (float(re.search(r"(\S+) s more CPU time", note)[1]) for note in answer(served, script))
    assert late - early > 0.05


def test_samples_and_cpus_add_up(served, answer):
    script = f"""
        samples = []
        with hwtally.Session("SW", cpus={CPUS}, sample_period_s=0.005) as session:
            reader = threading.Thread(target=lambda: samples.extend(session.samples()))
            reader.start()
            touch(20000)
            while len(samples) < 3:
                os.sched_yield()
            final = session.stop()
            reader.join()
        rows = final.groups[0].cpus
        answer(final["page-faults"], sum(s["page-faults"] for s in samples), list(rows),
               sum(row["page-faults"] for row in rows.values()))
    """
    whole, of_samples, cpus, of_cpus = answer(served, script)
    assert whole == of_samples == of_cpus == approx(20000, rel=0.02)
    assert cpus == CPUS


def test_the_daemons_answers_and_errors_come_through(served, answer):
    script = """
        with hwtally.Session("page-faults,no_such_pmu/x/") as session:
            pass
        answer([group.name for group in hwtally.groups()],
               [[event.name, event.config] for event in hwtally.events("major-f")],
               session.result.groups[0].total.events["no_such_pmu/x/"],
               failure(hwtally.Session, "page-fault"), failure(hwtally.Session, "SW", cpus=[1 << 32]))
    """
    groups, events, missing, misspelt, wrapped = answer(served, script)
    assert groups == [group["name"] for group in served.json("groups")["groups"]]
    assert ["major-faults", 6] in events
    assert missing["value"] is None
    assert "no_such_pmu" in missing["reason"]
    assert misspelt[0] == errno.ENOENT
    assert "did you mean page-faults" in misspelt[1]
    assert wrapped == "ValueError"


def test_topology_and_pinning(tree, answer):
    script = f"""
        other = hwtally.Topology("pack:2 numa:1(memory=1GiB) l2:2(size=1MiB) core:1 pu:2", allowed="1-7")
        hwtally.pin_thread({CPUS[-1]})
        answer(other.machine, other.cpus[7], other.caches, other.numa_nodes[1], other.domains["S0"],
               other.select("S1:0-1"), failure(other.select, "S2:0")[0], hwtally.Topology().machine.threads,
               hwtally.current_cpu(), list(os.sched_getaffinity(0)))
    """
    machine, cpu, (cache,), node, domain, selected, refusal, threads, *pinned = answer(tree, script)
    assert [machine[name] for name in ("sockets", "cores", "threads", "not_allowed")] == [2, 4, 8, [0]]
    assert [cpu[name] for name in ("thread", "core", "socket", "numa_node", "allowed")] == [1, 3, 1, 1, True]
    assert (cache["level"], cache["type"], cache["size_bytes"]) == (2, "unified", 1 << 20)
    assert cache["groups"] == [[0, 1], [2, 3], [4, 5], [6, 7]]
    assert (node["memory_bytes"], node["cpus"]) == (1 << 30, [4, 5, 6, 7])
    assert domain == {"name": "S0", "allowed": [1, 2, 3], "online": [0, 1, 2, 3]}
    assert (selected, refusal, threads) == ([4, 6], errno.ENOENT, os.cpu_count())
    assert pinned == [CPUS[-1], CPUS[-1:]]


@pytest.mark.parametrize(
    "way", ["HWTALLY_PREFIX", "LD_LIBRARY_PATH", "a link on PATH", "checkout", "stat -m"]
)
def test_the_library_is_found(alone, python, checkout, tmp_path, way):
    script = """
        hwtally.groups()
        answer(next(line.split()[-1] for line in open("/proc/self/maps") if "libhwtally.so" in line))
    """
    (tmp_path / "hwtally").symlink_to(alone.hwtally)
    user = alone.with_variables(PATH=os.defpath)
    user = {
        "HWTALLY_PREFIX": user.with_variables(HWTALLY_PREFIX=alone.prefix),
        "LD_LIBRARY_PATH": user.with_variables(LD_LIBRARY_PATH=alone.prefix / "lib"),
        "a link on PATH": user.with_variables(PATH=f"{tmp_path}:{os.defpath}"),
        "checkout": user,
        "stat -m": user.under(alone.hwtally, "stat", "-m", "-g", "TIME"),
    }[way]
    (checkout / "build").unlink(missing_ok=True)
    if way == "checkout":
        (checkout / "build").symlink_to(alone.prefix)
    assert json.loads(user.execute(*python(script)).stdout)[0].startswith(str(alone.prefix))


def test_a_missing_library_is_explained(tree, answer):
    ((_, text),) = answer(
        tree.with_variables(HWTALLY_PREFIX="/nonexistent"), "answer(failure(hwtally.Topology))"
    )
    assert "/nonexistent/lib/libhwtally.so.1" in text
    assert "set HWTALLY_PREFIX" in text


def test_the_package_does_not_hide_stubs_that_protoc_has_made(tree, answer, scratch):
    protos = tree.prefix / "share/hwtally/proto"
    tree.execute("protoc", "-I", protos, f"--python_out={scratch}", protos / "hwtally/v1/groups.proto")
    script = """
        from hwtally.v1 import groups_pb2
        answer(groups_pb2.GroupSpec(name="SW").name, hwtally.is_active())
    """
    assert answer(tree.under("env", "-C", scratch), script) == ["SW", False]
