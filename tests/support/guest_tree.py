"""Runs the programs of a tree that is installed in a guest."""

import shlex
from dataclasses import dataclass, replace

from guests.rig.machine import Guest
from support.tree import Tree


@dataclass(frozen=True, kw_only=True)
class GuestTree(Tree):
    guest: Guest
    user: str

    def as_user(self, user):
        return replace(self, user=user)

    def spawn(self, *command, **options):
        raise TypeError("a guest runs one command at a time; let a shell script start the others")

    def execute(self, *command, status=0):
        variables = [f"{name}={value}" for name, value in self.variables.items()]
        done = self.guest.shell(shlex.join(map(str, ["env", *variables, *self.wrapper, *command])), self.user)
        assert status in (None, done.returncode), (
            f"exit status {done.returncode}:\n{done.stdout}{done.stderr}"
        )
        return done


def instruction_events(count):
    """So many names for Arm's event 8, retired instructions. A group would count one name only once."""
    return ",".join(f"r{8:0{digits}}" for digits in range(1, count + 1))
