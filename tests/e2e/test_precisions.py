"""Rooflines, verdicts and exports on CPUs that count the FLOPs of all precisions as one."""

import json
import os
import shutil

import pytest
from pytest import approx

from support.daemon import wait_until
from support.jobs import ALICE, findings, show_job, start_job
from support.paths import SOURCE
from support.simulation import cpus
from support.simulation.calibrated import SP_PEAK, calibrated
from support.simulation.jobs import run_job
from support.simulation.workload import Workload

EVENTS = {
    "zen3": "fp_ret_sse_avx_ops.all",
    "neoverse-v2": "FP_FIXED_OPS_SPEC",
    "skylakex": "FP_ARITH_INST_RETIRED.SCALAR_DOUBLE",
}
# What 0.1.0 wrote on a simulated Zen 3, of a run and of a job at 1900 MFLOP/s.
SAVED = SOURCE / "tests/compatibility/precisions"


def point_group(folder, cpu, mbyte_per_s):
    """Its rate is the count, whatever the time."""
    path = folder / "POINT.txt"
    metrics = f"DP FLOP rate [MFLOP/s] F\nMemory bandwidth [MB/s] {mbyte_per_s}\n"
    path.write_text(f"EVENTSET\nF {EVENTS[cpu]}\nMETRICS\n{metrics}")
    return path


def stat(node, cpu, folder, rate, mbyte_per_s, *options):
    with node.command("stat", "-c", "0", "-g", point_group(folder, cpu, mbyte_per_s), *options) as run:
        run.run({EVENTS[cpu]: rate})
    return run.report


@pytest.mark.parametrize(
    ("cpu", "rate", "mbyte_per_s", "bound", "least", "most"),
    [
        ("zen3", 1900, 10, "compute", 0.95, 1),
        ("neoverse-v2", 1900, 10, "compute", 0.95, 1),
        ("zen3", 900, 10, "compute", 0.45, 0.9),
        ("zen3", 900, 70, "compute or memory", 0.7, 0.9),
        ("zen3", 100, 70, "memory", 0.7, 0.7),
        ("skylakex", 900, 70, "compute", 0.9, 0.9),
    ],
)
def test_the_roofline_says_only_what_holds_in_either_precision(
    simulate, scratch, cpu, rate, mbyte_per_s, bound, least, most
):
    roofline = json.loads(stat(calibrated(simulate, cpu), cpu, scratch, rate, mbyte_per_s, "--json"))[
        "roofline"
    ]
    point, is_mixed = roofline["total"], cpu != "skylakex"
    assert (point["bound"], point["share"], point["share_at_most"]) == (bound, approx(least), approx(most))
    assert (point["mixed_mflop_per_s"], point["dp_mflop_per_s"]) == ((rate, 0) if is_mixed else (0, rate))
    assert ["can't tell" in note for note in roofline["notes"]] == [True] * is_mixed


def test_every_view_has_both_ends(simulate, scratch):
    node = calibrated(simulate, "zen3")
    assert "2.0 or 1.0 GFLOP/s  45.0% to 90.0%" in stat(node, "zen3", scratch, 900, 10)
    assert ",share at most,0.9," in stat(node, "zen3", scratch, 900, 10, "--csv")
    (scratch / "run.json").write_text(stat(node, "zen3", scratch, 900, 10, "--json"))
    page = node.tree.run("report", scratch / "run.json", "--html").stdout
    assert "45.0% to 90.0%" in page and "2 GFLOP/s if single" in page and "1 GFLOP/s if double" in page


def test_a_verdict_has_both_ends(simulate, scratch, cgroups):
    node = calibrated(simulate, "zen3")
    start_job(node.tree, "7", cgroups, "--cpus", "0", "-g", point_group(scratch, "zen3", 10))
    run_job(node, cgroups, Workload("zen3").counts() | {EVENTS["zen3"]: 1900}, 0)
    node.tree.run("job", "stop", "7")
    found = findings(show_job(node.tree, "7"))
    assert (found["compute_share"], found["compute_share_at_most"]) == (approx(0.95), 1)


