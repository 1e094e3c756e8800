"""Runs the daemon on a simulated machine, and drives it over gRPC."""

import contextlib
import socket
import subprocess
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path

import grpc

from support.simulation.kernel import Kernel
from support.tree import TIMEOUT_S

ALL_RIGHTS = """
rights = {count_whole_cpus = ["everyone"], count_kernel_mode = ["everyone"]}
sessions.energy_period_ms = 5
"""


@contextlib.contextmanager
def simulated_node(tree, api, machine, configuration=ALL_RIGHTS, site=None):
    """site has the texts of the files in the site's folder, by path."""
    with tempfile.TemporaryDirectory(prefix="hwtally-") as name, contextlib.ExitStack() as stack:
        root = Path(name)
        root.chmod(0o755)
        machine.write(root)
        for file, text in (site or {}).items():
            (root / "site" / file).parent.mkdir(parents=True, exist_ok=True)
            (root / "site" / file).write_text(text)
        (root / "accessd.toml").write_text(f'groups.site_folder = "{root}/site"\n{configuration}')
        (root / "lent").touch()
        kernel = Kernel(machine)
        listener = stack.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET))
        listener.bind(str(root / "kernel.sock"))
        listener.listen()
        listener.settimeout(TIMEOUT_S)

        path = root / "accessd.sock"
        options = ["--socket", path, "--state", root / "state", "--config", root / "accessd.toml"]
        daemon = stack.enter_context(tree.spawn(tree.program("simulated-accessd"), root, *options))
        stack.callback(daemon.kill)
        threading.Thread(target=serve, args=(listener.accept()[0], kernel), daemon=True).start()
        while not is_listening(path):
            assert daemon.poll() is None, daemon.stderr.read()
            time.sleep(0.002)
        with grpc.insecure_channel(f"unix:{path}") as channel:
            yield Node(root, kernel, tree.with_variables(HWTALLY_SOCKET=path), api, channel)
        daemon.terminate()
        assert daemon.wait(TIMEOUT_S) == 0, daemon.stderr.read()
        assert kernel.faults == [], kernel.faults
        assert kernel.opened == {}


def is_listening(path):
    with socket.socket(socket.AF_UNIX) as client:
        return client.connect_ex(str(path)) == 0


def serve(connection, kernel):
    with connection, contextlib.suppress(ConnectionError):
        while request := connection.recv(4096):
            connection.send(kernel.answer(request))


@dataclass
class Node:
    root: Path
    kernel: Kernel
    tree: object  # its hwtally talks to this node's daemon
    api: object
    channel: grpc.Channel

    @contextlib.contextmanager
    def session(self, *groups, whole_cpus=False, **fields):
        """A running session on a command. A group is a name, or the text of a file."""
        specs = [{"file": {"path": "OWN", "text": g.encode()}} if "\n" in g else {"name": g} for g in groups]
        with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as command:
            target = {"whole_cpus": {}} if whole_cpus else {"command": {"pid": command.pid}}
            opened = self.call("Counters", "OpenSession", groups=specs, **target, **fields)
            session = Session(self, command.pid, opened)
            session.call("StartSession")
            self.kernel.exec(command.pid)
            yield session
            session.call("CloseSession")

    def await_energy_ticks(self, ticks=3):
        """Until the daemon has read every energy counter that often."""
        with self.kernel.lock:
            goals = {group: len(group.reads) + ticks for group in self.kernel.groups("power")}
        deadline = time.monotonic() + TIMEOUT_S
        # One of an earlier session stays open until the tick that is reading it ends.
        while any(len(group.reads) < goals.get(group, 0) for group in self.kernel.groups("power")):
            assert time.monotonic() < deadline
            time.sleep(0.002)

    @contextlib.contextmanager
    def command(self, *arguments, tree=None):
        """Runs hwtally on a program that lasts as long as the block. The result is there after it."""
        program = ["--", "sh", "-c", "echo $$; exec cat"]
        tree = tree or self.tree
        with tree.spawn(tree.hwtally, *arguments, *program, stdin=subprocess.PIPE) as process:
            pid = process.stdout.readline()
            assert pid, process.stderr.read()
            run = Session(self, int(pid), None)
            self.kernel.exec(run.pid)
            yield run
            run.report = process.communicate(timeout=TIMEOUT_S)[1]
            assert process.returncode == 0, run.report

    def call(self, service, method, **fields):
        stub = getattr(self.api, f"{service}Stub")(self.channel)
        return getattr(stub, method)(getattr(self.api, f"{method}Request")(**fields), timeout=TIMEOUT_S)


@dataclass
class Session:
    node: Node
    pid: int
    opened: object
    report: str = ""

    def call(self, method, **fields):
        return self.node.call("Counters", method, session_id=self.opened.session_id, **fields)

    def run(self, work, cpu=0, ns=10**9):
        self.node.kernel.run(self.pid, cpu, ns, work)

    def kernel_groups(self):
        """The names of the hardware events in each."""
        groups = [group for group in self.node.kernel.groups() if group.pid == self.pid and group.pmu]
        return [group.names for group in groups]

    def stop(self, **fields):
        return self.call("StopSession", **fields).reading


def values(row):
    """A row's events and metrics, by name."""
    return {value.name: value for value in [*row.events, *row.metrics]}


def numbers(row):
    """The same as plain numbers, with None for what was not measured."""
    return {name: None if value.reason else value.value for name, value in values(row).items()}
