#include "support/watchdog.hpp"

#include "core/error.hpp"
#include "core/threads.hpp"
#include "support/job.hpp"

#include <cstdio>
#include <cstdlib>

namespace halolink::test {
namespace {

using Clock = std::chrono::steady_clock;

struct Progress {
  std::mutex mutex;
  std::string test = "start-up";
  std::string stage;
  Clock::time_point since = Clock::now();
};

Progress& progress() {
  static Progress instance;
  return instance;
}

}  // namespace

void end_job(const std::string& reason) {
  const std::string line = concat("[rank ", my_rank(), "] ending the job: ", reason, '\n');
  static_cast<void>(std::fputs(line.c_str(), stderr));
  std::_Exit(EXIT_FAILURE);
}

Watchdog::Watchdog(std::chrono::seconds patience)
    : thread_(start_thread("halolink-timer", [this, patience] { watch(patience); })) {}

Watchdog::~Watchdog() {
  {
    const std::lock_guard lock(progress().mutex);
    dismissed_ = true;
  }
  dismissal_.notify_one();
  thread_.join();
}

void Watchdog::begin_test(const std::string& name) {
  const std::lock_guard lock(progress().mutex);
  progress().test = name;
  progress().stage.clear();
  progress().since = Clock::now();
}

void Watchdog::begin_stage(const std::string& name) {
  const std::lock_guard lock(progress().mutex);
  progress().stage = " (" + name + ")";
  progress().since = Clock::now();
}

void Watchdog::watch(std::chrono::seconds patience) {
  Progress& now = progress();
  std::unique_lock lock(now.mutex);
  while (!dismissal_.wait_until(lock, now.since + patience, [&] { return dismissed_; })) {
    if (Clock::now() >= now.since + patience) {
      end_job(concat("stuck for ", patience.count(), " s in \"", now.test, '"', now.stage));
    }
  }
}

}  // namespace halolink::test
