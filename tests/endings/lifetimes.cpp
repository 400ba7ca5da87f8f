// A user's program that ends badly, or late. Usage: halolink-lifetimes SCENARIO

#include <halolink/halolink.hpp>

#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#ifdef TESTS_WITH_CUDA
#include <cuda_runtime_api.h>
#endif

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace hl = halolink;

namespace {

constexpr int skipped = 77;

bool dies_in_set_up = false;
int ucx_thread_mode = -1;  ///< Unless it is set, the question fails.
int wanted_level = -1;
std::atomic<int> polls_by_other_threads{0};

void count_poll() { polls_by_other_threads += gettid() == getpid() ? 0 : 1; }

int world_rank() {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

/// One of everything, each used once.
struct Objects {
  hl::Communicator comm{MPI_COMM_WORLD};
  hl::Grid grid{comm, {64, 64, 64}, {true, true, true}};
  hl::Layout layout = grid.layout<double>(1);
  hl::Pool pool{comm, "8MiB"};
  hl::Buffer<double> array{comm, layout.size()};
  hl::Buffer<double> pooled{pool, layout.size()};
  hl::PinnedBuffer<double> pinned{comm, 8};
  hl::IndexMap map{comm, {comm.rank()}, {0}};
  hl::Halo halo{grid, {layout}};
  hl::Request request;

  Objects() {
    halo.attach({pooled.data()});
    halo.exchange({pooled.data()});
    request = comm.isend(array.data(), 8, (comm.rank() + 1) % comm.size(), 0);
    comm.recv(pinned.data(), 8, MPI_ANY_SOURCE, 0);
    request.wait();
  }
};

std::optional<Objects> in_a_static;

/// False without a GPU.
bool reset_device([[maybe_unused]] const hl::Communicator& comm) {
#ifdef TESTS_WITH_CUDA
  if (!comm.device()) return false;
  const bool drained = cudaDeviceSynchronize() == cudaSuccess;
  MPI_Barrier(MPI_COMM_WORLD);
  if (!drained || cudaDeviceReset() != cudaSuccess) throw std::runtime_error("the reset failed");
  return true;
#else
  return false;
#endif
}

int outlive(bool resets) {
  MPI_Init(nullptr, nullptr);
  in_a_static.emplace();
  const Objects on_the_stack;
  const bool done = !resets || reset_device(on_the_stack.comm);
  MPI_Finalize();
  return done ? 0 : skipped;
}

/// As a framework that cleans up in a callback of `MPI_Finalize`, which it has set before the
/// library could set its own.
int call_while_finalizing(int thread_level) {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, thread_level, &provided);
  static bool has_worked = false;
  const auto clean_up = [](MPI_Comm, int, void*, void*) {
    Objects& old = *in_a_static;
    old.halo.self_check();
    const int ranks = old.comm.size();
    const std::vector<int> sent(100'000, world_rank());
    std::vector<int> heard(sent.size(), -1);
    const int previous = (world_rank() + ranks - 1) % ranks;
    old.comm.sendrecv(sent.data(), sent.size(), (world_rank() + 1) % ranks, 0, heard.data(),
                      heard.size(), previous, 0);
    const Objects made_here;
    in_a_static.reset();
    has_worked = heard.back() == previous;
    return int{MPI_SUCCESS};
  };
  int key = MPI_KEYVAL_INVALID;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, clean_up, &key, nullptr);
  MPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr);
  in_a_static.emplace();
  if (world_rank() == 0) sleep(1);  // The others are in `MPI_Finalize` meanwhile.
  MPI_Finalize();
  return has_worked ? 0 : 1;
}

/// With nothing pending, the helper thread must keep out of MPI in two cases. MPICH aborts if a
/// second thread is in MPI when the program calls `MPI_Finalize`. And on a rank's only core, it
/// could spin on a lock of MPI's that the rank holds.
int idle_beside_helper(bool has_one_core) {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &provided);
  cpu_set_t cores;
  CPU_ZERO(&cores);
  CPU_SET(sched_getcpu(), &cores);
  if (has_one_core) sched_setaffinity(0, sizeof(cores), &cores);
  sched_getaffinity(0, sizeof(cores), &cores);
#ifdef MPICH
  const bool may_listen = false;
#else
  const bool may_listen = CPU_COUNT(&cores) > 1;
#endif
  const Objects objects;
  const int before = polls_by_other_threads;
  usleep(500'000);
  const bool has_listened = polls_by_other_threads != before;
  MPI_Finalize();
  return has_listened == may_listen ? 0 : 1;
}

