#pragma once

// What placement needs to know of a node, as plain data.

#include "placement/cpu_set.hpp"

#include <optional>
#include <string>
#include <vector>

namespace halolink::placement {

/// Where a GPU is plugged in. Its MIG instances share the entry.
struct GpuLocality {
  std::string pci;      ///< Lower case, as in `0000:44:00.0`.
  CpuSet cpus;          ///< Those of its NUMA node, or of all the nodes that it may be on.
  CpuSet package_cpus;  ///< Includes `cpus`.
  std::optional<int> numa_node;
  std::string network_device;    ///< The nearest, RDMA devices first. Empty if there is none.
  std::optional<int> rdma_port;  ///< The port to use, if `network_device` is an RDMA device.
  /// An RDMA adapter that is down, and that is at least as near as `network_device`.
  std::string adapter_down;
  /// Alike for GPUs that reach each other through PCIe switches, and not through a host bridge.
  std::string root_port;
};

struct Topology {
  CpuSet cpus;                    ///< All of the node's, also those that a cgroup withholds.
  CpuSet allowed_cpus;            ///< Those that the discovering process's cgroup allows.
  std::vector<CpuSet> cores;      ///< In hwloc's logical order, so adjacent cores are close.
  std::vector<GpuLocality> gpus;  ///< NVIDIA's display and 3-D devices, in PCI order.
  bool has_amd_cpus = false;

  /// For an address that is not among `gpus`, an entry with every member empty.
  const GpuLocality& locality_of(const std::string& pci) const;
  /// Whether PCIe carries peer access well between two of the `gpus_in_use`. Through a host bridge
  /// it may be slow or lose data. This is NCCL's rule, which trusts AMD's bridges with one pair.
  /// GPUs that are not in the topology pass.
  bool suits_peer_access(const std::string& pci, const std::string& other, int gpus_in_use) const;
};

/// Reads what `lstopo node.xml` wrote. Throws if the file is unreadable or holds no topology.
Topology load_topology(const std::string& xml_path);

/// This node, or an empty topology if hwloc fails. It reads much of `/sys`, so let one rank of a
/// node call it. It touches no GPU, and leaves the thread's binding alone.
Topology discover_topology();

}  // namespace halolink::placement
