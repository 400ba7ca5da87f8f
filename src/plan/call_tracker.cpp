#include "plan/call_tracker.hpp"

#include "core/proxy_thread.hpp"
#include "core/stream_waits.hpp"
#include "core/threads.hpp"
#include "plan/signature.hpp"

#include <algorithm>
#include <utility>

namespace halolink::plan {
namespace {

std::string list_ranks(const std::vector<int>& ranks) {
  std::string text;
  for (const int rank : ranks) text += concat(text.empty() ? "" : ", ", "rank ", rank);
  return text;
}

std::vector<int> ranks_of(const CallTracker::Awaited& peers) {
  std::vector<int> ranks;
  ranks.reserve(peers.size());
  for (const PeerWait::Awaited& peer : peers) ranks.push_back(peer.rank);
  return ranks;
}

}  // namespace

std::string list_ranks(const std::vector<PeerWait::Awaited>& peers) {
  return list_ranks(ranks_of(peers));
}

std::string advice_on_graph_waits() {
  if (Progress::instance().has_mpi_helper()) {
    return ". If that rank needs other GPU work of this one first, finish it before the launch";
  }
  return concat(
      ". If that rank is waiting for an MPI request of this one, wait for the graph with ",
      "Communicator::synchronize, or let halolink advance it with MPI_THREAD_MULTIPLE (",
      ProxyThread::remedy(), ")");
}

CallTracker::CallTracker(CommContext& context, const Links& links, std::uint64_t id,
                         std::function<bool()> is_idle)
    : settings_(&context.settings()), heartbeats_(links), is_idle_(std::move(is_idle)) {
  const ProgressLock lock;
  sequence_ = context.monitor().add_sequence(id);
  add_wording(*sequence_, links.config().is_redistribution);
  sequence_->ranks_behind = [this](std::uint32_t step) { return heartbeats_.ranks_behind(step); };
  sequence_->on_finalize = [this](bool waits) {
    if (!heartbeats_.has_own() || (has_left_ && !has_graphs())) return;
    const bool is_over = waits && (!has_graphs() || is_idle_());
    heartbeats_.publish_final_step(is_over ? std::optional(rung_step()) : std::nullopt);
  };
}

CallTracker::~CallTracker() {
  watch_.reset();
  if (heartbeats_.has_own()) heartbeats_.publish_final_step(heartbeats_.step());
  const ProgressLock lock;
  StreamWaits::instance().forget(*sequence_);
  sequence_->ranks_behind = nullptr;
  sequence_->on_finalize = nullptr;
}

void CallTracker::watch_gpu(const std::shared_ptr<Watchdog>& watchdog) {
  if (!heartbeats_.has_own() || watchdog_ != nullptr) return;
  watchdog_ = watchdog;
  watch_ = watchdog_->watch([this] { return check_gpu(); });
}

void CallTracker::begin_call(std::uint32_t signature) {
  signature_ = signature;
  is_in_second_step_ = false;
  insists_on_syncing_ = false;
  has_synced_hosts_ = false;
  const ProgressLock lock;
  sequence_->issue(signature);
  StreamWaits::instance().add_start(*sequence_);
  heartbeats_.publish_arrival(sequence_->issued, signature);
}

void CallTracker::begin_capture() {
  const ProgressLock lock;
  sequence_->is_counted = false;
  has_graphs_ = true;
  heartbeats_.publish_graphs();
}

void CallTracker::announce_stream_wait(std::uint32_t steps_ahead) {
  if (has_graphs()) return;
  const std::uint32_t step = step_ + steps_ahead;
  awaited_step_.store(step, std::memory_order_relaxed);
  Progress& progress = Progress::instance();
  progress.wait_until(
      *settings_,
      [&] {
        if (StreamWaits::instance().is_paused) return false;
        StreamWaits::instance().add_wait(*sequence_, signature_, step);
        progress.wake_helper();
        return true;
      },
      [&] { return concat("a call of ", name(), " is waiting for dropped memory to be freed"); });
}

void CallTracker::begin_second_step() {
  is_in_second_step_ = true;
  has_synced_hosts_ = false;
  heartbeats_.publish_second_step(sequence_->issued);
}

void CallTracker::sync_hosts() { sync_hosts(0, std::nullopt); }

// A second launch costs a few microseconds, which is little beside a wait of this length.
bool CallTracker::try_to_sync_hosts() { return sync_hosts(1, std::chrono::microseconds(1000)); }

bool CallTracker::sync_hosts(std::uint32_t steps_ahead,
                             std::optional<std::chrono::microseconds> timeout) {
  if (has_synced_hosts_) return true;
  const bool is_helped = !insists_on_syncing_ && Progress::instance().has_mpi_helper();
  const std::uint64_t call = sequence_->issued;
  const auto may_replay = [&](const Heartbeats::Peer& peer) {
    return has_graphs() || peer.has_graphs();
  };
  // A peer that replays this call from a graph never arrives, but its GPU rings.
  const auto has_come = [&](const Heartbeats::Peer& peer) {
    return (is_in_second_step_ ? peer.has_begun_second_step(call) : peer.has_arrived(call)) ||
           (may_replay(peer) && is_idle_() && peer.has_rung(heartbeats_.step() + steps_ahead));
  };
  const std::vector<Heartbeats::Peer>& peers = heartbeats_.peers();
  auto next = peers.begin();
  const auto all_have_come = [&] {
    return (next = std::find_if_not(next, peers.end(), has_come)) == peers.end();
  };
  const auto list_lacking = [&] {
    Awaited lacking;
    for (auto peer = next; peer != peers.end(); ++peer) {
      if (!has_come(*peer)) lacking.push_back({peer->rank()});
    }
    return lacking;
  };
  if (!all_have_come()) {
    // Hosts that run in step are a moment apart. Calling MPI or yielding would make this one the
    // later at the next step, and both would pay for that in every call.
    constexpr std::chrono::microseconds spin{10};
    const auto start = std::chrono::steady_clock::now();
    const auto waited = [&] { return std::chrono::steady_clock::now() - start; };
    while (!all_have_come() && waited() < spin) continue;
    if (next != peers.end() && (!is_helped || has_other_application_threads())) {
      await([&] { return all_have_come() || (timeout && waited() > *timeout); }, list_lacking);
      if (next != peers.end()) return false;
    }
  }
  for (const Heartbeats::Peer& peer : peers) {
    const std::optional<std::uint32_t> theirs = peer.signature_of(call);
    if (theirs && !is_helped && !may_replay(peer)) require_signature(peer.rank(), *theirs);
  }
  has_synced_hosts_ = true;
  return true;
}

void CallTracker::require_signature(int peer, std::uint32_t signature) const {
  if (signature != signature_) fail(sequence_->describe_mismatch(signature_, peer, signature));
}

void CallTracker::leave() {
  const ProgressLock lock;
  has_left_ = true;
  sequence_->owes = nullptr;
  if (!has_graphs()) heartbeats_.publish_final_step(step_);
}

void CallTracker::examine(HostWait& wait, const PeerWait::ListAwaited& awaited) const {
  if (const std::optional<std::string> reason = wait.on_peers.examine(awaited)) fail(*reason);
  // A peer with graphs cannot say how many calls it makes, so only its heartbeat tells.
  const auto is_gone = [](const Heartbeats::Peer& peer) {
    return peer.has_graphs() && peer.has_left();
  };
  const std::vector<Heartbeats::Peer>& peers = heartbeats_.peers();
  if (std::none_of(peers.begin(), peers.end(), is_gone)) return;
  const std::optional<int> peer = first_to_have_left(ranks_of(awaited()));
  const auto now = std::chrono::steady_clock::now();
  wait.peer_left = peer ? std::optional(wait.peer_left.value_or(now)) : std::nullopt;
  if (peer && now - *wait.peer_left > std::chrono::seconds(1)) fail(describe_departure(*peer));
}

std::optional<int> CallTracker::first_to_have_left(const std::vector<int>& ranks) const {
  for (const Heartbeats::Peer& peer : heartbeats_.peers()) {
    if (peer.has_left() && std::count(ranks.begin(), ranks.end(), peer.rank()) > 0) {
      return peer.rank();
    }
  }
  return std::nullopt;
}

std::string CallTracker::describe_wait(const Awaited& peers) const {
  return concat(sequence_->subject, " is waiting for ",
                peers.empty() ? "earlier work on its stream" : list_ranks(peers));
}

std::string CallTracker::describe_departure(int peer) const {
  return concat(sequence_->subject, " is waiting for rank ", peer,
                ", which has left: it has dropped ", sequence_->owner,
                ", failed in it, or called MPI_Finalize. All ranks must make the same calls.");
}

void CallTracker::end_job_on_fault() const {
  const std::optional<Heartbeats::Fault> fault = heartbeats_.fault();
  if (!fault) return;
  std::string cause;
  if (fault->peer) {
    cause = sequence_->describe_mismatch(fault->signature, *fault->peer, fault->peer_signature);
  } else if (fault->lacks_proxy) {
    cause = concat("a graph with a call of ", name(), " ran after MPI_Finalize, or after a call ",
                   "had failed, so nothing sends its messages.");
  } else {
    cause = concat("two calls of ", name(), " ran at the same time. Launch no graph of a plan ",
                   "between its start and finish, and launch one with a conditional node on the ",
                   "stream of the plan's other calls.");
  }
  end_job(cause + " The stream has been stopped. Ending the job.");
}

std::optional<std::string> CallTracker::check_gpu() {
  // A failing peer gets time to report its own error, and a wait on the host to throw one.
  constexpr int checks_before_ending = 8;
  end_job_on_fault();
  const std::uint32_t step = heartbeats_.step();
  const std::vector<int> behind = heartbeats_.ranks_behind(step);
  const bool is_same_step = std::exchange(step_at_last_check_, step) == step;
  const bool stream_waits =
      has_graphs() ||
      static_cast<std::int32_t>(awaited_step_.load(std::memory_order_relaxed) - step) >= 0;
  const std::optional<int> gone =
      is_same_step && stream_waits ? first_to_have_left(behind) : std::nullopt;
  checks_since_departure_ = gone ? checks_since_departure_ + 1 : 0;
  if (checks_since_departure_ == checks_before_ending) end_job_for_gpu(describe_departure(*gone));
  if (behind.empty()) return std::nullopt;
  if (is_same_step && has_graphs()) {
    Progress::instance().assist_gpu_wait([weak = std::weak_ptr(sequence_), step] {
      const std::shared_ptr<CallSequence> sequence = weak.lock();
      return sequence && sequence->ranks_behind && !sequence->ranks_behind(step).empty();
    });
  }
  return concat(sequence_->subject, " is waiting for ", list_ranks(behind), " to begin step ",
                step - device::first_step, has_graphs() ? advice_on_graph_waits() : "");
}

}  // namespace halolink::plan
