#include "transport/mpi/mpi_drain.hpp"

#include "device/deferred_free_list.hpp"

#include <utility>

namespace halolink::transport {
namespace {

/// The requests may be their buffers' last owner, and nothing may be freed under the progress lock.
void release(std::shared_ptr<MpiSchedule> requests) {
  auto buffers = std::make_shared<std::vector<std::shared_ptr<void>>>(requests->buffers());
  requests.reset();
  device::DeferredFreeList::instance().add(std::move(buffers), [] { return true; });
}

bool has_left_before_this_call(const CallSequence& sequence, int peer) {
  const auto found = sequence.departures.find(peer);
  if (found == sequence.departures.end()) return false;
  const ControlMessage::Header& last = found->second.message.header;
  return !last.has_failed && !last.is_cycle && last.call < sequence.latest();
}

}  // namespace

MpiDrain::MpiDrain(std::shared_ptr<const mpi::Comm> comm,
                   std::shared_ptr<const CallSequence> sequence,
                   std::shared_ptr<Connections> connections,
                   std::shared_ptr<MpiSchedule> unfinished)
    : comm_(std::move(comm)),
      sequence_(std::move(sequence)),
      connections_(std::move(connections)),
      unfinished_(std::move(unfinished)) {
  for (const auto& [peer, connection] : *connections_) {
    open_peers_.push_back(peer);
    const bool uses_an_array = unfinished_ != nullptr && unfinished_->uses_an_array(peer);
    if (uses_an_array && has_left_before_this_call(*sequence_, peer)) withheld_.insert(peer);
  }
}

void MpiDrain::describe(int peer, ControlMessage::Header& departure) const {
  departure.withholds = withheld_.count(peer) != 0;
  departure.messages = connections_->at(peer).sent;
}

std::optional<int> MpiDrain::peer_that_uses_an_array() const {
  if (unfinished_ == nullptr) return std::nullopt;
  for (const auto& [peer, connection] : *connections_) {
    if (withheld_.count(peer) == 0 && unfinished_->uses_an_array(peer)) return peer;
  }
  return std::nullopt;
}

bool MpiDrain::advance(bool peers_are_closed) {
  if (unfinished_ != nullptr && unfinished_->settle()) release(std::exchange(unfinished_, {}));
  bool awaits_a_message = false;
  open_peers_.remove_if([&](int peer) {
    const auto found = sequence_->departures.find(peer);
    if (found == sequence_->departures.end()) return false;
    const ControlMessage::Header& departure = found->second.message.header;
    if (!departure.is_final || departure.withholds || withheld_.count(peer) != 0) return false;
    if (discard_from(peer, departure.messages)) return true;
    awaits_a_message = true;
    return false;
  });
  discarded_.remove_if([](Discarded& each) { return each.request.test_abandoned().has_value(); });
  if (awaits_a_message || !discarded_.empty()) return false;
  if (open_peers_.empty()) return unfinished_ == nullptr;
  if (!peers_are_closed) return false;

  // A message is withheld, or a peer is in `MPI_Finalize` with its plan alive, and so will never
  // say what it has sent.
  comm_->never_free();
  if (unfinished_ != nullptr) {
    unfinished_->cancel_receives(std::nullopt);
    unfinished_->settle();
    // MPI may use its buffers until it is finalized.
    process_wide<std::list<std::shared_ptr<Schedule>>>().push_back(std::move(unfinished_));
  }
  return true;
}

bool MpiDrain::discard_from(int peer, std::uint64_t sent) {
  // A receive that is cancelled is counted, or not, at the next poll.
  if (unfinished_ != nullptr) unfinished_->cancel_receives(peer);
  Connection& connection = connections_->at(peer);
  for (; connection.received < sent; ++connection.received) {
    std::optional<mpi::Arrival> arrival =
        mpi::Arrival::probe(peer, connection.receive_tag, comm_->get());
    if (!arrival) return false;
    Discarded& message = discarded_.emplace_back();
    message.request = arrival->start_receiving(message.bytes);
  }
  connection.tag_lease.reset();
  return true;
}

}  // namespace halolink::transport
