"""The fixture `node` runs a test in the x86 guests with the model, each time with a new daemon.

    @pytest.mark.parts("spr", "adl")    chooses among modelled.PARTS; the default is USUAL_PARTS
    @pytest.mark.parts("zen3", options="nosmt", nodes_per_socket=2, release="6.1")
    @pytest.mark.configuration("jobs.period_ms = 200")

A test may have `parts` several times. What is not among the usual parts or releases is run only with --long.
Tests with the same setup share a boot, and leave the guest as they found it.
"""

import platform
from contextlib import ExitStack

import pytest

from guests.rig import kernel, modelled
from guests.x86.node import Node

USUAL_PARTS = ("skx", "icx", "spr", "gnr", "zen3", "zen4", "zen5", "adl")


def _parameter(setup):
    is_usual = setup.part in USUAL_PARTS and setup.release == kernel.USUAL_RELEASE
    default = modelled.Setup(setup.part)
    differences = [str(value) for name, value in vars(setup).items() if value != getattr(default, name)]
    name = "-".join([setup.part, *differences])
    return pytest.param(setup, id=name, marks=() if is_usual else pytest.mark.long)


def pytest_generate_tests(metafunc):
    if "node" in metafunc.fixturenames:
        marks = list(metafunc.definition.iter_markers("parts")) or [pytest.mark.parts.mark]
        setups = [modelled.Setup(part, **mark.kwargs) for mark in marks for part in mark.args or USUAL_PARTS]
        metafunc.parametrize("setup_of_boot", [_parameter(setup) for setup in setups])


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """Puts the tests of one boot together."""
    places = [index for index, item in enumerate(items) if "setup_of_boot" in item.fixturenames]
    ordered = sorted((items[index] for index in places), key=lambda i: i.callspec.params["setup_of_boot"])
    for index, item in zip(places, ordered, strict=True):
        items[index] = item


@pytest.fixture(scope="session")
def boot_once(tree):
    """Gives the guest for a setup, and keeps it until another is asked for."""
    if platform.machine() != "x86_64":
        pytest.skip("needs an x86-64 host, whose build the guest runs")
    running = {}

    def guest_for(setup):
        if setup not in running or running[setup].is_stuck:
            running.clear()
            stack.close()
            running[setup] = stack.enter_context(modelled.boot(initramfs, setup))
            running[setup].output(modelled.ENABLE_CONTROLLERS)
        return running[setup]

    with modelled.packed(tree.prefix) as initramfs, ExitStack() as stack:
        yield guest_for


@pytest.fixture
def node(boot_once, setup_of_boot, request):
    node = Node(boot_once(setup_of_boot), setup_of_boot)
    configuration = request.node.get_closest_marker("configuration")
    node.start_daemon(configuration.args[0] if configuration else "")
    yield node
    node.stop_daemon()
    log = node.output("dmesg -c")
    assert not [word for word in ("WARNING:", "BUG:", "unchecked MSR", "LOCKUP") if word in log], log
