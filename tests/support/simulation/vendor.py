"""The vendors' event tables beside the checkout: the oracle for every encoding."""

import csv
import functools
from dataclasses import dataclass

from support.paths import shared_data

TABLES = [
    *("nehalemep", "westmereep", "jaketown", "ivytown", "haswellx", "broadwellx", "skylakex", "cascadelakex"),
    *(
        "icelakex",
        "sapphirerapids",
        "emeraldrapids",
        "graniterapids",
        "sierraforest",
        "alderlake-p",
        "alderlake-e",
    ),
    *("zen2", "zen3", "zen4", "zen5", "neoverse-n1", "neoverse-v1", "neoverse-v2"),
]
FIXED_CONFIGS = {"fixed0": 0x00C0, "fixed1": 0x003C, "fixed2": 0x0300, "fixed3": 0x0400, "fixed": 0xFF}


@dataclass(frozen=True)
class Row:
    name: str
    unit: str
    config: int
    counters: tuple  # their numbers, or a name such as "fixed1"; empty where the vendor does not say
    extra: dict

    @property
    def pmu(self):
        return self.unit if self.unit == "core" or self.unit.startswith("amd_") else f"uncore_{self.unit}"


def _config(fields, extra):
    event, umask = int(fields["event"], 16), int(fields["umask"], 16)
    edge, inv, cmask = (int(fields[key]) for key in ("edge", "inv", "cmask"))
    number = {key: int(extra.get(key, "0"), 0) for key in ("any", "rdwrmask", "umask_ext", "ext_sel")}
    if fields["counters"] in FIXED_CONFIGS:
        return FIXED_CONFIGS[fields["counters"]] | number["any"] << 21
    if fields["unit"] == "core" or fields["unit"].startswith("amd_"):
        selection = event & 0xFF | (umask & 0xFF) << 8 | umask >> 8 << 24 | event >> 8 << 32
        return (
            selection | edge << 18 | number["any"] << 21 | inv << 23 | cmask << 24 | number["rdwrmask"] << 8
        )
    return event | umask << 8 | number["ext_sel"] << 21 | number["umask_ext"] << 32


def read_table(name):
    with shared_data(f"events/{name}.tsv").open() as file:
        return list(csv.DictReader(file, delimiter="\t"))


@functools.cache
def rows(table):
    """By name."""
    found = {}
    for fields in read_table(table):
        extra = dict(pair.split("=", 1) for pair in fields["extra"].split(";") if "=" in pair)
        config = int(fields["event"], 16) if table.startswith("neoverse") else _config(fields, extra)
        counters = tuple(int(c) if c.isdigit() else c for c in fields["counters"].split(",") if c != "-")
        found[fields["name"]] = Row(fields["name"], fields["unit"], config, counters, extra)
    return found
