"""Tells the user's own group files from the daemon's groups, as `hwtally stat -g` does."""

from __future__ import annotations

import os
from pathlib import Path


def _search_path() -> list[Path]:
    folders = [Path(folder) for folder in os.environ.get("HWTALLY_GROUP_PATH", "").split(":") if folder]
    if configuration := os.environ.get("XDG_CONFIG_HOME"):
        folders.append(Path(configuration, "hwtally/groups"))
    elif home := os.environ.get("HOME"):
        folders.append(Path(home, ".config/hwtally/groups"))
    return [folder for folder in folders if os.access(folder, os.R_OK | os.X_OK) and folder.is_dir()]


def find_group_file(group: str | os.PathLike[str]) -> Path | None:
    if not isinstance(group, str) or group.startswith(("/", "./", "../")) or group.lower().endswith(".txt"):
        return Path(group)
    if ("." in group or "/" in group) and os.path.isfile(group):
        return Path(group)
    files = (file for folder in _search_path() for file in sorted(folder.iterdir()))
    return next((file for file in files if file.name.lower() == f"{group.lower()}.txt"), None)
