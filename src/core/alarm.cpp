#include "core/alarm.hpp"

#include "core/mpi.hpp"

#include <chrono>
#include <cstdlib>
#include <thread>

namespace halolink {

void end_job(const std::string& message, bool may_call_mpi) {
  write_log_line(message);
  if (may_call_mpi && mpi::running()) {
    // MPICH's launcher drops the output that it has not read when the abort reaches it.
    std::this_thread::sleep_for(std::chrono::milliseconds(250));
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  }
  std::_Exit(EXIT_FAILURE);
}

void end_job_for_gpu(const std::string& cause) {
  end_job(cause + " A GPU is waiting, so the job ends.", false);
}

Alarm::Alarm(const Settings& settings, bool may_call_mpi)
    : log_(settings.log),
      timeout_(settings.timeout),
      advice_(timeout_ ? "" : " Set HALOLINK_TIMEOUT to end such a job."),
      may_call_mpi_(may_call_mpi) {}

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
                   ". Ending the job, as HALOLINK_TIMEOUT asks."),
            may_call_mpi_);
  }
  if (!warned_ && seconds >= warning_seconds_) {
    warned_ = true;
    log_.warn("stuck for ", warning_seconds_, " s: ", describe(), ".", advice_);
  }
}

}  // namespace halolink
