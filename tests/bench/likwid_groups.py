"""likwid_groups.py TREE: how many group files of a source tree of LIKWID resolve, and to which codes.

Each event of the files is compared with LIKWID's tables in that tree and with the vendor's.
Differences are printed.
"""

import json
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parents[1]))
from support.likwid_groups import SERVERS, event_strings, vendor_lists
from support.paths import BUILD

# LIKWID's table for a folder, where it has another name.
TABLES = {
    "broadwellD": "broadwelld",
    "CLX": "cascadelakeX",
    "ICX": "icelakeX",
    "SPR": "sapphirerapids",
    "EMR": "emeraldrapids",
    "GNR": "graniterapids",
    "SRF": "sierraforrest",
    "arm8_n1": "neon1",
    "nvidia_grace": "nvidiagrace",
    "arm64fx": "a64fx",
}
SHIFTS = {"THRESHOLD": 24, "EDGE": 18, "EDGEDETECT": 18, "INVERT": 23, "ANYTHREAD": 21, "MASK0": 8}
QPI_EXTENSION = 1 << 21

Table = dict[str, list[tuple[int, list[str]]]]
"""For each name, the config and the default options of each unit that has it."""


def show(group: str | Path, arch: str) -> Any:
    command = [BUILD / "bin/hwtally", "groups", "show", group, "--arch", arch, "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    return json.loads(done.stdout) if done.returncode == 0 else None


def read_table(path: Path, is_amd: bool) -> Table:
    table: Table = {}
    defaults, code = {}, 0
    for key, *values in filter(None, map(str.split, path.read_text(errors="replace").splitlines())):
        if key.startswith("EVENT_") and values:
            code = int(values[0], 16)
        elif key.startswith("DEFAULT_OPTIONS_"):
            defaults[key.removeprefix("DEFAULT_OPTIONS_")] = "".join(values).replace("EVENT_OPTION_", "")
        elif key.startswith("UMASK_") and values:
            name, umask = key.removeprefix("UMASK_"), int(values[0], 16)
            config = code | umask << 8
            if is_amd:
                config = code & 0xFF | (umask & 0xFF) << 8 | umask >> 8 << 24 | code >> 8 << 32
            config |= QPI_EXTENSION * (values[1:2] == [hex(QPI_EXTENSION)])
            table.setdefault(name, []).append((config, defaults.pop(name, "").split(",")))
    return table


def with_options(config: int, options: list[str], pmu: str) -> tuple[int, int]:
    """The config, and the offcore response."""
    values = {name: int(value or "1", 16) for name, _, value in (o.partition("=") for o in options if o)}
    config |= sum(values.get(name, 0) << shift for name, shift in SHIFTS.items())
    if pmu == "cpu":
        return config, values.get("MATCH0", 0) | values.get("MATCH1", 0) << 16
    return config | values.get("MATCH0", 0) << 32, 0


def compare(folder: str, files: list[Path], table: Table) -> tuple[int, int, int]:
    """The numbers of events: those compared, those with LIKWID's code, and those that the vendor lists."""
    strings = {string for file in files for string in event_strings(file)}
    # Fixed and free-running counters have no code, and energy and clocks are the kernel's.
    coded = sorted(s for s in strings if not re.search(r":(\w*FIX|TMA|PWR|TMP|VTG|MDEV)", s))
    compared = agreeing = listed = 0
    group = show(",".join(coded), SERVERS[folder])
    for event in group["events"]:
        name, _, *options = event["name"].split(":")
        if not event["works"] or name not in table:
            continue
        ours = int(event["config"], 16), int(event["config1"], 16) * (event["pmu"] == "cpu")
        theirs = [with_options(config, defaults + options, event["pmu"]) for config, defaults in table[name]]
        compared += 1
        agreeing += ours in theirs
        if ours not in theirs:
            print(f"    {folder} {event['name']}: {ours[0]:#x}, and in LIKWID {theirs[0][0]:#x}")
        # The tests' tables have a few of LIKWID's codes too.
        if any(re.match(f"{name}: .*(not list|lists only)", note) for note in group["notes"]):
            continue
        if vendor_lists(SERVERS[folder], event["pmu"], ours[0]):
            listed += 1
        else:
            print(f"    {folder} {event['name']}: {ours[0]:#x} is not in the vendor's table, and has no note")
    return compared, agreeing, listed


def main(tree: Path) -> None:
    for folder, arch in SERVERS.items():
        files = sorted((tree / "groups" / folder).glob("*.txt"))
        if not files:
            continue
        resolving = [file for file in files if show(file, arch)]
        path = tree / f"src/includes/perfmon_{TABLES.get(folder, folder)}_events.txt"
        events = compare(folder, resolving, read_table(path, arch.startswith("zen")))
        refused = " ".join(file.stem for file in files if file not in resolving)
        print(f"{folder}: {len(resolving)} of {len(files)} files, refused: {refused or 'none'}")
        print("  {} events, {} as in LIKWID, {} listed by the vendor".format(*events))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
