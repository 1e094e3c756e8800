"""bindings.py GROUP COMMAND CPU...: counts through pylikwid while a command runs. It needs no other module
than those built into Python, so that it runs in a guest."""

import posix
import sys

import pylikwid

name, command, *cpus = sys.argv[1:]
threads = range(len(cpus))
assert pylikwid.init([int(cpu) for cpu in cpus]) == 0
group = pylikwid.addeventset(name)
assert pylikwid.setup(group) == 0
has_energy = pylikwid.getpowerinfo() is not None
assert pylikwid.start() == 0
before = has_energy and pylikwid.startpower(int(cpus[0]), 0)
assert posix.system(command) == 0
after = has_energy and pylikwid.stoppower(int(cpus[0]), 0)
assert pylikwid.stop() == 0
for event in range(pylikwid.getnumberofevents(group)):
    print(
        pylikwid.getnameofevent(group, event),
        *(pylikwid.getresult(group, event, t) for t in threads),
        sep="|",
    )
for metric in range(pylikwid.getnumberofmetrics(group)):
    print(
        pylikwid.getnameofmetric(group, metric),
        *(pylikwid.getmetric(group, metric, t) for t in threads),
        sep="|",
    )
print("seconds", pylikwid.gettimeofgroup(group), sep="|")
if has_energy:
    print("joules", pylikwid.getpower(before, after, 0), sep="|")
    print("at once", pylikwid.getpower(pylikwid.startpower(0, 0), pylikwid.stoppower(0, 0), 0), sep="|")
pylikwid.finalize()
