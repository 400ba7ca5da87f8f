#include "plan/stream_transfers.hpp"

#include "core/peer_monitor.hpp"
#include "device/waits.hpp"

#include <chrono>
#include <cstring>
#include <utility>

namespace halolink::plan {
namespace {

using device::load_relaxed;

device::Headers headers_at(std::byte* memory, std::uint32_t count) {
  return {reinterpret_cast<device::HeaderRecord*>(memory),
          reinterpret_cast<std::uint64_t*>(memory + sizeof(device::HeaderRecord)), count};
}

std::vector<int> stream_ordered_peers(const Links& links) {
  std::vector<int> peers;
  for (const Link& link : links.all())
    if (link.capabilities.stream_ordered) peers.push_back(link.peer);
  return peers;
}

}  // namespace

/// What the host can tell from the headers. It calls no CUDA.
class StreamTransfers::View {
 public:
  View(std::shared_ptr<CallSequence> sequence, std::vector<int> peers, memory::Span memory)
      : sequence_(std::move(sequence)),
        peers_(std::move(peers)),
        memory_(std::move(memory)),
        headers_(headers_at(memory_.data, static_cast<std::uint32_t>(peers_.size()))) {}

  /// The number of the call that is running, or 0.
  std::uint64_t running_call() const {
    const std::uint64_t done = load_relaxed(&headers_.record->calls_done);
    const std::uint64_t begun = load_relaxed(&headers_.record->calls_begun);
    return begun == done ? 0 : begun;
  }

  /// The peers whose header for the latest call has not come.
  CallTracker::Awaited missing_peers() const {
    CallTracker::Awaited missing;
    for (std::size_t i = 0; i < peers_.size(); ++i)
      if (load_relaxed(headers_.received + i) != own()) missing.push_back({peers_[i]});
    return missing;
  }

  /// It may be a header that is only half written.
  std::optional<std::string> find_mismatch() const {
    for (std::size_t i = 0; i < peers_.size(); ++i) {
      const std::uint64_t theirs = load_relaxed(headers_.received + i);
      if (theirs == 0 || theirs == own()) continue;
      if (theirs >> 32U == own() >> 32U) {
        return sequence_->describe_mismatch(static_cast<std::uint32_t>(own()), peers_[i],
                                            static_cast<std::uint32_t>(theirs));
      }
      return concat("a call of ", sequence_->name, " met a call of another plan on rank ",
                    peers_[i], ". All ranks must call their plans in the same order.");
    }
    return std::nullopt;
  }

  /// Needs the progress lock and MPI. A peer with graphs cannot say how many calls it has made. But
  /// it leaves only when they are over, so its headers are then due within moments.
  void end_job_if_a_peer_has_left() {
    const auto now = std::chrono::steady_clock::now();
    const std::uint64_t call = running_call();
    const std::optional<std::string> departure = call == 0 ? std::nullopt : find_departure(call);
    if (!departure || std::exchange(abandoned_call_, call) != call) abandoned_since_ = now;
    if (departure && now - abandoned_since_ > std::chrono::seconds(2)) end_job_for_gpu(*departure);
  }

 private:
  std::uint64_t own() const { return load_relaxed(&headers_.record->own); }

  std::optional<std::string> find_departure(std::uint64_t call) const {
    const std::shared_ptr<PeerMonitor> monitor = sequence_->monitor.lock();
    for (const PeerWait::Awaited& peer : missing_peers()) {
      std::optional<std::string> reason;
      if (const auto found = sequence_->departures.find(peer.rank);
          found != sequence_->departures.end()) {
        const ControlMessage& message = found->second.message;
        const bool is_counted = message.header.call != CallSequence::uncounted;
        if (!is_counted || message.header.call < call) reason = message.text;
      } else if (monitor != nullptr) {
        reason = monitor->departure_of(peer.rank, true);
      }
      if (!reason) continue;
      return concat(sequence_->subject, " is waiting for rank ", peer.rank, ", which has left: it ",
                    *reason, ". All ranks must make the same calls.");
    }
    return std::nullopt;
  }

