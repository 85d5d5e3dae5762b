"""The recipe for Spack 1.0 and later. write_recipes.sh fills in the release."""
from typing import List

from spack_repo.builtin.build_systems.autotools import AutotoolsPackage

from spack.package import conflicts, depends_on, extends, license, requires, variant, version


class LitlNg(AutotoolsPackage):
    """Traces MPI, OpenMP, threads, I/O, CPU time and allocations in unmodified programs.
    It has the interface of LiTL 0.1."""

    license("BSD-2-Clause")

    version("@VERSION@", url="@URL@", sha256="@SHA256@")

    variant("hwloc", default=True, description="Record the topology")
    variant("libdeflate", default=True, description="Read compressed debug files faster")
    variant("libdw", default=True, description="Name the frames of stacks")
    variant("libedit", default=True, description="Edit lines in litl_heap shell")
    variant("libiberty", default=True, description="Demangle the names of more languages")
    variant("libpng", default=True, description="Draw with litl_heap bitmap")
    variant("mpi", default=True, description="Trace MPI, and build the commands for mpirun")
    variant("otf2", default=True, description="Export OTF2")
    variant("python", default=True, description="Build the Python package")
    variant("tinfo", default=True, description="Redraw the screen in watch")
    variant("zlib", default=True, description="Write gzipped exports")
    variant("zstd", default=True, description="Write and read compressed traces")

    requires("platform=linux")
    conflicts("~zlib", when="+libdw", msg="reading debug files needs zlib")

    depends_on("c", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("hwloc@2.5:", when="+hwloc")
    depends_on("libdeflate", when="+libdeflate")
    depends_on("elfutils@0.171:", when="+libdw")
    depends_on("libedit", when="+libedit")
    depends_on("libiberty+pic", when="+libiberty")
    depends_on("libpng@1.6.22:", when="+libpng")
    depends_on("mpi@3:", when="+mpi")
    depends_on("otf2@3:", when="+otf2")
    depends_on("python@3.9:", type=("build", "link", "run"), when="+python")
    depends_on("ncurses+termlib", when="+tinfo")
    depends_on("zlib-api", when="+zlib")
    depends_on("zstd@1.3:", when="+zstd")

    extends("python", when="+python")

    # Spack writes module files of its own.
    install_targets = ["install", "modulefiledir="]

    def configure_args(self) -> List[str]:
        names = "hwloc libdeflate libdw libedit libiberty libpng mpi otf2 python tinfo zlib zstd".split()
        args = [arg for name in names for arg in self.with_or_without(name)]
        if self.spec.satisfies("+mpi"):
            # Otherwise configure also builds for the MPIs of the system.
            args += [f"MPICC={self.spec['mpi'].mpicc}", "MORE_MPICC="]
        if self.spec.satisfies("+python"):
            python = self.spec["python"]
            args += [f"PYTHON={python.command.path}", f"PYTHONDIR={self.module.python_platlib}"]
        return args
