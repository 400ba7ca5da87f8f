#pragma once

// Finds out whether MPI may be given device pointers. A wrong yes is a segfault, so nothing here
// tries one out.

#include "core/open_mpi.hpp"

#include <halolink/options.hpp>
#include <halolink/route.hpp>

#include <functional>
#include <optional>
#include <string>

namespace halolink::transport {

/// What can be learnt from an MPI without sending anything.
struct MpiFacts {
  /// From `MPI_Get_library_version`.
  std::string version;
  /// `MPIX_Query_cuda_support`; null where MPI has none. MPICH 3.4 aborts in it.
  std::function<bool()> open_mpi_query;
  /// `MPIX_GPU_query_support` for CUDA; null where MPI has none. Empty if the call failed.
  std::function<std::optional<bool>()> mpich_query;
  /// Slow, and only for Open MPI.
  std::function<open_mpi::Parameters()> open_mpi_parameters = [] { return open_mpi::Parameters{}; };
  /// Whether the process has loaded UCX, but not its part for CUDA.
  bool ucx_lacks_cuda = false;
  /// Reads an environment variable.
  std::function<std::optional<std::string>(const char*)> variable;
};

/// The facts of the MPI in this process, which must be initialised.
MpiFacts observe_mpi();

struct MpiAnswer {
  std::optional<bool> aware;  ///< Empty for "cannot tell".
  std::string evidence;
  std::string remedy;  ///< How this vendor's CUDA support is switched on.
};

/// Reads the facts by the rules of the vendor that they name, and of no other.
MpiAnswer ask_mpi(const MpiFacts& facts);

/// CMake's `CUDA_AWARE_MPI`.
Switch built_cuda_awareness();

/// Weighs MPI's answer against the build's choice and the run-time setting that replaces it.
/// Throws if the build says `ON`, MPI says no, and the rank has a GPU.
CudaAwareness decide_cuda_awareness(const MpiAnswer& answer, Switch build,
                                    std::optional<Switch> setting, bool has_gpu);

}  // namespace halolink::transport
