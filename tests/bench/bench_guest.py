"""Instructions per warm pair of markers, in the arm64 guest. The emulator counts them exactly."""

import json
import subprocess

from guests.rig import arm64
from guests.rig.accessd import root_daemon
from guests.rig.host import SOURCE
from guests.rig.initramfs import PREFIX
from guests.rig.machine import Guest

PAIRS = 100_000
TARGET = 250
SIX = "r8,r08,r008,r0008,r00008,r000008"


def print_pair(guest: Guest, socket: str, label: str, events: str, scene: str = "pairs") -> float:
    """As counted by a region around all the pairs, so with the calling loop."""
    command = f"{PREFIX}/bin/hwtally stat -m --json -g {events} {PREFIX}/tests/regions {scene} 0 {PAIRS}"
    (group,) = json.loads(guest.output(f"HWTALLY_SOCKET={socket} {command} 2>&1", "alice"))["groups"]
    rows = {region["name"]: region["total"] for region in group["regions"]}
    whole, inside = (
        rows[name]["events"][events.split(",")[-1]]["value"] / PAIRS for name in ("pairs", "empty")
    )
    with_kernel = rows["pairs"]["time_s"] * 1e9 / PAIRS  # an instruction takes a nanosecond
    print(f"{label:<52}{whole:10.0f}{inside:15.0f}{with_kernel:17.0f}")
    return float(whole)


def main() -> None:
    subprocess.run([SOURCE / "tests/guests/build"], check=True)
    both = "cycles,instructions"
    with arm64.boot() as guest, root_daemon(guest) as socket:
        print(
            f"{'instructions per warm pair':<52}{'user mode':>10}{'in the region':>15}{'with the kernel':>17}"
        )
        with guest.setting("/proc/sys/kernel/perf_user_access", 1):
            ours = print_pair(guest, socket, "cycles and instructions", both)
            print_pair(guest, socket, "  with the name in a buffer", both, "pairs-by-buffer")
            print_pair(guest, socket, "six events", SIX)
        print_pair(guest, socket, "cycles and instructions by read(), perf_user_access=0", both)
    print(f"cycles and instructions: {ours:.0f} (at most {TARGET}: {'met' if ours <= TARGET else 'MISSED'})")


if __name__ == "__main__":
    main()
