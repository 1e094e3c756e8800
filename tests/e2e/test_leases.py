"""Who may change what, and that it always comes back."""

import contextlib
import errno
import itertools
import json
import signal
import sqlite3
import subprocess

import grpc
import pytest

from support.daemon import wait_until
from support.simulation.register_node import ENABLED, PREFETCH_CONTROL

ALICE, BOB, ADMIN, TUNERS = 60001, 60002, 60003, 60100
RIGHTS = f'rights = {{tune = ["group:{TUNERS}"], administer = ["user:{ADMIN}"]}}\nregisters.enabled = true\n'


def controls(node):
    return [node.devices.registers[cpu, PREFETCH_CONTROL] for cpu in range(0, 8, 2)]


def users(node):
    return [node.tree.as_user(uid, [TUNERS]) for uid in (ALICE, BOB, ADMIN)]


def test_a_command_runs_under_the_change_and_keeps_its_status(skylake):
    with skylake.start().command(
        "features", "-c", "1,4", "-d", "HW_PREFETCHER,IP_PREFETCHER", "--json"
    ) as run:
        assert controls(skylake) == [9, 0, 9, 0]
        assert (
            "HW_PREFETCHER=off IP_PREFETCHER=off  while its command runs" in skylake.tree.run("status").stdout
        )
    assert controls(skylake) == [0] * 4
    (lease,) = json.loads(run.report)["leases"]
    assert (lease["cpus"], lease["term"]) == ([0, 1, 4, 5], "command")
    assert "sets HW_PREFETCHER=off, IP_PREFETCHER=off on CPUs 0-1,4-5" in skylake.log()
    assert f"lease {lease['id']} of uid {lease['uid']} is restored" in skylake.log()
    for program, status in (
        (["sh", "-c", "exit 7"], 7),
        (["sh", "-c", "kill -9 $$"], 137),
        (["/no/such"], 127),
    ):
        skylake.tree.run("features", "-c", 0, "-d", "all", *program, status=status)
        assert controls(skylake) == [0] * 4


def test_a_lease_for_a_time_outlasts_its_client_and_then_ends(skylake):
    (lease,) = skylake.start().tree.json("features", "-c", 0, "-d", "all")["leases"]
    assert (lease["term"], controls(skylake)) == ("time", [15, 0, 0, 0])
    assert 3500 < lease["remaining_s"] <= 3600
    skylake.tree.run("features", "-c", 2, "-d", "all", "--for", "50ms")
    wait_until(lambda: len(skylake.leases()) == 1, "the shorter one ends")
    assert controls(skylake) == [15, 0, 0, 0]
    assert (2, PREFETCH_CONTROL, 7, 15) in skylake.devices.writes


def test_ones_own_leases_lie_over_each_other_in_any_order_of_ending(skylake):
    skylake.start()
    for order in itertools.permutations(range(3)):
        layers = [("TERM_USUAL", [0, 2], "off"), ("TERM_USUAL", [1], "on"), ("TERM_CONNECTION", [0], "off")]
        held = {
            n: (skylake.lease(cpus, term, HW_PREFETCHER=value), value)
            for n, (term, cpus, value) in enumerate(layers)
        }
        for n in order:
            skylake.end(held.pop(n)[0])
            assert controls(skylake)[0] == bool(held and held[max(held)][1] == "off")


def test_a_running_command_keeps_its_value_even_from_its_own_user(skylake):
    first = skylake.start().lease([0], HW_PREFETCHER="off")
    assert f"holds lease {first.id} while its command runs" in skylake.refusal(
        "features", "-c", 1, "-e", "all"
    )
    skylake.tree.run("features", "-c", 1, "-d", "HW_PREFETCHER", "true")
    skylake.tree.run("features", "--undo")
    assert controls(skylake) == [1, 0, 0, 0]


