#pragma once

#include "core/numbers.hpp"
#include "device/waits.hpp"
#include "memory/node_heap.hpp"
#include "transport/channel.hpp"
#include "transport/comm_context.hpp"

#include <cstring>

namespace halolink::transport {

/// Each rank has one block that its peers map. It holds a doorbell for each link, and then the
/// inboxes of each link, into which the peer packs.
class MappedChannel final : public Channel {
 public:
  static std::size_t block_bytes(const ChannelSpec& spec) {
    std::size_t bytes = doorbell_bytes(spec.links.size());
    for (const Link* link : spec.links) bytes += inbox_bytes(*link);
    return bytes;
  }

  MappedChannel(CommContext& context, const ChannelSpec& spec, memory::NodeBlocks blocks)
      : Channel(context, spec), blocks_(std::move(blocks.spans)) {
    resources().lease = std::move(blocks.lease);
  }

  void allocate() override {
    if (links().empty()) return;
    const memory::Span& block = blocks_[context().node().rank()];
    const std::size_t doorbells = doorbell_bytes(links().size());
    std::size_t doorbell = 0;
    std::size_t inbox = doorbells;
    for (Link* link : links()) {
      link->own_doorbell = block.from(doorbell);
      link->inbox = {block.from(inbox), static_cast<std::int64_t>(link->in_capacity)};
      link->address = {static_cast<std::int64_t>(doorbell), static_cast<std::int64_t>(inbox),
                       link->inbox.to_odd};
      if (spec().is_device_plan && !in_device_memory() && is_large(*link)) {
        link->device_outbox = take_buffer(true, link->capacity());
      }
      doorbell += line_bytes;
      inbox += inbox_bytes(*link);
    }
    (in_device_memory() ? resources().use.device : resources().use.host) += block.bytes;
    if (!in_device_memory()) {
      std::memset(block.data, 0, doorbells);
      return;
    }
    const std::vector<std::byte> zeros(links().front()->has_flagged_buffers ? inbox : doorbells);
    device::copy_and_wait(context().device(), context().settings(), block.data, zeros.data(),
                          zeros.size());
    resources().device_doorbells = block;
    resources().device_doorbells.bytes = doorbells;
  }

  void connect(Link& link, const LinkAddress& peer) override {
    const auto [doorbell, inbox, to_odd] = peer;
    const memory::Span& block = blocks_[context().router().info(link.peer).rank_in_node];
    link.peer_doorbell = block.from(doorbell);
    link.outbox = {block.from(inbox), to_odd};
  }

 private:
  /// Different ranks write the doorbells, so each has a cache line of its own.
  static constexpr std::size_t line_bytes = 128;

  static std::size_t inbox_bytes(const Link& link) {
    return 2 * link.in_capacity * (link.has_flagged_buffers ? 1 + device::flagged_stretch : 1);
  }

  static std::size_t doorbell_bytes(std::size_t links) {
    return round_up(links * line_bytes, memory::Arenas::block_alignment);
  }

  /// Those of all the node's ranks, so that their arenas stay mapped for later plans.
  std::vector<memory::Span> blocks_;
};

}  // namespace halolink::transport
