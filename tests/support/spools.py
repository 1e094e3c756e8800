"""Spools: daemons that share one, and records that are made up."""

import os

from support.daemon import running_daemon

HOUR_NS = 3600 * 10**9


def node_of(tree, spool, name, more="", **options):
    return running_daemon(tree, f'[jobs]\nspool = "{spool}"\nnode_name = "{name}"\n{more}', **options)


def made_up_job(api, name, host, end_ns, /, hours=1, cores=4, use=1.0, watts=None, memory=None, **facts):
    """memory is its peak and its limit. The other facts are those of a Job, or of its description."""
    own = {key: facts.pop(key) for key in ("uid", "nodes", "attempt", "notes") if key in facts}
    job = api.Job(id=name, host=host, state="ended", counting="off", **own, description=facts)
    job.elapsed_ns = job.watched_ns = int(hours * HOUR_NS)
    job.started_unix_ns = end_ns - job.elapsed_ns
    for cpu in range(cores):
        job.cpus.add(cpu=cpu, core=cpu, busy_ns=int(use * job.elapsed_ns), is_current=True)
    job.cpu_time.value, job.cpu_time.coverage = 3600 * hours * cores * use, 1
    job.verdict.add(kind="cpu_use", value=use, text="made up")
    job.total.SetInParent()
    job.peak_memory.reason = "" if memory else "not measured"
    if memory:
        job.peak_memory.value, job.peak_memory.coverage = memory[0], 1
        job.accounts.extend(api.Value(reason="not measured") for _ in range(11))
        job.accounts.add(name="memory_limit", value=memory[1], coverage=1)
    if watts:
        job.groups.add(name="G").metrics.add(name="Package power", unit="W", formula=str(watts))
        row = job.total.groups.add().total
        row.time_ns = job.elapsed_ns
        row.metrics.add(name="Package power", unit="W", value=watts, coverage=1)
    return job


def put_record(spool, job):
    """As a node of 0.1.0 does, which keeps no log."""
    (spool / job.id).mkdir(exist_ok=True)
    file = spool / job.id / f"{job.host}.job"
    file.write_bytes(job.SerializeToString())
    os.chown(file, job.uid, -1)
    file.chmod(0o400)
    return file