@pytest.mark.root
def test_rights_conflicts_and_limits(skylake):
    alice, bob, admin = users(skylake.start(RIGHTS + "registers.longest_lease_s = 600"))
    stranger = skylake.tree.as_user(BOB)
    assert f"needs the right tune, which the daemon's policy does not give uid {BOB}" in skylake.refusal(
        "features", "-d", "all", tree=stranger
    )
    assert "needs the right administer" in skylake.refusal(
        "features", "-c", 0, "-d", "all", "--lasting", tree=alice
    )
    assert "at most 600 s" in skylake.refusal("features", "-c", 0, "-d", "all", "--for", "601s", tree=alice)
    assert skylake.devices.writes == []

    (lease,) = alice.json("features", "-c", 0, "-d", "HW_PREFETCHER")["leases"]
    assert lease["remaining_s"] <= 600
    said = skylake.refusal("features", "-c", 1, "-d", "HW_PREFETCHER", tree=bob)
    assert f"uid {ALICE} holds lease {lease['id']} for another" in said
    assert "HW_PREFETCHER=off on CPUs 0-1" in said
    bob.run("features", "-c", "1-2", "-d", "CL_PREFETCHER")
    assert [lease["uid"] for lease in stranger.json("status")["leases"]] == [ALICE, BOB]
    assert "another user's lease" in skylake.refusal("features", "--end", lease["id"], tree=bob)
    bob.run("features", "--undo")
    assert controls(skylake) == [1, 0, 0, 0]
    admin.run("features", "--end", lease["id"])
    assert controls(skylake) == [0] * 4


@pytest.mark.root
def test_a_lease_ends_when_a_reload_takes_its_right(skylake):
    alice, _, admin = users(skylake.start(RIGHTS))
    admin.run("features", "-c", 2, "-d", "all", "--lasting")
    with skylake.command("features", "-c", 0, "-d", "all", tree=alice) as run:
        skylake.write("accessd.toml", "registers.enabled = true")
        skylake.daemon.send_signal(signal.SIGHUP)
        wait_until(lambda: len(skylake.leases()) == 1, "the lease ends")
        assert controls(skylake) == [0, 15, 0, 0]
    assert "was ended while the program ran" in run.report
    assert "group:hwtally-tune" in skylake.refusal("features", "-d", "all", tree=alice)


@pytest.mark.root
@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_only_a_lasting_lease_outlasts_the_daemon_and_none_a_reboot(skylake, ending):
    lasting = skylake.start().lease([0], "TERM_LASTING", HW_PREFETCHER="off")
    skylake.lease([0, 2], "TERM_USUAL", HW_PREFETCHER="on", CL_PREFETCHER="off")
    getattr(skylake, ending)()
    assert skylake.start("").leases() == [lasting]
    assert controls(skylake) == [1, 0, 0, 0]
    skylake.end(lasting)
    assert controls(skylake) == [0] * 4

    skylake.start().lease([0], "TERM_LASTING", HW_PREFETCHER="off")
    skylake.lease([2], all="off")
    skylake.kill()
    skylake.write("proc/sys/kernel/random/boot_id", "second boot")
    skylake.devices.writes.clear()
    assert (
        skylake.start().leases()
        == skylake.devices.writes
        == skylake.stored("SELECT * FROM lease_settings")
        == []
    )


def kill_at(devices, step, kill):
    """Gives a list that gets an element if that step is reached."""
    steps, killed = itertools.count(), []

    def kill_if_due():
        if next(steps) == step:
            killed.append(step)  # first, as the caller may see the daemon's end before kill() returns
            kill()

    devices.around_access = kill_if_due
    return killed


