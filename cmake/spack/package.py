"""The recipe for Spack 1.0 and later. It builds a local checkout; see docs/installing.md."""

import os
from typing import List

from spack.package import depends_on, license, variant, version
from spack_repo.builtin.build_systems.cmake import CMakePackage
from spack_repo.builtin.build_systems.cuda import CudaPackage


# The bases have no types where Spack is not installed.
class Halolink(CMakePackage, CudaPackage):  # type: ignore[misc]
    """Moves GPU arrays and halos between MPI ranks."""

    # `spack dev-build` needs no archive. The target `package_source` makes this one.
    url = f"file://{os.getcwd()}/halolink-0.2.0.tar.gz"
    manual_download = True

    license("BSD-3-Clause")

    version("0.2.0")

    # CudaPackage adds `cuda` and `cuda_arch`.
    variant("fortran", default=False, description="Build the Fortran module")
    variant("shared", default=True, description="Build shared libraries")
    variant("apps", default=True, description="Build the samples and tools")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("fortran", type="build", when="+fortran")
    depends_on("cmake@3.22:", type="build")

    depends_on("mpi@3.1:")
    depends_on("hwloc@2:")
    depends_on("cuda@12:", when="+cuda")
    depends_on("cli11@2:", when="+apps")
    depends_on("nlohmann-json@3.9:", type="build", when="+apps")

    def cmake_args(self) -> List[str]:
        arguments = [
            self.define_from_variant("BUILD_SHARED_LIBS", "shared"),
            self.define_from_variant("HALOLINK_BUILD_APPS", "apps"),
            self.define_from_variant("HALOLINK_CUDA", "cuda"),
            self.define_from_variant("HALOLINK_FORTRAN", "fortran"),
            self.define("HALOLINK_BUILD_TESTS", False),
            self.define("Hwloc_ROOT", self.spec["hwloc"].prefix),
        ]
        # With `cuda_arch=none`, halolink covers every GPU that the toolkit knows.
        if self.spec.satisfies("+cuda") and not self.spec.satisfies("cuda_arch=none"):
            architectures = self.spec.variants["cuda_arch"].value
            arguments.append(self.define("CMAKE_CUDA_ARCHITECTURES", architectures))
        # Cray MPICH takes device pointers only if its GPU transport layer is linked, though no
        # symbol of that is used.
        if self.spec.satisfies("+cuda ^cray-mpich"):
            layer = self.spec["cray-mpich"].package.gtl_lib
            flags = ["-Wl,--no-as-needed", *layer.get("ldflags", []), *layer.get("ldlibs", [])]
            for kind in ("EXE", "SHARED"):
                arguments.append(self.define(f"CMAKE_{kind}_LINKER_FLAGS", " ".join(flags)))
        return arguments
