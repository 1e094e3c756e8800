"""Synthetic machines with real CPUs: the vendors' events and counter limits, under Linux's PMUs."""

from support.simulation import vendor
from support.simulation.machine import RAW, Machine, Pmu, Signal

NOMINAL_MHZ = 2000
MIB_PER_LINE = "6.103515625e-5"
BASIC = {"event": "config:0-7", "umask": "config:8-15"}
FLAGS = {"edge": "config:18", "inv": "config:23", "cmask": "config:24-31"}
INTEL_CORE = BASIC | FLAGS | {"pc": "config:19", "any": "config:21", "offcore_rsp": "config1:0-63"}
AMD_CORE = BASIC | FLAGS | {"event": "config:0-7,32-35"}
TOPDOWN = ["topdown-retiring", "topdown-bad-spec", "topdown-fe-bound", "topdown-be-bound"]
ENERGY_DOMAINS = {"cores": 1, "pkg": 2, "ram": 3, "gpu": 4, "psys": 5}

# Model, stepping, memory channels, energy domains.
INTEL_SERVERS = {
    "nehalemep": (0x1A, 5, 0, ""),
    "westmereep": (0x2C, 2, 0, ""),
    "jaketown": (0x2D, 7, 4, "cores pkg ram"),
    "ivytown": (0x3E, 4, 8, "cores pkg ram"),
    "haswellx": (0x3F, 2, 8, "pkg ram"),
    "broadwellx": (0x4F, 1, 8, "pkg ram"),
    "skylakex": (0x55, 4, 6, "pkg ram"),
    "cascadelakex": (0x55, 7, 6, "pkg ram"),
    "icelakex": (0x6A, 6, 12, "pkg ram"),
    "sapphirerapids": (0x8F, 8, 8, "pkg ram psys"),
    "emeraldrapids": (0xCF, 2, 8, "pkg ram psys"),
    "graniterapids": (0xAD, 1, 12, "pkg ram"),
    "sierraforest": (0xAF, 3, 8, "pkg ram"),
}
ZEN = {"zen2": (23, 0x31), "zen3": (25, 0x01), "zen4": (25, 0x11), "zen5": (26, 0x02)}
NEOVERSE = {"neoverse-n1": 0xD0C, "neoverse-v1": 0xD40, "neoverse-v2": 0xD4F}
MACHINES = [*INTEL_SERVERS, "alderlake", *ZEN, *NEOVERSE]


def machine(name):
    if name in INTEL_SERVERS:
        return intel_server(name)
    return _zen(name) if name in ZEN else _neoverse(name) if name in NEOVERSE else _alder_lake()


def x86_info(vendor_id, family, model, stepping=0):
    info = {"vendor_id": vendor_id, "cpu family": family, "model": model, "stepping": stepping}
    return info | {"model name": "Simulated", "flags": "constant_tsc", "bogomips": 2 * NOMINAL_MHZ}


def _signals(table, unit, unstated_counters=0):
    signals = {}
    for row in vendor.rows(table).values():
        if row.unit != unit or str(row.counters[:1]).startswith("('freerun"):
            continue
        known = signals.get(row.config, Signal((), ()))
        counters = dict.fromkeys((row.counters or tuple(range(unstated_counters))) + known.counters)
        signals[row.config] = Signal((*known.names, row.name), tuple(counters), "pair" in row.extra)
    return signals


def _named(configs, counters):
    return {config: Signal((name,), tuple(range(counters))) for name, config in configs.items()}


def _intel_core(table, name="cpu", kind=RAW, cpus=None):
    core = Pmu(
        name,
        kind,
        INTEL_CORE,
        _signals(table, "core"),
        cpus=cpus,
        generic={0: 0x3C, 1: 0xC0, 4: 0xC4, 5: 0xC5},
    )
    if 0xC4 not in core.signals:
        core.generic |= {4: 0x04C4, 5: 0x7F89}
    if 0x400 in core.signals:
        core.aliases["slots"] = "event=0x00,umask=0x4"
        for umask, alias in enumerate(TOPDOWN, 0x80):
            core.aliases[alias] = f"event=0x00,umask={umask:#x}"
            core.signals[umask << 8] = Signal((alias,), ())
    return core


def add_pmu(node, name, formats, signals, **fields):
    fields.setdefault("domains", node.cpus_by(node.cpus_per_socket))
    node.pmus.append(Pmu(name, 20 + len(node.pmus), formats, signals, **fields))


def add_power(node, domains):
    events = {f"energy-{domain}": ENERGY_DOMAINS[domain] for domain in domains.split()}
    aliases = {}
    for name, code in events.items():
        aliases |= {
            name: f"event={code:#04x}",
            f"{name}.unit": "Joules",
            f"{name}.scale": "2.3283064365386962890625e-10",
        }
    add_pmu(node, "power", {"event": "config:0-7"}, _named(events, 8), aliases=aliases)


def _add_free_running(node, instances, umasks):
    aliases = {}
    for name, umask in umasks.items():
        aliases |= {
            name: f"event=0xff,umask={umask:#x}",
            f"{name}.unit": "MiB",
            f"{name}.scale": MIB_PER_LINE,
        }
    signals = _named({name: umask << 8 | 0xFF for name, umask in umasks.items()}, 4)
    for n in range(instances):
        add_pmu(node, f"uncore_imc_free_running_{n}", BASIC, signals, aliases=aliases, channel=(n, instances))


