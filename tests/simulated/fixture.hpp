#pragma once

// What the tests of the simulated device's streams and graphs share.

#include "graphs/graph.hpp"
#include "support/job.hpp"

#include <memory>
#include <mutex>
#include <string>

namespace halolink::test {

inline simulated::Streams& streams() { return simulation().streams(); }

inline std::shared_ptr<CUevent_st> new_event() {
  return {streams().create_event(), [](device::Event event) { streams().destroy_event(event); }};
}

/// Gives each stream a queue of its own, so that a test can hold one and wait for another.
inline simulated::ScopedHardware separate_queues(
    simulated::Branches branches = simulated::Branches::by_seed) {
  simulated::Hardware hardware;
  hardware.branches = branches;
  return {simulation(), hardware};
}

/// Shows which kernels have run, and in what order.
class KernelLog {
 public:
  /// Enqueues a kernel that appends `letter`. It may outlive the log.
  void enqueue(Stream stream, char letter) const {
    streams().enqueue(stream, [state = state_, letter] {
      const std::lock_guard lock(state->mutex);
      state->letters += letter;
    });
  }

  std::string letters() const {
    const std::lock_guard lock(state_->mutex);
    return state_->letters;
  }
  /// Waits for `stream` first.
  std::string letters_after(Stream stream) const {
    streams().synchronize(stream);
    return letters();
  }

 private:
  struct State {
    std::mutex mutex;
    std::string letters;
  };
  std::shared_ptr<State> state_ = std::make_shared<State>();
};

/// Gives work that is wrongly free to run the chance to do so, before a test releases a hold.
inline void let_other_streams_run() {
  const SharedStream stream = new_stream();
  delay(stream.get(), 10);
  streams().synchronize(stream.get());
}

}  // namespace halolink::test
