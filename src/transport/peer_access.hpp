#pragma once

// Finds the ranks of a node whose GPUs should not use each other's memory. Results are by rank
// within the node, empty where there is no objection, and the same at both ends of a pair.

#include "core/group.hpp"
#include "device/device.hpp"
#include "memory/node_heap.hpp"

#include <string>
#include <vector>

namespace halolink::transport {

/// Collective. Judges by CUDA's account of the links, and by the PCIe topology. `uuids` are those
/// of the ranks' GPUs. Where a rank cannot see its peer's GPU, NVLink may join them, so they pass.
std::vector<std::string> objections_to_peer_access(const Group& node, const DevicePointer& device,
                                                   const std::vector<std::string>& uuids);

/// Collective. A mapping that a copy can read may still lose a kernel's stores. So each rank's
/// kernel stores a word and a flag in each block that it has mapped, as a plan's does, and the
/// owner's kernel looks for them for a limited time. It overwrites the start of the blocks.
std::vector<std::string> try_remote_stores(const Group& node, const DevicePointer& device,
                                           const memory::NodeBlocks& blocks);

}  // namespace halolink::transport
