#include "device/deferred_free_list.hpp"

#include "core/mpi.hpp"
#include "core/non_copyable.hpp"
#include "core/progress.hpp"
#include "core/stream_waits.hpp"
#include "core/threads.hpp"

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <exception>
#include <utility>

namespace halolink::device {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds check_interval{50};
constexpr milliseconds shortest_pause{10};
constexpr milliseconds longest_pause{1000};

bool streams_wait_for_peers() {
  const ProgressLock lock;
  return StreamWaits::instance().any();
}

/// Holds back new stream waits while it lives.
class Pause : NonCopyable {
 public:
  Pause() { set(true); }
  ~Pause() { set(false); }

  /// Returns whether the waits that there were have ended in time.
  static bool await_streams(milliseconds timeout) {
    const auto deadline = std::chrono::steady_clock::now() + timeout;
    while (streams_wait_for_peers()) {
      if (std::chrono::steady_clock::now() > deadline) return false;
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
    return true;
  }

 private:
  static void set(bool is_paused) {
    const ProgressLock lock;
    StreamWaits::instance().is_paused = is_paused;
  }
};

}  // namespace

void DeferredFreeList::add(std::shared_ptr<void> item, IsReady is_ready) noexcept {
  // A rank that is failing must not block.
  const bool is_failing = std::uncaught_exceptions() > 0;
  if (!is_failing && is_ready() && !streams_wait_for_peers()) {
    is_ready = nullptr;
    item.reset();
    return;
  }
  const std::lock_guard lock(mutex_);
  entries_.push_back({std::move(item), std::move(is_ready)});
  if (!thread_.joinable() && !is_stopped_) {
    // CUDA has registered its own handler by now, so this one runs before that.
    if (std::atexit([] { instance().stop(); }) != 0) return;
    thread_ = start_thread("halolink-free", [this] { run(); });
  }
  wake_.notify_one();
}

void DeferredFreeList::free_ready() {
  if (std::uncaught_exceptions() > 0) return;
  const std::lock_guard freeing(freeing_);
  free_those_ready();
}

void DeferredFreeList::free_ready_unless_streams_wait() {
  if (!streams_wait_for_peers()) free_ready();
}

bool DeferredFreeList::any_is_ready() {
  const std::lock_guard lock(mutex_);
  return std::any_of(entries_.begin(), entries_.end(),
                     [](const Entry& entry) { return entry.is_ready(); });
}

void DeferredFreeList::free_those_ready() {
  std::list<Entry> ready;  // Freeing these may add others, so it happens without the lock.
  const std::lock_guard lock(mutex_);
  for (auto entry = entries_.begin(); entry != entries_.end();) {
    const auto candidate = entry++;
    if (candidate->is_ready()) ready.splice(ready.end(), entries_, candidate);
  }
}

void DeferredFreeList::stop() noexcept {
  std::thread thread;
  {
    const std::lock_guard lock(mutex_);
    is_stopped_ = true;
    thread = std::move(thread_);
  }
  if (!thread.joinable()) return;
  wake_.notify_one();
  // It may be freeing behind a kernel that never ends, which must not keep the process alive.
  // GCC 12's ThreadSanitizer does not see a lock that is taken against the steady clock.
  const auto deadline = std::chrono::system_clock::now() + 2 * longest_pause;
  const bool is_idle = std::unique_lock(freeing_, deadline).owns_lock();
  is_idle ? thread.join() : thread.detach();
}

void DeferredFreeList::run() {
  mpi::is_forbidden_on_this_thread = !Progress::instance().idle_threads_may_call_mpi();
  // Pauses grow until one outlasts the work that is queued, and come ever more rarely.
  for (milliseconds timeout = shortest_pause;;) {
    {
      std::unique_lock lock(mutex_);
      wake_.wait(lock, [this] { return is_stopped_ || !entries_.empty(); });
      const milliseconds interval = timeout * (check_interval / shortest_pause);
      if (wake_.wait_for(lock, interval, [this] { return is_stopped_; })) return;
    }
    const std::lock_guard freeing(freeing_);
    if (!any_is_ready()) continue;
    const Pause pause;
    if (Pause::await_streams(timeout)) {
      free_those_ready();
      timeout = shortest_pause;
    } else {
      timeout = std::min(2 * timeout, longest_pause);
    }
  }
}

}  // namespace halolink::device
