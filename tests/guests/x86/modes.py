"""The ways to count a program. Each takes a node and groups, and checks their reports against the model.

They keep to Alder Lake's P-cores, which have the events of every group.
"""

from pytest import approx

from guests.x86.checks import check_row, cpu_seconds
from guests.x86.known import Scope
from support.counting import regions, stat, total
from support.jobs import show_job

# Energy is read every 100 ms, and shared counters need time to make up for their ragged ends.
_SHARED_GROUPS = ("MEM", "ENERGY", "UPI", "L3CACHE", "CACHES", "OVERVIEW")
_START_UP_S = 0.015
JOB_TURN_MS = 300
JOB_CONFIGURATION = f"jobs.period_ms = {JOB_TURN_MS}"


def _is_shared(group):
    return group.startswith(_SHARED_GROUPS)


def _length_ms(group):
    return 300 if _is_shared(group) else 60


def user(node, group):
    """One with no more rights than the group needs."""
    tree = node.bob if _is_shared(group) else node.alice
    return tree.under("taskset", "-c", "0-3") if node.part == "adl" else tree


def sockets_of(node):
    return (0,) if node.part == "adl" else (0, 1)


def whole(node):
    return Scope(sockets_of(node), has_platform=True)


def _two_cpus(node):
    return "1,2" if node.part == "adl" else "1,4"


def _check_time(row, least_s):
    assert cpu_seconds(row) is None or least_s <= cpu_seconds(row) < least_s + _START_UP_S


def command(node, groups):
    for group in groups:
        report = stat(user(node, group), "-g", group, "spin", _length_ms(group), 2)
        assert report["warnings"] == []
        _check_time(total(report), 2 * _length_ms(group) / 1e3)
        yield check_row(node, group, total(report), whole(node))


def pinned(node, groups):
    for group in groups:
        report = stat(user(node, group), "-g", group, "-C", _two_cpus(node), "spin", _length_ms(group), 2)
        assert report["warnings"] == []
        yield check_row(node, group, total(report), Scope(sockets_of(node), l3_caches=1))
        rows = report["groups"][0]["cpus"]
        assert [str(row["cpu"]) for row in rows] == _two_cpus(node).split(",")
        for socket, row in zip(sockets_of(node), rows, strict=False):
            _check_time(row, _length_ms(group) / 1e3)
            yield check_row(node, group, row, Scope((socket,), l3_caches=1))


def system(node, groups):
    cpus = 4 if node.part == "adl" else 8
    for group in groups:
        report = stat(node.bob, "-g", group, "--system", "-c", f"0-{cpus - 1}", "-S", 0.5)
        assert report["warnings"] == []
        assert cpu_seconds(total(report)) in (None, approx(cpus * 0.5, rel=0.02))
        yield check_row(node, group, total(report), whole(node))


def _check_reads_in_user_space(node, group):
    """In so many calls that the reads by which the markers find their own cost don't matter."""
    calls, before = 1000, node.statistic("user_rdpmcs")
    report = stat(user(node, group), "-m", "-g", group, "-C", 1, "spin", 60, 1, calls)
    reads = (node.statistic("user_rdpmcs") - before) / (2 * calls)
    events = regions(report)["spin"]["total"]["events"]
    counted = [event for name, event in events.items() if event["value"] and _is_of_counter(name, event)]
    if (node.part, group) == ("adl", "TMA_L2"):
        # One turn takes registers that an E-core lacks, where rdpmc would kill a thread that has moved.
        counted = [
            event for event in counted if event["running_ns"] == events["INST_RETIRED.ANY"]["running_ns"]
        ]
        assert reads < len(counted)
    assert reads >= 0.9 * sum(min(1, event["coverage"] + 0.01) for event in counted), group


def _is_of_counter(name, event):
    return not event["shared_by"] and not name.endswith(("-clock", "faults"))


def markers(node, groups):
    threads = 2
    for group in groups:
        # Shared counters are read by the daemon, and only in long calls.
        calls = 1 if _is_shared(group) else 10
        options = ("-m", "-g", group, "-C", _two_cpus(node))
        report = stat(user(node, group), *options, "spin", _length_ms(group), threads, calls)
        assert report["warnings"] == []
        region = regions(report)["spin"]
        assert region["calls"] == threads * calls
        _check_time(region["total"], threads * _length_ms(group) / 1e3)
        yield check_row(node, group, region["total"], Scope(sockets_of(node), l3_caches=1))
        if "task-clock" not in region["total"]["events"]:  # software events need a system call
            _check_reads_in_user_space(node, group)


def job(node, groups):
    """The daemon needs JOB_CONFIGURATION. The job has the last socket, and its groups take turns."""
    socket = sockets_of(node)[-1]
    # Shared counts go to a job only if it has the whole socket.
    cgroup, cpus = "/sys/fs/cgroup/counted", "0-5" if node.part == "adl" else "4-7"
    # While a program starts it does not pause, and would hold up the daemon. So none starts at a turn's end.
    node.output(
        f"""set -e; mkdir {cgroup}; echo {cpus} >{cgroup}/cpuset.cpus
        sh -c 'echo $$ >{cgroup}/cgroup.procs; exec taskset -c {4 * socket + 1} spin 1e9' &
        trap 'kill $!; wait; rmdir {cgroup}' EXIT
        sleep 0.1
        hwtally job start counted --cgroup {cgroup} --uid alice -g {" -g ".join(groups)}
        sleep {JOB_TURN_MS * (len(groups) + 0.1) / 1e3}
        hwtally job stop counted"""
    )
    document = show_job(node.alice, "counted")
    assert document["gaps"] == []
    assert [group["name"] for group in document["groups"]] == list(groups)
    for group in document["groups"]:
        yield check_row(node, group["name"], group["total"], Scope((socket,)))
    # The program ran all the time.
    for group in document["groups"]:
        assert cpu_seconds(group["total"]) in (None, approx(group["total"]["time_s"], rel=0.05))


MODES = (command, pinned, system, markers, job)
