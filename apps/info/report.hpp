#pragma once

// What halolink-info knows of a job, as plain data. A survey or a what-if fills it in; advice,
// text and JSON are pure functions of it.

#include "placement/policy.hpp"

#include <halolink/route.hpp>

#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

namespace info {

using halolink::Route;
using halolink::placement::Distance;

/// The largest job whose routes are kept pair by pair.
constexpr int largest_matrix = 16;

struct Gpu {
  std::optional<int> ordinal;  ///< Empty in a what-if, like the UUID.
  std::string name;
  std::string uuid;
  std::string pci;
  std::optional<int> numa_node;
  std::string network_device;
  std::vector<int> cpus;          ///< Those beside it.
  std::string adapter_down = {};  ///< See `placement::GpuLocality`.

  /// Tells it from the node's other GPUs. MIG instances share a PCI address.
  const std::string& key() const { return uuid.empty() ? pci : uuid; }
};

/// Where a peer is, nearest first.
enum class Reach { same_gpu, same_node, other_node };

/// What a pair of ranks does. It names neither, so that pairs that are alike compare equal.
struct Link {
  Reach reach = Reach::other_node;
  Route send = Route::staged;
  Route halo = Route::staged;
  Route host = Route::staged;
  /// Such as `not ipc: the peer is on another node`.
  std::vector<std::string> reasons;

  bool operator<(const Link& other) const {
    return std::tie(reach, send, halo, host, reasons) <
           std::tie(other.reach, other.send, other.halo, other.host, other.reasons);
  }
};

/// The peers to which one rank has the same link.
struct Peers {
  Link link;
  int count = 0;
  std::vector<int> lowest;  ///< At most `largest_matrix` of them.
};

/// One rank's share of the report. Its size does not grow with the job.
struct Rank {
  int rank = 0;
  int node = 0;  ///< The lowest rank on its node.
  std::string host;
  std::vector<int> cpus;  ///< OS indices, ascending. Empty if none were named.
  std::optional<Gpu> gpu;
  std::vector<Gpu> other_gpus;  ///< Those that it sees and was not given.
  Distance distance = Distance::unknown;
  int ranks_on_gpu = 0;
  std::string reason;  ///< The mapper's.

  /// Empty in a what-if.
  std::optional<halolink::CudaAwareness> cuda_aware;
  bool time_slices = false;
  std::string ipc_fault;  ///< Why `ipc` failed with a peer on the node, if it did.
  /// Whether graphs can hold a whole step, and what that needs. Empty without a GPU.
  std::string graphs;
  std::vector<Peers> peers;
  /// What the library threw during set-up, and would throw in an application.
  std::vector<std::string> errors;
};

struct Versions {
  std::string halolink;
  std::string hwloc;
  std::string mpi;  ///< Empty in a what-if, like the rest.
  std::string cuda_runtime;
  std::string cuda_driver;
  std::string built_cuda_aware_mpi;
};

struct Report {
  Versions versions;
  std::string topology_file;  ///< Of a what-if.
  std::vector<Rank> ranks;    ///< In rank order, and never empty.
  /// Rank 0's variables that configure halolink, MPI, its network and CUDA.
  std::map<std::string, std::string> environment = {};
};

enum class Outcome { passed, skipped, failed };

/// What `--check` found for one route.
struct Verdict {
  Route route = Route::self;
  Outcome outcome = Outcome::skipped;
  std::string detail;
};

constexpr const char* name_of(Reach reach) {
  if (reach == Reach::same_gpu) return "same GPU";
  return reach == Reach::same_node ? "same node" : "other node";
}

constexpr const char* name_of(Outcome outcome) {
  if (outcome == Outcome::passed) return "passed";
  return outcome == Outcome::skipped ? "skipped" : "failed";
}

}  // namespace info
