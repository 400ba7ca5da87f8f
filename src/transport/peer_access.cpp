#include "transport/peer_access.hpp"

#include "core/numbers.hpp"
#include "device/resources.hpp"
#include "device/waits.hpp"
#include "placement/topology.hpp"

#include <algorithm>
#include <set>
#include <utility>

namespace halolink::transport {
namespace {

/// A block holds one for each rank of the node. The owner's own holds the word that it sends.
struct TrialSlot {
  std::uint64_t word;
  std::uint64_t flag;
  std::uint64_t seen;
  std::uint32_t outcome;
};

TrialSlot* slot_in(const memory::Span& block, int rank) {
  return reinterpret_cast<TrialSlot*>(block.data) + rank;
}

device::FlaggedCopy copy_of_word(std::uint64_t* to, const std::uint64_t* from, std::uint64_t stamp,
                                 TrialSlot* own) {
  device::FlaggedCopy copy{reinterpret_cast<std::byte*>(to),
                           reinterpret_cast<const std::byte*>(from), sizeof(*to)};
  copy.stamp = stamp;
  copy.outcomes = &own->outcome;
  return copy;
}

}  // namespace

std::vector<std::string> objections_to_peer_access(const Group& node, const DevicePointer& device,
                                                   const std::vector<std::string>& uuids) {
  std::vector<std::string> objections(node.size());
  std::string own_pci;
  std::vector<int> over_pcie;
  node.together([&] {
    device::Driver& driver = device::driver();
    for (int ordinal = 0; device != nullptr && ordinal < driver.count(); ++ordinal) {
      const device::Identity gpu = driver.identify(ordinal);
      if (ordinal == device->ordinal()) own_pci = gpu.pci;
      for (int peer = 0; peer < node.size(); ++peer) {
        if (uuids[peer] != gpu.uuid || ordinal == device->ordinal()) continue;
        const device::PeerAccess access = driver.peer_access(device->ordinal(), ordinal);
        if (access == device::PeerAccess::without_atomics) over_pcie.push_back(peer);
        if (access == device::PeerAccess::absent) objections[peer] = "the GPUs have no peer access";
      }
    }
  });
  if (node.any(!over_pcie.empty())) {
    // One rank reads the topology, and judges all pairs.
    const std::vector<std::string> addresses = node.gather_lists(own_pci);
    std::vector<char> suits;
    node.together([&] {
      if (node.rank() != 0) return;
      const placement::Topology topology = placement::discover_topology();
      const std::set<std::string> in_use(addresses.begin(), addresses.end());
      const auto gpus = static_cast<int>(in_use.size() - in_use.count(""));
      for (const std::string& one : addresses) {
        for (const std::string& other : addresses)
          suits.push_back(static_cast<char>(topology.suits_peer_access(one, other, gpus)));
      }
    });
    suits = node.broadcast(suits, 0);
    for (const int peer : over_pcie) {
      if (suits[static_cast<std::size_t>(node.rank()) * node.size() + peer] != 0) continue;
      objections[peer] =
          "the GPUs reach each other only through a PCIe host bridge, where peer access may be "
          "slow or unreliable. List ipc in HALOLINK_ROUTES to use it all the same";
    }
  }
  return memory::agree_on(node, objections);
}

std::vector<std::string> try_remote_stores(const Group& node, const DevicePointer& device,
                                           const memory::NodeBlocks& blocks) {
  const memory::Span& own = blocks.spans[node.rank()];
  const std::vector<std::uint64_t> tokens = node.gather(random_token());
  std::vector<int> peers;
  for (int peer = 0; peer < node.size(); ++peer) {
    const std::size_t needed = (std::max(peer, node.rank()) + 1) * sizeof(TrialSlot);
    if (peer != node.rank() && blocks.errors[peer].empty() &&
        std::min(own.bytes, blocks.spans[peer].bytes) >= needed) {
      peers.push_back(peer);
    }
  }

  std::vector<std::string> errors = blocks.errors;
  const auto on_gpu = [&](const auto& enqueue) {
    if (peers.empty()) return;
    try {
      const device::OwnedStream stream = device::make_stream(device);
      const device::Scope scope(device.get());
      try {
        enqueue(stream.get());
      } catch (const Error&) {
        device::wait_for_stream(*device, node.settings(), stream.get());  // The blocks are reused.
        throw;
      }
      device::wait_for_stream(*device, node.settings(), stream.get());
    } catch (const Error& error) {
      for (const int peer : std::exchange(peers, {})) errors[peer] = cause_of(error);
    }
  };
  on_gpu([&](Stream stream) {
    std::uint64_t* word = &slot_in(own, node.rank())->word;
    device->copy(word, &tokens[node.rank()], sizeof(*word), stream);
    for (const int peer : peers) {
      TrialSlot* theirs = slot_in(blocks.spans[peer], node.rank());
      device::FlaggedCopy store =
          copy_of_word(&theirs->word, word, tokens[node.rank()], slot_in(own, peer));
      store.stamped = &theirs->flag;
      device->copy_with_flags(store, stream);
    }
  });
  errors = memory::agree_on(node, errors);  // After this, every store should have landed.
  std::vector<std::uint64_t> seen(node.size());
  on_gpu([&](Stream stream) {
    for (const int peer : peers) {
      TrialSlot* slot = slot_in(own, peer);
      device::FlaggedCopy load = copy_of_word(&slot->seen, &slot->word, tokens[peer], slot);
      load.awaited = &slot->flag;
      device->copy_with_flags(load, stream);
    }
    for (const int peer : peers)
      device->copy(&seen[peer], &slot_in(own, peer)->seen, sizeof(seen[peer]), stream);
  });
  for (const int peer : peers) {
    if (seen[peer] == tokens[peer] || !errors[peer].empty()) continue;
    errors[peer] =
        "a kernel's stores into the peer's memory did not arrive. An IOMMU, or the Access Control "
        "Services of PCIe, may be blocking them.";
  }
  return memory::agree_on(node, errors);
}

}  // namespace halolink::transport