@pytest.mark.parametrize("term", ["TERM_CONNECTION", pytest.param("TERM_LASTING", marks=pytest.mark.root)])
def test_a_daemon_that_is_killed_at_any_step_restores_when_it_starts(skylake, term):
    skylake.devices.set(0, PREFETCH_CONTROL, 0x14)
    before, left_changed = skylake.devices.state(), 0
    skylake.start()
    for step in itertools.count():
        killed = kill_at(skylake.devices, step, skylake.daemon.kill)
        with contextlib.suppress(grpc.RpcError):
            skylake.end(
                skylake.lease([0], term, HW_PREFETCHER="off", governor="performance", max_khz=2_000_000)
            )
        if not killed:
            break
        skylake.running.close()
        left_changed += skylake.devices.state() != before
        assert skylake.start().leases() == []
        assert skylake.devices.state() == before, step
    assert step > 24 and left_changed > 12


def test_so_does_one_that_is_killed_again_while_it_restores(skylake):
    before = skylake.devices.state()
    skylake.start().lease([0], HW_PREFETCHER="off", governor="performance")
    skylake.lease([1], HW_PREFETCHER="off")
    for step in itertools.count():
        skylake.kill()
        killed = kill_at(skylake.devices, step, lambda: skylake.daemon.kill())
        skylake.start()
        if not killed:
            break
    assert step > 2
    assert (skylake.devices.state(), skylake.leases()) == (before, [])


def test_a_client_that_is_killed_at_any_step_leaves_nothing(skylake):
    before = skylake.start().devices.state()
    command = [skylake.tree.hwtally, "features", "-q", "-c", 0, "-d", "HW_PREFETCHER", "true"]
    clients = []
    for step in itertools.count():
        clients.clear()
        killed = kill_at(skylake.devices, step, lambda: wait_until(lambda: clients, "it runs")[0].kill())
        with skylake.tree.spawn(*command) as client:
            clients.append(client)
        wait_until(lambda step=step: skylake.log().count("is restored") > step, "the lease ends")
        assert (skylake.devices.state(), skylake.leases()) == (before, [])
        if not killed:
            break
    assert step > 16


def test_and_neither_does_one_that_is_killed_while_its_program_runs_on(skylake):
    command = [skylake.start().tree.hwtally, "features", "-c", 0, "-d", "all", "sh", "-c", "echo; exec cat"]
    with skylake.tree.spawn(*command, stdin=subprocess.PIPE) as client:
        client.stdout.readline()
        assert controls(skylake) == [15, 0, 0, 0]
        client.kill()
        wait_until(lambda: controls(skylake) == [0] * 4, "the register is restored")


def test_the_old_value_is_on_the_disk_before_the_first_write(skylake):
    skylake.start().end(skylake.lease([7], governor="performance"))
    seen = []
    skylake.devices.writes.clear()
    query = "SELECT cpu, address, mask, original FROM lease_settings"
    skylake.devices.around_access = lambda: skylake.devices.writes or seen.append(skylake.stored(query))
    skylake.lease([0], DCU_PREFETCHER="off")
    assert seen[-1] == [(0, 0x1A4, 4, "0"), (1, 0x1A4, 4, "0")]


def test_nothing_changes_if_it_cannot_be_stored(skylake):
    (skylake.root / "state/hwtally.db").mkdir(parents=True)
    assert "hwtally.db" in skylake.start().refusal("features", "-c", 0, "-d", "all")
    assert skylake.devices.writes == []


def test_a_tampered_store_cannot_make_the_daemon_write_elsewhere(skylake):
    skylake.start().lease([0], HW_PREFETCHER="off", governor="performance")
    skylake.kill()
    with contextlib.closing(sqlite3.connect(skylake.root / "state/hwtally.db")) as database, database:
        database.execute("UPDATE lease_settings SET address = 0x1a0 WHERE file = ''")
        database.execute("UPDATE lease_settings SET file = 'online' WHERE file != ''")
    skylake.devices.writes.clear()
    assert "does not allow writing" in skylake.start().leases()[0].trouble.cause
    assert skylake.devices.writes == []


def test_a_second_daemon_with_the_same_state_leaves_the_firsts_leases_alone(skylake, registers):
    skylake.start().lease([0], all="off")
    other = registers(skylake.machine)
    other.devices.registers |= skylake.devices.registers
    (other.root / "state").symlink_to(skylake.root / "state")
    assert "another daemon keeps its leases there" in other.start().refusal("features", "-c", 2, "-d", "all")
    assert other.devices.writes == []


