"""Uncore counters that the daemon programs itself, on simulated registers."""

import itertools
import json
import re

import grpc
import pytest

from support.jobs import show_job, start_job
from support.simulation.devices import await_reads
from support.simulation.node import ALL_RIGHTS, numbers
from support.simulation.register_node import ENABLED
from support.simulation.uncore import BOX_CONTROL, ENABLE, FREEZE, PCI, Uncore

READS, WRITES = "UNC_M_CAS_COUNT.RD", "UNC_M_CAS_COUNT.WR"


@pytest.mark.parametrize("model", ["nehalemep", "westmereep", *PCI])
def test_memory_traffic_of_two_sockets_through_a_wrap(registers, model):
    uncore = Uncore(registers, model)
    node, before = uncore.node, uncore.controls()
    reads, writes = (
        (READS, WRITES) if model in PCI else ("UNC_QMC_NORMAL_READS:ANY", "UNC_QMC_WRITES:FULL_ANY")
    )
    node.start().tree.run("groups")
    assert uncore.devices.writes == []
    with node.session("MEM", cpus=[1, 6]) as session:
        uncore.run(1, [{reads: 10**10, writes: 10**9}, {reads: 3 * 10**9, writes: 7}])
        group = session.stop().groups[0]
    gigabytes = 64e-9 * len(uncore.units) / 2
    assert [
        [numbers(row)[f"Memory {way} data volume"] for way in ("read", "write")] for row in group.cpus
    ] == [
        pytest.approx([10**10 * gigabytes, 10**9 * gigabytes]),
        pytest.approx([3 * 10**9 * gigabytes, 7 * gigabytes]),
    ]
    source = (
        "uncore_imc is read directly from PCI configuration space"
        if model in PCI
        else "uncore is read directly from MSRs"
    )
    assert any(note.startswith(source) for note in session.opened.notes)
    assert uncore.controls() == before
    node.stop()
    assert node.stored("SELECT * FROM counter_claims") == []
    masks = {0x391: 0xFF, BOX_CONTROL: FREEZE} | dict.fromkeys(uncore.units[0].controls, 0xFFC4_FFFF)
    assert all((old ^ new) & ~masks[address] == 0 for _, address, old, new in uncore.devices.writes)


def test_wraps_between_a_sessions_reads_are_not_missed(registers):
    uncore = Uncore(registers, "nehalemep")
    with uncore.node.start().session("UNC_QMC_NORMAL_READS.ANY", cpus=[0]) as session:
        for _ in range(3):
            uncore.run(1000, [{"UNC_QMC_NORMAL_READS:ANY": 2**47 - 1}, {}])
            await_reads(uncore.devices, [(0, 0x3B7)], 1)
        assert session.stop().groups[0].total.events[0].count.raw == 3 * (2**47 - 1)


def test_a_carry_between_the_halves_of_a_pci_counter_is_seen(registers):
    uncore = Uncore(registers, "jaketown")
    unit = uncore.units[0]
    with uncore.node.start().session("uncore_imc_0/cas_count_read/", cpus=[0]) as session:
        total = 0
        for step in range(1, 7):
            uncore.run(1, [{READS: (amount := (-uncore.count(unit, 0xB8) - 1) % 2**32)}, {}])
            steps = itertools.count()
            uncore.devices.around_access = lambda steps=steps, step=step: (
                next(steps) == step and uncore.run(1, [{READS: 2}, {}])
            )
            raw = session.call("ReadSession").reading.groups[0].total.events[0].count.raw
            assert raw - total - amount in (0, 2)
            total += amount + 2


def sources_in(report):
    events = report["groups"][0]["definition"]["events"]
    return report["source"], [event["source"] for event in events]


@pytest.mark.parametrize(
    ("model", "event", "source"),
    [("skylakex", READS, "PCI configuration space"), ("westmereep", "UNC_QMC_NORMAL_READS:ANY", "MSRs")],
)
def test_reports_and_stored_jobs_name_the_source(registers, cgroups, model, event, source):
    node, group = Uncore(registers, model).node.start(), f"task-clock,{event}"
    expected = (f"perf_event and {source}", ["perf_event", source])
    with node.command("stat", "--json", "-g", group) as run:
        pass
    assert sources_in(json.loads(run.report)) == expected
    with node.command("stat", "-g", event) as run:
        pass
    assert re.search(f"Source +{source}, through", run.report)
    start_job(node.tree, "7", cgroups, "--cpus", "0-7", "-g", group)
    node.tree.run("job", "stop", "7")
    node.stop()
    assert sources_in(show_job(node.start().tree, "7")) == expected


