#pragma once

#include "core/error.hpp"
#include "core/non_copyable.hpp"

#include <chrono>
#include <optional>
#include <utility>

namespace halolink {

/// While this lives, a language's runtime can end the waits of this thread, as for Ctrl-C. They
/// then fail as hopeless ones do. A wait that cannot be given up goes on.
class Interruption : NonCopyable {
 public:
  static constexpr const char* cause = "the call was interrupted.";

  /// Waits call `is_requested` now and then, until it returns true.
  explicit Interruption(bool (*is_requested)())
      : is_requested_(is_requested), outer_(std::exchange(innermost, this)) {}
  ~Interruption() { innermost = outer_; }

  bool is_due() const { return is_due_; }

  static void poll() {
    constexpr std::chrono::milliseconds interval{50};
    Interruption* const self = innermost;
    if (self == nullptr || self->is_due_) return;
    const Clock::time_point now = Clock::now();
    if (self->latest_poll_ && now - *self->latest_poll_ < interval) return;
    if (self->latest_poll_) self->is_due_ = self->is_requested_();
    self->latest_poll_ = now;
  }
  static bool is_due_here() { return innermost != nullptr && innermost->is_due_; }
  static void fail_if_due() {
    if (is_due_here()) fail(cause);
  }

 private:
  using Clock = std::chrono::steady_clock;

  static inline thread_local Interruption* innermost = nullptr;

  bool (*is_requested_)();
  Interruption* outer_;
  std::optional<Clock::time_point> latest_poll_;
  bool is_due_ = false;
};

}  // namespace halolink
