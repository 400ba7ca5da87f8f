#pragma once

#include "core/settings.hpp"

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>

namespace halolink {

/// Says what a wait is for: "recv is waiting for rank 3 to send with tag 7".
using Describe = std::function<std::string()>;

/// Writes `message`, whatever the log level, and aborts all ranks. Any thread may call it.
[[noreturn]] void end_job(const std::string& message);

/// For a wait on the GPU that cannot end, since no call is left to throw the error.
[[noreturn]] void end_job_for_gpu(const std::string& cause);

/// Times one wait. It warns after a minute, and ends the job at the timeout, or if a rank of the
/// node has died.
class Alarm {
 public:
  /// The wait begins now.
  explicit Alarm(const Settings& settings);
  /// For a wait that the application may mean to last: where another would end the job, it warns.
  static Alarm lenient(const Settings& settings);

  /// Call it now and then while the wait lasts.
  void check(const Describe& describe);
  /// `mark` is any number that changes while data moves. Each change restarts the clock.
  void note_movement(std::uint64_t mark) {
    if (std::exchange(mark_, mark) == mark) return;
    start_ = Clock::now();
    next_look_for_dead_ranks_ = 1;
  }

 private:
  using Clock = std::chrono::steady_clock;

  Log log_;
  std::optional<double> timeout_;
  double warning_seconds_ = 60;
  const char* advice_;
  double next_look_for_dead_ranks_ = 1;  ///< In seconds of the wait.
  bool warned_ = false;
  std::uint64_t mark_ = 0;
  Clock::time_point start_ = Clock::now();
};

}  // namespace halolink
