#pragma once

#include "core/non_copyable.hpp"
#include "core/process_wide.hpp"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

namespace halolink {

/// The thread that calls MPI on behalf of the kernels in CUDA graphs.
///
/// A GPU waits for it, and so may any call of CUDA. It therefore calls no CUDA itself, and never
/// takes the progress lock, whose holder may be in such a call. It has a lock of its own, which is
/// taken after that one and under which nothing may block.
class ProxyThread {
 public:
  using Lock = std::unique_lock<std::mutex>;

  /// In the order of how soon the next poll should follow.
  enum class Activity { idle, waiting, moving };

  class Client : NonCopyable {
   public:
    virtual ~Client() = default;

    /// Under the lock of the thread. Does what can be done without waiting.
    virtual Activity serve() noexcept = 0;
    /// Under the progress lock. Whether the launches so far are over.
    virtual bool is_idle() = 0;
    /// Under both locks. `serve` is not called again, so kernels must stop waiting for it.
    virtual void shut_down() noexcept = 0;
  };

  static ProxyThread& instance() { return process_wide<ProxyThread>(); }

  /// How a program gets `MPI_THREAD_MULTIPLE` from this MPI, such as "set X, or ask ...".
  static std::string remedy();
  /// Why it cannot run, with the remedy for this MPI. Empty if it can.
  std::string obstacle() const;

  [[nodiscard]] Lock lock();
  /// Gives up after a moment. MPI may block the thread, in a copy for some other request.
  [[nodiscard]] Lock try_to_lock();
  /// Needs the progress lock, and no `obstacle`.
  void add(Client& client);
  /// Needs the progress lock. Shuts the client down, if it is still there.
  void remove(Client& client);

  /// For `MPI_Finalize`. Ends the thread for good, serves the graphs that have been launched on
  /// the calling one, and shuts all clients down.
  void finish();

  /// For a thread that is waiting anyway. Without a spare core it serves the clients, and the proxy
  /// thread sleeps for as long as such calls keep coming.
  void serve_in_its_place();

  /// Says that spinning would take a core from a rank.
  void expect_no_spare_core() { has_spare_core_ = false; }

 private:
  using Clock = std::chrono::steady_clock;

  void run();
  /// Needs the lock.
  Activity serve_all();
  /// Empty once the thread is to end.
  std::optional<Activity> take_turn();
  std::chrono::nanoseconds pause_for(Activity activity, Clock::duration quiet) const;

  std::mutex mutex_;
  std::atomic<int> queued_{0};  ///< Threads that want `mutex_`.
  std::condition_variable wake_;
  std::vector<Client*> clients_;  ///< It changes under both locks.
  std::atomic<bool> has_spare_core_{true};
  std::atomic<bool> has_stand_in_{false};
  std::atomic<bool> is_finished_{false};
  std::thread thread_;
};

}  // namespace halolink
