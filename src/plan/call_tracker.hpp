#pragma once

#include "core/call_sequence.hpp"
#include "core/non_copyable.hpp"
#include "core/peer_wait.hpp"
#include "core/progress.hpp"
#include "core/watchdog.hpp"
#include "plan/heartbeats.hpp"
#include "transport/comm_context.hpp"

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace halolink::plan {

/// Such as "rank 1, rank 4".
std::string list_ranks(const std::vector<PeerWait::Awaited>& peers);

/// Follows the description of a wait that a graph may be making.
std::string advice_on_graph_waits();

/// Counts a plan's calls and steps, tells its peers of them, and watches its waits for peers, on
/// the host and on the GPU. A wait that cannot end becomes an error, or the end of the job.
class CallTracker : NonCopyable {
 public:
  using Awaited = std::vector<PeerWait::Awaited>;
  struct NoPeers {
    Awaited operator()() const { return {}; }
  };

  /// `links` must outlive it. `id` is that of its `CallSequence`. `is_idle` says whether the plan's
  /// enqueued work is over.
  CallTracker(CommContext& context, const Links& links, std::uint64_t id,
              std::function<bool()> is_idle);
  ~CallTracker();

  /// For a plan whose streams may wait. It goes on after the communicator has gone, and a second
  /// call does nothing.
  void watch_gpu(const std::shared_ptr<Watchdog>& watchdog);

  /// Such as "plan 3". The same on all ranks.
  const std::string& name() const { return sequence_->name; }
  const std::shared_ptr<CallSequence>& sequence() const { return sequence_; }
  const Heartbeats& heartbeats() const { return heartbeats_; }

  /// Begins a call outside a capture.
  void begin_call(std::uint32_t signature);
  /// From now on graphs may make calls, which the host cannot count.
  void begin_capture();
  bool has_graphs() const { return has_graphs_.load(std::memory_order_relaxed); }
  /// Counts a ring outside a capture, and returns its step.
  std::uint32_t count_step() { return ++step_; }
  /// The step of the latest ring, which must have happened.
  std::uint32_t rung_step() const { return has_graphs() ? heartbeats_.step() : step_; }

  /// Must come before a stream is made to wait for the peers, outside a capture. `steps_ahead` is 1
  /// if the same launch rings first.
  void announce_stream_wait(std::uint32_t steps_ahead);
  /// For an attached call outside a capture, once its first wait is enqueued or over.
  void begin_second_step();

  /// Waits until the peers' hosts have begun the step, unless they can need nothing more of this
  /// process. They may need its MPI, which only a helper thread keeps moving once the application
  /// waits for the stream. Or they may need another thread's work on the GPU, which the wait would
  /// block in a shared hardware queue. This rank's ring must be enqueued, because a peer that has
  /// synced with it will wait for that.
  void sync_hosts();
  /// The same before the ring, so that one launch can ring and wait. It gives up after a moment.
  bool try_to_sync_hosts();
  /// Makes these two work in the latest call even with a helper thread. For a host that will wait
  /// anyway that costs little, and a peer that has left or is in another call is then an exception.
  void insist_on_syncing_hosts() { insists_on_syncing_ = true; }

  /// Waits on the host until `done()`. `awaited()` lists the peers that it waits for, and is empty
  /// while it waits for its own stream. `mark()` is for `Alarm::note_movement`.
  template <class Done, class List = NoPeers, class Mark = NoMovement>
  void await(Done done, List awaited = {}, Mark mark = {}) {
    std::optional<HostWait> wait;
    Progress::instance().wait_until(
        *settings_, done, [&] { return describe_wait(awaited()); },
        [&] {
          // With a proxy, a call gets its number only when the launches before it are over.
          if (!wait || wait->on_peers.call() != sequence_->latest()) {
            wait.emplace(HostWait{{sequence_, sequence_->latest(), signature_}});
          }
          examine(*wait, awaited);
          return mark();
        });
  }

  /// Throws unless the peer's call is this rank's.
  void require_signature(int peer, std::uint32_t signature) const;
  /// Ends the job if a kernel has reported a fault. That kernel spins until then.
  void end_job_on_fault() const;

  /// Tells the node's watchdogs that no step follows those that are enqueued.
  void leave();

 private:
  struct HostWait {
    PeerWait on_peers;
    std::optional<std::chrono::steady_clock::time_point> peer_left = std::nullopt;
  };

  bool sync_hosts(std::uint32_t steps_ahead, std::optional<std::chrono::microseconds> timeout);
  void examine(HostWait& wait, const PeerWait::ListAwaited& awaited) const;
  std::string describe_wait(const Awaited& peers) const;
  std::string describe_departure(int peer) const;
  std::optional<int> first_to_have_left(const std::vector<int>& ranks) const;
  std::optional<std::string> check_gpu();

  const Settings* settings_;  ///< Only calls use it, so the communicator is alive.
  Heartbeats heartbeats_;
  std::function<bool()> is_idle_;
  std::shared_ptr<CallSequence> sequence_;
  std::uint32_t signature_ = 1;
  std::uint32_t step_ = device::first_step;
  bool is_in_second_step_ = false;
  bool has_synced_hosts_ = false;  ///< In this step.
  bool insists_on_syncing_ = false;
  bool has_left_ = false;
  std::atomic<bool> has_graphs_{false};
  std::atomic<std::uint32_t> awaited_step_{device::first_step};  ///< The latest, by a stream.

  // The watchdog's:
  std::uint32_t step_at_last_check_ = device::first_step;
  int checks_since_departure_ = 0;
  std::shared_ptr<Watchdog> watchdog_;
  Watchdog::Watch watch_;
};

}  // namespace halolink::plan
