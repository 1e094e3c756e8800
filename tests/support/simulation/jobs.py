"""Jobs on a simulated node."""

from support.jobs import job_event

READS, WRITES, ENERGY = "UNC_M_CAS_COUNT.RD", "UNC_M_CAS_COUNT.WR", "power/energy-pkg/"
NO_TICKS = "jobs.period_ms = 3600000\n"
NO_RIGHTS = NO_TICKS + "rights.count_whole_cpus = []\nsessions.energy_period_ms = 5\n"
SECOND = 10**9


def run_job(node, cgroup, work, cpu=0, pid=1):
    node.kernel.run(pid, cpu, SECOND, work, cgroup.inode)


def counted(document, name, group=0):
    event = job_event(document, name, group)
    return event["value"], event["coverage"]
