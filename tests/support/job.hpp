#pragma once

// What every test of one run shares. `main` sets it up.

#include "simulated/driver.hpp"
#include "support/backend.hpp"

#include <halolink/options.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

namespace halolink::test {

constexpr std::size_t kib = 1024;
constexpr std::size_t mib = 1024 * kib;

struct Job {
  int rank = 0;
  int size = 1;
  /// Null unless the backend is the simulated one.
  simulated::Driver* simulation = nullptr;
  std::unique_ptr<Backend> backend;
  /// Ordered with no other stream. `Block` works on it.
  SharedStream side_stream;
  std::vector<int> gpu_of_rank;  ///< On the simulated backend.
  /// Whether MPI takes this backend's device pointers.
  bool cuda_aware_mpi = false;
  /// Whether the route `nccl` is among those in `routes.hpp`.
  bool uses_nccl = false;
  bool has_one_core = false;  ///< With `--one-core`.
  /// With `--toy-transport`: the route that takes the place of the usual ones in `routes.hpp`.
  std::optional<Route> toy_route;
  /// The first seed of the random tests, and how many they try.
  std::uint64_t seed = 1;
  int cases = 1;
  /// Where the stress test stops. 0 stands for a quick run, and for no limit.
  std::uint64_t operations = 0;
  std::chrono::duration<double> time_limit{0};
  /// Set once the tests are over, if the `Environment` has started MPI.
  bool environment_finalizes = false;
  /// Destroyed after `MPI_Finalize`.
  std::vector<std::shared_ptr<void>> survivors;
};

Job& job();

inline int my_rank() { return job().rank; }
inline int rank_count() { return job().size; }
inline int last_rank() { return rank_count() - 1; }
/// The neighbours in a ring of all ranks.
inline int next_rank() { return (my_rank() + 1) % rank_count(); }
inline int previous_rank() { return (my_rank() + last_rank()) % rank_count(); }

inline Backend& backend() { return *job().backend; }
inline SharedStream new_stream() { return backend().make_stream(StreamKind::non_blocking); }
/// Keeps the stream busy for a while.
inline void delay(Stream stream, int milliseconds) {
  backend().hold(stream, nullptr, std::chrono::milliseconds(milliseconds));
}

/// For tests tagged `[simulated]`.
simulated::Driver& simulation();

/// The simulated hardware, with a hardware queue for each stream.
simulated::Hardware with_separate_queues();
/// Whether the ranks are on simulated GPUs that cannot map each other's memory.
bool lacks_peer_access();

/// Whether MPI runs with `MPI_THREAD_MULTIPLE`, and the library therefore with a helper thread.
bool has_helper_thread();
/// Collective. Whether a call on a node returns before the peers have made theirs. The threads of
/// the real NCCL count as the application's.
bool hosts_run_ahead();

/// `MPI_Barrier` over all ranks: the application's own, which the library does not see.
void barrier();
/// Collective.
std::size_t sum_over_ranks(std::size_t value);

/// Options that allow these routes, or all, whatever `CUDA_AWARE_MPI` the build has. MPI is
/// declared CUDA-aware only where `gpudirect` is named and can work.
Options options_for(const std::vector<Route>& routes = {});

}  // namespace halolink::test
