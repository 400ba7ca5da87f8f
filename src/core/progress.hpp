#pragma once

#include "core/alarm.hpp"
#include "core/interruption.hpp"
#include "core/non_copyable.hpp"
#include "core/process_wide.hpp"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

namespace halolink {

/// Work that needs the host's attention from time to time until it is done.
class Task : NonCopyable {
 public:
  virtual ~Task() = default;

  /// Does what can be done without waiting, on any thread, under the engine's lock. Returns
  /// whether more remains. It keeps its errors for its owner to throw.
  virtual bool advance() noexcept = 0;
  /// Whether `advance` can do some of the work on a thread that must not call MPI.
  virtual bool advances_without_mpi() const { return false; }
  /// Whether the helper thread should call MPI for it, where the thread level allows that.
  virtual bool wants_mpi_helper() const { return true; }
  /// For `Progress::listen`: whether a peer may be held up until this task is advanced.
  virtual bool has_input() { return false; }
};

/// The mark of a wait in which no data moves.
struct NoMovement {
  std::uint64_t operator()() const { return 0; }
};

/// The process's progress engine. Every wait in the library goes through it, so waiting for one
/// thing advances all. Its lock guards all state that tasks touch.
class Progress {
 public:
  using Lock = std::unique_lock<std::recursive_mutex>;

  static Progress& instance() { return process_wide<Progress>(); }

  /// What runs when `MPI_Finalize` begins, after the helper thread has ended.
  struct OnFinalize {
    void (*end_threads)() = nullptr;  ///< It may run twice.
    void (*close)() = nullptr;        ///< With `is_finalizing`.
  };

  /// Starts the helper thread, where MPI's thread level allows one. MPI must be running. Calls
  /// still work after `on_finalize`, for as long as MPI does.
  void start(OnFinalize on_finalize);
  /// Ends the library's threads that call MPI, for good. `MPI_Finalize` does so too, but MPICH
  /// turns its locks off before that, and then aborts if a thread was holding one. So this should
  /// come first where that is possible, and the threads call MPI only while some work depends on
  /// it.
  void end_threads() noexcept;
  /// Promises that `end_threads` will come before `MPI_Finalize`.
  void expect_end_of_threads() { expects_end_of_threads_ = true; }
  /// Whether the threads may also call MPI when the application has nothing pending, and so could
  /// call `MPI_Finalize` at any moment.
  bool idle_threads_may_call_mpi() const;

  /// Whether a thread keeps MPI moving while the application's threads are elsewhere.
  bool has_mpi_helper() const { return has_mpi_helper_.load(std::memory_order_relaxed); }
  /// Whether it may also do so with nothing pending, to listen for packets.
  bool has_idle_mpi_helper() const {
    return has_mpi_helper() && idle_threads_may_call_mpi() && !has_one_core_;
  }
  bool is_finalizing() const { return is_finalizing_.load(std::memory_order_relaxed); }
  /// Makes the helper look at the `StreamWaits`. Needs the lock.
  void wake_helper();
  /// Makes the helper keep MPI moving during a wait on the GPU that only a watchdog sees. `lasts`
  /// runs under the lock, on the helper or in a wait that lasts, and may call MPI.
  void assist_gpu_wait(std::function<bool()> lasts);

  [[nodiscard]] Lock lock() {
    Lock guard(mutex_, std::try_to_lock);
    if (!guard) queue_for(guard);
    return guard;
  }

  /// Advances `task` until it says that it is done. Adding it twice is harmless.
  void add(Task& task);
  /// Until it is removed, adds `task` whenever it has input. This starts the helper thread at any
  /// thread level, though it then makes no call of MPI.
  void listen(Task& task);
  void remove(Task& task);

  /// Advances every task once. It costs one atomic load if there is none.
  void poll();

  /// What a wait that lasts does besides polling. It lets MPI advance the application's own
  /// requests, on which a peer may be blocked, and it reads control messages. Needs the lock.
  static void keep_mpi_moving();