def intel_server(table, cpus_per_socket=4):
    model, stepping, channels, energy = INTEL_SERVERS[table]
    node = Machine(x86_info("GenuineIntel", 6, model, stepping), [_intel_core(table)], 2, cpus_per_socket)
    signals = _signals(table, "imc")
    for n in range(channels):
        add_pmu(
            node, f"uncore_imc_{n}", BASIC | {"umask": "config:8-15,32-55"}, signals, channel=(n, channels)
        )
    if table == "icelakex":
        _add_free_running(node, 4, {"read": 0x20, "write": 0x21})
    if not channels:  # Intel has no table for this uncore; these are libpfm4's names and codes
        reads_and_writes = {"UNC_QMC_NORMAL_READS:ANY": 0x072C, "UNC_QMC_WRITES:FULL_ANY": 0x072F}
        lines = {"UNC_LLC_LINES_IN:ANY": 0x0F0A, "UNC_LLC_LINES_OUT:ANY": 0x1F0B}
        add_pmu(node, "uncore", BASIC, _named(reads_and_writes | lines, 8))
    if energy:
        add_power(node, energy)
    return node


def _alder_lake():
    cores = [
        _intel_core("alderlake-p", "cpu_core", RAW, [0, 1]),
        _intel_core("alderlake-e", "cpu_atom", 10, [2, 3]),
    ]
    node = Machine(x86_info("GenuineIntel", 6, 0x97, 2), cores)
    for n in range(2):
        add_pmu(
            node, f"uncore_imc_{n}", {"event": "config:0-7"}, _signals("alderlake-p", "imc"), channel=(n, 2)
        )
    _add_free_running(node, 2, {"data_read": 0x20, "data_write": 0x30})
    add_power(node, "cores pkg gpu psys")
    return node


def _zen(table):
    core = Pmu("cpu", RAW, AMD_CORE, _signals(table, "core"), generic={0: 0x76, 1: 0xC0, 4: 0xC2, 5: 0xC3})
    node = Machine(x86_info("AuthenticAMD", *ZEN[table]), [core], sockets=2, cpus_per_l3=2)
    is_early = table in ("zen2", "zen3")
    fabric = {"event": "config:0-7,32-37", "umask": "config:8-15,24-27"}
    early_fabric = BASIC | {"event": "config:0-7,32-35,59-60"}
    add_pmu(node, "amd_df", early_fabric if is_early else fabric, _signals(table, "amd_df", 16))
    add_pmu(node, "amd_l3", BASIC, _signals(table, "amd_l3"), domains=node.cpus_by(2))
    for n in range(0 if is_early else 24):  # their numbers run across the sockets
        formats = {"event": "config:0-7", "rdwrmask": "config:8-9"}
        place = {"domains": [node.cpus_by(4)[n // 12]], "channel": (n % 12, 12)}
        add_pmu(node, f"amd_umc_{n}", formats, _signals(table, "amd_umc", 4), **place)
    clocks = {"tsc": 0, "aperf": 1, "mperf": 2}
    aliases = {name: f"event={code:#04x}" for name, code in clocks.items()}
    add_pmu(node, "msr", {"event": "config:0-63"}, _named(clocks, 16), aliases=aliases, domains=None)
    add_power(node, "pkg")
    return node


def _neoverse(table):
    signals = _signals(table, "core", 6)
    signals[0x11] = Signal(("CPU_CYCLES",), ("cycles", *range(6)))
    core = Pmu(
        "armv8_pmuv3_0", 8, {"event": "config:0-15"}, signals, cpus=[0, 1, 2, 3], generic={0: 0x11, 1: 0x08}
    )
    return Machine({"CPU implementer": "0x41", "CPU part": hex(NEOVERSE[table])}, [core])


def core_2():
    """With the codes that Intel's manual gives for the events that the LIKWID paper counts."""
    signals = _named(
        {"SIMD_COMP_INST_RETIRED.PACKED_DOUBLE": 0x04CA, "SIMD_COMP_INST_RETIRED.SCALAR_DOUBLE": 0x08CA}, 2
    )
    signals[0xC0] = Signal(("INST_RETIRED.ANY",), ("fixed0", 0, 1))
    signals[0x3C] = Signal(("CPU_CLK_UNHALTED.CORE",), ("fixed1", 0, 1))
    signals[0x300] = Signal(("CPU_CLK_UNHALTED.REF",), ("fixed2",))
    core = Pmu("cpu", RAW, INTEL_CORE, signals, generic={0: 0x3C})
    return Machine(x86_info("GenuineIntel", 6, 0x17), [core], watchdog=False)


def k10():
    signals = _named({"cycles": 0x76, "instructions": 0xC0, "DRAM accesses": 0x3FE0}, 4)
    return Machine(
        x86_info("AuthenticAMD", 16, 4), [Pmu("cpu", RAW, AMD_CORE, signals, generic={0: 0x76})], sockets=2
    )
