#include "support/job.hpp"

#include "core/threads.hpp"

#include <mpi.h>

#include <algorithm>
#include <cstdint>
#include <stdexcept>

namespace halolink::test {

Job& job() {
  static Job instance;
  return instance;
}

simulated::Driver& simulation() {
  if (job().simulation == nullptr) throw std::logic_error("tag this test [simulated]");
  return *job().simulation;
}

// MPI_COMM_WORLD keeps its default handler, so an error in these calls ends the job.

simulated::Hardware with_separate_queues() {
  simulated::Hardware hardware = simulation().hardware();
  hardware.one_queue = false;
  return hardware;
}

bool lacks_peer_access() {
  return job().simulation != nullptr &&
         simulation().hardware().peer_access == device::PeerAccess::absent;
}

bool hosts_run_ahead() {
  const bool has_others = job().simulation == nullptr && has_other_application_threads();
  return sum_over_ranks(has_others ? 1 : 0) == 0 && has_helper_thread();
}

bool has_helper_thread() {
  int level = MPI_THREAD_SINGLE;
  MPI_Query_thread(&level);
  return level == MPI_THREAD_MULTIPLE;
}

void barrier() { MPI_Barrier(MPI_COMM_WORLD); }

std::size_t sum_over_ranks(std::size_t value) {
  std::uint64_t sum = value;
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
  return sum;
}

Options options_for(const std::vector<Route>& routes) {
  const bool named = std::find(routes.begin(), routes.end(), Route::gpudirect) != routes.end();
  Options options;
  options.routes = routes;
  options.cuda_aware_mpi = named && job().cuda_aware_mpi ? Switch::on : Switch::off;
  return options;
}

}  // namespace halolink::test
