// The sending end of a message.

#include "p2p/message_engine.hpp"

#include <utility>

namespace halolink::p2p {
namespace {

/// Until a payload is asked for it takes up a slot, or a place in a list that MPI may search.
constexpr std::size_t most_early_sends = 64;

}  // namespace

using Kind = Packet::Kind;
using Stage = Operation::Stage;
using transport::Early;

Packet MessageEngine::request_for(const Operation& send) const {
  Packet request;
  request.tag = send.tag;
  request.bytes = send.end.bytes;
  request.element = send.element();
  request.source.memory = send.end.memory;
  if (is_on_device(send.end.memory))
    request.source.pooled = context_.pools().address_of(send.end.data);
  return request;
}

void MessageEngine::post_send(const Handle& send, Stream stream) {
  const transport::Endpoint& from = send->end;
  Packet request = request_for(*send);
  if (from.peer == rank_) return send_to_self(send, request, stream);
  Peer& peer = peer_of(from.peer);
  const Route route = context_.router().message_route(from.peer, is_on_device(from.memory));
  send->params.route = route;
  const bool may_be_eager = from.bytes <= most_eager_bytes && !is_on_device(from.memory);
  if (peer.remote && !may_be_eager) collect_packets();
  if (const Packet* announcement = peer.remote ? peer.remote->find(send->tag) : nullptr) {
    note_announcement(*send, *announcement);
  }
  if (!send->is_blocking && !has_mpi_helper_ && !Progress::instance().has_mpi_helper()) {
    send->send.detaches = transport::is_host_driven(route);
    request.fixes_route = !send->send.detaches;
  }

  const bool may_be_early = !may_be_eager && peer.sends.size() < most_early_sends;
  const Early way = may_be_early ? context_.transport(route).early_send(from) : Early::no;
  const bool follows_stream = way == Early::behind_stream && begin_early(*send, route, way);
  // Asking a stream takes microseconds. Where the answer can wait, the request travels meanwhile.
  const bool asks_first = !follows_stream && (may_be_eager || way == Early::if_idle ||
                                              send->send.preposted || send->send.detaches);
  if (asks_first) mark_stream(*send, stream);
  if (asks_first && !send->ready.is_open()) {
    if (may_be_eager) {
      request.kind = Kind::eager;
    } else if (way != Early::if_idle || !begin_early(*send, route, way)) {
      begin_unanswered(*send);
    }
  }

  // A receiver on a peer-mapped route launches its own copy meanwhile, so it is told first.
  const bool copies_first = follows_stream && transport::is_host_driven(route);
  if (copies_first) send->transfer->issue_on(stream);
  request.id = peer.messages_sent + 1;
  request.params = send->params;
  packets_->post(from.peer, request, send);
  send->id = ++peer.messages_sent;
  if (peer.remote) peer.remote->add_message(send->id, send->tag);
  if (follows_stream && !copies_first) send->transfer->issue_on(stream);
  if (!follows_stream && send->transfer != nullptr) send->transfer->issue();
  if (request.kind == Kind::eager) return end(*send);
  peer.sends.emplace(send->id, send);
  if (!asks_first && !follows_stream) mark_stream(*send, stream);
  polled_.add(send);
}

void MessageEngine::send_to_self(const Handle& send, Packet request, Stream stream) {
  const transport::Endpoint& from = send->end;
  Peer& self = peer_of(rank_);
  mark_stream(*send, stream);
  const bool is_eager =
      from.bytes <= most_eager_bytes && !is_on_device(from.memory) && !send->ready.is_open();
  if (is_eager) request.kind = Kind::eager;
  request.id = send->id = ++self.messages_sent;
  Envelope envelope{rank_, request, {}, is_eager ? nullptr : send};
  if (is_eager) {
    envelope.payload.assign(from.data, from.data + from.bytes);
    end(*send);
  } else {
    self.sends.emplace(send->id, send);
  }
  read_request(envelope);
}

void MessageEngine::note_announcement(Operation& send, const Packet& announcement) const {
  send.send.receiver_may_stall = announcement.may_stall;
  if (goes_to_preposted(context_, send.end.peer, request_for(send), announcement)) {
    send.send.preposted = announcement.params;
  }
}

void MessageEngine::read_for_send(const Handle& send, const Packet& packet) {
  Operation::Send& state = send->send;
  state.receiver_may_stall = state.receiver_may_stall || packet.may_stall;
  if (packet.kind == Kind::receive_posted) note_announcement(*send, packet);
  if (packet.kind == Kind::receiver_abort) send->peer_gave_up = true;
  if (packet.kind == Kind::decline) state.is_declined = true;
  if (packet.kind == Kind::decline || packet.kind == Kind::receiver_notify) {
    send->transfer->on_notify(packet.value);
  }
  if (packet.kind == Kind::clear_to_send || packet.kind == Kind::reject) {
    send->is_rejected = packet.kind == Kind::reject;
    send->stage =
        send->transfer == nullptr || state.is_declined ? Stage::matched : Stage::transferring;
    if (send->transfer == nullptr) {
      send->params = packet.params;
    } else if (state.is_declined) {
      state.next_params = packet.params;
    }
  }
  polled_.promote(send);
}

void MessageEngine::drive_send(const Handle& send) {
  Operation::Send& state = send->send;
  if (state.is_declined) {
    if (!send->transfer->advance()) return;
    send->transfer.reset();
    state.is_declined = send->params.is_early = false;
    if (state.next_params) send->params = *state.next_params;
    return;  // The new route may need a thread that can call MPI.
  }
  if (send->transfer == nullptr) {
    if (send->is_rejected) return end(*send);
    if (send->stage == Stage::unmatched && !state.preposted && !state.detaches) {
      return polled_.remove(*send);  // Until a packet comes.
    }
    if (!send->ready.done()) return;
    if (send->stage == Stage::matched) {
      send->transfer = context_.transport(send->params.route)
                           .send(send->end, send->params, notifier(send, Kind::sender_notify));
      send->stage = Stage::transferring;
    } else if (begin_unanswered(*send)) {
      send_packet(send, Kind::payload_sent);
    } else {
      return;
    }
  }
  if (state.detaches) send->transfer->detach();
  if (advance_transfer(send)) return end(*send);
  const bool awaits_answer =
      send->stage == Stage::unmatched && !state.preposted && !state.is_stalled;
  if (awaits_answer && send->transfer->has_posted_all()) return polled_.remove(*send);
  // MPI moves a copy only while this rank calls it, so a send stays for as long as it can.
  const bool may_leave = transport::is_host_driven(send->params.route)
                             ? state.is_stalled
                             : send->stage == Stage::transferring;
  if (may_leave && send->transfer->has_left_array()) {
    state.is_released = true;
    send->host_driven.reset();
    send->pending.reset();
  }
}

/// For a send whose stream is ready. Returns whether it has begun.
bool MessageEngine::begin_unanswered(Operation& send) {
  if (send.send.preposted) {
    send.params = *send.send.preposted;
    send.transfer = context_.transport(send.params.route).send(send.end, send.params, nullptr);
    return true;
  }
  return send.send.detaches && (begin_early(send, send.params.route, Early::buffered) ||
                                begin_early(send, transport::fallback_route(), Early::buffered));
}

bool MessageEngine::begin_early(Operation& send, Route route, Early way) {
  transport::RendezvousParams params{route};
  params.is_early = true;
  send.transfer = context_.transport(route).send_early(send.end, way, params);
  if (send.transfer != nullptr) send.params = params;
  return send.transfer != nullptr;
}

bool MessageEngine::is_in_motion(const Operation& operation) {
  if (!operation.send.detaches || operation.stage == Stage::ended) return true;
  return operation.transfer != nullptr && (operation.transfer->has_posted_all() ||
                                           !transport::is_host_driven(operation.params.route));
}

}  // namespace halolink::p2p
