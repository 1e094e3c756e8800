"""Where the guests are built, and how their build runs the host's tools."""

import subprocess
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[3]
GUESTS = SOURCE / "build-guests"


class GuestError(Exception):
    pass


def run(*command: str | Path, cwd: Path | None = None, stdin: str = "") -> str:
    """Gives the command's output, which is shown only if it fails."""
    words = [str(word) for word in command]
    try:
        done = subprocess.run(words, cwd=cwd, input=stdin, text=True, capture_output=True)
    except FileNotFoundError:
        raise GuestError(f"{words[0]} is missing; tests/guests/build installs it") from None
    if done.returncode != 0:
        raise GuestError(f"{' '.join(words)} failed:\n{done.stdout}{done.stderr}")
    return done.stdout
