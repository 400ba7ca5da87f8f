#pragma once

// How a transport serves a plan. A channel moves a message in one of three ways. It gives the link
// a doorbell, which the plan's kernels ring and wait for without calling the channel. Or it makes a
// `Schedule`, which the host runs. Or it enqueues the message on a stream.

#include "core/non_copyable.hpp"
#include "core/peer_wait.hpp"
#include "device/headers.hpp"
#include "transport/link.hpp"

#include <halolink/memory_use.hpp>
#include <halolink/stream.hpp>

#include <memory>

namespace halolink::transport {

class CommContext;

/// The messages of one kind of call on one channel, ready to be run many times. It keeps their
/// buffers alive. Use it under the progress lock, or a proxy's under that of the `ProxyThread`, and
/// drop it on a thread that may call MPI.
class Schedule : NonCopyable {
 public:
  explicit Schedule(Route route) : route_(route) {}
  virtual ~Schedule() = default;

  Route route() const { return route_; }

  /// Whether some message has `in_array` set. If so, `bind` gives the next call's arrays by field.
  virtual bool uses_arrays() const { return false; }
  virtual void bind(std::byte* const* /*arrays*/) {}

  /// Begins a call while its messages are still being packed. `sequence` outlives the call.
  virtual void post(const CallSequence& sequence, CallHeader header) = 0;
  /// Is called from when packing is over until it returns true, which says that every message has
  /// left or is ready to be unpacked. It throws if a peer is in another call.
  virtual bool progress() = 0;

  /// Whether the peers get their messages even if `progress` is not called again.
  virtual bool has_posted_all() const = 0;
  /// For a call that was dropped: from now on it posts its messages without waiting for any peer.
  virtual void flush() {}
  /// Appends the peers that the call is waiting for.
  virtual void list_awaited(std::vector<PeerWait::Awaited>& peers) const = 0;
  /// Grows while data moves, so that a slow call is not taken for a stuck one.
  virtual std::size_t chunks_done() const = 0;
  /// For a call that will not be finished. Afterwards it uses nothing of the `CommContext`.
  virtual void stop() {}

 private:
  Route route_;
};

/// Disposes of the messages that are still in flight on a closed channel. It may outlive the
/// `CommContext`. Use it under the progress lock.
class Drain : NonCopyable {
 public:
  virtual ~Drain() = default;

  /// See `PeerMonitor::Drain`.
  virtual bool advance(bool peers_are_closed) = 0;
  /// Adds what the peer's drain must know to the message that tells it that this rank has left.
  virtual void describe(int peer, ControlMessage::Header& departure) const = 0;
  /// A peer for which one of the caller's arrays may still be read or written.
  virtual std::optional<int> peer_that_uses_an_array() const = 0;
};

struct ChannelSpec {
  Route route;
  Capabilities capabilities;
  std::vector<Link*> links;  ///< They outlive the channel.
  bool is_device_plan;
  std::size_t chunk_bytes;  ///< For messages that pass through both device and host memory.
};

/// All of one plan's links on one route. It may be destroyed on any thread, after the
/// `CommContext`.
class Channel : NonCopyable {
 public:
  /// What the plan must know of the channel's memory.
  struct Resources {
    MemoryUse use;
    /// Of the block that peers write to, which is not reused until they too have dropped the plan.
    std::shared_ptr<void> lease;
    /// The doorbells, if they are in device memory. They lie side by side for the host to copy.
    memory::Span device_doorbells;
  };

  Channel(CommContext& context, ChannelSpec spec) : context_(context), spec_(std::move(spec)) {}
  virtual ~Channel() = default;

  /// Local. Gives the links their own buffers and their addresses.
  virtual void allocate() = 0;
  /// Local. Completes a link, given the address of its other end.
  virtual void connect(Link& link, const LinkAddress& peer) = 0;

  /// Whether a schedule can take this message with `in_array` set.
  virtual bool may_use_array(const Message& /*message*/) const { return false; }
  /// Local, and only with the capability `proxied`. Gives the links their buffers for a proxy,
  /// unless they have them. One end of a link may use these while the other uses its usual ones.
  virtual void allocate_for_proxy() {}
  /// Local. `messages` has an entry for each link of the plan. Null if the host has nothing to do.
  /// A proxy's schedule makes no call of CUDA, and touches nothing of the `CommContext`.
  virtual std::shared_ptr<Schedule> make_schedule(const std::vector<PeerMessages>& /*messages*/,
                                                  Runner /*runner*/) {
    return nullptr;
  }
  /// Only with the capability `stream_ordered`. Enqueues, for each link, the exchange of the
  /// headers and then that of the messages. The first call may block until the peers make theirs.
  virtual void enqueue(const std::vector<PeerMessages>& /*messages*/,
                       const device::Headers& /*headers*/, Stream /*stream*/) {}
  /// Throws if enqueued messages can never arrive. It calls neither CUDA nor MPI, on any thread.
  virtual void check() const {}
  /// Is called once, under the progress lock, when this rank leaves the plan. `unfinished` is null
  /// or has been stopped. Null if nothing can be in flight.
  virtual std::shared_ptr<Drain> close(const std::shared_ptr<CallSequence>& /*sequence*/,
                                       const std::shared_ptr<Schedule>& /*unfinished*/,
                                       bool /*has_failed*/) {
    return nullptr;
  }

  Resources& resources() { return resources_; }

 protected:
  CommContext& context() const { return context_; }
  const std::vector<Link*>& links() const { return spec_.links; }
  const ChannelSpec& spec() const { return spec_; }
  bool in_device_memory() const { return spec_.capabilities.device_buffers; }

  /// Memory that no peer maps, counted in `Resources::use`.
  memory::Span take_buffer(bool on_device, std::size_t bytes);
  /// Whether a device plan should pack for this link into device memory, if the link's buffers are
  /// on the host. For smaller messages a kernel that writes straight to the host is faster.
  static bool is_large(const Link& link);

 private:
  CommContext& context_;
  ChannelSpec spec_;
  Resources resources_;
};

}  // namespace halolink::transport
