#pragma once

// The interface behind which each route lives. A transport carries a plan's messages through a
// `Channel`, and the payload of a one-off message through a `Pipeline`.

#include "memory/pool_table.hpp"
#include "transport/channel.hpp"
#include "transport/peer_info.hpp"
#include "transport/pipeline.hpp"

#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace halolink::transport {

/// How the payload of a one-off message travels. The receiver decides, unless it leaves early.
struct RendezvousParams {
  Route route{};
  int tag = 0;  ///< Tells it from the route's other payloads: an MPI tag, or a row of flags.
  std::size_t chunk_bytes = 0;
  /// The payload does not wait for the receiver's answer. In an announcement: it need not.
  bool is_early = false;
  bool is_buffered = false;  ///< MPI is given a copy of the sender's array.
  bool from_pool = false;    ///< The receiver reads the sender's array itself.
  // Of an early payload on a peer-mapped route:
  std::size_t offset = 0;  ///< In the sender's outbox.
  std::uint64_t stamp = 0;
};

/// How a payload can leave before the receiver has answered.
enum class Early {
  no,
  behind_stream,  ///< A copy is enqueued on the caller's stream.
  if_idle,        ///< At once, if the stream is idle.
  buffered,       ///< From a copy of any size, once the stream is ready.
};

/// What a receiver knows of the sender's array.
struct SourceInfo {
  device::MemoryKind memory = device::MemoryKind::pageable;
  memory::PoolAddress pooled;
};

/// Calls `Pipeline::on_notify` with `value` at the other end of the message. Order is kept.
using Notify = std::function<void(std::uint32_t value)>;

class Transport;

/// What is known of a route before any communicator exists.
struct TransportType {
  Route route;
  Capabilities capabilities;
  /// Why it cannot serve a pair, for a person to read. Empty if it can.
  std::string (*unreachable)(const Pair& pair);
  /// Collective. `context` and `type` outlive the result.
  std::unique_ptr<Transport> (*open)(CommContext& context, const TransportType& type);
  /// It is slow to start, so it serves only where `HALOLINK_ROUTES` or tuning asks for it.
  bool starts_on_demand = false;
};

/// One route of one communicator. The calls for one-off messages need the progress lock and a
/// `device::Scope`, and a pipeline is first advanced when its array's stream is ready.
class Transport : NonCopyable {
 public:
  Transport(CommContext& context, const TransportType& type) : context_(context), type_(type) {}
  virtual ~Transport() = default;

  /// Collective over the node, so it is called even if this rank has no link on the route. If it
  /// adds to `errors`, the plan drops its channels, chooses its routes anew and calls again.
  virtual std::unique_ptr<Channel> open_channel(const ChannelSpec& spec, NodeErrors& errors) = 0;

  /// Collective over all ranks, and only with `starts_on_demand`. Throws on all ranks, or on none.
  virtual void start() {}

  // A route that is not `stream_ordered` must have these two.

  /// The receiving end of a message. It completes `params`, unless they are early. Null means that
  /// it must be tried again later. An early payload is discarded if `end.data` is null.
  virtual std::unique_ptr<Pipeline> receive(const Endpoint& /*end*/, const SourceInfo& /*source*/,
                                            RendezvousParams& /*params*/,
                                            const Notify& /*notify*/) {
    fail("the route ", to_string(route()), " carries no one-off message.");
  }
  /// The sending end, by the receiver's `params`.
  virtual std::unique_ptr<Pipeline> send(const Endpoint& /*end*/,
                                         const RendezvousParams& /*params*/,
                                         const Notify& /*notify*/) {
    fail("the route ", to_string(route()), " carries no one-off message.");
  }

  // The rest is optional.

  /// The fastest way to send this array, other than `Early::buffered`.
  virtual Early early_send(const Endpoint& /*end*/) const { return Early::no; }
  /// Completes `params`. Null if the payload cannot leave early now.
  virtual std::unique_ptr<Pipeline> send_early(const Endpoint& /*end*/, Early /*way*/,
                                               RendezvousParams& /*params*/) {
    return nullptr;
  }
  /// Whether a transfer to or from such an array needs no attention once it has been posted.
  virtual bool takes_array(device::MemoryKind /*memory*/) const { return false; }
  /// A receive of up to `end.bytes` into such an array, before any message is known. It completes
  /// `params`. Null if that is not possible.
  virtual std::unique_ptr<Pipeline> prepost(const Endpoint& /*end*/, RendezvousParams& /*params*/) {
    return nullptr;
  }

 protected:
  CommContext& context() const { return context_; }
  Route route() const { return type_.route; }
  bool on_device() const { return type_.capabilities.device_buffers; }

 private:
  CommContext& context_;
  const TransportType& type_;
};

/// An answer for `unreachable`, such as "rank 3 has no GPU". It is cheap, since it is given for
/// every rank of a job.
inline std::string because(const PeerInfo& peer, const char* predicate) {
  return "rank " + std::to_string(peer.rank) + " " + predicate;
}

/// An answer for `unreachable` of a route with `device_buffers`.
inline std::string obstacle_to_device_buffers(const Pair& pair) {
  for (const PeerInfo* peer : {&pair.mine, &pair.theirs}) {
    if (!peer->has_device) return because(*peer, "has no GPU");
  }
  return {};
}

// The table of transports, which is in registry.cpp.

const std::vector<TransportType>& transport_types();
const TransportType& type_of(Route route);
inline bool is_host_driven(Route route) {
  return route != Route::self && type_of(route).capabilities.host_driven;
}

/// The routes that can carry `traffic`, best first.
const std::vector<Route>& usual_order(Traffic traffic);
/// It needs only plain MPI, and carries the traffic that no route of the settings can.
Route fallback_route();

/// Adds a transport, which is preferred least. Every rank must do so before it uses the library.
void register_transport(const TransportType& type);

}  // namespace halolink::transport
