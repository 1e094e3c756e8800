"""Runs, builds or loads a block of the manual, in a folder with stand-ins for the reader's own files."""

import os
import re
import signal

from support.simulation.intel import INTEL_CORE
from support.simulation.machine import RAW, Pmu
from support.simulation.parts import BASIC, add_pmu, add_power
from support.simulation.register_node import x86_machine

LONGEST_S = 600  # on a loaded machine, a calibration takes minutes

HARMLESS = {"hwtally", "mpirun", "cc", "gfortran", "pkg-config", "protoc", "python3"}
HARMLESS |= {"export", "cp", "touch", "which", "grep", "true"}
# Looked for anywhere, since hwtally and mpirun start what they are given.
REACHING_OUT = r"\b(sudo|systemctl|sysctl|ssh|srun|sbatch|salloc|apt|pip|docker|podman|apptainer)\b"
REACHING_OUT += r"|(^| )(-H|--?host\w*|--listen|--launcher|--unit|--spool)\b|HWTALLY_SOCKET=|sweep|~|\.\./"
NEEDS_PMU = r"-g (?!SW|TIME)|hwtally (power|features|frequency)|likwid-(powermeter|features|setFreq)"

C_FRAME = """
#include <hwtally/calibration.h>
#include <hwtally/hwtally.h>
#include <hwtally/marker.h>
#include <stdio.h>
void solve(void) {}
void work(void) {}
double a[9], b[9], c[9], s, seconds, inner_points;
size_t n = 9;
uint64_t bytes;
int from_cpu, to_cpu;
static inline hwtally_client *connected(void) {
    hwtally_client *client = NULL;
    hwtally_connect(NULL, &client);
    return client;
}
#define client connected()
int main(void) {
@
}
"""
PYTHON_FRAME = "import hwtally, numpy\na, b = numpy.eye(2), numpy.ones(2)\nwork = lambda: sum(range(9))\n@"
LIKWID_C = '#include <likwid-marker.h>\nint main(void) { LIKWID_MARKER_START("a"); LIKWID_MARKER_STOP("a"); }'
LIKWID_FORTRAN = "use likwid\ncall likwid_markerStartRegion('a')\ncall likwid_markerStopRegion('a')\nend"
FLAGS = "-Wall -Werror -fopenmp -DHWTALLY_MARKERS"
LIBRARIES = "$(pkg-config --cflags --libs hwtally hwtally-marker)"
MARKED = "hwtally stat -m -g SW"
# The file's name; what is put around a fragment; what makes a text whole; and the commands that try it.
LANGUAGES = {
    "c": ("app.c", C_FRAME, "main(", f"cc {FLAGS} app.c {LIBRARIES}; {MARKED} ./a.out"),
    "cpp": (
        "app.cpp",
        "@int main() { solve(); }",
        "main(",
        f"c++ {FLAGS} app.cpp {LIBRARIES}; {MARKED} ./a.out",
    ),
    "fortran": ("solver.f90", "@end", "end program", f"gfortran solver.f90 {LIBRARIES}; {MARKED} ./a.out"),
    "python": ("solver.py", PYTHON_FRAME, "import grpc", "python3 solver.py"),
    "group": ("OWN.txt", "@", "", "hwtally stat -g ./OWN.txt ./app"),
    "ptt": ("own.ptt", "@", "", "test $(uname -m) != x86_64 || hwtally bench -t own -w N:16kB:1 -i 1"),
    "diff": ("change", "@", "", "patch --fuzz 0 -p0 <change"),
    "yaml": ("prometheus.yml", "@", "", "promtool check config --syntax-only prometheus.yml"),
    "toml": ("accessd.toml", "@", "", "hwtally-accessd --check --config accessd.toml"),
}


