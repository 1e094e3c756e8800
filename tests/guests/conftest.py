import pytest

from guests.rig import arm64
from guests.rig.accessd import root_daemon
from guests.rig.initramfs import PREFIX
from support.guest_tree import GuestTree


def pytest_runtest_setup(item):
    if not item.config.getoption("guests"):
        pytest.skip("needs tests/run --guests")


@pytest.fixture(scope="session")
def guest():
    """The arm64 guest. All tests share one boot, and leave it as they found it."""
    with arm64.boot() as booted:
        assert booted.output("cat /proc/sys/kernel/perf_event_paranoid") == "3\n"
        booted.output("sysctl kernel.randomize_va_space=0")  # what libc does at start-up depends on addresses
        yield booted


@pytest.fixture(scope="session")
def unserved(guest):
    """The tree as an unprivileged user sees it, without a daemon to ask."""
    return GuestTree(PREFIX, guest=guest, user="alice")


@pytest.fixture(scope="session")
def alice(guest, unserved):
    """The same, with root's daemon, which has the default policy."""
    with root_daemon(guest) as socket:
        yield unserved.with_variables(HWTALLY_SOCKET=socket)


@pytest.fixture
def second_cpu(guest):
    with guest.setting("/sys/devices/system/cpu/cpu1/online", 1):
        yield
