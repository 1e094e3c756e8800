"""An Nvidia GPU with its own driver, beside known work and nvidia-smi. It must be otherwise idle."""

import statistics
from contextlib import contextmanager

import pytest
from pytest import approx

from support.counting import CPUS, stat
from support.daemon import running_daemon
from support.jobs import show_job, start_job
from support.tree import strict_json

pytestmark = pytest.mark.needs("nvidia-smi")
MIB = 2**20


@contextmanager
def mean_power(tree):
    """Gives a list, which then gets the watts. They are from another sensor than the energy's counter."""
    query = ["--id=0", "--query-gpu=power.draw", "--format=csv,noheader,nounits", "--loop-ms=100"]
    watts = []
    with tree.spawn("nvidia-smi", *query) as sampler:
        sampler.stdout.readline()
        yield watts
        sampler.terminate()
        watts.append(statistics.mean(map(float, sampler.stdout)))


def check_figures(run, busy_s, watts):
    [gpu], seconds = run["gpus"], run["elapsed_s"]
    use, energy = gpu["use"]["value"], gpu["energy"]["value"]
    print(f"busy for {use * seconds:.2f} s of {busy_s}; {energy / seconds:.1f} W for {watts:.1f}")
    assert use * seconds == approx(busy_s, rel=0.1)
    assert energy == approx(watts * seconds, rel=0.1)


def test_stat_gives_the_time_in_kernels_and_the_energy(served):
    with mean_power(served) as watts:
        run = stat(served, "-g", "SW", served.program("gpu-work"), 64, 6000, 6000)
    check_figures(run, 6, *watts)


def test_stat_gives_the_memory_that_was_allocated(served):
    small, large = (
        stat(served, "-g", "SW", served.program("gpu-work"), size, 1, 500)["gpus"][0]["peak_memory"]["value"]
        for size in (64, 64 + 2048)
    )
    assert large - small == 2048 * MIB


def test_a_program_gets_nothing_of_its_neighbours_kernels(served):
    with served.spawn(served.program("gpu-work"), 4096, 5000, 0) as neighbour:
        assert neighbour.stdout.readline() == "ready\n"
        assert stat(served, "-g", "SW", "sleep", 0.5)["gpus"] == []
        [gpu] = stat(served, "-g", "SW", served.program("gpu-work"), 64, 1, 500)["gpus"]
    assert (gpu["use"]["value"], gpu["energy"]["value"]) == (None, None)
    assert 64 * MIB <= gpu["peak_memory"]["value"] < 2048 * MIB


@pytest.mark.parametrize("options", [(), ("--gpus", 0)])
def test_a_job_gets_the_time_in_kernels_and_the_energy(tree, cgroups, options):
    with running_daemon(tree) as daemon, mean_power(tree) as watts:
        start_job(daemon.client, "a", cgroups, "--no-count", *options)
        cgroups.tree(tree).execute(tree.program("gpu-work"), 64, 15000, 10000)
        daemon.client.run("job", "stop", "a")
        job = show_job(daemon.client, "a")
    check_figures(job, 15, *watts)


def test_the_drivers_threads_take_no_slot(tree):
    done = tree.run("pin", "-c", "N", "--check", "--json", tree.program("gpu-work"), 64, 300, 0)
    main, *others = strict_json(done.stderr)["threads"]
    assert len(main["cpus"]) == 1
    assert {(thread["role"], *thread["cpus"]) for thread in others} == {("runtime", *CPUS)}
