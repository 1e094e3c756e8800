"""Adds to an installed tree the libraries that it needs beyond glibc, with their licences."""

import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

LIBRARIES = "lib/hwtally/libraries"
GLIBC = ("libc.so", "libm.so", "libdl.so", "librt.so", "libpthread.so", "ld-linux")
# libhwtally goes into users' programs, which may have their own of these. So the copies get other names, for
# themselves and for their symbols; common/topology/hwloc_calls.c knows them.
OF_LIBHWTALLY = ("libhwloc.so.15", "libprotobuf-c.so")
OWN_FILE, OWN_SYMBOL = "hwtally-", "hwtally_own_"
LOADED_ON_DEMAND = ("libdw.so.1", "libmicrohttpd.so.12", "libpfm.so.4")
COMPILED_IN = ("cli11", "fmt", "libnghttp2", "nlohmann_json", "tomlplusplus", "utfcpp")


def _patch(file: Path, *options: str | Path) -> str:
    return subprocess.check_output(["patchelf", *options, file], text=True)


def _needed_by(file: Path) -> list[str]:
    names = _patch(file, "--print-needed").split()
    return [name for name in names if not name.startswith((*GLIBC, "libhwtally"))]


def _is_linked(file: Path) -> bool:
    return file.is_file() and not file.is_symlink() and file.read_bytes().startswith(b"\x7fELF")


def _symbols_of(file: Path) -> set[str]:
    command = [f"{os.uname().machine}-conda-linux-gnu-nm", "-D", "--defined-only", str(file)]
    lines = (line.split() for line in subprocess.check_output(command, text=True).splitlines())
    return {words[-1].partition("@")[0] for words in lines if words[-2] != "A"}


def _licence_texts(package: dict[str, Any], home: Path) -> list[Path]:
    """GCC's libraries install theirs, and those of libpfm and utfcpp are only at the top of a header."""
    installed = [
        name
        for name in package["files"]
        if name.startswith("share/licenses/") or name.endswith(("/pfmlib.h", "/utf8.h"))
    ]
    packed = Path(package["extracted_package_dir"]).glob("info/licenses/**/*")
    return [file for file in (*packed, *(home / name for name in installed)) if file.is_file()]


class Bundle:
    def __init__(self, prefix: Path, conda: Path) -> None:
        self.prefix, self.conda, self.folder = prefix, conda, prefix / LIBRARIES
        self.originals: set[Path] = set()

    def _copy(self, name: str, new_name: str) -> Path:
        original = (self.conda / "libraries/lib" / name).resolve(strict=True)
        self.originals.add(original)
        copy = self.folder / new_name
        shutil.copyfile(original, copy)
        copy.chmod(0o755)
        subprocess.run([f"{os.uname().machine}-conda-linux-gnu-strip", "--strip-unneeded", copy], check=True)
        return copy

    def add_under_own_names(self, users: list[Path]) -> None:
        names = list(OF_LIBHWTALLY)
        copies = []
        for name in names:
            copies.append(self._copy(name, OWN_FILE + name))
            _patch(copies[-1], "--set-soname", OWN_FILE + name)
            names += [other for other in _needed_by(copies[-1]) if other not in names]
        if any(name.startswith("libstdc++") for name in names):
            raise SystemExit("hwloc's libraries would bring libstdc++ along; take a libxml2 without ICU")
        with tempfile.NamedTemporaryFile("w") as renames:
            symbols = sorted(
                name for copy in copies for name in _symbols_of(copy) if not name.startswith("_")
            )
            print(
                *(f"{symbol} {OWN_SYMBOL}{symbol}" for symbol in symbols), sep="\n", file=renames, flush=True
            )
            for file in copies + users:
                _patch(file, "--rename-dynamic-symbols", renames.name)
                for name in set(_needed_by(file)) & set(names):
                    _patch(file, "--replace-needed", name, OWN_FILE + name)

    def add(self, names: Iterable[str]) -> None:
        for name in names:
            if not (self.folder / name).exists():
                copy = self._copy(name, name)
                if name.startswith("libgrpc++_reflection"):
                    self.leave_out_tls(copy)
                self.add(_needed_by(copy))

    @staticmethod
    def leave_out_tls(file: Path) -> None:
        """conda-forge lacks the archive with which the build would do that."""
        for name in _needed_by(file):
            if name.startswith(("libgrpc.so", "libgrpc++.so")):
                _patch(file, "--replace-needed", name, name.replace(".so", "_unsecure.so"))
            elif name.startswith(("libssl", "libcrypto")):
                _patch(file, "--remove-needed", name)

    def set_search_path(self, file: Path) -> None:
        """An RPATH, which goes before the LD_LIBRARY_PATH of a user's modules."""
        folders = [
            own for own in _patch(file, "--print-rpath").strip().split(":") if own.startswith("$ORIGIN")
        ]
        if _needed_by(file):
            folders = ["$ORIGIN/" + os.path.relpath(self.folder, file.parent)]
        _patch(file, "--remove-rpath")
        if folders:
            _patch(file, "--force-rpath", "--set-rpath", ":".join(folders))

    def blank_out_conda(self, file: Path) -> None:
        """Some libraries look for settings and plugins in its folder, which elsewhere any user might make."""
        place = bytes(self.conda.resolve())
        file.write_bytes(file.read_bytes().replace(place, b"/dev/null".ljust(len(place), b"/")))

    def add_licences(self) -> None:
        folder = self.prefix / "share/doc/hwtally/licences"
        listed = set()
        for record in sorted(self.conda.glob("*/conda-meta/*.json")):
            package, home = json.loads(record.read_text()), record.parents[1].resolve()
            if package["name"] in COMPILED_IN or self.originals & {home / name for name in package["files"]}:
                texts = _licence_texts(package, home)
                if not texts and package["license"] != "blessing":  # SQLite's, which asks for nothing
                    raise SystemExit(
                        f"conda's package {package['name']} has no licence; remove build-conda and try again"
                    )
                for text in texts:
                    (folder / package["name"]).mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(text, folder / package["name"] / text.name)
                listed.add(
                    f"{package['name']} {package['version']} {package['build']}: {package['license']}\n"
                )
        (folder / "README").write_text(
            "These packages of conda-forge are in this archive. Their recipes there name their sources.\n"
            f"The libraries are in {LIBRARIES}, with other search paths, and some with other names.\n\n"
            + "".join(sorted(listed))
        )


def bundle(prefix: Path, conda: Path) -> None:
    own = [file for file in sorted(prefix.rglob("*")) if _is_linked(file)]
    libraries = Bundle(prefix, conda)
    libraries.folder.mkdir(parents=True)
    libraries.add_under_own_names([file for file in own if set(_needed_by(file)) & set(OF_LIBHWTALLY)])
    libraries.leave_out_tls(prefix / "sbin/hwtally-accessd")
    libraries.add([*LOADED_ON_DEMAND, *(name for file in own for name in _needed_by(file))])
    for file in [*own, *libraries.folder.iterdir()]:
        libraries.set_search_path(file)
        libraries.blank_out_conda(file)
    libraries.add_licences()
