// Runs the suite on one backend, under `mpirun` or alone. A test's tags say what it needs, and it
// is left out of a run that lacks it:
//
//   [device]     the simulated or the CUDA backend
//   [simulated]  the simulated backend
//   [cuda]       the CUDA backend
//   [soak]       the CUDA backend, and to be asked for
//   [nccl]       the simulated backend, or the CUDA backend with --nccl
//   [ipc]        that route between all ranks, if the backend has a GPU
//   [peers]      two ranks or more
//   [four]       four ranks or more
//   [threads]    MPI_THREAD_MULTIPLE
//   [huge]       exactly two ranks, and 10 GiB of free memory
//   [two-nodes]  to be asked for, in a launch that MPI reports as several nodes
//   [local]      exactly one rank: it uses no peer, so once is enough

#include "core/progress.hpp"
#include "core/proxy_thread.hpp"
#include "simulated/nccl.hpp"
#include "support/job.hpp"
#include "support/runner.hpp"
#include "support/watchdog.hpp"
#include "transport/cuda_aware.hpp"
#include "transport/toy_transport.hpp"

#include <halolink/environment.hpp>

#include <mpi.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <map>

namespace halolink::test {
namespace {

constexpr int skipped_status = 77;

/// What the kernel could give this process, within its container's limit.
std::size_t available_memory() {
  std::ifstream meminfo("/proc/meminfo");
  std::size_t kibibytes = 0;
  for (std::string word; meminfo >> word;) {
    if (word == "MemAvailable:") meminfo >> kibibytes;
  }
  std::size_t limit = 0;
  const bool limited = static_cast<bool>(std::ifstream("/sys/fs/cgroup/memory.max") >> limit);
  return limited ? std::min(limit, kibibytes * kib) : kibibytes * kib;
}

/// Collective, so that ranks never disagree on which tests run.
std::vector<std::string> unmet_tags() {
  int thread_level = 0;
  MPI_Query_thread(&thread_level);
  const bool on_cuda = backend().has_device() && job().simulation == nullptr;
  const std::vector<std::pair<std::string, bool>> needs = {
      {"[device]", backend().has_device()},
      {"[simulated]", job().simulation != nullptr},
      {"[cuda]", on_cuda},
      {"[soak]", on_cuda},
      {"[nccl]", job().uses_nccl && !job().toy_route},
      {"[ipc]", job().simulation == nullptr || !lacks_peer_access()},
      {"[peers]", rank_count() > 1},
      {"[four]", rank_count() >= 4},
      {"[threads]", thread_level == MPI_THREAD_MULTIPLE},
      {"[huge]", rank_count() == 2 && available_memory() >= 10 * kib * mib},
      {"[local]", rank_count() == 1}};
  std::vector<std::string> unmet;
  for (const auto& [tag, met] : needs) {
    if (sum_over_ranks(met ? 0 : 1) != 0) unmet.push_back(tag);
  }
  return unmet;
}

/// The host backend keeps the real driver where that has no GPU, since users meet just that.
void choose_driver(const Flags& flags, simulated::Driver& simulated_driver) {
  simulated::Hardware hardware;
  hardware.one_queue = flags.one_queue;
  for (int gpu = 1; gpu < flags.gpus; ++gpu) hardware.gpus.push_back(simulated::gpu_number(gpu));
  const std::map<std::string, device::PeerAccess> peer_access{
      {"native", device::PeerAccess::native},
      {"no-atomics", device::PeerAccess::without_atomics},
      {"absent", device::PeerAccess::absent}};
  if (peer_access.count(flags.peer_access) == 0) fail("--peer-access is ", flags.peer_access);
  hardware.peer_access = peer_access.at(flags.peer_access);
  if (flags.backend == "simulated") {
    job().simulation = &simulated_driver;
    transport::nccl::replacement_library = &simulated::nccl_on(simulated_driver);
    Progress::instance().expect_oversubscription();  // Its streams are threads that need cores.
  } else if (flags.backend == "host" && device::native_driver().count() > 0) {
    hardware.gpus.clear();
  } else {
    return;
  }
  simulated_driver.configure(hardware);
  device::replacement_driver = &simulated_driver;
}

/// Keeps NCCL to loopback. It refuses two ranks on one GPU, unless each poses as a host.
[[maybe_unused]] void confine_nccl(bool poses_as_host) {
  if (poses_as_host) setenv("NCCL_HOSTID", concat("rank", my_rank()).c_str(), 1);
  setenv("NCCL_NET", "Socket", 1);
  setenv("NCCL_SOCKET_IFNAME", "=lo", 1);
  setenv("NCCL_IB_DISABLE", "1", 1);
  setenv("NCCL_RAS_ENABLE", "0", 1);
}

/// Collective. False if a rank lacks the GPU that the backend needs.
bool make_backend(const Flags& flags) {
  if (flags.backend == "host") {
    job().backend = make_host_backend();
  } else if (flags.backend == "simulated") {
    simulation().streams().seed(
        static_cast<std::uint32_t>(pattern_for(flags.delay_seed, my_rank()).seed));
    job().backend = make_simulated_backend(simulation());
    const int own = simulation().current();
    job().gpu_of_rank.resize(rank_count());
    MPI_Allgather(&own, 1, MPI_INT, job().gpu_of_rank.data(), 1, MPI_INT, MPI_COMM_WORLD);
    job().cuda_aware_mpi = true;
    job().uses_nccl = true;
  } else if (device::driver().count() > 0) {
#ifdef TESTS_WITH_CUDA
    job().backend = make_cuda_backend();
    job().uses_nccl = flags.nccl;
    confine_nccl(flags.nccl);
    job().cuda_aware_mpi = transport::ask_mpi(transport::observe_mpi()).aware.value_or(false);
#endif
  } else {
    std::cout << "Skipping the CUDA tests: " + device::driver().absence() + '\n';
  }
  if (job().backend) job().side_stream = new_stream();
  return sum_over_ranks(job().backend ? 0 : 1) == 0;
}

Outcome run_in_environment(Runner& runner, int argc, char** argv) {
  const Environment environment(argc, argv, options_for());
  MPI_Comm_rank(MPI_COMM_WORLD, &job().rank);
  MPI_Comm_size(MPI_COMM_WORLD, &job().size);

  auto worst =
      static_cast<int>(make_backend(runner.flags()) ? runner.run(unmet_tags()) : Outcome::skipped);
  Watchdog::begin_test("shutdown");
  MPI_Allreduce(MPI_IN_PLACE, &worst, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
  job().environment_finalizes = !runner.flags().plain_mpi_init;
  return static_cast<Outcome>(worst);
}

int run_suite(int argc, char** argv) {
  Runner runner;
  if (const std::optional<int> status = runner.parse(argc, argv)) return *status;
  const Flags& flags = runner.flags();
  const Watchdog watchdog(std::chrono::seconds(flags.watchdog_seconds));
  if (flags.toy_transport) job().toy_route = register_toy_transport();
  job().seed = flags.seed;
  job().cases = flags.cases;
  job().operations = flags.operations;
  job().time_limit = std::chrono::duration<double>(flags.time_limit_seconds);

  // Never destroyed: it must outlive the library's own statics.
  static auto* const simulated_driver = new simulated::Driver;
  choose_driver(flags, *simulated_driver);

  job().has_one_core = flags.one_core;
  if (flags.one_core) {
    Progress::instance().expect_one_core();
    ProxyThread::instance().expect_no_spare_core();
  }
  if (flags.plain_mpi_init) MPI_Init(&argc, &argv);
  const Outcome outcome = run_in_environment(runner, argc, argv);
  int finalized = 0;
  MPI_Finalized(&finalized);
  if ((finalized != 0) == flags.plain_mpi_init) {
    end_job("Environment must finalize MPI if, and only if, it started it");
  }
  if (flags.plain_mpi_init) MPI_Finalize();

  Watchdog::begin_test("destructors after MPI_Finalize");
  job().survivors.clear();
  job().side_stream.reset();
  job().backend.reset();
  if (outcome == Outcome::failed) return EXIT_FAILURE;
  return outcome == Outcome::skipped ? skipped_status : EXIT_SUCCESS;
}

}  // namespace
}  // namespace halolink::test

int main(int argc, char** argv) {
  try {
    return halolink::test::run_suite(argc, argv);
  } catch (const std::exception& error) {
    halolink::test::end_job(error.what());
  }
}
