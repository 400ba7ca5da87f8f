#pragma once

// Which rank of a node gets which GPU. Everything here is a pure function.

#include "device/device.hpp"
#include "placement/topology.hpp"

#include <halolink/options.hpp>

#include <optional>
#include <string>
#include <vector>

namespace halolink::placement {

/// How far from a GPU the farthest of a rank's CPUs is.
enum class Distance {
  same_numa_node,
  same_package,
  remote,
  unbound,  ///< The rank may run on any CPU, and some are nearer than others.
  unknown,  ///< The topology does not say where the GPU is.
};

/// Such as `same NUMA node`.
const char* to_string(Distance distance);

/// Empty `cpus` stand for an unbound rank, here and below.
Distance distance(const Topology& topology, const CpuSet& cpus, const std::string& pci);

/// A GPU that a rank must take whatever its distance, by its ordinal in that rank's process.
struct FixedGpu {
  int ordinal = 0;
  std::string reason;
};

/// The GPU that `choice` selects for a rank that sees `gpu_count` GPUs, at least one, of which
/// `current` is current. Empty for `nearest`. Throws if a list names a GPU that it does not see.
std::optional<FixedGpu> fixed_gpu_for(const DeviceChoice& choice, int local_rank, int local_size,
                                      int gpu_count, int current);

struct Rank {
  CpuSet cpus;
  std::vector<device::Identity> gpus;  ///< Those that it sees, by ordinal.
  std::optional<FixedGpu> fixed_gpu;   ///< If set, the other ranks are placed around it.
};

struct Assignment {
  std::optional<int> ordinal;  ///< Indexes `Rank::gpus`. Empty if the rank sees no GPU.
  Distance distance = Distance::unknown;
  int ranks_on_device = 0;
  std::string reason;
};

/// Assigns GPUs to all ranks of a node. It first balances the loads as far as visibility allows,
/// then minimizes the total distance, and then gives each rank in turn the first GPU in PCI order.
std::vector<Assignment> place(const Topology& topology, const std::vector<Rank>& ranks);

/// `place` for some of a node's ranks, whose local ranks are `slots` out of `local_size`. It
/// assumes that the others are unbound and see the GPUs of the first, so that each part of the node
/// comes to much the same map. `ranks_on_device` counts only `ranks`.
std::vector<Assignment> place_among(const Topology& topology, const std::vector<Rank>& ranks,
                                    const std::vector<int>& slots, int local_size);

/// `place` for ranks on these CPUs that all see every GPU, so that an ordinal indexes
/// `topology.gpus`. Throws for a CPU that is not in the topology.
std::vector<Assignment> what_if(const Topology& topology, const std::vector<CpuSet>& rank_cpus,
                                const DeviceChoice& choice = DevicePolicy::nearest);

/// If ranks share a GPU while another is idle, a warning with the remedy. Otherwise empty.
std::string idle_gpu_warning(const Topology& topology, const std::vector<Rank>& ranks,
                             const std::vector<Assignment>& assignments);

}  // namespace halolink::placement
