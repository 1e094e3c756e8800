"""Linux from Debian's source package, with the model of tests/guests/model beneath its perf drivers."""

import hashlib
import os
import shutil
import sys
from pathlib import Path

from guests.rig.host import GUESTS, SOURCE, GuestError, run

MODEL = SOURCE / "tests/guests/model"
USUAL_RELEASE = "6.12"
OLD_RELEASE = "6.1"
# Two thirds of the source, of which the build reads nothing.
_UNUSED = (
    "Documentation/*.rst",
    "Documentation/devicetree",
    "arch/*/boot/dts",
    "drivers/gpu/*.[ch]",
    "drivers/media/*.[ch]",
    "drivers/net/ethernet/*.[ch]",
    "drivers/net/wireless/*.[ch]",
    "drivers/scsi/*.[ch]",
    "drivers/staging/*.[ch]",
    "sound/*.[ch]",
    "tools/perf",
    "tools/testing",
)


def image(release: str) -> Path:
    return GUESTS / f"modelled/linux-{release}/bzImage"


def build(release: str) -> None:
    """Does only what the changes since the last build call for."""
    package = f"linux-source-{release}"
    patches = [MODEL / "hooks.patch", MODEL / f"hooks-{release}.patch"]
    model = [MODEL / "Makefile", *sorted(MODEL.glob("*.[ch]"))]
    tree = image(release).with_name("source")
    of_tree = run("dpkg-query", "--show", package) + _digest(patches)
    of_image = of_tree + _digest([*model, MODEL / "kernel.config"])
    if _is_made_of(image(release), of_image):
        return
    print(f"Building Linux {release} with the model", file=sys.stderr)
    if not _is_made_of(tree, of_tree):
        _unpack(package, patches, tree)
        _stamp(tree).write_text(of_tree)
    _update(model, tree / "arch/x86/events/model")
    _configure(tree)
    _compile(tree, precompiled=release == USUAL_RELEASE)
    shutil.copy(tree / "arch/x86/boot/bzImage", image(release))
    _stamp(image(release)).write_text(of_image)


def _digest(files: list[Path]) -> str:
    return "".join(f"{hashlib.sha256(file.read_bytes()).hexdigest()} {file.name}\n" for file in files)


def _stamp(product: Path) -> Path:
    return product.with_suffix(".inputs")


def _is_made_of(product: Path, inputs: str) -> bool:
    return product.exists() and _stamp(product).exists() and _stamp(product).read_text() == inputs


def _unpack(package: str, patches: list[Path], tree: Path) -> None:
    _stamp(tree).unlink(missing_ok=True)
    shutil.rmtree(tree, ignore_errors=True)
    tree.mkdir(parents=True)
    unused = [f"--exclude={package}/{pattern}" for pattern in _UNUSED]
    run("tar", "-xf", f"/usr/src/{package}.tar.xz", "--strip-components=1", *unused, cwd=tree)
    for patch in patches:
        # Point releases change the lines around the hooks.
        run("patch", "--strip=1", "--fuzz=3", "--batch", "--input", patch, cwd=tree)


def _update(files: list[Path], folder: Path) -> None:
    """Files that are the same keep their time, so that make leaves them alone."""
    folder.mkdir(exist_ok=True)
    for old in folder.glob("*.[ch]"):
        if old.name not in {file.name for file in files}:
            old.unlink()
    for file in files:
        copy = folder / file.name
        if not copy.exists() or copy.read_bytes() != file.read_bytes():
            shutil.copyfile(file, copy)


def _configure(tree: Path) -> None:
    options = MODEL / "kernel.config"
    if _is_made_of(tree / ".config", _digest([options])):
        return
    run("make", "tinyconfig", cwd=tree)
    run("scripts/kconfig/merge_config.sh", "-m", ".config", options, cwd=tree)
    run("make", "olddefconfig", cwd=tree)
    wanted = {line for line in options.read_text().splitlines() if line.startswith("CONFIG_")}
    if lost := wanted - set((tree / ".config").read_text().splitlines()):
        raise GuestError(f"this kernel does not take {', '.join(sorted(lost))}; adapt {options}")
    _stamp(tree / ".config").write_text(_digest([options]))


def _compile(tree: Path, precompiled: bool) -> None:
    (tree / "precompiled/common.h.gch").unlink(missing_ok=True)  # it may be of another configuration
    (tree / "precompiled").mkdir(exist_ok=True)
    compiler = Path(__file__).with_name("kernel-cc") if precompiled else "gcc"
    # The headers are compiled with the options of the first file, so that is one with none of its own.
    for target in ("fs/open.o", "bzImage"):
        run("make", "--silent", f"-j{len(os.sched_getaffinity(0))}", f"CC={compiler}", target, cwd=tree)
