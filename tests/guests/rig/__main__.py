"""Builds every guest."""

from guests.rig import arm64
from guests.rig.host import GuestError

try:
    arm64.build()
except GuestError as error:
    raise SystemExit(str(error)) from None
