#pragma once

// Runs a test's body once for each way of routing that the backend and the rank count allow.

#include "support/catch.hpp"
#include "support/job.hpp"

#include <halolink/communicator.hpp>

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace halolink::test {

/// A communicator's options on every rank, and the routes that should come of them.
struct RouteMix {
  /// Also the key under which its communicator is kept.
  std::string name;
  /// Rank r takes list `r % size()`. An empty list leaves the choice to the library.
  std::vector<std::vector<Route>> lists = {{}};
  int nodes = 1;
  /// This rank's MPI is not CUDA-aware, even if the others' is.
  std::optional<int> unaware_rank = std::nullopt;
  bool stream_waits = true;
  /// Simulated only: false stands for ranks that share a GPU without MPS.
  bool side_by_side = true;
  std::optional<std::size_t> staging = std::nullopt;

  /// This rank's.
  Options options() const;
  /// Worked out from the rules alone, without asking the library.
  Route expected_route(int peer, Traffic traffic) const;
  /// Whether every pair of ranks has `ipc` or `shared`, and streams may wait for peers.
  bool only_enqueues() const;
  /// Whether every rank can capture a plan with any peers, and `allreduce`.
  bool captures() const;
  bool has_nccl() const;
  RouteMix with_staging(std::size_t bytes) const;
};

/// Allows that one route. Between GPUs without peer access, `shared` stands in for `ipc`.
RouteMix forced(Route route);
/// The library's own choice.
RouteMix unforced();

/// The library's own choice, with the ranks on so many nodes.
RouteMix on_nodes(int nodes);

/// Each route that can work here, forced.
std::vector<RouteMix> single_routes();
/// Those, and the default, several routes at once, and the other ways of waiting.
std::vector<RouteMix> all_mixes();
/// Mixes in which a graph needs the proxy. None without a helper thread, or on a single rank.
std::vector<RouteMix> proxied_mixes();
/// Mixes with the route `nccl`. None without NCCL, or on a single rank.
std::vector<RouteMix> nccl_mixes();
/// `single_routes` with little staging, so that modest messages take many chunks.
std::vector<RouteMix> cramped_routes();

/// Collective the first time, and then kept, since building one is slow on a GPU. A test must leave
/// no message unreceived on it.
const Communicator& communicator_for(const RouteMix& mix);

/// Collective. Besides running `body`, it checks that the routes read back are the expected ones,
/// and that MPI saw no device pointer unless one of them is `gpudirect`. Ranks leave each round
/// together.
void with_each(const std::vector<RouteMix>& mixes,
               const std::function<void(const Communicator&, const RouteMix&)>& body);
void with_each(const std::vector<RouteMix>& mixes,
               const std::function<void(const Communicator&)>& body);

}  // namespace halolink::test

template <>
struct Catch::StringMaker<halolink::Route> {
  static std::string convert(halolink::Route route) { return halolink::to_string(route); }
};