  std::shared_ptr<CallSequence> sequence_;
  std::vector<int> peers_;
  memory::Span memory_;
  device::Headers headers_;
  std::uint64_t abandoned_call_ = 0;
  std::chrono::steady_clock::time_point abandoned_since_;
};

StreamTransfers::StreamTransfers(CommContext& context, const Links& links, CallTracker& tracker)
    : context_(context),
      links_(links),
      tracker_(tracker),
      begun_(device::make_event(context.device())),
      watchdog_(context.watchdog()) {
  const std::vector<int> peers = stream_ordered_peers(links);
  memory_ =
      take_pinned(context, sizeof(device::HeaderRecord) + peers.size() * sizeof(std::uint64_t));
  std::memset(memory_.data, 0, memory_.bytes);
  for_kernels_ = headers_at(memory_.mapped, static_cast<std::uint32_t>(peers.size()));
  view_ = std::make_shared<View>(tracker.sequence(), peers, memory_);
  watch_ = watchdog_->watch([this] { return check_gpu(); });
}

void StreamTransfers::connect() {
  const Watchdog::Watch watch =
      watchdog_->watch([] { return "set-up is waiting for a route to connect"; });
  const device::OwnedStream stream = device::make_stream(context_.device());
  enqueue_messages(std::vector<PeerMessages>(links_.all().size()), stream.get());
  device::wait_for_stream(*context_.device(), context_.settings(), stream.get());
}

void StreamTransfers::yield_to_host_driven_work() {
  const Progress& progress = Progress::instance();
  CallSequence& sequence = *tracker_.sequence();
  if (!progress.has_host_driven_work() || tracker_.has_graphs()) return;
  const std::vector<int> peers = stream_ordered_peers(links_);
  {
    const ProgressLock lock;
    ControlMessage query{{ControlMessage::Kind::query}, {}};
    query.header.sequence = sequence.id;
    query.header.call = sequence.issued;
    for (const int peer : peers) context_.monitor().channel().post(peer, query);
  }
  const auto lacking = [&] {
    CallTracker::Awaited late;
    for (const int peer : peers)
      if (sequence.arrivals[peer] < sequence.issued) late.push_back({peer});
    // A peer's kernel may serve this rank only after others, which include those of this node.
    for (const Heartbeats::Peer& peer : tracker_.heartbeats().peers())
      if (!peer.has_arrived(sequence.issued) && !peer.has_graphs()) late.push_back({peer.rank()});
    return late;
  };
  tracker_.await([&] { return !progress.has_host_driven_work() || lacking().empty(); }, lacking);
}

void StreamTransfers::enqueue(const std::vector<PeerMessages>& messages, std::uint32_t signature,
                              device::Capture capture, Stream stream) {
  device::Device& device = *context_.device();
  const std::uint64_t plan = tracker_.sequence()->id;
  device.run_headers({for_kernels_, plan << 32U | signature}, stream);
  if (!capture) device.record(begun_.get(), stream);
  enqueue_messages(messages, stream);
  device.run_headers({for_kernels_}, stream);
}

void StreamTransfers::enqueue_messages(const std::vector<PeerMessages>& messages,
                                       Stream stream) const {
  for (const auto& [route, channel] : links_.channels()) {
    channel->enqueue(messages, for_kernels_, stream);
  }
}

void StreamTransfers::await_peers() {
  try {
    tracker_.await([&] { return context_.device()->reached(begun_.get()); });
    tracker_.await([&] { return view_->missing_peers().empty(); },
                   [&] { return view_->missing_peers(); },
                   [&, start = std::chrono::steady_clock::now()] {
                     const auto waited = std::chrono::steady_clock::now() - start;
                     if (waited > time_before_probing) view_->end_job_if_a_peer_has_left();
                     return std::uint64_t{0};
                   });
  } catch (const Error& error) {
    end_job_for_gpu(cause_of(error));
  }
}

std::optional<std::string> StreamTransfers::check_gpu() {
  const std::uint64_t call = view_->running_call();
  const bool has_lasted = std::exchange(call_at_last_check_, call) == call && call != 0;
  const std::optional<std::string> mismatch = has_lasted ? view_->find_mismatch() : std::nullopt;
  if (std::exchange(mismatch_at_last_check_, mismatch) == mismatch && mismatch) {
    end_job_for_gpu(*mismatch);
  }
  if (!has_lasted || mismatch) return std::nullopt;
  const std::string& subject = tracker_.sequence()->subject;
  try {
    for (const auto& [route, channel] : links_.channels()) channel->check();
  } catch (const Error& error) {
    end_job_for_gpu(concat(subject, " cannot go on: ", cause_of(error), "."));
  }
  Progress::instance().assist_gpu_wait([weak = std::weak_ptr(view_), call] {
    const std::shared_ptr<View> view = weak.lock();
    if (view != nullptr) view->end_job_if_a_peer_has_left();
    return view != nullptr && view->running_call() == call;
  });
  const CallTracker::Awaited missing = view_->missing_peers();
  return concat(subject, " is waiting for ", missing.empty() ? "its data" : list_ranks(missing),
                " in call ", call, tracker_.has_graphs() ? advice_on_graph_waits() : "");
}

}  // namespace halolink::plan
