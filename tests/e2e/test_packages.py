"""The .deb and .rpm files of this build. tests/roots/run installs them in a clean root."""

import re
import shutil
import subprocess
from dataclasses import replace

import pytest

from support.counting import faults, stat, total
from support.paths import BUILD, SANITIZED, SOURCE

pytestmark = [
    pytest.mark.skipif(SANITIZED, reason="a build with sanitizers is not packaged"),
    pytest.mark.skipif(
        not shutil.which("dpkg-shlibdeps") or not shutil.which("rpmbuild"), reason="needs dpkg-dev and rpm"
    ),
]

SAMPLES = {
    "hwtally": [
        "bin/hwtally",
        "lib/libhwtally.so.1",
        "lib/libhwtally-pin.so",
        "share/man/man1/hwtally-stat.1.gz",
    ],
    "hwtally-daemon": [
        "sbin/hwtally-accessd",
        "libexec/hwtally-private-accessd",
        "lib/systemd/system/hwtally-accessd.socket",
        "lib/sysusers.d/hwtally.conf",
    ],
    "hwtally-dev": ["include/hwtally/marker.h", "lib/libhwtally.so", "lib/libhwtally-marker.a"],
    "hwtally-likwid": ["libexec/hwtally/likwid/bin/likwid-pin"],
}


def output_of(*command):
    return subprocess.check_output(command, text=True)


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    assert len(output_of(SOURCE / "scripts" / "package", "--build", BUILD, "--output", folder).split()) == 8
    return folder


def deb(packages, name):
    return next(packages.glob(f"{name}_*.deb"))


def ask_rpm(packages, name, *query):
    file = next(packages.glob(f"{name.replace('-dev', '-devel')}-[0-9]*.rpm"))
    return output_of("rpm", "--dbpath", packages / "database", "-qp", *query, file)


@pytest.fixture(scope="module")
def unpacked(packages):
    """The root that all .deb files make, and the files of each."""
    root = packages / "root"
    listed = {
        name: output_of("dpkg-deb", "--vextract", deb(packages, name), root).splitlines() for name in SAMPLES
    }
    return root, {
        name: {file[1:] for file in files if not file.endswith("/")} for name, files in listed.items()
    }


def test_each_installed_file_is_in_one_package(tree, packages, unpacked):
    installed = [
        file
        for file in tree.prefix.rglob("*")
        if not file.is_dir() and not {"tests", "__pycache__"} & set(file.relative_to(tree.prefix).parts)
    ]
    rpms = {
        name: {
            file
            for file, mode in map(
                str.split, ask_rpm(packages, name, "--qf", "[%{FILENAMES} %{FILEMODES:perms}\n]").splitlines()
            )
            if mode[0] != "d"
        }
        for name in SAMPLES
    }
    for contents in (unpacked[1], rpms):
        for name, samples in SAMPLES.items():
            assert {f"/usr/{sample}" for sample in samples} <= contents[name]
        assert not any("/groups/" in file for file in contents["hwtally-daemon"])
        everything = set().union(*contents.values())
        assert sum(map(len, contents.values())) == len(everything) == len(installed) + 1
        assert [file for file in everything if not file.startswith("/usr/")] == ["/etc/hwtally/accessd.toml"]


def test_dependencies(packages):
    debs = {name: output_of("dpkg-deb", "--field", deb(packages, name), "Depends") for name in SAMPLES}
    for needs in (debs, {name: ask_rpm(packages, name, "--requires") for name in SAMPLES}):
        assert all(library in needs["hwtally"] for library in ("libhwloc", "libnghttp2", "libprotobuf-c"))
        assert not re.search("grpc|mpi|sqlite|python", needs["hwtally"])
        assert all(
            part in needs["hwtally-daemon"]
            for part in ("libgrpc", "libpfm", "libsqlite3", "libsystemd", "sysusers")
        )
        assert "slurm" not in needs["hwtally-daemon"]
        assert all(re.search(r"hwtally \(?= \d", needs[name]) for name in SAMPLES if name != "hwtally")
    assert "liblikwid" not in ask_rpm(packages, "hwtally-likwid", "--provides")


def test_the_configuration_is_the_sites(packages):
    assert (
        output_of("dpkg-deb", "--info", deb(packages, "hwtally-daemon"), "conffiles")
        == "/etc/hwtally/accessd.toml\n"
    )
    assert ask_rpm(packages, "hwtally-daemon", "--configfiles") == "/etc/hwtally/accessd.toml\n"


def test_what_was_unpacked_counts_and_names_no_folder_of_the_build(alone, unpacked):
    prefix = unpacked[0] / "usr"
    assert (
        faults(total(stat(replace(alone, prefix=prefix), "-g", "SW", alone.program("work"), "touch=5000")))
        >= 5000
    )
    assert (
        'ExecStart="/usr/sbin/hwtally-accessd"'
        in (prefix / "lib/systemd/system/hwtally-accessd.service").read_text()
    )
    found = alone.execute("grep", "-rlF", "-e", f"{BUILD}/", "-e", "hwtally-packages-", prefix, status=None)
    assert found.stdout == ""


def test_the_clients_alone_need_nothing_of_the_daemons(tmp_path):
    options = ["-DHWTALLY_DAEMON=OFF", "-DHWTALLY_MPI=OFF", "-G", "Ninja"]
    output_of("cmake", "-S", SOURCE, "-B", tmp_path, *options)
    steps = (
        output_of("ninja", "-C", tmp_path, "-t", "commands", "all")
        + (tmp_path / "CMakeCache.txt").read_text()
    )
    assert "-o bin/hwtally " in steps
    assert re.findall(r"grpc\+\+|grpc_cpp|sqlite3|libpfm\.|tomlplusplus|\.pb\.cc", steps) == []
