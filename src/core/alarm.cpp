#include "core/alarm.hpp"

#include "core/mpi.hpp"
#include "core/node_processes.hpp"

#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <thread>

namespace halolink {

// Some launchers end the other ranks only for `MPI_Abort`, so it is called even where the thread
// level does not allow for this thread. It may then block, and a signal ends the process instead.
void end_job(const std::string& message) {
  constexpr unsigned seconds_to_abort = 5;
  write_log_line(message);
  static_cast<void>(std::signal(SIGALRM, [](int /*signal*/) { std::_Exit(EXIT_FAILURE); }));
  alarm(seconds_to_abort);
  if (mpi::running()) {
    // MPICH's launcher drops the output that it has not read when the abort reaches it.
    std::this_thread::sleep_for(std::chrono::milliseconds(250));
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  }
  std::_Exit(EXIT_FAILURE);
}

void end_job_for_gpu(const std::string& cause) {
  end_job(cause + " A GPU is waiting, so the job ends.");
}

Alarm::Alarm(const Settings& settings)
    : log_(settings.log),
      timeout_(settings.timeout),
      advice_(timeout_ ? "" : " Set HALOLINK_TIMEOUT to end such a job.") {}

Alarm Alarm::lenient(const Settings& settings) {
  Alarm alarm(settings);
  alarm.warning_seconds_ = settings.timeout.value_or(alarm.warning_seconds_);
  alarm.timeout_.reset();
  alarm.advice_ = "";
  return alarm;
}

void Alarm::check(const Describe& describe) {
  const double seconds = std::chrono::duration<double>(Clock::now() - start_).count();
  if (timeout_ && seconds >= *timeout_) {
    end_job(concat("stuck for ", *timeout_, " s: ", describe(),
                   ". Ending the job, as HALOLINK_TIMEOUT asks."));
  }
  if (seconds >= next_look_for_dead_ranks_) {
    next_look_for_dead_ranks_ = seconds + 1;
    if (const std::optional<int> rank = find_dead_rank()) {
      end_job(
          concat(describe(), ", but the process of rank ", *rank, " has ended. Ending the job."));
    }
  }
  if (!warned_ && seconds >= warning_seconds_) {
    warned_ = true;
    log_.warn("stuck for ", warning_seconds_, " s: ", describe(), ".", advice_);
  }
}

}  // namespace halolink
