"""Debian's packages of any architecture, from the host's apt sources but with an apt state of their own."""

import os
import re
import shutil
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from guests.rig.host import GuestError, run

_APT_CONFIGURATION = """
APT::Architecture "{architecture}";
#clear APT::Architectures;
APT::Architectures {{ "{architecture}"; }};
Dir::State "{folder}";
Dir::State::status "{folder}/status";
Dir::Cache "{folder}";
Dir::Cache::pkgcache "pkgcache.bin";
Dir::Log "{folder}";
Debug::NoLocking "true";
APT::Install-Recommends "false";
APT::Sandbox::User "root";
Acquire::Languages "none";
Acquire::Retries "3";
// The host's hooks and further indexes are for its own state.
#clear APT::Update;
#clear DPkg;
#clear Acquire::IndexTargets::deb;
Acquire::IndexTargets::deb::Packages {{
    MetaKey "$(COMPONENT)/binary-$(ARCHITECTURE)/Packages";
    flatMetaKey "Packages";
    ShortDescription "Packages";
    Description "$(RELEASE)/$(COMPONENT) $(ARCHITECTURE) Packages";
    flatDescription "$(RELEASE) Packages";
    Optional "false";
}};
"""


class Archive:
    """Unpacks packages into folders, each of which is kept until it is asked to hold something else."""

    def __init__(self, architecture: str, folder: Path, release: str | None = None) -> None:
        """Without a release, that of the host."""
        self._release = release
        self._architecture = architecture
        self._folder = folder
        self._state = folder / "apt"
        self._is_updated = False

    def root(self, name: str, packages: Iterable[str]) -> Path:
        """The packages with all that they depend on. No install script runs."""
        wanted = sorted(packages)

        def unpack(root: Path) -> None:
            self._apt("apt-get", "clean")
            self._apt("apt-get", "install", "--download-only", "--yes", *wanted)
            with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
                files = self._state.glob("archives/*.deb")
                list(pool.map(lambda file: run("dpkg-deb", "--extract", file, root), files))
            _make_links_relative(root)

        return self._cached(name, " ".join(wanted), unpack)

    def package(self, name: str) -> Path:
        """Its own files alone."""

        def unpack(root: Path) -> None:
            self._apt("apt-get", "download", name, cwd=root)
            run("dpkg-deb", "--extract", next(root.glob("*.deb")), root)

        return self._cached(f"{name}-{self._release}", name, unpack)

    def kernel(self, *modules: str) -> Path:
        """The image of Debian's current kernel. Modules, such as "arch/x86/kernel/msr.ko", land beside it."""
        pointer = f"linux-image-{self._architecture}"

        def unpack(root: Path) -> None:
            current = re.search(r"Depends: (linux-image-\S+)", self._apt("apt-cache", "depends", pointer))
            if not current:
                raise GuestError(f"the host's apt sources have no {pointer}; the guests need Debian's")
            self._apt("apt-get", "download", current[1], cwd=root)
            (package,) = root.glob("*.deb")
            release = current[1].removeprefix("linux-image-")
            files = [f"./boot/vmlinuz-{release}", *(f"./lib/modules/{release}/kernel/{m}" for m in modules)]
            # tar stops at the last of them, before hundreds of megabytes of other modules.
            script = 'dpkg-deb --fsys-tarfile "$0" | tar --occurrence --transform "s,.*/,," -x "$@"'
            run("sh", "-c", script, package, *files, cwd=root)
            (root / f"vmlinuz-{release}").rename(root / "vmlinuz")
            package.unlink()

        return self._cached("kernel", " ".join([pointer, *modules]), unpack) / "vmlinuz"

    def _cached(self, name: str, contents: str, unpack: Callable[[Path], None]) -> Path:
        root, stamp = self._folder / name, self._folder / f"{name}.contents"
        if not (root.exists() and stamp.exists() and stamp.read_text() == contents):
            stamp.unlink(missing_ok=True)
            shutil.rmtree(root, ignore_errors=True)
            root.mkdir(parents=True)
            unpack(root)
            stamp.write_text(contents)
        return root

    def _own_sources(self) -> str:
        if self._release is None:
            return ""
        mirror = run("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split()[0]
        keys = "/usr/share/keyrings/debian-archive-keyring.gpg"
        (self._state / "sources.list").write_text(f"deb [signed-by={keys}] {mirror} {self._release} main\n")
        return f'Dir::Etc::SourceList "{self._state}/sources.list";\nDir::Etc::SourceParts "/dev/null";\n'

    def _apt(self, tool: str, *arguments: str, cwd: Path | None = None) -> str:
        configuration = self._state / "apt.conf"
        if not self._is_updated:
            for part in ("lists", "archives"):
                (self._state / part / "partial").mkdir(parents=True, exist_ok=True)
            (self._state / "status").touch()
            settings = _APT_CONFIGURATION.format(architecture=self._architecture, folder=self._state)
            configuration.write_text(settings + self._own_sources())
            run("apt-get", "-c", configuration, "update")
            self._is_updated = True
        return run("env", "LC_ALL=C", tool, "-c", configuration, *arguments, cwd=cwd)


def _make_links_relative(root: Path) -> None:
    """An absolute link would lead to the host's file."""
    for link in root.rglob("*"):
        if link.is_symlink() and (target := link.readlink()).is_absolute():
            link.unlink()
            link.symlink_to(os.path.relpath(root / target.relative_to("/"), link.parent))
