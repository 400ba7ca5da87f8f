// Ends the waits of one-off messages whose peers have left or stalled, or that are abandoned.

#include "core/alarm.hpp"
#include "core/error.hpp"
#include "core/peer_wait.hpp"
#include "p2p/message_engine.hpp"

#include <chrono>
#include <utility>

namespace halolink::p2p {
namespace {

/// For data that is on its way when its request is abandoned.
constexpr std::chrono::seconds time_to_land{1};
constexpr std::chrono::seconds longest_loan{5};

[[noreturn]] void end_job_over_array(const Operation& operation) {
  end_job(concat(operation.is_send ? "a send to" : "a receive from", " rank ", operation.end.peer,
                 " with tag ", operation.tag,
                 " has failed or was dropped by an exception, but MPI ",
                 "still uses its array, and that rank has stopped taking part."));
}

}  // namespace

bool MessageEngine::prepare_to_give_up(const Handle& operation, Clock::duration waited) {
  const bool is_matched = operation->stage == Operation::Stage::transferring ||
                          (operation->transfer != nullptr && operation->send.preposted);
  if (is_matched && waited < time_to_land) return false;
  if (!operation->is_send) {
    return operation->stage != Operation::Stage::unmatched || !operation->receive.announcement ||
           announcer_.revoke_all(operation->end.peer) || waited >= time_to_land;
  }
  if (!operation->lends_array() || context_.monitor().departure_of(operation->end.peer, false)) {
    return true;
  }
  // MPI cannot cancel a send. The receiver's answer to this says that it will not read the array.
  if (!std::exchange(operation->send.has_sent_abort, true)) {
    context_.all().expect_stray_messages();
    send_packet(operation, Packet::Kind::sender_abort);
  }
  // A receiver that has not matched the message will read this packet first.
  if (!is_matched) return waited >= time_to_land;
  if (waited >= longest_loan) end_job_over_array(*operation);
  return false;
}

void MessageEngine::stop_receiving(const Operation& receive,
                                   transport::Pipeline* pipeline) noexcept {
  if (pipeline == nullptr || !mpi::running()) return;
  const Clock::time_point deadline = Clock::now() + longest_loan;
  while (!pipeline->stop_receiving()) {
    if (Clock::now() < deadline) continue;
    if (pipeline->lends_array()) end_job_over_array(receive);
    return;
  }
}

std::optional<std::string> MessageEngine::find_departure(int source, WaitStart& since,
                                                         bool blocks) {
  const auto now = std::chrono::steady_clock::now();
  if (!since) since = now;
  const bool asks = now - *since >= time_before_probing;
  PeerMonitor& monitor = context_.monitor();
  if (source != MPI_ANY_SOURCE) {
    if (source == monitor.rank()) return std::nullopt;
    const std::optional<std::string> reason = monitor.departure_of(source, asks);
    if (!reason) return std::nullopt;
    return concat("rank ", source, ", which has left: it ", *reason, ".");
  }
  // The rank itself could send later, unless it blocks.
  if (!asks || !blocks || context_.all().size() == 1) return std::nullopt;
  for (int peer = 0; peer < context_.all().size(); ++peer) {
    if (peer != monitor.rank() && !monitor.departure_of(peer, true)) return std::nullopt;
  }
  constexpr const char* all_have_left =
      "any rank, but all others have left: they have dropped their Communicators, or called "
      "MPI_Finalize.";
  if (!mpi::is_thread_multiple()) return all_have_left;
  if (!std::exchange(has_warned_of_departures_, true)) {
    context_.settings().log.warn("a receive is waiting for ", all_have_left,
                                 " Only another thread of this rank can still send to it.");
  }
  return std::nullopt;
}

void MessageEngine::ask_to_buffer(const Handle& send, WaitStart& since) {
  if (!since) since = Clock::now();
  if (send->stage != Operation::Stage::unmatched || send->end.bytes > most_buffered_bytes ||
      send->send.has_asked_to_buffer || Clock::now() - *since < std::chrono::milliseconds(2)) {
    return;
  }
  send->send.has_asked_to_buffer = true;
  if (send->end.peer == rank_) return buffer_unexpected(rank_, send->id);
  send_packet(send, Packet::Kind::request_to_buffer);
}

void MessageEngine::examine_stall(const Handle& send) {
  using Seconds = std::chrono::duration<double>;
  Operation::Send& state = send->send;
  if (state.is_stalled ||
      (send->transfer != nullptr && !transport::is_host_driven(send->params.route))) {
    return;
  }
  Peer& peer = peer_of(send->end.peer);
  std::optional<Seconds> patience;
  if (state.receiver_may_stall) {
    // About as long as the copy would take, and longer than the gap between two chunks.
    patience = Seconds(0.002 + 1e-9 * static_cast<double>(send->end.bytes));
  } else if (peer.remote && send->stage == Operation::Stage::unmatched) {
    patience = peer.remote->patience_for(send->end.bytes);
  }
  if (!patience) return;
  const Clock::time_point now = Clock::now();
  if (!peer.silent_since) peer.silent_since = now;
  if (now - *peer.silent_since < *patience) return;
  state.is_stalled = state.detaches = true;
  if (!state.receiver_may_stall) peer.remote->take_credit(state.credit_taken = send->end.bytes);
  polled_.promote(send);
}

void MessageEngine::examine(const Handle& operation, WaitStart& since, bool blocks) {
  is_awaiting_packets_ = true;
  if (operation->place && blocks) polled_.promote(operation);
  if (operation->is_send && operation->stage != Operation::Stage::ended) {
    ask_to_buffer(operation, since);
    examine_stall(operation);
  }
  const bool is_unmatched = operation->stage == Operation::Stage::unmatched;
  if (!is_unmatched && operation->unsent_packets == 0) return;
  const std::optional<std::string> departure = find_departure(operation->end.peer, since, blocks);
  if (!departure) return;
  if (!is_unmatched) return packets_->drop_backlog(operation->end.peer);
  give_up(operation, std::make_exception_ptr(Error(concat(
                         message_prefix(), operation->is_send ? "a send" : "a receive", " with ",
                         name_tag(operation->tag), " is waiting for ", *departure))));
}

}  // namespace halolink::p2p
