#include "plan/bounce.hpp"

namespace halolink::plan {

Bounce::Steps Bounce::prepare(const Pattern& pattern, const std::vector<PeerMessages>& messages,
                              Lists& lists) {
  std::size_t bytes = 0;
  for (const Link& link : links_.all()) bytes += 2 * link.capacity();
  if (boxes_.data == nullptr && bytes > 0) {
    boxes_ = take_pinned(context_, bytes,
                         "Halo: host arrays pass through page-locked memory, and there is none. "
                         "Give them a plan of their own, with the option `memory` set to `host`.");
  }
  std::vector<LinkBuffers> boxes;
  std::byte* next = boxes_.data;
  for (const Link& link : links_.all()) {
    boxes.push_back({{next}, {next + link.capacity()}});
    next += 2 * link.capacity();
  }
  const Moves relayed =
      relay(pattern, messages, boxes_.data, boxes, links_.buffers(Side::kernel, messages));
  return {device::HostMoves(lower(pattern, messages, boxes, lists)), Tiles(context_, relayed, {})};
}

Bounce::Crossing Bounce::prepare_crossing(const Pattern& pattern) {
  Pattern own;
  own.buffers_own_share = true;
  for (const PeerRegions& peer : pattern.peers)
    if (peer.rank == context_.all().rank()) own.peers.push_back(peer);
  if (own.peers.empty()) return {};
  const std::vector<PeerMessages> messages = messages_of(own, context_.all().rank());
  const memory::Span buffer = take_pinned(context_, messages.front().out.bytes);
  Lists none;
  const auto through = [&](std::byte* address) {
    return lower(own, messages, {{{address}, {address}}}, none);
  };
  Crossing crossing{buffer, device::HostMoves(through(buffer.data)),
                    Tiles(context_, through(buffer.mapped), {})};
  crossing_bytes_ += buffer.bytes;
  return crossing;
}

std::vector<std::byte*> Bounce::relayed_fields(std::vector<std::byte*> arrays) const {
  for (std::byte*& array : arrays) array = array == nullptr ? nullptr : boxes_.mapped;
  return arrays;
}

}  // namespace halolink::plan
