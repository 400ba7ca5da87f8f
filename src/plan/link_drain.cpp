#include "plan/link_drain.hpp"

#include "device/deferred_free_list.hpp"

#include <algorithm>
#include <utility>

namespace halolink::plan {
namespace {

/// For buffers that MPI may use until it is finalized.
void keep_until_exit(std::shared_ptr<Letters> letters) {
  static auto* const kept = new std::vector<std::shared_ptr<Letters>>;
  kept->push_back(std::move(letters));
}

/// This may be the buffers' last owner, and the progress lock is held.
void release(std::shared_ptr<Letters> letters) {
  auto buffers = std::make_shared<std::vector<std::shared_ptr<void>>>(letters->buffers());
  letters.reset();
  device::DeferredFreeList::instance().add(std::move(buffers), [] { return true; });
}

bool has_left_before_this_call(const CallSequence& sequence, int peer) {
  const auto found = sequence.departures.find(peer);
  if (found == sequence.departures.end()) return false;
  const ControlMessage::Header& last = found->second.notice.header;
  return !last.has_failed && !last.is_cycle && last.call < sequence.issued;
}

}  // namespace

LinkDrain::LinkDrain(std::shared_ptr<const mpi::Comm> comm,
                     std::shared_ptr<const CallSequence> sequence, Links& links,
                     std::vector<MessageCounts> counts, std::shared_ptr<Letters> unfinished)
    : comm_(std::move(comm)),
      sequence_(std::move(sequence)),
      counts_(std::move(counts)),
      unfinished_(std::move(unfinished)) {
  for (std::size_t i = 0; i < links.all().size(); ++i) {
    if (!links[i].is_over_mpi()) continue;
    const int peer = links[i].peer;
    const bool uses_an_array = unfinished_ != nullptr && unfinished_->uses_an_array(i);
    const bool is_withheld = uses_an_array && has_left_before_this_call(*sequence_, peer);
    if (uses_an_array && !is_withheld) arrays_in_use_.emplace_back(i, peer);
    open_.push_back({i, peer, links[i].receive_tag, links.release_tag(i), is_withheld});
  }
}

bool LinkDrain::withholds(std::size_t link) const {
  return std::any_of(open_.begin(), open_.end(),
                     [&](const OpenLink& open) { return open.index == link && open.is_withheld; });
}

std::optional<int> LinkDrain::peer_that_uses_an_array() const {
  for (const auto& [link, peer] : arrays_in_use_) {
    if (unfinished_ != nullptr && unfinished_->uses_an_array(link)) return peer;
  }
  return std::nullopt;
}

bool LinkDrain::advance(bool peers_are_closed) {
  if (unfinished_ != nullptr) {
    unfinished_->settle(counts_);
    if (unfinished_->open_links().empty()) release(std::exchange(unfinished_, {}));
  }
  bool awaits_a_message = false;
  open_.remove_if([&](const OpenLink& link) {
    const auto found = sequence_->departures.find(link.peer);
    if (found == sequence_->departures.end() || !found->second.notice.header.is_final) return false;
    if (link.is_withheld || found->second.notice.header.withholds) return false;
    if (drain(link, found->second.notice.header.messages)) return true;
    awaits_a_message = true;
    return false;
  });
  strays_.remove_if([](Stray& stray) { return stray.request.test_abandoned().has_value(); });
  if (awaits_a_message || !strays_.empty()) return false;
  if (open_.empty()) return unfinished_ == nullptr;
  if (!peers_are_closed) return false;

  // A message is withheld, or a peer is in `MPI_Finalize` with its plan alive, and so will never
  // say what it has sent.
  comm_->never_free();
  if (unfinished_ != nullptr) {
    unfinished_->cancel_receives(std::nullopt);
    unfinished_->settle(counts_);
    keep_until_exit(std::move(unfinished_));
  }
  return true;
}

bool LinkDrain::drain(const OpenLink& link, std::uint64_t sent) {
  // A receive that is called off is counted, or not, at the next poll.
  if (unfinished_ != nullptr) unfinished_->cancel_receives(link.index);
  std::uint64_t& received = counts_[link.index].received;
  while (received < sent) {
    std::optional<mpi::Arrival> arrival = mpi::Arrival::probe(link.peer, link.tag, comm_->get());
    if (!arrival) return false;
    Stray& stray = strays_.emplace_back();
    stray.request = arrival->start_receiving(stray.bytes);
    ++received;
  }
  return true;
}

}  // namespace halolink::plan
