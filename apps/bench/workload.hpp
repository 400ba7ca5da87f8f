#pragma once

#include "bench/measure.hpp"
#include "common/executor.hpp"

#include <halolink/halo.hpp>

#include <mpi.h>

#include <cstddef>
#include <memory>
#include <vector>

namespace bench {

/// A halo exchange in plain MPI and CUDA, as people write them without halolink.
class Baseline {
 public:
  Baseline() = default;
  Baseline(const Baseline&) = delete;
  Baseline& operator=(const Baseline&) = delete;
  virtual ~Baseline() = default;

  /// Collective. Work queued afterwards sees the new ghosts.
  virtual void exchange() = 0;
};

/// Arrays with ghosts, and the ways to fill them. It must outlive the plans and baselines that it
/// makes, and making one is collective.
class Workload : public Payload {
 public:
  /// The bytes that an exchange delivers to this rank.
  virtual std::size_t ghost_bytes() const = 0;
  virtual std::vector<halolink::Array> arrays() const = 0;

  virtual halolink::Halo plan(const halolink::Communicator& comm) const = 0;
  /// What most codes do. Null if that is `tuned`, or if there is no baseline.
  virtual std::unique_ptr<Baseline> typical(MPI_Comm /*comm*/) const { return nullptr; }
  /// The best by hand. MPI is given memory in `mpi_space`; `pinned` costs one more copy each way,
  /// and suits any MPI. Null if there is no baseline.
  virtual std::unique_ptr<Baseline> tuned(MPI_Comm /*comm*/, app::Space /*mpi_space*/) const {
    return nullptr;
  }
};

}  // namespace bench
