// What sends and receives have in common: reading packets, polling, and ending.

#include "p2p/message_engine.hpp"

#include "core/error.hpp"

#include <algorithm>
#include <list>
#include <utility>
#include <vector>

namespace halolink::p2p {

using Kind = Packet::Kind;
using Stage = Operation::Stage;

MessageEngine::MessageEngine(CommContext& context)
    : context_(context),
      rank_(context.all().rank()),
      has_mpi_helper_(context.router().info(rank_).has_mpi_helper),
      packets_(std::make_shared<PacketChannel>(context)),
      announcer_(context, *packets_) {
  const ProgressLock lock;
  if (packets_->has_any_ring() || has_mpi_helper_) Progress::instance().listen(*this);
  context.monitor().collect_packets_with([this] {
    advance();
    if (has_failed_) packets_->discard_all();
  });
}

MessageEngine::~MessageEngine() {
  // Only the library's own receives can be left.
  for (const Handle& operation : std::list(polled_.all())) {
    if (!operation->is_send) give_up(operation, std::make_exception_ptr(Error("dropped")));
  }
  packets_->close();
  while (const auto oldest = matcher_.find_send({MPI_ANY_SOURCE, MPI_ANY_TAG})) {
    const Envelope envelope = matcher_.remove_send(*oldest);
    if (envelope.source != rank_) packets_->discard(envelope);
  }
  context_.monitor().collect_packets_with([packets = packets_] { packets->discard_all(); });
}

MessageEngine::Peer& MessageEngine::peer_of(int rank) {
  const auto [entry, is_new] = peers_.try_emplace(rank);
  if (is_new && rank != rank_ && !packets_->has_ring(rank) &&
      !context_.router().info(rank).has_mpi_helper) {
    entry->second.remote.emplace();
  }
  return entry->second;
}

std::uint64_t MessageEngine::chunks_moved(int peer) const {
  if (peer == MPI_ANY_SOURCE) return chunks_moved_;
  const auto found = peers_.find(peer);
  return found == peers_.end() ? 0 : found->second.chunks_moved;
}

void MessageEngine::post(const Handle& operation, Stream stream) {
  Progress& progress = Progress::instance();
  progress.add(*this);
  ++open_operations_;
  if (!operation->is_blocking) operation->pending = pending_requests_;
  try {
    if (device::is_on_device(operation->end.memory))
      operation->host_driven = progress.begin_host_driven_work();
    operation->is_send ? post_send(operation, stream) : post_receive(operation, stream);
  } catch (...) {
    give_up(operation, std::current_exception());
    throw;
  }
}

void MessageEngine::mark_stream(Operation& operation, Stream stream) {
  if (operation.end.bytes > 0) operation.ready = context_.copy_engine().mark(stream);
}

// Beyond the limit, the ring is read only now and then, or for a caller that waits for a packet.
// That holds back a sender that runs ahead, and still never stops it.
bool MessageEngine::may_overdraw() const {
  return is_awaiting_packets_ || Clock::now() - last_overdraft_ > std::chrono::milliseconds(100);
}

void MessageEngine::collect_packets() {
  std::size_t limit = most_unexpected_bytes;
  if (unexpected_bytes_ >= limit && may_overdraw()) {
    limit = unexpected_bytes_ + transport::PacketRing::bytes;
    last_overdraft_ = Clock::now();
  }
  is_awaiting_packets_ = false;
  while (std::optional<Envelope> envelope = packets_->collect(unexpected_bytes_ < limit)) {
    read(*envelope);
  }
}

void MessageEngine::read(Envelope& envelope) {
  const Packet& packet = envelope.packet;
  Peer& peer = peer_of(envelope.source);
  peer.silent_since.reset();
  const std::optional<std::uint64_t> message =
      peer.remote ? peer.remote->read(packet) : std::nullopt;
  const auto find = [](const auto& table, std::uint64_t id) {
    const auto found = table.find(id);
    return found == table.end() ? nullptr : found->second;
  };
  switch (packet.kind) {
    case Kind::request_to_send:
    case Kind::eager:
      return read_request(envelope);
    case Kind::request_to_buffer:
      return buffer_unexpected(envelope.source, packet.id);
    case Kind::payload_sent:
    case Kind::sender_notify:
    case Kind::sender_abort: {
      const Handle receive = find(peer.receives, packet.id);
      if (receive == nullptr) return read_without_receive(envelope);
      if (packet.kind == Kind::payload_sent) receive->receive.sent_params = packet.params;
      if (packet.kind == Kind::sender_notify) receive->transfer->on_notify(packet.value);
      if (packet.kind == Kind::sender_abort) receive->peer_gave_up = true;
      polled_.promote(receive);
      return;
    }
    case Kind::revocation:
      for (const auto& [id, send] : peer.sends) send->send.preposted.reset();
      return;
    case Kind::receive_preposted:
    case Kind::credit:
    case Kind::acknowledgement:
      return;
    default: {
      const std::uint64_t id =
          packet.kind == Kind::receive_posted ? message.value_or(0) : packet.id;
      if (const Handle send = find(peer.sends, id)) read_for_send(send, packet);
    }
  }
}

bool MessageEngine::needs_mpi(const Operation& operation) const {
  if (operation.end.peer == rank_) return false;
  if (!packets_->has_ring(operation.end.peer)) return true;
  return transport::is_host_driven(operation.params.route) || operation.receive.sent_params ||
         (operation.send.detaches && operation.transfer == nullptr);
}

void MessageEngine::drive(const Handle& operation) noexcept {
  if (operation->stage == Stage::ended) return;
  try {
    if (mpi::is_forbidden_on_this_thread && needs_mpi(*operation)) {
      if (!operation->is_send && packets_->has_ring(operation->end.peer)) tell_match(operation);
    } else if (operation->peer_gave_up && !operation->is_send) {
      give_up(operation, peer_gave_up(*operation));
    } else if (operation->peer_gave_up) {
      end(*operation, peer_gave_up(*operation));
    } else {
      operation->is_send ? drive_send(operation) : drive_receive(operation);
    }
  } catch (...) {
    give_up(operation, std::current_exception());
  }
}

bool MessageEngine::advance_transfer(const Handle& operation) {
  transport::Pipeline& transfer = *operation->transfer;
  const std::size_t chunks_before = transfer.chunks_done();
  const bool is_done = transfer.advance();
  if (transfer.chunks_done() != chunks_before) {
    Peer& peer = peer_of(operation->end.peer);
    ++peer.chunks_moved;
    ++chunks_moved_;
    peer.silent_since.reset();
    if (!is_done) polled_.promote(operation);
  }
  return is_done;
}

transport::Notify MessageEngine::notifier(const Handle& operation, Kind kind) {
  // The pipeline belongs to the operation, so it must not keep it alive.
  return [this, weak = std::weak_ptr(operation), kind](std::uint32_t value) {
    send_packet(weak.lock(), kind, value);
  };
}

void MessageEngine::send_packet(const Handle& operation, Kind kind, std::uint32_t value) {
  Packet packet{kind, !operation->is_send && may_stall(*operation)};
  packet.value = value;
  packet.id = operation->id;
  packet.bytes = operation->end.bytes;
  packet.params = operation->params;
  packets_->post(operation->end.peer, packet, operation);
}

std::exception_ptr MessageEngine::peer_gave_up(const Operation& operation) {
  return std::make_exception_ptr(Error(concat(
      message_prefix(), operation.is_send ? "send" : "recv", ": rank ", operation.end.peer,
      " gave up its end of the message with tag ", operation.tag, ". See its error for why.")));
}

// The caller holds the operation.
void MessageEngine::end(Operation& operation, std::exception_ptr error) noexcept {
  if (operation.stage == Stage::ended) return;
  if (const Handle sender = std::move(operation.receive.envelope.local_sender)) end(*sender, error);
  // The array is about to be the caller's again, so no copy may still be at work on it.
  if (error && operation.host_driven &&
      (operation.stage == Stage::transferring || operation.transfer != nullptr)) {
    context_.copy_engine().settle();
  }
  if (error && !operation.is_send) {
    stop_receiving(operation, operation.transfer.get());
    stop_receiving(operation, operation.receive.preposted.get());
  }
  if (operation.id != 0) {
    Peer& peer = peers_.find(operation.end.peer)->second;
    (operation.is_send ? peer.sends : peer.receives).erase(operation.id);
    if (operation.send.credit_taken > 0) peer.remote->give_back_credit(operation.send.credit_taken);
  }
  polled_.remove(operation);
  --open_operations_;
  operation.stage = Stage::ended;
  if (!operation.send.is_released) operation.error = std::move(error);
  operation.transfer.reset();
  operation.receive.preposted.reset();
  operation.ready = {};
  operation.host_driven.reset();
  operation.pending.reset();
}

void MessageEngine::give_up(const Handle& operation, std::exception_ptr error) noexcept {
  if (operation->stage == Stage::ended) return;
  const int peer = operation->end.peer;
  if (!operation->is_send && operation->stage == Stage::unmatched) withdraw(*operation);
  end(*operation, std::move(error));
  if (operation->id == 0) return;
  try {
    if (peer == rank_) {
      Packet abort{Kind::sender_abort};
      abort.id = operation->id;
      if (operation->is_send) read_without_receive({peer, abort});
    } else if (mpi::running()) {
      context_.all().expect_stray_messages();
      if (operation->send.has_sent_abort) return;
      send_packet(operation, operation->is_send ? Kind::sender_abort : Kind::receiver_abort);
    }
  } catch (...) {
    return;  // MPI itself has failed. The peer's alarm will name this rank.
  }
}

void MessageEngine::give_all_up(const std::exception_ptr& error) {
  std::vector<Handle> all = matcher_.list_receives();
  all.insert(all.end(), polled_.all().begin(), polled_.all().end());
  for (const auto& [rank, peer] : peers_) {
    for (const auto& [id, send] : peer.sends) all.push_back(send);
  }
  for (const Handle& operation : all) {
    if (!mpi::is_forbidden_on_this_thread || !needs_mpi(*operation)) give_up(operation, error);
  }
}

bool MessageEngine::advance() noexcept {
  try {
    has_failed_ = false;
    const device::Scope scope(context_.device().get());
    collect_packets();
    polled_.poll_some([this](const Handle& operation) { drive(operation); });
    const bool is_posting = packets_->push();
    return is_posting || open_operations_ > 0;
  } catch (...) {
    // Without the device or the packets nothing can go on.
    has_failed_ = true;
    give_all_up(std::current_exception());
    return open_operations_ > 0;
  }
}

bool MessageEngine::has_input() {
  if (packets_->has_packet_in_ring())
    return unexpected_bytes_ < most_unexpected_bytes || may_overdraw();
  return mpi::may_call() && packets_->has_packet_in_mpi();
}

}  // namespace halolink::p2p
