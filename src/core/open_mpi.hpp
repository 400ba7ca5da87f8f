#pragma once

// What Open MPI does not say of itself through MPI's own calls.

#include <optional>
#include <string>
#include <string_view>

namespace halolink::open_mpi {

/// The settings that decide whether it takes device pointers. Each is empty if it is unknown.
struct Parameters {
  std::optional<bool> cuda_support;  ///< `opal_cuda_support`.
  std::optional<std::string> pml;
};

/// Reads them through MPI_T, once, which takes a moment. MPI must be running.
Parameters read_parameters();

/// Whether a value of the setting `pml`, such as "ob1" or "^ucx", lets it choose UCX.
bool may_choose_ucx(std::string_view pml);

/// Whether the process has loaded a library whose file name begins with `name`.
bool has_loaded(std::string_view name);

/// Whether this is Open MPI with a UCX that was built without threads. If it is asked for
/// `MPI_THREAD_MULTIPLE`, it silently takes a slower network instead. It works before `MPI_Init`.
bool loses_ucx_with_threads();

}  // namespace halolink::open_mpi