/// `Environment` must not ask for more threads than Open MPI's UCX has.
int start_beside_ucx([[maybe_unused]] bool has_threads) {
#ifdef OPEN_MPI
  ucx_thread_mode = has_threads ? 2 : 1;
  unsetenv("OMPI_MCA_pml");
  const hl::Environment environment;
  return wanted_level == (has_threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SERIALIZED) ? 0 : 1;
#else
  return skipped;
#endif
}

/// Rank 1 ends in a way that its launcher does not see, as under Slurm, and the others wait for it.
void vanish_on_rank_1() {
  const hl::Environment environment;
  Objects objects;
  if (world_rank() == 1) {
    if (fork() == 0) sleep(30);  // It keeps the launcher's connections open.
    _exit(0);
  }
  objects.halo.exchange({objects.array.data()});
  objects.comm.synchronize();
}

/// Rank 1 calls `MPI_Finalize` with all its objects alive, and rank 0 makes one more call.
void call_alone(const std::string& call) {
  MPI_Init(nullptr, nullptr);
  Objects& objects = in_a_static.emplace();
  if (world_rank() == 0) {
    if (call == "exchange") objects.halo.exchange({objects.array.data()});
    if (call == "recv") objects.comm.recv(objects.pinned.data(), 8, 1, 2);
    if (call == "set-up") hl::Pool(objects.comm, "1MiB");
    if (call == "communicator") const hl::Communicator second(MPI_COMM_WORLD);
  }
  MPI_Finalize();
}

/// Rank 1 fails with a plan started and a receive pending, and the others wait for it.
void fail_on_rank_1(const std::string& how) {
  const hl::Environment environment;
  std::printf("process %d\n", getpid());
  static_cast<void>(std::fflush(stdout));
  MPI_Barrier(MPI_COMM_WORLD);
  dies_in_set_up = how == "killed-in-set-up";
  Objects objects;
  if (world_rank() == 1) {
    objects.halo.start({objects.array.data()});
    objects.request = objects.comm.irecv(objects.pinned.data(), 8, 0, 1);
    if (how == "killed") static_cast<void>(std::raise(SIGKILL));
    throw std::runtime_error("rank 1 has failed");
  }
  objects.comm.recv(objects.pinned.data(), 8, 1, 2);
}

}  // namespace

// Stands between the library and the C library, to strike while the ranks have just made their
// shared memory.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved.
extern "C" int posix_fallocate(int file, off_t offset, off_t bytes) {
  if (dies_in_set_up && world_rank() == 1) static_cast<void>(std::raise(SIGKILL));
  return fallocate(file, 0, offset, bytes) == 0 ? 0 : errno;
}

// Stands in for UCX, whose `ucp_lib_attr_t` has a mask and then the thread mode.
extern "C" int ucp_lib_query(std::uint64_t* attributes) {
  std::memcpy(attributes + 1, &ucx_thread_mode, sizeof(ucx_thread_mode));
  return ucx_thread_mode < 0 ? -1 : 0;
}

extern "C" int MPI_Init_thread(int* argc, char*** argv, int required, int* provided) {
  wanted_level = required;
  if (ucx_thread_mode >= 0) setenv("OMPI_MCA_pml", "ob1", 1);  // The test keeps to shared memory.
  return PMPI_Init_thread(argc, argv, required, provided);
}

extern "C" int MPI_Request_get_status(MPI_Request request, int* flag, MPI_Status* status) {
  count_poll();
  return PMPI_Request_get_status(request, flag, status);
}

extern "C" int MPI_Test(MPI_Request* request, int* flag, MPI_Status* status) {
  count_poll();
  return PMPI_Test(request, flag, status);
}

int main(int argc, char** argv) {
  const std::string scenario = argc == 2 ? argv[1] : "";
  try {
    if (scenario == "finalize" || scenario == "reset") return outlive(scenario == "reset");
    if (scenario == "callback") return call_while_finalizing(MPI_THREAD_SINGLE);
    if (scenario == "callback-threads") return call_while_finalizing(MPI_THREAD_MULTIPLE);
    if (scenario == "helper" || scenario == "one-core")
      return idle_beside_helper(scenario != "helper");
    if (scenario.rfind("ucx-", 0) == 0) return start_beside_ucx(scenario == "ucx-threads");
    if (scenario == "vanishes") vanish_on_rank_1();
    const std::string alone = "alone-in-";
    scenario.rfind(alone, 0) == 0 ? call_alone(scenario.substr(alone.size()))
                                  : fail_on_rank_1(scenario);
  } catch (const std::exception& error) {
    static_cast<void>(std::fprintf(stderr, "unwound: %s\n", error.what()));
    return 1;
  }
  return 0;
}