def danger_in(text, folders, is_shell):
    """What could reach beyond the test's own folders and daemons, or None."""
    for folder in map(str, folders):
        text = text.replace(folder, "OWN")
    if found := re.search(r"(?<![\w./*)}-])/(?!dev/null)[a-z]\S*", text):
        return found[0]
    if not is_shell:
        return None
    if found := re.search(REACHING_OUT, text):
        return found[0]
    for part in re.split(r"[;|&`]+|\$\(", re.sub(r"'[^']*'", "", text)):
        program = next((word for word in part.split() if "=" not in word), "true").strip("()")
        if program not in HARMLESS and not program.startswith(("likwid-", "./app", "./a.out")):
            return program
    return None


class _AnyEvent(dict):
    def __contains__(self, config):
        return True

    def __missing__(self, config):
        return (hex(config),)


def lenient_server():
    """A Skylake-SP that takes any code, so that it needs no vendor's table."""
    machine = x86_machine(0x55)
    machine.pmus = [Pmu("cpu", RAW, INTEL_CORE, _AnyEvent(), generic={n: 0x80 + n for n in range(10)})]
    add_pmu(machine, "uncore_imc_0", BASIC, _AnyEvent())
    add_power(machine, "pkg ram")
    return machine


class Desk:
    """One reader's folder and shell variables."""

    def __init__(self, user, folder, simulated_socket):
        self.folder, self.simulated_socket = folder, simulated_socket
        self.settings = []
        # What stands in for the paths that the manual names.
        self.own_paths = {
            "PREFIX": user.prefix,
            "/run/hwtally/accessd.sock": user.variables["HWTALLY_SOCKET"],
        }
        self.user = user.with_variables(
            HOME=folder,
            PATH=f"{user.prefix}/bin:{user.prefix}/sbin:/usr/bin:/bin",
            PKG_CONFIG_PATH=user.prefix / "lib/pkgconfig",
            PYTHONPATH=user.prefix / "share/hwtally/python",
            OMPI_MCA_odls_base_sigkill_timeout=0,
        )
        for name in ("app", "hybrid", "solver"):
            self.save(name, f"#!/bin/sh\nexec {user.program('work')} start=solve touch=9 stop=solve\n")
        self.save("app.c", LIKWID_C)
        self.save("app.f90", LIKWID_FORTRAN)
        self.shell("for run in before after; do hwtally stat -g SW -o $run.json ./app; done")

    def save(self, name, text):
        (self.folder / name).write_text(text)
        (self.folder / name).chmod(0o777)

    def shell(self, command, needs_pmu=False):
        """Gives all that it prints."""
        user = self.user.with_variables(HWTALLY_SOCKET=self.simulated_socket) if needs_pmu else self.user
        script = "\n".join(["exec 2>&1", *self.settings, command])
        with user.spawn("sh", "-ec", script, cwd=self.folder, start_new_session=True) as process:
            try:
                printed = process.communicate(timeout=LONGEST_S)[0]
            finally:
                if process.returncode is None:
                    os.killpg(process.pid, signal.SIGKILL)
        assert process.returncode == 0, f"{command}\n{printed}"
        return printed

    def _require_harmless(self, text, is_shell):
        danger = danger_in(text, self.own_paths.values(), is_shell)
        assert danger is None, f"not run, because of '{danger}'; list it in NOT_RUN or AS_RUN:\n{text}"

    def type_in(self, command):
        self._require_harmless(command, is_shell=True)
        output = self.shell(command, needs_pmu=bool(re.search(NEEDS_PMU, command)))
        if re.match(r"export |\w+=\S*$", command):
            self.settings.append(command)
        return output

    def try_out(self, kind, text):
        name, frame, sign_of_whole, commands = LANGUAGES[kind]
        if kind not in ("yaml", "toml"):  # those are only read
            self._require_harmless(text, is_shell=False)
        self.save(name, text if sign_of_whole in text else frame.replace("@", text))
        if "<likwid.h>" not in text:  # the page builds that itself
            self.shell(commands, needs_pmu=kind == "group")