  /// Polls until `done()`, and calls `examine()` now and then. That may throw to end a hopeless
  /// wait, and returns a mark for `Alarm::note_movement`. All three functions run under the lock.
  template <class Done, class Description, class Examine = NoMovement>
  void wait_until(const Settings& settings, Done done, Description describe, Examine examine = {}) {
    std::optional<Alarm> alarm;
    for (Clock::time_point next_yield;;) {
      {
        const Lock guard = lock();
        for (int polls = is_oversubscribed_ ? 1 : polls_in_a_row; polls > 0; --polls) {
          poll();
          if (done()) return;
        }
        if (!alarm) alarm.emplace(settings);
        alarm->note_movement(examine());
        alarm->check(std::ref(describe));
        keep_mpi_moving();
      }
      Interruption::poll();
      yield_now_and_then(next_yield);
    }
  }

  /// Says that this node's ranks outnumber their cores, so waits must yield after every poll.
  void expect_oversubscription() { is_oversubscribed_ = true; }

  // Some MPIs guard their state with a spin lock. A helper that takes the core of its holder then
  // spins for a whole time slice. These two keep it from listening where that is likely.

  void expect_one_core() { has_one_core_ = true; }
  /// Holds until the helper's next turn.
  void note_busy_proxy() { is_proxy_busy_.store(true, std::memory_order_relaxed); }

  /// Held by an operation that needs this host to drive work on a GPU. While one exists no stream
  /// may wait for a peer: the wait could share a hardware queue with that work, and block it.
  using HostDrivenWork = std::shared_ptr<void>;
  [[nodiscard]] HostDrivenWork begin_host_driven_work() const { return host_driven_work_; }
  bool has_host_driven_work() const { return host_driven_work_.use_count() > 1; }

 private:
  using Clock = std::chrono::steady_clock;

  static constexpr int polls_in_a_row = 64;

  void finalize();
  void help(bool may_call_mpi);
  void unpark();
  bool helper_calls_mpi_for(const Task& task) const;
  /// Runs `step` of the task, without MPI if this thread must not call it for that task.
  template <class Step>
  bool run_for(const Task& task, bool may_call_mpi, Step step) const;
  bool helper_has_work() const;
  void add_listeners_with_input(std::size_t most);
  void park(Lock& guard);
  bool assisted_wait_lasts();
  bool serve_gpu_waits() noexcept;
  void queue_for(Lock& guard);
  void yield_now_and_then(Clock::time_point& next);

  std::recursive_mutex mutex_;
  std::vector<Task*> tasks_;
  std::vector<Task*> listeners_;
  std::size_t next_listener_ = 0;
  std::atomic<bool> busy_{false};
  std::atomic<bool> is_oversubscribed_{false};
  std::atomic<bool> has_one_core_{false};
  std::atomic<bool> is_proxy_busy_{false};
  std::atomic<std::uint64_t> polls_{0};
  /// How many threads have ever found the lock taken, and how many of them have got it since.
  std::atomic<std::uint64_t> queued_{0};
  std::atomic<std::uint64_t> served_{0};
  HostDrivenWork host_driven_work_ = std::make_shared<char>();
  std::atomic<bool> has_mpi_helper_{false};
  std::atomic<bool> expects_end_of_threads_{false};
  std::atomic<bool> is_finalizing_{false};
  OnFinalize on_finalize_;
  std::mutex assist_mutex_;  ///< Is taken after the lock. Nothing blocks under it.
  std::function<bool()> assisted_wait_lasts_;
  bool threads_have_ended_ = false;
  bool parked_ = false;
  std::condition_variable_any wake_;
  std::thread helper_;
};

/// Holds the progress lock for a block.
class ProgressLock {
  Progress::Lock lock_ = Progress::instance().lock();
};

}  // namespace halolink
