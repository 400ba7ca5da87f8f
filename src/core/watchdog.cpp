#include "core/watchdog.hpp"

#include "core/threads.hpp"

#include <chrono>

namespace halolink {
namespace {

constexpr std::chrono::milliseconds check_interval{250};

}  // namespace

Watchdog::~Watchdog() {
  if (!thread_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_one();
  thread_.join();
}

Watchdog::Watch Watchdog::watch(Probe probe) {
  const std::lock_guard lock(mutex_);
  if (!thread_.joinable()) thread_ = start_thread("halolink-watch", [this] { run(); });
  const auto entry =
      entries_.insert(entries_.end(), {std::move(probe), std::nullopt, Alarm(settings_)});
  return {nullptr, [this, entry](void* /*unused*/) {
            const std::lock_guard erase_lock(mutex_);
            entries_.erase(entry);
          }};
}

void Watchdog::run() {
  std::unique_lock lock(mutex_);
  while (!wake_.wait_for(lock, check_interval, [this] { return stopping_; })) {
    for (Entry& entry : entries_) {
      std::optional<std::string> now = entry.probe();
      if (now != entry.waiting_for) {
        entry.waiting_for = std::move(now);
        entry.alarm = Alarm(settings_);
      } else if (now) {
        entry.alarm.check([&] { return *now; });
      }
    }
  }
}

}  // namespace halolink
