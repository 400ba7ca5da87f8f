#pragma once

#include "core/alarm.hpp"
#include "core/non_copyable.hpp"

#include <condition_variable>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <utility>

namespace halolink {

/// Times the waits that happen on the GPU, while the rank's own thread may be anywhere.
/// Its thread sleeps between checks, and calls neither CUDA nor MPI, except to end the job.
class Watchdog : NonCopyable {
 public:
  /// Describes what is being waited for, if anything. The same text twice means the same wait.
  using Probe = std::function<std::optional<std::string>()>;
  /// The probe is called while this lives. It must be destroyed before the watchdog.
  using Watch = std::shared_ptr<void>;

  explicit Watchdog(Settings settings) : settings_(std::move(settings)) {}
  ~Watchdog();

  [[nodiscard]] Watch watch(Probe probe);

 private:
  struct Entry {
    Probe probe;
    std::optional<std::string> waiting_for;
    Alarm alarm;
  };

  void run();

  Settings settings_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::list<Entry> entries_;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace halolink
