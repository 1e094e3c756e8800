"""Each limit of docs/limits.md: an input at it works, and one past it is refused."""

import contextlib
import re
from dataclasses import replace

import pytest

from limits import daemon_cases, file_cases, program_cases  # noqa: F401
from limits.registry import CASES, LIMITS
from support.limits import (
    Refused,
)
from support.paths import SOURCE

# In test_oversized, and in tests/e2e.
TESTED_ELSEWHERE = [
    "calls at once on a connection",
    "headers of a request to `export`",
    "connections to `export`",
    "size of a request to the gateway",
    "calls at once on a connection to it",
    "regions with the numbers of LIKWID's oldest API",
    "readers of shared events, summed over the regions",
    "live threads and processes that pinning keeps track of",
]
# These are tried with small settings, so the page is compared with the defaults in accessd.toml.
DEFAULTS = {"requests of a user": "requests_per_second = {n}", "calibrations of a user": "#user_kib = {kib}"}


def test_every_stated_limit_is_accounted_for():
    assert sorted([*CASES, *TESTED_ELSEWHERE, *DEFAULTS]) == sorted(LIMITS)
    sample = (SOURCE / "daemon/accessd.toml").read_text()
    for name, form in DEFAULTS.items():
        number = LIMITS[name].number
        assert re.search(form.format(n=number, kib=number >> 10) + r"\b", sample), name


@pytest.mark.parametrize("name", CASES)
def test_at_the_limit_it_works_and_past_it_the_refusal_names_the_limit(rig, name):
    tried, limit = CASES[name], LIMITS[name]
    rig = replace(rig, mib=tried.mib)
    if tried.slack is not None:
        with pytest.raises(Refused, match=tried.later) if tried.later else contextlib.nullcontext():
            tried.attempt(rig, limit.number - tried.slack)
    with pytest.raises(Refused) as refusal:
        tried.attempt(rig, limit.number + tried.step)
    lines = str(refusal.value).splitlines()
    assert limit.is_named_in(str(refusal.value)) and len(lines) == 1 + tried.has_remedy, lines
    assert not tried.later or tried.later not in lines[0]
