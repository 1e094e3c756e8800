"""LIKWID's folders of group files for the server CPUs that both tools know, and a reader of those files."""

import functools
import itertools
import re

from support.simulation import vendor
from support.simulation.cpus import LISTINGS

# The folder, and hwtally's type.
SERVERS = {
    "sandybridgeEP": "jaketown",
    "ivybridgeEP": "ivytown",
    "haswellEP": "haswellx",
    "broadwellEP": "broadwellx",
    "broadwellD": "broadwellx",
    "skylakeX": "skylakex",
    "CLX": "cascadelakex",
    "ICX": "icelakex",
    "SPR": "sapphirerapids",
    "EMR": "emeraldrapids",
    "GNR": "graniterapids",
    "SRF": "sierraforest",
    "zen": "zen1",
    "zen2": "zen2",
    "zen3": "zen3",
    "zen4": "zen4",
    "zen4c": "zen4",
    "zen5": "zen5",
    "arm8_n1": "neoverse-n1",
    "nvidia_grace": "grace",
    "arm64fx": "a64fx",
}


def event_strings(file):
    """Those of its EVENTSET, as EVENT:COUNTER[:OPTION]..., with the number of every box and counter as 0."""
    lines = [line.split() for line in file.read_text(errors="replace").splitlines()]
    strings = set()
    for place, event in itertools.takewhile(lambda w: len(w) == 2, lines[lines.index(["EVENTSET"]) + 1 :]):
        counter, *options = place.split(":")
        strings.add(":".join([event, re.sub(r"\d+(?=C\d|FIX|$)", "0", counter), *options]))
    return strings


def vendor_rows(arch):
    return vendor.rows(LISTINGS[arch].table or arch)


def _event_code(pmu, config):
    return pmu, config & (0x2000FF if pmu == "uncore_qpi" else 0xF000000FF)


@functools.cache
def _unit_masks(arch):
    masks = {}
    for row in vendor_rows(arch).values():
        key = _event_code(LISTINGS[arch].core_pmu if row.unit == "core" else row.pmu, row.config)
        masks[key] = masks.get(key, 0) | row.config & 0xFF00
    # Intel's lists have both codes of an offcore event in one entry.
    for first, second in ((0xB7, 0xBB), (0x2A, 0x2B)):
        if any(row.config1 and row.config & 0xFF == first for row in vendor_rows(arch).values()):
            masks["cpu", second] = masks["cpu", first]
    return masks


def vendor_lists(arch, pmu, config):
    """Whether its table has the event, and every bit of the unit mask for it."""
    mask = _unit_masks(arch).get(_event_code(pmu, config))
    return mask is not None and config & 0xFF00 & ~mask == 0
