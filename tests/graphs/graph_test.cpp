// Plans in graphs. A captured exchange takes milliseconds where ranks take turns on a GPU, so
// these replay sparingly, and leave long runs to the soak test.

#include "graphs/graph.hpp"
#include "graphs/strip.hpp"
#include "halo/states.hpp"
#include "support/errors.hpp"
#include "support/routes.hpp"

#include <halolink/buffer.hpp>
#include <halolink/pool.hpp>

#include <optional>

namespace halolink::test {
namespace {

std::vector<RouteMix> node_routes() { return {forced(Route::ipc), forced(Route::shared)}; }

/// Those and the routes between nodes, and on the simulated device the same with ranks that take
/// turns on the GPU.
std::vector<RouteMix> capturable_mixes() {
  std::vector<RouteMix> mixes = proxied_mixes();
  for (const RouteMix& mix : node_routes()) mixes.push_back(mix);
  for (const RouteMix& mix : all_mixes()) {
    if (!mix.side_by_side || mix.has_nccl()) mixes.push_back(mix);
  }
  return mixes;
}

/// Runs `body` on each mix, with small and with large messages. Large ones are slow to simulate, so
/// only the mixes of a single route have them.
void with_each_strip_grid(const std::function<void(const Grid&, Stream)>& body) {
  const SharedStream stream = new_stream();
  with_each(capturable_mixes(), [&](const Communicator& comm, const RouteMix& mix) {
    for (const int width : {narrow, wide}) {
      if (width == wide && (!mix.side_by_side || mix.nodes > 1)) continue;
      CAPTURE(width);
      body(strip_grid(comm, width), stream.get());
    }
  });
}

}  // namespace

TEST_CASE("The kernels notice an exchange that did not happen", "[device][graph]") {
  const Strip u(strip_grid(communicator_for(unforced()), narrow), 0);
  begin_step(u.rows(), Holding::owned, nullptr);
  count_wrong_cells(u.rows(), Holding::exchanged, nullptr);
  CHECK(u.tally(nullptr).wrong_cells == 2 * (narrow + 2 + Rows::height));
}

TEST_CASE("Capturing runs nothing, and each replay is a new exchange", "[device][graph]") {
  with_each_strip_grid([](const Grid& grid, Stream stream) {
    const Strip u(grid, 0);
    Halo halo(grid, {u.layout()});
    const Replay replay(capture(stream, [&] { u.step(halo, stream); }));
    u.expect_steps(0, stream);
    replay.launch(stream, 11);
    u.expect_steps(11, stream);
  });
}

TEST_CASE("start and finish are captured, with a kernel in between", "[device][graph]") {
  with_each_strip_grid([](const Grid& grid, Stream stream) {
    const Strip u(grid, 0);
    Halo halo(grid, {u.layout()});
    const Replay replay(capture(stream, [&] { u.split_step(halo, stream); }));
    replay.launch(stream, 3);
    u.split_step(halo, stream);
    replay.launch(stream, 2);
    u.expect_steps(6, stream);
  });
}

TEST_CASE("finish may be on another stream of the same capture", "[device][graph]") {
  const SharedStream other = new_stream();
  with_each_strip_grid([&](const Grid& grid, Stream stream) {
    const Strip u(grid, 0);
    Halo halo(grid, {u.layout()});
    const Replay replay(capture(stream, [&] {
      follow(other.get(), stream);  // Before `start`, so that only the plan orders the halves.
      begin_step(u.rows(), Holding::owned, stream);
      halo.start({u.data()}, stream);
      halo.finish(other.get());
      count_wrong_cells(u.rows(), Holding::exchanged, other.get());
      follow(stream, other.get());
    }));
    replay.launch(stream, 5);
    u.expect_steps(5, stream);
  });
}

TEST_CASE("accumulate is captured, even on its first use", "[device][graph]") {
  with_each_strip_grid([](const Grid& grid, Stream stream) {
    const Strip u(grid, 0);
    Halo halo(grid, {u.layout()});
    const Replay replay(capture(stream, [&] {
      begin_step(u.rows(), Holding::exchanged, stream);
      halo.accumulate({u.data()}, Op::sum, stream);
      count_wrong_cells(u.rows(), Holding::summed, stream);
    }));
    replay.launch(stream, 3);
    u.step(halo, stream);
    replay.launch(stream, 2);
    u.expect_steps(6, stream);
  });
}

TEST_CASE("A subset is captured, even on its first use", "[device][graph]") {
  with_each_strip_grid([](const Grid& grid, Stream stream) {
    const Strip left_out(grid, 0);
    const Strip u(grid, 1);
    const Halo halo(grid, {left_out.layout(), u.layout()});
    const Replay replay(capture(stream, [&] {
      Halo part = halo.subset({1});
      begin_step(left_out.rows(), Holding::owned, stream);
      u.step(part, stream);
      count_wrong_cells(left_out.rows(), Holding::owned, stream);
    }));
    replay.launch(stream, 5);
    u.expect_steps(5, stream);
    left_out.expect_steps(5, stream);
  });
}

TEST_CASE("A graph of three exchanges on swapped arrays mixes with plain calls",
          "[device][graph]") {
  with_each_strip_grid([](const Grid& grid, Stream stream) {
    const Strip u(grid, 0);
    const Strip v(grid, 1);
    Halo halo(grid, {u.layout()});
    v.step(halo, stream);
    const Replay replay(capture(stream, [&] {
      u.step(halo, stream);
      v.split_step(halo, stream);
      u.step(halo, stream);
    }));
    for (int replays = 1; replays <= 3; ++replays) {
      replay.launch(stream, replays);
      v.step(halo, stream);
    }
    u.expect_steps(2 * 6, stream);
    v.expect_steps(1 + 6 + 3, stream);
  });
}

TEST_CASE("One rank may replay while another calls plainly", "[device][graph][peers]") {
  with_each_strip_grid([](const Grid& grid, Stream stream) {
    const Strip u(grid, 0);
    Halo halo(grid, {u.layout()});
    const Replay replay(capture(stream, [&] { u.step(halo, stream); }));
    for (int step = 0; step < 6; ++step) {
      if ((step / 3 + my_rank()) % 2 == 0) {
        replay.launch(stream);
      } else {
        u.step(halo, stream);
      }
    }
    u.expect_steps(6, stream);
  });
}

TEST_CASE("A graph is updated in place with new arguments and pointers", "[device][graph]") {
  with_each_strip_grid([](const Grid& grid, Stream stream) {
    const Strip u(grid, 0);
    const Strip v(grid, 1);
    Halo halo(grid, {u.layout()});
    const auto graph_for = [&](const Strip& strip) {
      return capture(stream, [&] {
        strip.split_step(halo, stream);
        strip.step(halo, stream);
        strip.split_step(halo, stream);
      });
    };
    Replay replay(graph_for(u));
    replay.launch(stream);
    replay.update(graph_for(v));
    replay.launch(stream, 2);
    u.expect_steps(3, stream);
    v.expect_steps(6, stream);
  });
}

TEST_CASE("Two plans run on two streams, in one graph or in one each", "[device][graph]") {
  const SharedStream other = new_stream();
  with_each_strip_grid([&](const Grid& grid, Stream stream) {
    const Strip u(grid, 0);
    const Strip v(grid, 1);
    Halo for_u(grid, {u.layout()});
    Halo for_v(grid, {v.layout()});
    const Replay both(capture(stream, [&] {
      follow(other.get(), stream);
      u.step(for_u, stream);
      v.split_step(for_v, other.get());
      follow(stream, other.get());
    }));
    both.launch(stream, 3);
    v.expect_steps(3, stream);

    const Replay only_u(capture(stream, [&] { u.step(for_u, stream); }));
    const Replay only_v(capture(other.get(), [&] { v.step(for_v, other.get()); }));
    for (int step = 0; step < 3; ++step) {
      only_u.launch(stream);
      only_v.launch(other.get());
    }
    u.expect_steps(6, stream);
    v.expect_steps(6, other.get());
  });
}

TEST_CASE("Two plans on two branches complete in whatever order ranks run the branches",
          "[simulated][graph][peers]") {
  simulated::Hardware hardware = simulation().hardware();
  hardware.branches = simulated::Branches::serial;
  const simulated::ScopedHardware serial(simulation(), hardware);
  const SharedStream stream = new_stream();
  const SharedStream other = new_stream();
  with_each(capturable_mixes(), [&](const Communicator& comm) {
    const Grid grid = strip_grid(comm, narrow);
    const Strip u(grid, 0);
    const Strip v(grid, 1);
    Halo for_u(grid, {u.layout()});
    Halo for_v(grid, {v.layout()});
    const Replay replay(capture(stream.get(), [&] {
      follow(other.get(), stream.get());
      u.step(for_u, stream.get());
      v.step(for_v, other.get());
      follow(stream.get(), other.get());
    }));
    constexpr int launches = 30;  // Each draws an order of its own on each rank.
    replay.launch(stream.get(), launches);
    u.expect_steps(launches, stream.get());
    v.expect_steps(launches, stream.get());
  });
}

TEST_CASE("A graph that outlives its plan keeps working", "[device][graph]") {
  with_each_strip_grid([](const Grid& grid, Stream stream) {
    const Strip u(grid, 0);
    const Strip v(grid, 1);
    std::optional<Halo> dropped = Halo(grid, {u.layout()});
    const Replay replay(capture(stream, [&] { u.split_step(*dropped, stream); }));
    dropped.reset();
    // Building a plan frees the storage of dropped ones. This one's tables would not suit `u`.
    const Halo next(grid, {u.layout(), v.layout()});
    Halo for_v = next.subset({1});
    for (int step = 0; step < 3; ++step) {
      replay.launch(stream);
      v.step(for_v, stream);
    }
    u.expect_steps(3, stream);
    v.expect_steps(3, stream);
  });
}

// CUDA releases a graph's user objects some time later, so only the simulated device can say when.
TEST_CASE("A pooled buffer that is freed in a capture stays taken until the graph is destroyed",
          "[simulated][graph][pool]") {
  const SharedStream owner = new_stream();
  Stream stream = owner.get();
  const Pool pool(communicator_for(unforced()), kib);
  const auto take_all = [&] { return Buffer<std::byte>(pool, kib, stream); };
  const Block result(kib, pattern_for(0));

  Graph graph = capture(stream, [&] {
    Buffer<std::byte> scratch = take_all();
    backend().fill(scratch.data(), kib, pattern_for(1), stream);
    backend().copy(result.data(), scratch.data(), kib, stream);
  });
  CHECK(pool.in_use() == kib);
  CHECK_THAT(error_of(take_all), mentions("1024 are in use"));

  std::optional<Replay> replay(graph);
  graph.reset();
  replay->launch(stream);
  backend().synchronize(stream);
  CHECK(result.mismatches(pattern_for(1)) == 0);
  CHECK_THAT(error_of(take_all), mentions("1024 are in use"));

  replay.reset();
  CHECK_NOTHROW(take_all());
  CHECK(pool.in_use() == 0);
}

TEST_CASE("Exchanges run in the body of a while node", "[device][graph][loop]") {
  if (!graphs().has_loops()) {
    if (my_rank() == 0) WARN("Not run, since while nodes need CUDA 12.4.");
    return;
  }
  const auto run_loops = [](const Grid& grid, Stream stream) {
    if (detail::Access::state(grid)->context()->has_started_a_route()) return;  // NCCL refuses.
    const Strip u(grid, 0);
    const unsigned count = grid.extent(0) == wide ? 3 : 10;
    const Block turns(Bytes(sizeof(unsigned)), MemoryKind::device);
    Halo halo(grid, {u.layout()});
    const Replay whole(graphs().capture_loop(stream, turns.data<unsigned>(), count,
                                             [&] { u.step(halo, stream); }));
    const Replay halves(graphs().capture_loop(stream, turns.data<unsigned>(), count,
                                              [&] { u.split_step(halo, stream); }));
    whole.launch(stream, 2);
    u.step(halo, stream);
    halves.launch(stream);
    u.expect_steps(3 * count + 1, stream);
  };
  with_each_strip_grid(run_loops);
}

}  // namespace halolink::test
