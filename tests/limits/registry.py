"""How each limit of docs/limits.md is tried. The files NAME_cases.py fill it."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass

from support.limits import (
    MEMORY_MIB,
    stated_limits,
)

LIMITS = stated_limits()
CASES = {}


@dataclass
class Case:
    attempt: Callable
    step: int = 1
    """From the limit to the input that is past it."""
    slack: int = 0
    """From the input that works to the limit; None where one that large would take too long."""
    later: str | None = None
    """An input at the limit passes that check, and is then refused for this."""
    has_remedy: bool = True
    mib: int = MEMORY_MIB


def case(name, **options):
    def add(attempt):
        CASES[name] = Case(attempt, **options)
        return attempt

    return add


def command_case(name, arguments, **options):
    case(name, **options)(lambda rig, n: rig.run(*arguments(rig, n)))


def spellings(count):
    """Names that differ, of one event."""
    letters = ({letter, letter.upper()} for letter in "page-faults")
    return ["".join(name) for name in itertools.islice(itertools.product(*map(sorted, letters)), count)]
