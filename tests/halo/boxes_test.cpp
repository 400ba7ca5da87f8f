// Many boxes a rank, and redistribution. The random grids compare both with a model.

#include "graphs/graph.hpp"
#include "support/errors.hpp"
#include "support/patch.hpp"
#include "support/routes.hpp"

#include <halolink/buffer.hpp>
#include <halolink/redistribution.hpp>

#include <numeric>

namespace halolink::test {
namespace {

/// A periodic line of boxes of two cells, which are dealt to the ranks in turn. All arrays, each
/// with one ghost at both ends, lie in one block.
class Tiles {
 public:
  Tiles(const Communicator& comm, int boxes, int fields)
      : cells_(std::int64_t{2} * boxes * rank_count()), count_(boxes * fields) {
    std::vector<Box> own;
    for (std::int64_t first = 2 * my_rank(); first < cells_; first += 2 * rank_count())
      own.push_back({{first}, {first + 2}});
    grid_ = Grid::adopt_boxes(comm, {cells_}, own, {true});
    halo = Halo(grid_, std::vector(fields, grid_.layout<double>(1)));
  }

  Block contents(int step, bool with_ghosts) const {
    Patch all({0, 3}, {0, count_ - 1});
    all.for_each([&](std::int64_t i, std::int64_t array, auto) {
      const auto boxes = static_cast<std::int64_t>(grid_.boxes().size());
      const std::int64_t cell = wrap(grid_.boxes()[array % boxes].low[0] + i - 1, cells_);
      const std::int64_t value = cell + cells_ * (array / boxes + 10 * step);
      if (with_ghosts || i == 1 || i == 2) all(i, array) = static_cast<double>(value);
    });
    return all.upload();
  }

  std::vector<double*> arrays_in(const Block& block) const {
    std::vector<double*> arrays(count_);
    for (int array = 0; array < count_; ++array) arrays[array] = block.data<double>() + 4 * array;
    return arrays;
  }

  std::size_t errors_in(const Block& block, int step) const {
    return differences(block.download(), contents(step, true).download());
  }

  Halo halo;