def test_a_counter_that_is_taken_again_costs_no_write_to_the_database(registers):
    node = Uncore(registers, "skylakex").node.start()
    states = []
    for _ in range(2):
        with node.session("MEM"):
            states.append((node.root / "state/hwtally.db").read_bytes())
        states.append((node.root / "state/hwtally.db").read_bytes())
    assert len(set(states)) == 1
    assert len(node.stored("SELECT * FROM counter_claims")) == 2


def test_anothers_counter_is_left_alone_and_doctor_names_it(registers):
    uncore = Uncore(registers, "haswellx")
    node, unit = uncore.node, uncore.units[2]
    assert (
        node.start(ENABLED.replace("}", ', monitor = ["everyone"]}')).doctor()["sole use of the uncore"]
        is None
    )
    uncore.devices.set(unit.name, 0xE4, ENABLE | 0x0304)
    node.write("proc/4242/comm", "pcm-memory\n")
    (node.root / "proc/4242/fd").mkdir()
    (node.root / "proc/4242/fd/7").symlink_to("/dev/cpu/0/msr")
    before = uncore.controls()
    with node.session("MEM") as session:
        uncore.run(1, [{READS: 1000}, {}])
        assert node.doctor()["sole use of the uncore"] == (
            f"something else has enabled counter 3 of uncore_imc_2 (register 0xe4 of the PCI device "
            f"{unit.name} is 0x400304); the registers are in the hands of pcm-memory (pid 4242)"
        )
        assert numbers(session.stop().groups[0].total)["Memory data volume"] == pytest.approx(
            8 * 1000 * 64e-9
        )
    assert not {(unit.name, 0xE4), (unit.name, BOX_CONTROL)} & {write[:2] for write in uncore.devices.writes}

    for control in unit.controls:
        uncore.devices.set(unit.name, control, before[unit.name, 0xE4])
    with pytest.raises(grpc.RpcError, match=r"all (4 )?counters of .* are in use"), node.session("MEM"):
        pass
    assert {running[0].name for running in uncore.running()} == {unit.name}


@pytest.mark.parametrize("intrusion", ["takes", "resets", "freezes"])
def test_a_counter_that_is_interfered_with_shows_its_coverage(registers, intrusion):
    uncore = Uncore(registers, "jaketown")
    unit, work = uncore.units[0], [{READS: 1000, WRITES: 10**6}, {}]
    uncore.devices.set(unit.name, BOX_CONTROL, FREEZE)  # by a tool that has ended
    with uncore.node.start().session("uncore_imc_0/event=0x04,umask=0x03/", cpus=[0]) as session:
        uncore.run(3, work)
        session.call("ReadSession")
        with uncore.devices.lock:
            if intrusion == "resets":
                uncore.set_count(unit, 0xB8, -1000)
            else:
                uncore.devices.set(
                    unit.name, *((0xE4, ENABLE | 0x0C04) if intrusion == "takes" else (BOX_CONTROL, FREEZE))
                )
            uncore.run(1, work)
        value = session.stop().groups[0].total.events[0]
    assert (value.count.raw, value.coverage) == (1000, 0.75)
    assert uncore.devices.registers[unit.name, 0xE4] == (ENABLE | 0x0C04 if intrusion == "takes" else 0)


@pytest.mark.parametrize("model", ["westmereep", "skylakex"])
def test_a_killed_daemons_counters_are_released_and_no_others(registers, model):
    uncore = Uncore(registers, model)
    node, unit = uncore.node, uncore.units[0]
    uncore.devices.set(unit.name, unit.controls[0], ENABLE | 0x0304)
    before = uncore.controls()
    node.start().call("Counters", "OpenSession", whole_cpus={}, groups=[{"name": "MEM"}])
    node.kill()
    assert uncore.controls() != before
    node.start(ALL_RIGHTS)
    assert uncore.controls() == before
    assert node.stored("SELECT * FROM counter_claims") == []


def test_memory_is_not_counted_in_part_or_where_writes_are_forbidden(registers):
    uncore = Uncore(registers, "skylakex")
    node = uncore.node
    node.write("sys/kernel/security/lockdown", "none [integrity] confidentiality")
    assert "kernel lockdown" in node.start().doctor()["direct counters"]
    node.write("sys/kernel/security/lockdown", "[none] integrity confidentiality")
    for unit in uncore.units[6:]:
        node.write(f"sys/bus/pci/devices/{unit.name}/vendor", "0xffff\n")
    found = node.start().doctor()
    assert "socket 1 are not among the PCI devices" in found["direct counters"]
    assert "no PMU 'uncore_imc'" in found["memory traffic"]
