#include "core/peer_monitor.hpp"

#include "core/process_wide.hpp"
#include "core/progress.hpp"
#include "core/stream_waits.hpp"

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

namespace halolink {
namespace {

using Kind = ControlMessage::Kind;

constexpr const char* has_finalized = "has called MPI_Finalize";

auto& monitors() { return process_wide<std::list<std::shared_ptr<PeerMonitor>>>(); }

}  // namespace

PeerMonitor::PeerMonitor(const Group& group)
    : rank_(group.rank()),
      log_(group.settings().log),
      tree_(group.rank(), group.size()),
      channel_(group.shared_comm(), Group::control_tag) {}

PeerMonitor::Owner PeerMonitor::open(const Group& group) {
  const ProgressLock lock;
  // Each holds one of MPI's communicators, of which there may be only some two thousand.
  monitors().remove_if([](const std::shared_ptr<PeerMonitor>& older) {
    if (older->state_ != State::dropped) return false;
    older->poll();
    return older->is_closed();
  });
  const auto monitor = std::make_shared<PeerMonitor>(group);
  monitor->messages_ = monitor->add_sequence(CallSequence::messages_id);
  monitor->set_up_ = monitor->add_sequence(CallSequence::set_up_id);
  return Owner(monitors().emplace_back(monitor).get());
}

void PeerMonitor::Close::operator()(PeerMonitor* monitor) const noexcept {
  const ProgressLock lock;
  const std::shared_ptr<PeerMonitor> kept = monitor->shared_from_this();
  try {
    if (monitor->peers_listen() && mpi::running() && !Progress::instance().is_finalizing()) {
      monitor->close(State::dropped);
      if (mpi::may_call()) monitor->poll();
      Progress::instance().wake_helper();
      return;
    }
  } catch (const std::exception& error) {
    monitor->log_.warn("the peers cannot be told that this rank has left: ", cause_of(error));
  }
  monitor->channel_.comm().never_free();
  monitors().remove(kept);
}

const std::list<std::shared_ptr<PeerMonitor>>& PeerMonitor::all() { return monitors(); }

void PeerMonitor::poll_next() {
  auto& list = monitors();
  if (list.empty()) return;
  list.splice(list.end(), list, list.begin());
  const std::shared_ptr<PeerMonitor> monitor = list.back();
  monitor->poll();
  if (monitor->state_ == State::dropped && monitor->is_closed()) list.remove(monitor);
}

void PeerMonitor::close_all() {
  Progress& progress = Progress::instance();
  for (std::chrono::microseconds sleep{10};;
       sleep = std::min(sleep + sleep / 8, decltype(sleep){1000})) {
    {
      const ProgressLock lock;
      progress.poll();
      bool all_closed = true;
      for (const std::shared_ptr<PeerMonitor>& monitor : monitors()) {
        if (monitor->state_ == State::open) monitor->close(State::finalizing);
        monitor->poll();
        all_closed = monitor->is_closed() && all_closed;
      }
      if (all_closed) {
        monitors().remove_if([](const auto& monitor) { return monitor->state_ == State::dropped; });
        for (const std::shared_ptr<PeerMonitor>& monitor : monitors()) monitor->reopen();
        return;
      }
    }
    std::this_thread::sleep_for(sleep);
  }
}

std::optional<std::string> PeerMonitor::find_finalized_member(MPI_Comm comm) {
  for (const std::shared_ptr<PeerMonitor>& monitor : monitors()) {
    for (const auto& [peer, departure] : monitor->messages_->departures) {
      if (departure.message.text != has_finalized) continue;
      if (const auto rank = mpi::translate_rank(peer, monitor->channel_.comm().get(), comm)) {
        return concat("rank ", *rank, ", which has left: it ", has_finalized);
      }
    }
  }
  return std::nullopt;
}

bool PeerMonitor::any_is_closing() {
  return std::any_of(monitors().begin(), monitors().end(),
                     [](const auto& monitor) { return monitor->state_ == State::dropped; });
}

std::shared_ptr<CallSequence> PeerMonitor::add_sequence(std::uint64_t id) {
  if (sequences_.size() > 2 * sequences_after_pruning_) {
    for (auto entry = sequences_.begin(); entry != sequences_.end();) {
      entry = entry->second.expired() ? sequences_.erase(entry) : std::next(entry);
    }
    sequences_after_pruning_ = sequences_.size();
  }
  auto sequence = std::make_shared<CallSequence>();
  sequence->id = id;
  sequence->monitor = weak_from_this();
  sequences_[id] = sequence;
  return sequence;
}

std::shared_ptr<CallSequence> PeerMonitor::find_sequence(std::uint64_t id) const {
  const auto found = sequences_.find(id);
  return found == sequences_.end() ? nullptr : found->second.lock();
}

std::optional<std::string> PeerMonitor::abandoned_set_up() const {
  for (const auto& [peer, departure] : set_up_->departures) {
    const std::uint64_t call = departure.message.header.set_up_calls;
    if (call == 0 || call > set_up_->issued) continue;
    return concat("rank ", peer, ", which has left: it ", departure.message.text);
  }
  return std::nullopt;
}

void PeerMonitor::poll() {
  channel_.flush();
  while (std::optional<ControlMessage> message = channel_.collect()) read(*std::move(message));
  probes_.remove_if([&](const ControlMessage& probe) { return answer(probe); });
  queries_.remove_if([&](const ControlMessage& query) { return answer_query(query); });
  drains_.remove_if([&](const Drain& drain) { return drain(nothing_is_in_flight_); });
  if (state_ == State::open) return;

  for (const auto& [id, entry] : sequences_) {
    const std::shared_ptr<CallSequence> sequence = entry.lock();
    if (sequence && sequence->on_finalize && Progress::instance().is_finalizing()) {
      sequence->on_finalize(!nothing_is_in_flight_);
    }
  }
  if (nothing_is_in_flight_) return;
  if (collect_packets_) collect_packets_();
  count_messages_in_flight();
}

void PeerMonitor::read(ControlMessage message) {
  const int source = message.source;
  switch (message.header.kind) {
    case Kind::set_up:
      set_up_inbox_[source] = std::move(message);
      return;
    case Kind::closing:
      closing_inbox_[source] = std::move(message);
      return;
    case Kind::missing:
      missing_ranks_[source] = std::move(message);
      return;
    case Kind::probe:
      read_probe(std::move(message));
      return;
    case Kind::query:
      queries_.push_back(std::move(message));
      return;
    case Kind::arrived:
      if (const auto sequence = find_sequence(message.header.sequence)) {
        sequence->arrivals[source] = message.header.call;
      }
      return;
    case Kind::left:
      break;
  }
  // A rank that leaves the communicator also leaves its set-up.
  if (message.header.sequence == CallSequence::messages_id) {
    set_up_->departures.emplace(source, Departure{message});
  }
  // It has stopped waiting, too.
  probes_.remove_if([&](const ControlMessage& probe) {
    return probe.source == source && probe.header.sequence == message.header.sequence;
  });
  const std::shared_ptr<CallSequence> sequence = find_sequence(message.header.sequence);
  if (sequence == nullptr) return;
  const auto [entry, is_first] = sequence->departures.emplace(source, Departure{message});
  if (!is_first && message.header.set_up_calls != 0) entry->second = Departure{message};
  if (is_first || !message.header.is_final) return;
  // A peer that has given a reason may drop the object afterwards. The reason stays.
  entry->second.message.header.is_final = true;
  entry->second.message.header.withholds = message.header.withholds;
  entry->second.message.header.messages = message.header.messages;
}

void PeerMonitor::read_probe(ControlMessage probe) {
  if (probe.header.sequence != CallSequence::messages_id) {
    probes_.push_back(std::move(probe));
    return;
  }
  contact(probe.source);
  if (state_ != State::open) announce_departure(probe.source);
}

bool PeerMonitor::answer(const ControlMessage& probe) {
  const std::shared_ptr<CallSequence> sequence = find_sequence(probe.header.sequence);
  if (sequence == nullptr || !peers_listen()) return true;
  if (!sequence->is_counted && !sequence->has_proxy) return true;
  const std::uint64_t call = probe.header.call;
  if (const std::uint64_t latest = sequence->latest(); latest < call) {
    if (state_ != State::finalizing) return state_ == State::dropped;
    channel_.post(probe.source, sequence->departure_after(latest, has_finalized));
    return true;
  }
  const std::optional<std::uint32_t> signature = sequence->signature_of(call);
  if (signature && probe.header.signature != 0 && *signature != probe.header.signature) {
    channel_.post(probe.source, sequence->departure_after(call, "made another call"));
    return true;
  }
  return !sequence->withholds(call, probe.source) &&
         !StreamWaits::instance().follows_a_wait(*sequence, call);
}

// A rank with graphs cannot tell, so it answers at once. One that has left says that instead.
bool PeerMonitor::answer_query(const ControlMessage& query) {
  const std::shared_ptr<CallSequence> sequence = find_sequence(query.header.sequence);
  if (sequence == nullptr || state_ != State::open || !peers_listen()) return true;
  if (sequence->is_counted && sequence->issued < query.header.call) return false;
  ControlMessage answer{query.header, {}};
  answer.header.kind = Kind::arrived;
  channel_.post(query.source, answer);
  return true;
}

std::optional<std::string> PeerMonitor::departure_of(int peer, bool asks) {
  const auto found = messages_->departures.find(peer);
  if (found == messages_->departures.end()) {
    if (asks && peers_listen() && !std::exchange(contact(peer).was_asked, true)) {
      channel_.post(peer, {{Kind::probe}, {}});
    }
    return std::nullopt;
  }
  const Departure& departure = found->second;
  if (!departure.is_due() || contact(peer).received < departure.message.header.messages) {
    return std::nullopt;
  }
  return departure.message.text;
}

void PeerMonitor::close(State state) {
  state_ = state;
  for (const int peer : tree_.neighbours()) contact(peer);
  for (const int peer : tree_.siblings) contact(peer);
  for (const auto& [peer, counts] : contacts_) announce_departure(peer);
}

void PeerMonitor::announce_departure(int peer) {
  if (peer == rank_ || !peers_listen() || std::exchange(contact(peer).was_told, true)) return;
  const bool is_dropped = state_ == State::dropped;
  ControlMessage departure = set_up_->departure_after(
      set_up_->issued, is_dropped ? "has dropped its Communicator" : has_finalized);
  departure.header.sequence = CallSequence::messages_id;
  departure.header.is_final = is_dropped;
  departure.header.messages = contact(peer).sent;
  channel_.post(peer, departure);
}

// The first round shows that every rank has closed, and after it no rank posts anything. So in any
// later round, a sum of 0 shows that every message has arrived.
void PeerMonitor::count_messages_in_flight() {
  if (!closing_) {
    ControlMessage mine{{Kind::closing}, {}};
    mine.header.has_failed = !channel_.comm().will_be_freed();
    mine.header.messages = channel_.balance();
    for (const auto& [peer, counts] : contacts_) {
      mine.header.messages += counts.sent - counts.received;
    }
    closing_.emplace(tree_, closing_inbox_, mine, [](ControlMessage& sum, const auto& child) {
      sum.header.messages += child.header.messages;
      sum.header.has_failed = sum.header.has_failed || child.header.has_failed;
    });
  }
  const std::optional<ControlMessage> sum = closing_->advance(channel_);
  if (!sum) return;
  closing_.reset();
  if (sum->header.has_failed) channel_.comm().never_free();
  nothing_is_in_flight_ = ++closing_rounds_ > 1 && sum->header.messages == 0;
}

bool PeerMonitor::is_closed() {
  return nothing_is_in_flight_ && drains_.empty() && channel_.flush();
}

// Callbacks that `MPI_Finalize` runs later may use the communicator, on every rank.
void PeerMonitor::reopen() {
  state_ = State::open;
  for (const auto& [id, entry] : sequences_) {
    const std::shared_ptr<CallSequence> sequence = entry.lock();
    if (sequence == nullptr) continue;
    auto& departures = sequence->departures;
    for (auto departure = departures.begin(); departure != departures.end();) {
      const bool is_back = departure->second.message.text == has_finalized;
      departure = is_back ? departures.erase(departure) : std::next(departure);
    }
    if (sequence->on_finalize) sequence->on_finalize(false);
  }
}

}  // namespace halolink