 private:
  std::int64_t cells_;
  int count_;
  Grid grid_;
};

}  // namespace

TEST_CASE("A thousand boxes of eight fields take one message a peer, and no more launches",
          "[boxes]") {
  with_each({unforced(), forced(Route::staged)}, [](const Communicator& comm) {
    Tiles tiles(comm, 1000, 8);
    CHECK(static_cast<int>(tiles.halo.peers().size()) == std::clamp(rank_count() - 1, 1, 2));
    const Block block = tiles.contents(1, false);
    const auto launches = [] { return job().simulation ? simulation().calls("launch") : 0; };
    const std::size_t before = launches();
    tiles.halo.exchange(tiles.arrays_in(block));
    CHECK(launches() - before <= 3);  // To pack, to wait for a late peer, and to unpack.
    backend().synchronize(nullptr);
    CHECK(tiles.errors_in(block, 1) == 0);
  });
}

TEST_CASE("A graph keeps its arrays' addresses while calls go through many others",
          "[boxes][graph][device]") {
  const SharedStream stream = new_stream();
  with_each({unforced(), on_nodes(2)}, [&](const Communicator& comm, const RouteMix& mix) {
    if (!mix.captures()) return;
    Tiles tiles(comm, 130, 2);
    const Block captured = tiles.contents(0, false);
    const Replay replay(capture(
        stream.get(), [&] { tiles.halo.exchange(tiles.arrays_in(captured), stream.get()); }));
    std::vector<Block> blocks;
    std::size_t most_memory = 0;
    for (int step = 1; step <= 100; ++step) {
      tiles.halo.exchange(tiles.arrays_in(blocks.emplace_back(tiles.contents(step, false))),
                          stream.get());
      if (step <= 64) most_memory = tiles.halo.memory_use().device;
    }
    CHECK(tiles.halo.memory_use().device <= most_memory);
    replay.launch(stream.get());
    backend().synchronize(stream.get());
    std::size_t errors = tiles.errors_in(captured, 0);
    for (int step = 1; step <= 100; ++step) errors += tiles.errors_in(blocks[step - 1], step);
    CHECK(errors == 0);
  });
}

TEST_CASE("Bad boxes on one rank are named on all", "[boxes][faults]") {
  const auto refusal_of = [](const std::vector<Box>& on_last_rank) {
    std::vector<Box> boxes;
    if (my_rank() == 0) boxes.push_back({{0, 0}, {4, 4}});
    if (my_rank() == last_rank())
      boxes.insert(boxes.end(), on_last_rank.begin(), on_last_rank.end());
    return error_of([&] {
      Grid::adopt_boxes(communicator_for(unforced()), {8, 8}, boxes, {true, false});
    });
  };
  CHECK_THAT(refusal_of({{{3, 3}, {5, 5}}}), mentions("[0, 4) x [0, 4)", "overlaps", "[3, 5)"));
  CHECK_THAT(refusal_of({{{4, 0}, {6, 2}}, {{5, 1}, {7, 2}}}), mentions("overlaps", "[5, 7)"));
  CHECK_THAT(refusal_of({{{4, 4}, {9, 5}}}), mentions("[4, 9) x [4, 5), but axis 0 runs"));
  CHECK_THAT(refusal_of({{{6, 4}, {5, 5}}}), mentions("[6, 5)"));
}

TEST_CASE("Calls that need one box name the remedy on a rank with several", "[boxes][faults]") {
  const std::int64_t first = 10 * my_rank();
  const Grid grid = Grid::adopt_boxes(communicator_for(unforced()), {10 * rank_count()},
                                      {{{first}, {first + 3}}, {{first + 3}, {first + 9}}}, {true});
  const Layout layout = grid.layout<int>(1);
  CHECK((layout.size(0) == 5 && layout.size(1) == 8));
  CHECK(grid.interior(1, 1).high[0] == 5);
  CHECK(grid.boundary(1, 1).size() == 2);
  CHECK_THAT(error_of([&] { layout.size(); }), mentions("has 2 boxes"));
  CHECK_THAT(error_of([&] { layout.size(2); }), mentions("no box 2"));
  CHECK_THAT(error_of([&] { grid.extent(0); }), mentions("has 2 boxes"));

  Halo halo(grid, {layout});
  std::vector<int> small(5);
  const Block other(8 * sizeof(int));
  CHECK_THAT(error_of([&] { halo.exchange(small); }), mentions("1 arrays", "2 boxes"));
  CHECK_THAT(error_of([&] { halo.exchange({small, small}); }), mentions("of box 1 has 5 elements"));
  if (!backend().has_device()) return;
  CHECK_THAT(error_of([&] { halo.exchange({small, other.data<int>()}); }), mentions("one kind"));
}

TEST_CASE("A field is gathered to the host, and scattered from a graph", "[redistribution]") {
  const SharedStream stream = new_stream();
  with_each(all_mixes(), [&](const Communicator& comm, const RouteMix& mix) {
    constexpr int width = 37;
    constexpr int height = 50;
    const bool is_root = my_rank() == last_rank();
    const Grid split(comm, {width, height}, {true, false});
    const Grid whole =
        Grid::adopt(comm, {0, 0}, {is_root ? width : 0, is_root ? height : 0}, {false, false});
    const Layout part = split.layout<int>(1);
    const Layout rows = whole.layout<int>(0).last_axis_fastest();
    Redistribution scatter(whole, rows, split, part);
    Redistribution gather(split, part, whole, rows);

    std::vector<int> values(rows.size());
    std::iota(values.begin(), values.end(), 1);
    Buffer<int> all(comm, values.size());
    Buffer<int> mine(comm, part.size());
    all.copy_from(values.data(), stream.get());
    const auto run_scatter = [&] { scatter.copy(std::as_const(all), mine, stream.get()); };
    if (backend().has_device() && mix.captures()) {
      CHECK(scatter.capturable());
      Replay(capture(stream.get(), run_scatter)).launch(stream.get());
    } else {
      run_scatter();
    }
    std::vector<int> gathered(values.size());
    is_root ? gather.copy({mine}, {gathered}, stream.get())
            : gather.copy({mine}, {nullptr}, stream.get());
    backend().synchronize(stream.get());
    CHECK(gathered == values);
  });
}

TEST_CASE("A redistribution names what does not match", "[redistribution][faults]") {
  const Communicator& comm = communicator_for(unforced());
  const Grid grid(comm, {64}, {true});
  const Layout layout = grid.layout<float>(1);
  const auto refusal_of = [&](const Grid& to, const Layout& to_layout) {
    return error_of([&] { Redistribution(grid, layout, to, to_layout); });
  };
  const Grid longer(comm, {65}, {true});
  const Grid foreign(communicator_for(forced(Route::staged)), {64}, {true});
  CHECK_THAT(refusal_of(longer, longer.layout<float>(1)), mentions("different sizes", "(65)"));
  CHECK_THAT(refusal_of(foreign, foreign.layout<float>(1)), mentions("different Communicators"));
  CHECK_THAT(refusal_of(grid, longer.layout<float>(1)), mentions("the target is of another grid"));
  CHECK_THAT(refusal_of(grid, grid.layout<int>(1)), mentions("float in the source, but int32"));
  CHECK_THAT(refusal_of(grid, layout.on_nodes({true})), mentions("on_nodes is (0)"));
  CHECK_THAT(refusal_of(grid, layout.with_components(2, Components::planar)),
             mentions("components is 1"));

  Redistribution plan;
  std::vector<float> u(layout.size() + 1);
  CHECK_THAT(error_of([&] { plan.copy(u, u); }), mentions("not been built"));
  plan = Redistribution(grid, layout, grid, layout);
  CHECK_THAT(error_of([&] { plan.copy(u.data(), u.data() + 1); }), mentions("overlap"));
  CHECK_THAT(error_of([&] {
               plan.copy({u, u}, u);
             }),
             mentions("2 arrays were given for the source"));
  CHECK_THAT(error_of([&] { plan.copy(u, nullptr); }), mentions("the target array is null"));
}

}  // namespace halolink::test
