#include "core/peer_wait.hpp"

#include "core/interruption.hpp"
#include "core/numbers.hpp"
#include "core/peer_monitor.hpp"
#include "core/stream_waits.hpp"

namespace halolink {
namespace {

/// Bounds the probes that one slow rank causes in a large job. A mistake in the order of two calls
/// makes a cycle of two neighbours, so longer cycles are rare.
constexpr int longest_cycle = 8;

std::string describe_cycle(const std::string& waits, int last_rank) {
  return concat("the ranks are in different calls: ", waits, " for rank ", last_rank,
                ". All ranks must call their plans and set-up in the same order.");
}

}  // namespace

PeerWait::PeerWait(std::shared_ptr<CallSequence> sequence, std::uint64_t call,
                   std::uint32_t signature, bool on_stream)
    : sequence_(std::move(sequence)), call_(call), signature_(signature), on_stream_(on_stream) {}

std::string PeerWait::name() const {
  return concat(sequence_->name_call(signature_), sequence_->name.empty() ? "" : " of ",
                sequence_->name);
}

std::optional<std::string> PeerWait::examine(const ListAwaited& list_awaited) {
  if (!on_stream_ && Interruption::is_due_here()) return Interruption::cause;
  const bool probes = std::chrono::steady_clock::now() - start_ >= time_before_probing;
  if (!probes && sequence_->departures.empty()) return std::nullopt;
  const std::vector<Awaited> peers = list_awaited();
  for (const Awaited& peer : peers) {
    if (std::optional<std::string> reason = find_departure(peer)) return reason;
  }
  const std::shared_ptr<PeerMonitor> own = sequence_->monitor.lock();
  if (!probes || peers.empty() || own == nullptr || !own->peers_listen()) return std::nullopt;

  if (id_ == 0) id_ = random_token();
  for (const Awaited& peer : peers) {
    if (!probed_.emplace(id_, peer.rank).second) continue;
    ControlMessage probe{{}, concat("rank ", own->rank(), " waits in ", name())};
    probe.header.origin = id_;
    send_probe(*own, peer.rank, std::move(probe));
  }
  for (const std::shared_ptr<PeerMonitor>& other : PeerMonitor::all()) {
    for (const ControlMessage& probe : other->probes()) {
      if (const auto cycle = chase(*own, *other, probe, peers)) return report_cycle(*cycle);
    }
  }
  return std::nullopt;
}

std::optional<std::string> PeerWait::find_departure(const Awaited& peer) const {
  const auto found = sequence_->departures.find(peer.rank);
  if (found == sequence_->departures.end() || !found->second.is_due()) return std::nullopt;
  const ControlMessage& departure = found->second.message;
  const ControlMessage::Header& last = departure.header;
  if (last.is_cycle && last.call < call_) return report_cycle(departure.text);
  if (last.call == call_ && sequence_->is_counted && last.signature != 0 &&
      last.signature != signature_) {
    return sequence_->describe_mismatch(signature_, peer.rank, last.signature);
  }
  if (last.call >= call_ && !(last.is_final && last.messages < peer.messages)) return std::nullopt;
  return concat(name(), " is waiting for rank ", peer.rank, ", which has left: it ", departure.text,
                departure.text.back() == '.' ? "" : ". All ranks must make the same calls.");
}

std::string PeerWait::report_cycle(std::string cycle) const {
  for (const std::shared_ptr<PeerMonitor>& other : PeerMonitor::all()) {
    for (const ControlMessage& probe : other->probes()) {
      if (!holds_up(*other, probe) || !other->peers_listen()) continue;
      ControlMessage departure{{ControlMessage::Kind::left}, cycle};
      departure.header.is_cycle = true;
      departure.header.sequence = probe.header.sequence;
      departure.header.call = probe.header.call - 1;
      other->channel().post(probe.source, departure);
    }
  }
  return cycle;
}

std::optional<std::string> PeerWait::chase(PeerMonitor& own, PeerMonitor& other,
                                           const ControlMessage& probe,
                                           const std::vector<Awaited>& peers) {
  if (!holds_up(other, probe)) return std::nullopt;
  if (probe.header.origin == id_) return describe_cycle(probe.text, other.rank());
  const auto waits = [&] {
    return concat(probe.text, " for rank ", other.rank(), ", which waits in ", name());
  };
  // Set-up needs every rank, also one that is no neighbour in the tree.
  if (sequence_->id == CallSequence::set_up_id && &other == &own && probe.header.hops == 0 &&
      probe.header.set_up_calls < call_) {
    return describe_cycle(waits(), probe.source);
  }
  // Only the probe of the highest id goes all round a cycle, so that it is reported once.
  if (probe.header.origin < id_ || probe.header.hops + 1 >= longest_cycle) return std::nullopt;
  for (const Awaited& peer : peers) {
    if (!probed_.emplace(probe.header.origin, peer.rank).second) continue;
    ControlMessage forwarded{probe.header, waits()};
    ++forwarded.header.hops;
    send_probe(own, peer.rank, std::move(forwarded));
  }
  return std::nullopt;
}

bool PeerWait::holds_up(const PeerMonitor& other, const ControlMessage& probe) const {
  const std::shared_ptr<CallSequence> wanted = other.find_sequence(probe.header.sequence);
  if (wanted == nullptr || !wanted->is_counted) return false;
  // Plans are called by one thread at a time, but any other may be about to make a set-up call on
  // another communicator, or to call its plans while this one is in set-up.
  const bool involves_set_up =
      wanted->id == CallSequence::set_up_id || sequence_->id == CallSequence::set_up_id;
  const bool may_be_concurrent =
      mpi::is_thread_multiple() && (involves_set_up || wanted->thread != sequence_->thread);
  if (&other != sequence_->monitor.lock().get() && may_be_concurrent) return false;
  return wanted->issued < probe.header.call ||
         (wanted == sequence_ && wanted->withholds(probe.header.call, probe.source)) ||
         (on_stream_ && StreamWaits::instance().follows_a_wait(*wanted, probe.header.call));
}

void PeerWait::send_probe(PeerMonitor& own, int peer, ControlMessage probe) {
  probe.header.kind = ControlMessage::Kind::probe;
  probe.header.sequence = sequence_->id;
  probe.header.call = call_;
  // With graphs the ranks number their calls differently, and 0 matches any call.
  probe.header.signature = sequence_->is_counted ? signature_ : 0;
  probe.header.set_up_calls = own.set_up().issued;
  own.channel().post(peer, probe);
}

}  // namespace halolink
