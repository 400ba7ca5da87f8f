#pragma once

#include "core/peer_wait.hpp"
#include "core/progress.hpp"
#include "core/proxy_thread.hpp"
#include "core/watchdog.hpp"
#include "device/kernel.hpp"
#include "plan/transfer.hpp"

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

namespace halolink::plan {

/// Runs the transfers of one plan's captured calls. A kernel rings it with the number of a *job*,
/// and it answers when that job's transfer is done. No call is left to throw an error, so a
/// transfer that fails, or can never end, ends the job.
class Proxy final : public ProxyThread::Client, public Task {
 public:
  /// Why it cannot serve these links. Empty if it can.
  static std::string obstacle(const Links& links);

  /// `is_idle` says whether the plan's enqueued work is over. No call may be in flight.
  Proxy(CommContext& context, std::shared_ptr<CallSequence> sequence,
        std::function<bool()> is_idle);
  ~Proxy() override;

  /// What a kernel needs to have `transfer` run. That must live as long as the kernel's graph does.
  device::ProxyCall call_for(const std::shared_ptr<Transfer>& transfer, std::uint32_t signature);
  std::size_t host_bytes() const { return words_.bytes; }

  /// Needs the progress lock. Kernels that ring from now on fail. Returns the schedules that were
  /// not done, if a job was cut short.
  std::optional<Schedules> stop();

 private:
  using Clock = std::chrono::steady_clock;
  struct Job {
    std::weak_ptr<Transfer> transfer;
    std::uint32_t signature;
  };
  /// The job that is running, as another thread sees it.
  struct Snapshot {
    std::uint64_t call;
    std::uint32_t signature;
    std::size_t chunks_done;
    std::vector<PeerWait::Awaited> awaited;
  };

  ProxyThread::Activity serve() noexcept override;
  bool is_idle() override { return is_idle_(); }
  void shut_down() noexcept override;
  bool begin_job();

  // As a task it looks into a job that has long been waiting, since that takes the progress lock.
  bool has_input() override;
  bool advance() noexcept override;
  /// Empty if no job is running, or if the thread is blocked.
  std::optional<Snapshot> snapshot();
  std::optional<std::string> describe_wait();

  std::shared_ptr<CallSequence> sequence_;
  std::function<bool()> is_idle_;
  memory::Span words_;
  device::Doorbell doorbell_;  ///< The host's end.

  // Under the lock of the `ProxyThread`:
  std::map<std::uint32_t, Job> jobs_;
  std::uint32_t jobs_made_ = 0;
  Transfer* running_ = nullptr;
  std::uint32_t signature_ = 0;
  std::size_t chunks_done_ = 0;
  /// Of the running job. The latest time there is stands for none.
  std::atomic<Clock::time_point> began_{Clock::time_point::max()};

  std::optional<PeerWait> wait_;  ///< Under the progress lock.

  // The watchdog's:
  std::size_t chunks_at_last_check_ = 0;
  int checks_while_blocked_ = 0;
  bool has_timeout_;
  std::shared_ptr<Watchdog> watchdog_;
  Watchdog::Watch watch_;
};

}  // namespace halolink::plan
