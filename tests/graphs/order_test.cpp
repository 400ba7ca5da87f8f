// A graph's launches keep their place among the plan's other calls, on whatever streams.

#include "graphs/graph.hpp"
#include "graphs/strip.hpp"
#include "halo/subsets.hpp"
#include "support/routes.hpp"

#include <optional>

namespace halolink::test {
namespace {

std::vector<RouteMix> node_routes() { return {forced(Route::ipc), forced(Route::shared)}; }

}  // namespace

TEST_CASE("A launch and another call of its plan, on two streams, run in the order of the calls",
          "[device][graph]") {
  const SharedStream one = new_stream();
  const SharedStream other = new_stream();
  std::vector<RouteMix> mixes = proxied_mixes();
  for (const RouteMix& mix : nccl_mixes()) mixes.push_back(mix);
  for (const RouteMix& mix : node_routes()) mixes.push_back(mix);
  with_each(mixes, [&](const Communicator& comm) {
    const Grid grid = strip_grid(comm, narrow);
    const Strip u(grid, 0);
    const Strip v(grid, 1);
    Halo halo(grid, {u.layout()});
    const Replay of_u(capture(one.get(), [&] {
      u.step(halo, one.get());
      u.split_step(halo, one.get());
    }));
    const Replay of_v(capture(other.get(), [&] { v.step(halo, other.get()); }));
    constexpr int rounds = 4;
    for (int round = 0; round < rounds; ++round) {
      // Left to itself, the second call would overtake the first on one rank.
      if (my_rank() == 0) delay(one.get(), 5);
      of_u.launch(one.get());
      round % 2 == 0 ? v.step(halo, other.get()) : of_v.launch(other.get());
      if (my_rank() == last_rank()) delay(other.get(), 5);
      v.step(halo, other.get());
      of_u.launch(one.get());
    }
    u.expect_steps(4 * rounds, one.get());
    v.expect_steps(2 * rounds, other.get());
  });
}

TEST_CASE("Plans of two communicators on two branches complete in whatever order those run",
          "[device][graph][peers]") {
  std::optional<simulated::ScopedHardware> serial;
  if (job().simulation != nullptr) {
    simulated::Hardware hardware = simulation().hardware();
    hardware.branches = simulated::Branches::serial;
    serial.emplace(simulation(), hardware);
  }
  const SharedStream stream = new_stream();
  const SharedStream other = new_stream();
  const Grid first = strip_grid(communicator_for(forced(Route::ipc)), narrow);
  const Grid second = strip_grid(communicator_for(forced(Route::shared)), narrow);
  const Strip u(first, 0);
  const Strip v(second, 1);
  Halo for_u(first, {u.layout()});
  Halo for_v(second, {v.layout()});
  const Replay replay(capture(stream.get(), [&] {
    follow(other.get(), stream.get());
    u.step(for_u, stream.get());
    v.step(for_v, other.get());
    follow(stream.get(), other.get());
  }));
  constexpr int launches = 20;  // Each draws an order of its own on each rank.
  replay.launch(stream.get(), launches);
  u.expect_steps(launches, stream.get());
  v.expect_steps(launches, stream.get());
}

TEST_CASE("A subset that a graph runs is not forgotten", "[device][graph]") {
  const SharedStream stream = new_stream();
  const Grid grid = strip_grid(communicator_for(forced(Route::ipc)), narrow);
  const Strip u(grid, 0);
  constexpr int fields = 24;
  const Halo halo(grid, std::vector(fields, u.layout()));
  const Replay replay(capture(stream.get(), [&] {
    Halo part = halo.subset({1});
    u.step(part, stream.get());
  }));
  for (std::size_t pair = 0; pair < 2 * halo::Subsets::most_remembered; ++pair) {
    if (pair / fields != pair % fields) halo.subset({pair / fields, pair % fields}, 0);
  }
  replay.launch(stream.get(), 2);
  u.expect_steps(2, stream.get());
}

TEST_CASE("A replay lets the application's own MPI_Isend through",
          "[device][graph][peers][threads]") {
  const SharedStream stream = new_stream();
  const Grid grid = strip_grid(communicator_for(forced(Route::ipc)), narrow);
  const Strip u(grid, 0);
  Halo halo(grid, {u.layout()});
  const Replay replay(capture(stream.get(), [&] { u.step(halo, stream.get()); }));
  std::vector<double> particles(128 * kib);
  const auto count = static_cast<int>(particles.size());
  MPI_Request sending = MPI_REQUEST_NULL;
  if (my_rank() == 0) {
    MPI_Issend(particles.data(), count, MPI_DOUBLE, 1, 7, MPI_COMM_WORLD, &sending);
  } else if (my_rank() == 1) {
    MPI_Recv(particles.data(), count, MPI_DOUBLE, 0, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  replay.launch(stream.get());
  u.expect_steps(1, stream.get());
  MPI_Wait(&sending, MPI_STATUS_IGNORE);
}

}  // namespace halolink::test
