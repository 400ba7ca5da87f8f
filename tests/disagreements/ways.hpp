#pragma once

// The ways in which a plan's host, and not its GPU, is the one that waits for a peer. Only then is
// a mistake an exception. On a GPU it ends the job, which `tests/endings` checks.

#include "support/errors.hpp"
#include "support/field.hpp"
#include "support/routes.hpp"

#include <functional>
#include <string>
#include <vector>

namespace halolink::test {

struct Way {
  std::string name;
  Options options;
  MemoryKind memory;
};

inline Way host_plans_on(Route route) {
  Options options = options_for({route});
  options.memory = Memory::host;
  options.staging = 64 * kib;
  return {concat("host plans on ", to_string(route)), options, MemoryKind::pageable};
}

inline std::vector<Way> ways_of_waiting() {
  std::vector<Way> ways{host_plans_on(Route::shared), host_plans_on(Route::staged)};
  if (!backend().has_device()) return ways;
  for (const RouteMix& mix : single_routes()) {
    Options options = mix.with_staging(64 * kib).options();
    // Without a helper thread the hosts meet before a stream waits.
    if (mix.only_enqueues() && has_helper_thread()) options.stream_waits = false;
    ways.push_back({"device plans on " + mix.name, options, MemoryKind::device});
  }
  return ways;
}

/// Collective. Runs `body` on ranks 0 and 1 alone, with a new communicator of those two for each
/// way.
inline void with_a_pair(const std::vector<Way>& ways,
                        const std::function<void(Communicator, const Way&)>& body) {
  MPI_Comm pair = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, my_rank() < 2 ? 0 : MPI_UNDEFINED, 0, &pair);
  for (const Way& way : ways) {
    INFO(way.name);
    if (pair != MPI_COMM_NULL) body(Communicator(pair, way.options), way);
    barrier();
  }
  if (pair != MPI_COMM_NULL) MPI_Comm_free(&pair);
}

inline int other_rank() { return 1 - my_rank(); }

/// A ring of ranks, with two rows of `width` cells each.
inline Domain ring_of_rows(const Communicator& comm, std::int64_t width = 8) {
  const std::vector<bool> periodic = {false, true};
  return {Grid::adopt(comm, {0, 2 * comm.rank()}, {width, 2}, periodic), periodic};
}

}  // namespace halolink::test
