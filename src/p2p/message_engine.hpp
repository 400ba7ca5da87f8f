#pragma once

#include "core/progress.hpp"
#include "p2p/announcer.hpp"
#include "p2p/matcher.hpp"
#include "p2p/operation.hpp"
#include "p2p/packet_channel.hpp"
#include "p2p/poll_list.hpp"
#include "p2p/remote_receives.hpp"
#include "transport/comm_context.hpp"

#include <chrono>
#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>

namespace halolink::p2p {

/// Runs a communicator's sends and receives, by the protocol that `packet.hpp` describes.
///
/// Reading a packet only changes an operation's state, and `drive` acts on that. So a thread that
/// must not call MPI can read any packet of a ring, and leave some operations to other threads.
/// Use it under the progress lock.
class MessageEngine final : public Task {
 public:
  using Clock = std::chrono::steady_clock;
  /// When a wait was first examined.
  using WaitStart = std::optional<Clock::time_point>;

  /// It takes the lock itself.
  explicit MessageEngine(CommContext& context);
  ~MessageEngine() override;

  /// Begins an operation whose arguments have been checked.
  void post(const Handle& operation, Stream stream);
  /// Whether its peer can complete even if this rank makes no further call of halolink.
  static bool is_in_motion(const Operation& operation);

  /// The send that such a receive would take now, or null.
  const Envelope* peek(int source, int tag);

  /// Is called again and again for an operation that is being abandoned. Returns whether it may be
  /// given up now. It ends the job if MPI keeps the array for too long.
  bool prepare_to_give_up(const Handle& operation, Clock::duration waited);
  /// Ends an operation with `error`, and tells its peer, whose end then fails too.
  void give_up(const Handle& operation, std::exception_ptr error) noexcept;

  /// Says who has left, if nothing more can come from `source`, which may be a wildcard. The text
  /// follows "is waiting for". `blocks` says that the calling thread does nothing else meanwhile.
  std::optional<std::string> find_departure(int source, WaitStart& since, bool blocks);
  /// For an operation that is being waited for. Gives it up if the peer that should match it has
  /// left, and has a send complete from a copy if its receiver has stalled.
  void examine(const Handle& operation, WaitStart& since, bool blocks);
  /// Grows while data moves between this rank and `peer`, or any rank for a wildcard.
  std::uint64_t chunks_moved(int peer) const;

  bool advance() noexcept override;
  bool advances_without_mpi() const override { return packets_->has_any_ring(); }
  bool wants_mpi_helper() const override {
    return has_mpi_helper_ || pending_requests_.use_count() > 1;
  }
  bool has_input() override;

 private:
  using Messages = Matcher<Envelope, Handle>;

  /// The tables are by the id of a message.
  struct Peer {
    std::uint64_t messages_sent = 0;
    std::unordered_map<std::uint64_t, Handle> sends;
    std::unordered_map<std::uint64_t, Handle> receives;
    std::unordered_map<std::uint64_t, Messages::SendHandle> unexpected;  ///< But not eager.
    std::optional<RemoteReceives> remote;
    std::uint64_t chunks_moved = 0;
    WaitStart silent_since;  ///< Each packet from it, and each chunk, ends this.
  };

  // message_engine.cpp
  Peer& peer_of(int rank);
  void mark_stream(Operation& operation, Stream stream);
  bool may_overdraw() const;
  void collect_packets();
  void read(Envelope& envelope);
  bool needs_mpi(const Operation& operation) const;
  void drive(const Handle& operation) noexcept;
  /// Returns whether it is done.
  bool advance_transfer(const Handle& operation);
  transport::Notify notifier(const Handle& operation, Packet::Kind kind);
  void send_packet(const Handle& operation, Packet::Kind kind, std::uint32_t value = 0);
  void end(Operation& operation, std::exception_ptr error = nullptr) noexcept;
  void give_all_up(const std::exception_ptr& error);
  static std::exception_ptr peer_gave_up(const Operation& operation);

  // message_engine_sends.cpp
  void post_send(const Handle& send, Stream stream);
  Packet request_for(const Operation& send) const;
  void send_to_self(const Handle& send, Packet request, Stream stream);
  void note_announcement(Operation& send, const Packet& announcement) const;
  void read_for_send(const Handle& send, const Packet& packet);
  void drive_send(const Handle& send);
  bool begin_unanswered(Operation& send);
  bool begin_early(Operation& send, Route route, transport::Early way);

  // message_engine_receives.cpp
  void post_receive(const Handle& receive, Stream stream);
  void read_request(Envelope& envelope);
  void read_without_receive(const Envelope& envelope);
  void buffer_unexpected(int source, std::uint64_t id);
  Envelope take_unexpected(Messages::SendHandle handle);
  void withdraw(Operation& receive);
  void match(const Handle& receive, Envelope envelope);
  void drive_receive(const Handle& receive);
  bool may_stall(const Operation& receive) const;
  void tell_match(const Handle& receive);
  // These return false if they must be tried again later.
  bool follow_sender(Operation& receive);
  bool settle_preposted(Operation& receive);
  bool begin_receiving(const Handle& receive);
  bool begin_local_copy(Operation& receive);

  // message_engine_waits.cpp
  void ask_to_buffer(const Handle& send, WaitStart& since);
  void examine_stall(const Handle& send);
  static void stop_receiving(const Operation& receive, transport::Pipeline* pipeline) noexcept;

  CommContext& context_;
  int rank_;
  bool has_mpi_helper_;  ///< See `PeerInfo`.
  std::shared_ptr<void> pending_requests_ = std::make_shared<char>();
  std::shared_ptr<PacketChannel> packets_;
  Announcer announcer_;
  Messages matcher_;
  std::unordered_map<int, Peer> peers_;
  PollList polled_;
  std::size_t open_operations_ = 0;
  std::size_t unexpected_bytes_ = 0;
  Clock::time_point last_overdraft_;
  bool is_awaiting_packets_ = false;
  std::uint64_t chunks_moved_ = 0;
  bool has_failed_ = false;  ///< At the latest `advance`.
  bool has_warned_of_departures_ = false;
};

}  // namespace halolink::p2p
