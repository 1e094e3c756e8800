import contextlib

import pytest

from support.daemon import running_daemon, status_field
from support.limits import (
    Rig,
    capped,
    channel_to,
)
from support.paths import SANITIZED
from support.simulation.node import simulated_node
from support.simulation.register_node import register_node


@pytest.fixture(scope="module")
def capped_daemon(tree, shared_daemon):
    with running_daemon(capped(tree, 1024)) as started:
        yield started


@pytest.fixture
def rig(capped_daemon, scratch, api, request):
    """Afterwards, the daemon must still serve, and must never have been large."""
    with channel_to(capped_daemon.socket) as channel:
        yield Rig(capped_daemon.client, scratch, api, channel, request.getfixturevalue)
    capped_daemon.client.run("stat", "-g", "SW", "true")
    assert SANITIZED or int(status_field(capped_daemon.pid, "VmHWM")) < 128 << 10


@pytest.fixture
def simulate(tree, api):
    """As everywhere, but under the cap. So is the next."""
    with contextlib.ExitStack() as stack:
        yield lambda machine, **options: stack.enter_context(
            simulated_node(capped(tree, 1024), api, machine, **options)
        )


@pytest.fixture
def registers(tree, api):
    with contextlib.ExitStack() as stack:
        yield lambda machine: stack.enter_context(register_node(capped(tree, 1024), api, machine))
