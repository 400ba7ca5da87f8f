// What is particular to graphs whose peers are reached through MPI.

#include "core/progress.hpp"
#include "device/deferred_free_list.hpp"
#include "graphs/graph.hpp"
#include "graphs/strip.hpp"
#include "support/errors.hpp"
#include "support/mpi_spy.hpp"
#include "support/routes.hpp"

#include <halolink/memory_use.hpp>

#include <optional>
#include <thread>

namespace halolink::test {

TEST_CASE("A graph gives MPI no device memory, nor does a plain call that meets one",
          "[device][graph][proxy][peers][threads]") {
  if (!job().cuda_aware_mpi || job().toy_route) return;
  const SharedStream stream = new_stream();
  const Grid grid = strip_grid(communicator_for(forced(Route::gpudirect)), GENERATE(narrow, wide));
  const Strip u(grid, 0);
  Halo halo(grid, {u.layout()});
  const std::size_t before = device_pointers_given_to_mpi();
  const Replay replay(capture(stream.get(), [&] { u.step(halo, stream.get()); }));
  replay.launch(stream.get(), 2);
  my_rank() % 2 == 0 ? replay.launch(stream.get()) : u.step(halo, stream.get());
  u.expect_steps(3, stream.get());
  CHECK(device_pointers_given_to_mpi() == before);
  u.step(halo, stream.get());
  u.expect_steps(4, stream.get());
  CHECK(device_pointers_given_to_mpi() > before);
}

// Its holder may be in a call of CUDA that waits for the graph.
TEST_CASE("The proxy does not need the progress lock", "[device][graph][proxy][peers][threads]") {
  const SharedStream stream = new_stream();
  with_each(proxied_mixes(), [&](const Communicator& comm) {
    const Grid grid = strip_grid(comm, narrow);
    const Strip u(grid, 0);
    Halo halo(grid, {u.layout()});
    const Replay replay(capture(stream.get(), [&] { u.step(halo, stream.get()); }));
    const ProgressLock lock;
    replay.launch(stream.get(), 3);
    u.expect_steps(3, stream.get());
  });
}

TEST_CASE("synchronize waits for a graph, and lets the application's MPI request through",
          "[device][graph][peers]") {
  const SharedStream stream = new_stream();
  std::vector<RouteMix> mixes = proxied_mixes();
  mixes.push_back(forced(Route::ipc));
  std::vector<int> particles(256 * kib, my_rank());
  const auto count = static_cast<int>(particles.size());
  with_each(mixes, [&](const Communicator& comm) {
    const Grid grid = strip_grid(comm, narrow);
    const Strip u(grid, 0);
    Halo halo(grid, {u.layout()});
    std::string refusal;
    const Replay replay(capture(stream.get(), [&] {
      u.step(halo, stream.get());
      refusal = error_of([&] { comm.synchronize(stream.get()); });
    }));
    CHECK_THAT(refusal, mentions("synchronize", "captured"));
    MPI_Request sending = MPI_REQUEST_NULL;
    if (my_rank() == 0) {
      MPI_Issend(particles.data(), count, MPI_INT, 1, 7, MPI_COMM_WORLD, &sending);
    } else if (my_rank() == 1) {
      MPI_Recv(particles.data(), count, MPI_INT, 0, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    delay(stream.get(), 20);
    replay.launch(stream.get(), 3);
    comm.synchronize(stream.get());
    CHECK(u.tally(job().side_stream.get()).checks == 3);
    MPI_Wait(&sending, MPI_STATUS_IGNORE);
    u.expect_steps(3, stream.get());
  });
}

TEST_CASE("Attached arrays are captured beside peers on other nodes",
          "[device][graph][proxy][peers][threads]") {
  const SharedStream stream = new_stream();
  with_each(proxied_mixes(), [&](const Communicator& comm) {
    const Grid grid = strip_grid(comm, wide);
    const Strip u(grid, 0);
    Halo halo(grid, {u.layout()});
    halo.attach({u.data()});
    const Replay replay(capture(stream.get(), [&] { u.step(halo, stream.get()); }));
    replay.launch(stream.get(), 2);
    u.step(halo, stream.get());
    u.expect_steps(3, stream.get());
    halo.detach({u.data()});
  });
}

TEST_CASE("A graph keeps its communicator, which is freed after it",
          "[simulated][graph][proxy][peers][threads]") {
  if (job().toy_route) return;
  const SharedStream stream = new_stream();
  const Block sum(Bytes(sizeof(std::uint64_t)));
  const Block one(Bytes{std::byte{1}, {}, {}, {}, {}, {}, {}, {}});
  const MemoryUse before = memory_use();
  std::optional<Replay> replay;
  {
    const Communicator comm(MPI_COMM_WORLD, on_nodes(2).options());
    replay.emplace(capture(stream.get(), [&] {
      comm.allreduce(one.data<std::uint64_t>(), sum.data<std::uint64_t>(), 1, Op::sum,
                     stream.get());
    }));
  }
  barrier();
  replay->launch(stream.get(), 2);
  backend().synchronize(stream.get());
  CHECK(sum.download().front() == static_cast<std::byte>(rank_count()));
  replay.reset();
  // The suite's watchdog ends this if the memory never comes back.
  while (memory_use().device > before.device || memory_use().host > before.host) {
    if (!Progress::instance().idle_threads_may_call_mpi())
      device::DeferredFreeList::instance().free_ready();
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

}  // namespace halolink::test