@pytest.mark.parametrize("restarts", [False, True])
def test_three_registers_of_which_the_middle_one_is_unreadable(skylake, restarts):
    devices = skylake.devices
    for cpu, value in ((0, 0xA01), (2, 0xB02), (4, 0xC04)):
        devices.set(cpu, PREFETCH_CONTROL, value)
    devices.errors["read", 2, None] = devices.errors["read", 3, None] = errno.EIO
    assert "can't read MSR 0x1a4 of CPU 2" in skylake.start().refusal("features", "-c", "0,2,4", "-d", "all")
    assert devices.writes == []

    failing, devices.errors = devices.errors, {}
    lease = skylake.lease([0, 2, 4], all="off")
    devices.errors = failing
    devices.set(4, PREFETCH_CONTROL, 0xD0F)
    assert "the daemon keeps trying: can't read MSR 0x1a4 of CPU 2" in skylake.refusal(
        "features", "--end", lease.id
    )
    assert controls(skylake) == [0xA01, 0xB0F, 0xD04, 0]
    assert "CPU 2" in skylake.doctor()[f"restoring lease {lease.id}"]
    assert "not yet restored" in skylake.tree.run("status").stdout
    if restarts:
        skylake.kill()
        devices.set(0, PREFETCH_CONTROL, 0xA08)  # no longer the lease's business
        skylake.start()
    devices.errors = {}
    wait_until(lambda: not skylake.leases(), "the daemon has tried again")
    assert controls(skylake) == [0xA08 if restarts else 0xA01, 0xB02, 0xD04, 0]


def test_a_sibling_that_comes_online_does_not_save_the_leased_value(skylake):
    siblings = "sys/devices/system/cpu/cpu0/topology/thread_siblings_list"
    skylake.write(siblings, "0")
    first = skylake.start().lease([0], HW_PREFETCHER="off")
    skylake.write(siblings, "0-1")
    second = skylake.lease([1], HW_PREFETCHER="off")
    skylake.end(first)
    skylake.end(second)
    assert controls(skylake) == [0] * 4


def test_stat_notes_the_leases_on_its_cpus_and_in_its_time(skylake):
    skylake.start(ENABLED).end(skylake.lease([0], all="off"))
    whole = skylake.lease([0], CL_PREFETCHER="off")
    skylake.lease([6], CL_PREFETCHER="off")
    with skylake.session("SW", cpus=[1, 2]) as session:
        skylake.end(part := skylake.lease([2], governor="performance"))
        assert session.stop().notes == [
            f"lease {whole.id} was in force: CL_PREFETCHER=off on CPUs 0-1",
            f"lease {part.id} was in force for a part of the time: governor=performance on CPU 2",
        ]
    everywhere = skylake.lease([], turbo="off")
    with skylake.command("stat", "-g", "SW") as run:
        pass
    assert f"Note: lease {everywhere.id} was in force: turbo=off on CPUs 0-7" in run.report


def test_a_private_daemon_changes_nothing(alone):
    for arguments in (["features", "-d", "all"], ["frequency", "-g", "performance"]):
        done = alone.run(*arguments, "echo", "ran", status=125)
        assert done.stdout == ""
        assert "needs a system daemon, which can restore them after a crash" in done.stderr


def test_a_lease_is_restored_though_the_database_was_moved_aside(skylake):
    first = skylake.start().lease([0], HW_PREFETCHER="off")
    (skylake.root / "state/hwtally.db").unlink()
    second = skylake.lease([2], HW_PREFETCHER="off")
    assert second.id != first.id
    for lease in (first, second):
        skylake.end(lease)
    assert [skylake.devices.registers[cpu, PREFETCH_CONTROL] for cpu in (0, 2)] == [0, 0]
