# ruff: noqa: F403, F405
from pathlib import Path

from spack.package import *
from spack_repo.builtin.build_systems.cmake import CMakePackage


class Hwtally(CMakePackage):
    """Hardware counters, profiles, topology, pinning, benchmarks and job monitoring for Linux nodes."""

    git = Path(__file__).resolve().parents[5].as_uri()

    version("main", branch="main")

    variant("daemon", default=True, description="Build the daemon; without it, counting needs the site's")
    variant("mpi", default=False, description="Measure MPI's message costs in a calibration")
    variant("slurm", default=False, description="Build the plugin for Slurm")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("cmake@3.25:", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("python@3.10:", type="build")
    depends_on("cli11@2:", type="build")
    depends_on("fmt@9:10", type="build")
    depends_on("nlohmann-json@3.11:", type="build")
    depends_on("utf8cpp", type="build")
    depends_on("elfutils")
    depends_on("hwloc@2.2:2")
    depends_on("libmicrohttpd")
    depends_on("nghttp2")
    depends_on("protobuf-c")
    depends_on("mpi", when="+mpi")
    depends_on("slurm", when="+slurm")
    with when("+daemon"):
        depends_on("grpc@1.50:1.54 +shared")
        depends_on("libpfm4")
        depends_on("protobuf@3.21:21")  # Spack has called these releases both 3.21 and 21
        depends_on("sqlite@3.24:")
        depends_on("tomlplusplus")

    requires("platform=linux")
    conflicts("%gcc@:11")

    def cmake_args(self) -> list[str]:
        return [
            self.define("HWTALLY_UNITY", True),
            self.define_from_variant("HWTALLY_DAEMON", "daemon"),
            self.define_from_variant("HWTALLY_MPI", "mpi"),
        ]
