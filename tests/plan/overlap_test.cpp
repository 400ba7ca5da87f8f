// Plans among the application's other GPU work: what runs beside what, and what must not deadlock
// when streams share hardware queues.

#include "support/field.hpp"
#include "support/hold.hpp"
#include "support/routes.hpp"

#ifdef TESTS_WITH_CUDA
#include "cuda/kernels.hpp"
#endif

#include <algorithm>
#include <chrono>
#include <thread>

namespace halolink::test {
namespace {

/// Each of these may wait for a stream that is itself waiting for a peer.
void load_a_kernel_and_free_memory([[maybe_unused]] Stream stream) {
#ifdef TESTS_WITH_CUDA
  if (job().simulation == nullptr) launch_unused_kernel(stream);
#endif
  const Block on_device(mib, MemoryKind::device);
  const Block pinned(mib, MemoryKind::pinned);
}

}  // namespace

TEST_CASE("A plan is capturable just where its calls only enqueue, or a proxy can run",
          "[overlap]") {
  with_each(all_mixes(), [](const Communicator& comm, const RouteMix& mix) {
    const Grid grid = Grid::adopt(comm, {my_rank()}, {1}, {true});
    const Halo halo(grid, {grid.layout<double>(1)});
    const auto replays = [&](int peer) {
      const Route route = mix.expected_route(peer, Traffic::halo);
      const bool has_proxy = has_helper_thread() && route != job().toy_route;
      return route == Route::self || route == Route::nccl ||
             (mix.stream_waits && (route == Route::ipc || route == Route::shared || has_proxy));
    };
    const bool expected =
        backend().has_device() && replays(previous_rank()) && replays(next_rank());
    CHECK(halo.capturable() == expected);
    CHECK(halo.subset({0}).capturable() == expected);
    CHECK_FALSE(Halo(grid, {grid.layout<double>(1)}, {Memory::host}).capturable());
  });
}

TEST_CASE("Unpacking does not wait for work between start and finish", "[simulated][overlap]") {
  const simulated::ScopedHardware separate_queues(simulation(), with_separate_queues());
  const SharedStream stream = new_stream();
  with_each(all_mixes(), [&](const Communicator& comm, const RouteMix& mix) {
    if (!mix.side_by_side) return;
    const std::vector<bool> periodic = {false, true};
    for (const int width : {10, 3'000}) {  // Small messages, and large.
      CAPTURE(width);
      Domain domain(Grid::adopt(comm, {0, my_rank()}, {width, 1}, periodic), periodic);
      const Field field = domain.field<Blob<256>>(1);
      Halo halo(domain.grid(), {field.layout()});
      halo.start({field.array()}, stream.get());
      Hold interior_work(stream.get());
      halo.finish();
      while (interior_work.holding() && field.errors(0) != 0) std::this_thread::yield();
      CHECK(interior_work.holding());
      interior_work.release();
      backend().synchronize(stream.get());
      CHECK(field.errors(0) == 0);
    }
  });
}

TEST_CASE("With a peer late, kernels load and memory is freed", "[device][peers][overlap]") {
  const SharedStream stream = new_stream();
  with_each(single_routes(), [&](const Communicator& comm) {
    Domain domain = small_domain(comm);
    const Field field = domain.field<double>(1);
    Halo halo(domain.grid(), {field.layout()});
    if (my_rank() == 1) std::this_thread::sleep_for(std::chrono::seconds(1));
    halo.start({field.array()}, stream.get());
    load_a_kernel_and_free_memory(stream.get());
    halo.finish();
    load_a_kernel_and_free_memory(stream.get());
    backend().synchronize(stream.get());
    CHECK(field.errors(0) == 0);
  });
}

TEST_CASE("Two plans complete on two of 64 streams", "[device][overlap]") {
  std::vector<SharedStream> streams(64);
  std::generate(streams.begin(), streams.end(), new_stream);
  with_each(all_mixes(), [&](const Communicator& comm) {
    Domain domain = small_domain(comm);
    Field u = domain.field<double>(1);
    Field v = domain.field<float>(1);
    Halo for_u(domain.grid(), {u.layout()});
    Halo for_v(domain.grid(), {v.layout()});
    // Streams 32 apart are the likeliest to share a queue, however many queues there are.
    for (const int distance : {1, 32}) {
      u.load(distance);
      v.load(distance);
      for (const SharedStream& stream : streams) delay(stream.get(), 0);
      Stream first = streams[my_rank() % 2 == 0 ? 0 : distance].get();
      Stream second = streams[my_rank() % 2 == 0 ? distance : 0].get();
      for_u.start({u.array()}, first);
      for_v.exchange({v.array()}, second);
      for_u.finish();
      for (const SharedStream& stream : streams) backend().synchronize(stream.get());
      CHECK(u.errors(distance) == 0);
      CHECK(v.errors(distance) == 0);
    }
  });
}

TEST_CASE("An exchange lets a pending receive of 64 MiB through", "[device][peers][overlap]") {
  Block message(my_rank() < 2 ? 64 * mib : 1);
  if (my_rank() == 1) message.fill(pattern_for(1));
  with_each(single_routes(), [&](const Communicator& comm) {
    Domain domain = small_domain(comm);
    const Field field = domain.field<double>(1);
    Halo halo(domain.grid(), {field.layout()});
    if (my_rank() == 0) message.fill(pattern_for(0));

    Request receiving;
    if (my_rank() == 0) receiving = comm.irecv(message.data(), message.size(), 1, 0);
    if (my_rank() == 1) comm.send(message.data(), message.size(), 0, 0);
    halo.exchange({field.array()});
    receiving.wait();
    backend().synchronize(nullptr);
    CHECK(field.errors(0) == 0);
    if (my_rank() == 0) CHECK(message.mismatches(pattern_for(1)) == 0);
  });
}

}  // namespace halolink::test
