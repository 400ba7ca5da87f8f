#pragma once

#include <halolink/export.h>
#include <halolink/options.hpp>
#include <halolink/placement.hpp>

#include <memory>

namespace halolink {

/// Starts MPI, unless the application has, and picks this rank's GPU. Optional: the rest of the
/// library works after a plain `MPI_Init` as well.
class HALOLINK_API Environment {
 public:
  /// Collective over `MPI_COMM_WORLD`. Asks for `MPI_THREAD_MULTIPLE`, but accepts a lower level.
  /// It asks for `MPI_THREAD_SERIALIZED` if Open MPI would otherwise give up UCX. It picks the GPU
  /// before it starts MPI if only one is visible, under `halolink-bind`, or with
  /// `Options::early_device`. Otherwise it picks afterwards, when the ranks can choose together.
  Environment(int& argc, char**& argv, const Options& options = {});
  /// The same, for a program that has no arguments to pass to MPI.
  explicit Environment(const Options& options = {});

  /// Finalizes MPI if this object started it. It does not while an exception unwinds, so that the
  /// launcher ends the job and no peer is left waiting.
  ~Environment();

  /// The object that is moved to becomes responsible for finalizing MPI. Assignment first does what
  /// the destructor does.
  Environment(Environment&& other) noexcept;
  Environment& operator=(Environment&& other) noexcept;
  Environment(const Environment&) = delete;
  Environment& operator=(const Environment&) = delete;

  /// What `select_device` decided.
  const Placement& placement() const { return placement_; }

 private:
  class MpiLifetime;
  Environment(int* argc, char*** argv, const Options& options);

  std::unique_ptr<MpiLifetime> mpi_;
  Placement placement_;
};

}  // namespace halolink