@pytest.mark.parametrize(("cpu", "groups"), [("skylakex", 3), ("zen5", 3), ("zen3", 2)])
def test_default_monitoring_sees_a_job_in_single_precision(simulate, cgroups, cpu, groups):
    node = calibrated(simulate, cpu, configuration="jobs.period_ms = 50")
    start_job(node.tree, "7", cgroups, "--cpus", "0")
    work, seconds = Workload(cpu, ["SP"]), 0

    def all_have_counted():
        nonlocal seconds
        with node.kernel.lock:
            # A whole second must not fall into the moment between two turns.
            if any(group.enabled for group in node.kernel.groups("cpu")):
                run_job(node, cgroups, work.counts())
                seconds += 1
        job = show_job(node.tree, "7")
        metrics = [metric for group in job["groups"] for metric in group["total"]["metrics"].values()]
        return all(0.2 < metric["coverage"] < 1 for metric in metrics if metric["unit"] == "MFLOP/s") and job

    job = wait_until(all_have_counted, "each group has had its share")
    share = seconds * work.flops("SP") / 1e6 / job["elapsed_s"] / SP_PEAK
    assert (len(job["groups"]), findings(job)["compute_share"]) == (groups, approx(share, rel=0.01))


def test_one_precision_alone_gives_only_a_bound(simulate, cgroups):
    node = calibrated(simulate, "skylakex")
    start_job(node.tree, "7", cgroups, "--cpus", "0", "-g", "FLOPS_DP")
    run_job(node, cgroups, Workload("skylakex", ["SP"]).counts())
    text = node.tree.run("job", "show", "7", "--brief").stdout
    assert "at least 0.0% of the calibrated FLOP rate (only double" in text


def test_what_0_1_0_saved_of_a_program_in_single_precision_is_judged_anew(tree):
    for name, wrong, right in [
        ("run.json", "190", "95.0% to 100.0%"),
        ("job.json", "190.0%", "95.0% of the calibrated"),
    ]:
        assert wrong in (SAVED / name).read_text()
        text = tree.run("report", SAVED / name).stdout
        assert right in text and "190.0%" not in text and "above 100%" not in text


@pytest.mark.root
def test_so_is_a_record_that_it_left_in_the_spool(alone, scratch):
    spool = shutil.copytree(SAVED / "spool", scratch / "spool")
    for file in spool.glob("*/*"):
        os.chown(file, ALICE, -1)
    job = show_job(alone.with_variables(HWTALLY_SPOOL=spool), "7")
    for found in (findings(job), findings(job["nodes"][0])):
        assert (found["compute_share"], found["compute_share_at_most"]) == (approx(0.95), 1)


def test_each_cpu_with_one_formula_for_both_precisions_is_known_for_it(simulate, scratch):
    node = simulate(cpus.machine("zen3"))
    saved, checked = json.loads((SAVED / "run.json").read_text()), []
    for arch in cpus.LISTINGS:
        groups = [node.tree.json("groups", "show", f"FLOPS_{p}", "--arch", arch) for p in ("DP", "SP")]
        if not all(group["works"] for group in groups):
            continue
        double, single = ([m["formula"] for m in g["metrics"] if m["unit"] == "MFLOP/s"] for g in groups)
        saved["groups"][0]["total"]["events"] = {event["name"]: {"value": 1} for event in groups[0]["events"]}
        (scratch / "run.json").write_text(json.dumps(saved))
        is_mixed = "can't tell single" in node.tree.run("report", scratch / "run.json").stdout
        assert is_mixed == (double == single), arch
        checked += [arch] * is_mixed
    assert {"zen2", "zen3", "zen4", "neoverse-v1", "neoverse-v2"} <= set(checked)
