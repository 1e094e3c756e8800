import contextlib
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from support.api import generate_api
from support.cgroups import own_cgroups
from support.cluster import running_cluster
from support.counting import BOB
from support.daemon import running_daemon
from support.exports import TOKEN
from support.host import counts_in_kernel_mode
from support.paths import SANITIZED
from support.sanitizers import report_folder, take_reports
from support.simulation import cpus
from support.simulation.jobs import NO_RIGHTS
from support.simulation.node import simulated_node
from support.simulation.register_node import MISC_ENABLE, PREFETCH_CONTROL, register_node, x86_machine
from support.tree import installed_tree


def pytest_addoption(parser):
    parser.addoption("--guests", action="store_true", help="also test in the guests of tests/guests/build")
    parser.addoption("--real-programs", action="store_true", help="also pin the programs that are large")
    parser.addoption("--archive", type=Path, help="also run this portable archive in a guest of Debian 11")


def pytest_runtest_setup(item):
    if item.get_closest_marker("root") and os.geteuid() != 0:
        pytest.skip("needs root")
    for program in (program for mark in item.iter_markers("needs") for program in mark.args):
        if not shutil.which(program):
            pytest.skip(f"needs {program}")
    if item.get_closest_marker("real_programs") and not item.config.getoption("real_programs"):
        pytest.skip("needs tests/run --real-programs")


@pytest.fixture(scope="session", autouse=SANITIZED)
def sanitizer_reports():
    with report_folder() as folder:
        yield folder


@pytest.fixture(autouse=SANITIZED)
def no_sanitizer_report(sanitizer_reports):
    yield
    reports = take_reports(sanitizer_reports)
    print(*reports, sep="\n", end="")
    assert len(reports) == 0, "a sanitizer has reported the above"


@pytest.fixture(scope="session")
def tree():
    with installed_tree() as installed:
        yield installed


@pytest.fixture
def scratch():
    """A folder with a short name, which every user can write to."""
    with tempfile.TemporaryDirectory(prefix="hwtally-") as name:
        os.chmod(name, 0o1777)
        yield Path(name)


@pytest.fixture
def spool(scratch):
    (scratch / "spool").mkdir(mode=0o755)
    return scratch / "spool"


@pytest.fixture
def token(scratch):
    path = scratch / "token"
    path.touch(0o600)
    path.write_text(f"\ufeff{TOKEN} \r\n")
    return path


@pytest.fixture
def setuid_work(tree, scratch):
    """A copy of the program 'work' that runs as Bob."""
    if os.geteuid() != 0 or os.statvfs(scratch).f_flag & os.ST_NOSUID:
        pytest.skip("needs root, and a temporary folder that allows setuid")
    program = Path(shutil.copy(tree.program("work"), scratch))
    shutil.chown(program, BOB)
    program.chmod(0o4755)
    return program


@pytest.fixture
def cgroups():
    """Makes cgroups, which are removed with their processes after the test."""
    with own_cgroups() as made:
        yield made


@pytest.fixture(scope="session")
def api(tree, tmp_path_factory):
    return generate_api(tree.prefix, tmp_path_factory.mktemp("api"))


@pytest.fixture
def simulate(tree, api):
    """Starts a daemon on a simulated machine."""
    with contextlib.ExitStack() as stack:
        yield lambda machine, tree=tree, **options: stack.enter_context(
            simulated_node(tree, api, machine, **options)
        )


@pytest.fixture
def server(simulate):
    """A simulated one, on which only jobs give rights. CPUs 0-3 are one socket, and 4-7 the other."""
    return simulate(cpus.machine("skylakex"), configuration=NO_RIGHTS)


@pytest.fixture
def registers(tree, api):
    """Makes a simulated machine with register files, whose daemon is yet to be started."""
    with contextlib.ExitStack() as stack:
        yield lambda machine: stack.enter_context(register_node(tree, api, machine))


@pytest.fixture
def skylake(registers):
    """Such a machine with prefetchers and cpufreq. CPUs 0 and 1 share a core, and so on."""
    node = registers(x86_machine(0x55))
    node.devices.add_msr(range(8), MISC_ENABLE, 0x850089)
    node.devices.add_msr(range(8), PREFETCH_CONTROL, 0)
    node.devices.sharing[PREFETCH_CONTROL] = node.machine.cpus_by(2)
    node.devices.add_cpufreq(node.machine.cpus_by(1))
    return node


@pytest.fixture(scope="session")
def shared_daemon(tree):
    if not counts_in_kernel_mode():
        pytest.skip("needs perf_event, and the right to count in kernel mode")
    with running_daemon(tree) as daemon:
        yield daemon


@pytest.fixture
def served(shared_daemon):
    """The tree, with a daemon that has the default policy and serves many tests."""
    return shared_daemon.client


@pytest.fixture
def daemon(tree, shared_daemon):
    """A daemon for this test alone."""
    with running_daemon(tree) as started:
        yield started


@pytest.fixture
def cluster(tree):
    with running_cluster(tree) as started:
        yield started


@pytest.fixture
def alone(tree):
    """The tree, where each command starts a private daemon."""
    if os.path.lexists("/run/hwtally/accessd.sock"):
        pytest.skip("needs a machine without a system daemon")
    return tree
