#pragma once

#include "core/progress.hpp"
#include "device/copy_engine.hpp"
#include "p2p/matcher.hpp"
#include "p2p/packet.hpp"
#include "transport/transport.hpp"

#include <halolink/request.hpp>

#include <cstddef>
#include <cstdint>
#include <exception>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace halolink::p2p {

struct Operation;

/// A packet, as the rank that it reached holds it.
struct Envelope {
  int source = 0;
  Packet packet;
  std::vector<std::byte> payload{};           ///< Of an eager send.
  std::shared_ptr<Operation> local_sender{};  ///< Of a request to send from this very rank.
  /// The library's own receive that buffers the payload. The send then counts as eager.
  std::shared_ptr<Operation> buffering{};
};

using Handle = std::shared_ptr<Operation>;

/// One send or receive. The progress lock guards it.
struct Operation {
  /// A send is `unmatched` until it is answered, even if its payload has left early.
  enum class Stage { unmatched, matched, transferring, ended };

  bool is_send = false;
  bool is_blocking = false;  ///< Its caller stays in halolink until it is complete.
  /// A receive's peer may be a wildcard, and its size is the capacity, until it is matched.
  transport::Endpoint end;
  int tag = 0;
  std::size_t element_size = 1;
  Element::Kind element_kind = Element::Kind::opaque;

  Stage stage = Stage::unmatched;
  std::uint64_t id = 0;      ///< Of its message. 0 until there is one.
  bool is_rejected = false;  ///< The message does not fit its receive.
  bool peer_gave_up = false;
  /// Of `transfer`. Before there is one: of the answer, or of the request to send.
  transport::RendezvousParams params;
  /// Before the transfer, for the work queued on the caller's stream. Then, for a local copy.
  device::Completion ready;
  std::unique_ptr<transport::Pipeline> transfer;
  Progress::HostDrivenWork host_driven;
  std::shared_ptr<void> pending;  ///< Counts it, while it is a request that has not ended.
  /// It is complete only when these have left, so that the peer needs no further call.
  std::size_t unsent_packets = 0;
  std::optional<std::list<Handle>::iterator> place;  ///< In the `PollList`.

  /// An `isend` over MPI without a helper `detaches` at once. Any other send does so only when its
  /// receiver has stalled, and then `is_stalled` and is released in turn.
  struct Send {
    /// By which it can go straight into a receive that was posted to MPI before it.
    std::optional<transport::RendezvousParams> preposted;
    /// The answer that came while a declined copy was still being made.
    std::optional<transport::RendezvousParams> next_params;
    bool is_declined = false;
    bool receiver_may_stall = false;  ///< And has posted the receive. See `Packet::may_stall`.
    bool detaches = false;            ///< All of the payload is to be posted to MPI at once.
    bool is_stalled = false;          ///< It completes as soon as that is done.
    bool is_released = false;         ///< It is complete, though a copy is still on its way.
    bool has_asked_to_buffer = false;
    bool has_sent_abort = false;
    std::size_t credit_taken = 0;
  } send;

  struct Receive {
    Envelope envelope;  ///< What it was matched with.
    /// As it was sent to the peer. Empty if it was not.
    std::optional<Packet> announcement;
    std::unique_ptr<transport::Pipeline> preposted;
    bool is_revoked = false;  ///< `preposted` is being called off.
    bool is_counted = false;  ///< Among those that could not be announced.
    bool has_told_match = false;
    std::vector<std::byte> buffer;  ///< The array of the library's own receive.
    std::optional<transport::RendezvousParams> sent_params;  ///< From `Packet::Kind::payload_sent`.
  } receive;

  std::exception_ptr error;

  Element element() const { return {element_kind, element_size}; }
  Address address() const { return {end.peer, tag}; }
  bool lends_array() const { return transfer != nullptr && transfer->lends_array(); }
  bool complete() const {
    return (stage == Stage::ended || send.is_released) && unsent_packets == 0;
  }
  /// For the alarm.
  std::string describe() const;
};

/// Why a message cannot go into a receive with room for `capacity` bytes of `wanted`, if so.
enum class Misfit { none, type, length, remainder };
Misfit misfit_of(const Packet& message, Element wanted, std::size_t capacity);

/// "rank 3", or "any rank".
std::string name_source(int source);
/// "tag 7", or "any tag".
std::string name_tag(int tag);

/// The elements in a message. Throws, naming `caller`, unless they are whole.
std::size_t count_elements(const char* caller, int source, std::size_t bytes,
                           std::size_t element_size);

}  // namespace halolink::p2p
