#pragma once

#include <halolink/route.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace halolink::transport {

constexpr std::size_t most_routes = 8;

/// What each rank tells all others about itself when a communicator is built.
struct PeerInfo {
  int rank = 0;
  int node = 0;  ///< The lowest rank on its node.
  int rank_in_node = 0;
  int node_size = 1;
  bool has_device = false;
  bool cuda_aware = false;
  bool checks_calls = false;
  /// Whether a thread of its own answers packets over MPI, even if it has no request pending.
  bool has_mpi_helper = false;
  bool may_have_proxy = false;
  bool stream_waits = true;
  /// Its setting `routes`. An empty list allows every route.
  std::uint8_t listed_count = 0;
  std::array<Route, most_routes> listed{};
  /// The sizes of its staging slots.
  std::size_t host_slot_bytes = 0;
  std::size_t device_slot_bytes = 0;

  std::size_t slot_bytes(bool on_device) const {
    return on_device ? device_slot_bytes : host_slot_bytes;
  }
};

/// Begins the reason against a route that a pair has tried.
constexpr const char* failed_trial = "it was tried and failed: ";

/// The routes that set-up has ruled out for a pair of ranks, each with the reason.
using TrialErrors = std::map<Route, std::string>;
/// The same for each peer on this node, by its rank within the node.
using NodeErrors = std::vector<TrialErrors>;

/// All that the choice of a route depends on. Both ends of a pair make the same choice from it.
struct Pair {
  const PeerInfo& mine;
  const PeerInfo& theirs;
  const TrialErrors& errors;
  const std::string& own_awareness;  ///< `CudaAwareness::reason` of this rank, to be quoted.

  /// Whether either rank has named its routes, which overrules halolink's caution.
  bool has_list() const { return mine.listed_count > 0 || theirs.listed_count > 0; }
};

}  // namespace halolink::transport
