#pragma once

// A plan's connection to one peer, and the messages on it, as plain data.

#include "core/move.hpp"
#include "device/flagged_word.hpp"
#include "memory/backing.hpp"

#include <halolink/route.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

namespace halolink::transport {

/// What a route can do. Code outside the transports asks these, and never which route it has.
struct Capabilities {
  /// The two ranks map each other's buffers, so packing a message also delivers it.
  bool peer_mapped = false;
  /// Its buffers are in device memory, so it serves only where both arrays are too.
  bool device_buffers = false;
  /// The host posts and completes each message.
  bool host_driven = false;
  /// The `ProxyThread` can be that host, so that a CUDA graph can replay a call.
  bool proxied = false;
  /// Its messages are work on a stream, which waits there for the peer. It serves only plans.
  bool stream_ordered = false;
};

/// Who runs a call's schedules: whichever thread makes progress, or the `ProxyThread`.
enum class Runner { caller, proxy };

/// Where a message lies whole in one of a call's arrays.
struct InArray {
  int field;
  std::int64_t offset;
};

/// What one call sends one way on a link: some regions one after another, each dense and starting
/// on a memory sector.
struct Message {
  std::size_t bytes = 0;
  std::size_t regions = 0;
  /// If set, the transport works on the array itself, and nothing is packed or unpacked.
  std::optional<InArray> in_array = std::nullopt;
  /// The sender writes it straight into the receiver's ghosts.
  bool direct = false;
};

struct PeerMessages {
  int peer = 0;
  Message out;
  Message in;
  std::vector<View> peer_ghosts;  ///< By region, if `out` is direct.
  bool is_flagged = false;        ///< See `device/flagged_word.hpp`.
};

/// The buffer for one message. Odd steps use a second one, `to_odd` bytes further on.
struct Buffers {
  memory::Span even;
  std::int64_t to_odd = 0;

  /// Of a link with `has_flagged_buffers`: the pair for flagged messages, which follows this one.
  Buffers flagged() const { return {even.from(2 * to_odd), device::flagged_stretch * to_odd}; }
};

/// What a transport tells the other end of a link about this one.
using LinkAddress = std::array<std::int64_t, 3>;

struct Link {
  // The plan sets these:
  std::size_t index = 0;  ///< Among the plan's links.
  int peer = 0;
  bool peer_is_on_device = false;  ///< Whether the peer's plan is a device plan.
  std::size_t out_capacity = 0;
  std::size_t in_capacity = 0;
  Traffic traffic = Traffic::host;
  Route route{};
  Capabilities capabilities;
  std::size_t header_index = 0;      ///< Among the links that are `stream_ordered`.
  bool has_flagged_buffers = false;  ///< Only if `maps_device_memory`. They begin as zeros.

  // The channel sets these:
  LinkAddress address{};
  Buffers outbox;  ///< Where this rank packs. On a peer-mapped route it is the peer's inbox.
  Buffers inbox;
  /// Where kernels pack and unpack instead, if these are set. A large message then crosses PCIe in
  /// a second step, which does not hold up the caller's stream.
  memory::Span device_outbox;
  memory::Span device_inbox;
  /// Pinned, for the calls that a proxy runs. See `Channel::allocate_for_proxy`.
  Buffers proxy_outbox;
  Buffers proxy_inbox;
  /// Set if a doorbell announces each message; see `device/doorbell.hpp`.
  memory::Span own_doorbell;
  memory::Span peer_doorbell;

  std::size_t capacity() const { return std::max(out_capacity, in_capacity); }
  bool has_doorbell() const { return own_doorbell.data != nullptr; }
  bool maps_device_memory() const {
    return capabilities.peer_mapped && capabilities.device_buffers;
  }

  /// Whether the outbox and the inbox swap roles, as they must when a link with unequal capacities
  /// runs backwards. On a peer-mapped route a rank then packs into its own memory, and the peer
  /// reads from there. Both ends come to the same answer.
  bool is_reversed_for(const PeerMessages& messages) const {
    return messages.out.bytes > out_capacity || messages.in.bytes > in_capacity;
  }
  const Buffers& outbox_for(const PeerMessages& messages, Runner runner = Runner::caller) const {
    return box(!is_reversed_for(messages), runner);
  }
  const Buffers& inbox_for(const PeerMessages& messages, Runner runner = Runner::caller) const {
    return box(is_reversed_for(messages), runner);
  }
  bool uses_proxy(Runner runner) const {
    return runner == Runner::proxy && capabilities.host_driven;
  }

 private:
  const Buffers& box(bool is_out, Runner runner) const {
    if (uses_proxy(runner)) return is_out ? proxy_outbox : proxy_inbox;
    return is_out ? outbox : inbox;
  }
};

}  // namespace halolink::transport
