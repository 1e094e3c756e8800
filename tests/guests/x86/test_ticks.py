"""What a tick of job monitoring does to the job's CPUs, with the default groups. -s prints it."""

import pytest

from guests.x86.node import KNOBS
from support.jobs import show_job

PERIOD_S, TICKS, CPUS = 0.25, 12, (4, 5)  # the socket's counters are read on CPU 4
SCRIPT = f"""
set -e; cgroup=/sys/fs/cgroup/busy; mkdir $cgroup; echo 4-7 >$cgroup/cpuset.cpus
for cpu in 4 5; do
    sh -c "echo \\$\\$ >$cgroup/cgroup.procs; exec taskset -c $cpu spin 1e9" & pids="$pids $!"
done
trap 'kill $pids; wait; rmdir $cgroup' EXIT
taskset -pc 0 $$ >/dev/null
look() {{
    grep -E '^ *(CAL|RES):' /proc/interrupts | cut -d: -f2
    # The spinners' preemptions would include those by the kernel's workers, which come and go.
    for cpu in 4 5; do
        grep -l "^Cpus_allowed_list:.$cpu\\$" /proc/$(pidof hwtally-accessd)/task/*/status |
            xargs grep -h ^voluntary /dev/null | awk '{{ sum += $2 }} END {{ print sum + 0 }}'
    done | xargs
    tr , ' ' <{KNOBS}/msr_accesses
}}
watch() {{ sleep 1; look; sleep {PERIOD_S * TICKS}; look; }}
watch
hwtally job start 1 --cgroup $cgroup
watch
hwtally job stop 1
"""


def per_tick(lines):
    """Interrupts, runs of the daemon's visitors, and register accesses of each CPU."""
    rows = [[int(word) for word in line.split() if word.isdigit()] for line in lines]
    first, second, switches, accesses = (
        [(b - a) / TICKS for a, b in zip(before, after, strict=True)]
        for before, after in zip(rows[:4], rows[4:], strict=True)
    )
    return [(first[cpu] + second[cpu], switches[i], accesses[cpu]) for i, cpu in enumerate(CPUS)]


@pytest.mark.parts("spr", "zen4")
# The energy timer is no part of a tick.
@pytest.mark.configuration(f"jobs.period_ms = {int(1000 * PERIOD_S)}\nsessions.energy_period_ms = 100000")
def test_a_tick_visits_each_cpu_once(node):
    lines = node.output(SCRIPT).splitlines()
    for cpu, alone, counted in zip(CPUS, per_tick(lines[:8]), per_tick(lines[8:]), strict=True):
        interrupts, visits, accesses = (more - less for more, less in zip(counted, alone, strict=True))
        print(f"CPU {cpu}: {interrupts:.1f} interrupts, {visits:.1f} visits, {accesses:.0f} MSR accesses")
        assert interrupts < 1.5
        assert 0.4 < visits < 1.5
        assert accesses > 0
    job = show_job(node.root, "1")
    assert [group["name"] for group in job["groups"]][:2] == ["OVERVIEW", "MEM_DP"]
    coverage = job["groups"][0]["total"]["events"]["instructions"]["coverage"]
    assert coverage == pytest.approx(1 / len(job["groups"]), abs=0.1)
