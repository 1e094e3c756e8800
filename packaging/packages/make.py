"""Makes .deb and .rpm files from a finished build, for the distribution that it was built on.

With --portable, it builds anew for any Linux with glibc 2.28, and makes an archive and .rpm files.
"""

import argparse
import getpass
import os
import re
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

from bundle import bundle
from contents import install, linked_packages, sort_files

CHECKOUT = Path(__file__).absolute().parents[2]
TOOLS = {"deb": "dpkg-shlibdeps", "rpm": "rpmbuild"}


def make_package(kind: str, root: Path, prefix: Path, settings: dict[str, str]) -> Path:
    """settings are those that cpack.cmake takes for all packages."""
    scratch = root.with_suffix(".cpack")
    scratch.mkdir()
    linked = linked_packages(root, prefix, scratch) if kind == "deb" else []
    own = {"PACKAGE": root.name, "ROOT": root, "SCRIPTS": scratch, "LINKED": ";".join(linked)}
    # Not by -D, which CPack applies only after it has read the file.
    lines = [f"set({name} [=====[{value}]=====])" for name, value in (settings | own).items()]
    lines.append(f"include([=====[{Path(__file__).absolute().with_name('cpack.cmake')}]=====])")
    (scratch / "CPackConfig.cmake").write_text("\n".join(lines) + "\n")
    command = ["cpack", "-G", kind.upper()]
    done = subprocess.run(command, cwd=scratch, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if done.returncode != 0:
        raise SystemExit(f"cpack failed:\n{done.stdout}")
    return next(scratch.glob(f"*.{kind}"))


def make_native(build: Path, kinds: list[str], scratch: Path, settings: dict[str, str]) -> list[Path]:
    prefix = install(build, scratch / "installed")
    return [
        make_package(kind, root, prefix, settings)
        for kind in kinds
        for root in sort_files(prefix, scratch / kind, kind)
    ]


def make_portable(build: Path, kinds: list[str], scratch: Path, settings: dict[str, str]) -> list[Path]:
    def bundled(prefix: str) -> Path:
        tree = install(build, scratch / "installed", prefix)
        bundle(tree, CHECKOUT / "build-conda")
        return tree

    def as_roots(member: tarfile.TarInfo) -> tarfile.TarInfo:
        member.uid, member.gid, member.uname, member.gname = 0, 0, "root", "root"
        member.mode &= ~0o022
        return member

    top = f"hwtally-{settings['CPACK_PACKAGE_VERSION']}"
    made = [scratch / f"{top}-{os.uname().machine}.tar.gz"]
    with tarfile.open(made[0], "w:gz", compresslevel=6) as archive:
        archive.add(bundled("opt/hwtally"), top, filter=as_roots)
    if "rpm" in kinds:
        prefix = bundled("usr")
        settings = settings | {"RELEASE": f"{settings['RELEASE']}.portable", "PORTABLE": "ON"}
        made += [
            make_package("rpm", root, prefix, settings)
            for root in sort_files(prefix, scratch / "rpm", "portable")
        ]
    return made


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("scripts/package", description=__doc__, allow_abbrev=False)
    user = getpass.getuser()
    parser.add_argument(
        "--deb", action="store_true", help="make .deb files (default: each kind that has its tools)"
    )
    parser.add_argument("--rpm", action="store_true", help="make .rpm files")
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--build", type=Path, default=CHECKOUT / "build", help="the build folder")
    source.add_argument(
        "--portable", action="store_true", help="bundle the libraries; needs micromamba, mamba or conda"
    )
    parser.add_argument(
        "--output", type=Path, help="where to put them (default: packages in the build folder)"
    )
    parser.add_argument("--release", default="1", help="the packages' own version, such as 2.site")
    parser.add_argument("--maintainer", default=f"{user} <{user}@localhost>", help="as 'Name <address>'")
    options = parser.parse_args()
    if not re.fullmatch(r"[0-9][0-9A-Za-z.+~]{0,63}", options.release):
        parser.error("--release takes a digit, and then up to 63 letters, digits and . + ~")
    if not re.fullmatch(r"[^\n%<>]{1,200} <[^\s%<>]{1,200}>", options.maintainer):
        parser.error("--maintainer takes 'Name <address>'")
    if options.portable and options.deb:
        parser.error("--portable makes no .deb files; on Debian, use the archive, or leave --portable out")
    options.output = (options.output or options.build / "packages").absolute()
    if options.portable:
        options.build = CHECKOUT / "build-portable"
    return options


def main() -> None:
    options = parse_options()
    cache = options.build / "CMakeCache.txt"
    version = re.search(
        r"^CMAKE_PROJECT_VERSION:STATIC=(.+)$", cache.read_text() if cache.exists() else "", re.M
    )
    if not version or not (options.build / "bin/hwtally").exists():
        raise SystemExit(
            f"{options.build} holds no finished build; make one as docs/install.md says, or give --build"
        )
    asked = [kind for kind in TOOLS if getattr(options, kind)]
    chosen = asked or [kind for kind, tool in TOOLS.items() if shutil.which(tool)]
    needed = asked if options.portable else chosen or list(TOOLS)
    if missing := [TOOLS[kind] for kind in needed if not shutil.which(TOOLS[kind])]:
        raise SystemExit(
            f"{' or '.join(missing)} is missing; install dpkg-dev for .deb, and rpm or rpm-build for .rpm"
        )

    settings = {
        "CPACK_PACKAGE_VERSION": version[1],
        "RELEASE": options.release,
        "CPACK_PACKAGE_CONTACT": options.maintainer,
    }
    os.umask(0o022)
    make = make_portable if options.portable else make_native
    try:
        options.output.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix="hwtally-packages-") as folder:
            for package in make(options.build, chosen, Path(folder), settings):
                print(shutil.copy(package, options.output))
    except (OSError, subprocess.CalledProcessError) as error:
        raise SystemExit(f"can't make the packages: {error}") from error


if __name__ == "__main__":
    main()
