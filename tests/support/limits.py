"""The limits that docs/limits.md states, and a rig that tries inputs under a cap on memory and CPU time."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import grpc

from support.paths import SANITIZED, SOURCE
from support.tree import TIMEOUT_S, Tree

_UNITS = {"KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30}
CPU_SECONDS = 300 if SANITIZED else 30
MEMORY_MIB = 256


@dataclass(frozen=True)
class Limit:
    number: int
    text: str

    def is_named_in(self, message):
        """As a number, or as the page has it."""
        forms = (str(self.number), self.text, self.text.replace(" ", ""))
        return any(re.search(rf"(?<!\d){re.escape(form)}(?!\d)", message) for form in forms)


def stated_limits():
    page = (SOURCE / "docs/limits.md").read_text()
    rows = re.findall(r"^\| (.+?) \| (([\d,]+) ?(.*?)) \|", page, re.MULTILINE)
    limits = {
        name: Limit(int(digits.replace(",", "")) * _UNITS.get(unit, 1), text)
        for name, text, digits, unit in rows
    }
    assert len(limits) == len(rows)
    return limits


def capped(tree, mib=MEMORY_MIB, cpu_seconds=CPU_SECONDS):
    """The sanitizers reserve terabytes of addresses, so under them only time has a cap."""
    return tree.under("prlimit", f"--cpu={cpu_seconds}", *([] if SANITIZED else [f"--data={mib << 20}"]))


class Refused(Exception):
    """Its text is the refusal."""


@dataclass(frozen=True)
class Rig:
    """Each method raises Refused for a refusal. A crash, or a cap that is met, fails the test."""

    uncapped: Tree
    folder: Path
    api: object
    channel: grpc.Channel
    fixture: object
    """Gives any other fixture of the test by its name."""
    mib: int = MEMORY_MIB

    @property
    def tree(self):
        return capped(self.uncapped, self.mib)

    def on(self, channel):
        return replace(self, channel=channel)

    def file(self, text, size=None, name="input"):
        """With a size, it is filled up with blank lines."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        missing = max((size or 0) - len(text), 0)
        path.write_text(text + (" " * 63 + "\n") * (missing // 64) + "\n" * (missing % 64))
        return path

    def execute(self, *command):
        done = self.tree.execute(*command, status=None)
        assert done.returncode in (0, 1, 2, 125) and "bad_alloc" not in done.stderr, done
        if done.returncode != 0 and done.stderr.startswith("hwtally"):
            raise Refused(done.stderr)
        return done

    def run(self, *arguments):
        return self.execute(self.tree.hwtally, *arguments)

    def call(self, service, method, **fields):
        stub = getattr(self.api, f"{service}Stub")(self.channel)
        return answer_of(getattr(stub, method), getattr(self.api, f"{method}Request")(**fields))


def answer_of(method, request):
    try:
        return method(request, timeout=TIMEOUT_S)
    except grpc.RpcError as error:
        assert error.code() not in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.INTERNAL), error
        raise Refused(error.details()) from None


def padded_request(size):
    """A field that no message knows, with a length of three bytes."""
    length = size - 4
    return bytes([0x7A, length & 127 | 128, length >> 7 & 127 | 128, length >> 14]) + bytes(length)


def channel_to(socket):
    """A connection of its own, which takes answers as large as libhwtally does."""
    options = [("grpc.use_local_subchannel_pool", 1), ("grpc.max_receive_message_length", 256 << 20)]
    return grpc.insecure_channel(f"unix:{socket}", options)
