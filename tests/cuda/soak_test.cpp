// Long runs from a graph, for the race that shows once in many thousand steps.

#include "core/error.hpp"
#include "cuda/kernels.hpp"
#include "graphs/graph.hpp"
#include "graphs/strip.hpp"
#include "support/routes.hpp"
#include "support/watchdog.hpp"

#include <iostream>

namespace halolink::test {
namespace {

void soak(Route route) {
  constexpr int replays = 100'000;
  constexpr int batch = 2'000;
  const SharedStream owner = new_stream();
  Stream stream = owner.get();
  with_each({forced(route)}, [&](const Communicator& comm) {
    const Grid grid = strip_grid(comm, narrow);
    const Strip u(grid, 0);
    Halo halo(grid, {u.layout()});
    const bool is_slow = my_rank() == last_rank();
    const Replay replay(capture(stream, [&] {
      begin_step(u.rows(), Holding::owned, stream);
      if (is_slow) dawdle(u.rows(), 1, stream);
      halo.exchange({u.data()}, stream);
      if (is_slow) dawdle(u.rows(), 2, stream);
      count_wrong_cells(u.rows(), Holding::exchanged, stream);
    }));
    for (int done = 0; done < replays; done += batch) {
      Watchdog::begin_stage(concat("from step ", done));
      replay.launch(stream, batch);
      backend().synchronize(stream);
    }
    u.expect_steps(replays, stream);

    const Tally tally = u.tally(stream);
    const std::size_t wrong_cells = sum_over_ranks(tally.wrong_cells);
    if (my_rank() == 0) {
      std::cout << concat(to_string(route), ": ", tally.checks, " steps checked on ", rank_count(),
                          " ranks, ", wrong_cells, " wrong cells\n");
    }
  });
}

}  // namespace

TEST_CASE("Every replay is right on ipc, with a rank slowed at random", "[.][soak][ipc]") {
  soak(Route::ipc);
}

TEST_CASE("Every replay is right on shared, with a rank slowed at random", "[.][soak][shared]") {
  soak(Route::shared);
}

}  // namespace halolink::test
