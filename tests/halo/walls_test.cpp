// Walls on small grids whose right answers can be written down. The random grids have the rest.

#include "graphs/graph.hpp"
#include "support/errors.hpp"
#include "support/patch.hpp"
#include "support/routes.hpp"

#include <halolink/buffer.hpp>

#include <cmath>
#include <complex>
#include <limits>

namespace halolink::test {
namespace {

using Line = std::vector<double>;

/// A line of four cells with three ghosts, as rank 0 sees it. It has the first cell, and the last
/// rank has the rest. The values are 1, 2, 3 and so on.
Line low_end_with(const Communicator& comm, const Wall& wall, bool on_nodes = false) {
  std::vector<Box> boxes;
  if (my_rank() == 0) boxes.push_back({{0}, {1}});
  if (my_rank() == last_rank()) boxes.push_back({{1}, {4}});
  const Grid grid = Grid::adopt_boxes(comm, {4}, boxes, {false});
  Halo halo(grid, {grid.layout<double>(3).on_nodes({on_nodes}).with_wall(0, Side::low, wall)});
  std::vector<Patch> lines;
  lines.reserve(boxes.size());
  std::vector<Patch*> arrays;
  for (const Box& box : boxes) {
    const std::int64_t last = box.high[0] - (on_nodes ? 0 : 1);
    arrays.push_back(&lines.emplace_back(Patch::Bounds{box.low[0] - 3, last + 3}));
    for (std::int64_t i = box.low[0]; i <= last; ++i) lines.back()(i) = static_cast<double>(i + 1);
  }
  exchange_patches(halo, arrays);
  return my_rank() == 0 ? Line(&lines[0](-3), &lines[0](1)) : Line();
}

template <class T>
std::string refusal_of(const Wall& wall, std::optional<int> component = std::nullopt) {
  const Grid grid(communicator_for(unforced()), {3, 100}, {false, true});
  Layout layout = grid.layout<T>(2);
  if (my_rank() == last_rank()) layout = layout.with_wall(0, Side::high, wall, component);
  return error_of([&] { Halo(grid, {layout}); });
}

}  // namespace

TEST_CASE("Each kind of wall gives what numpy.pad does, from another rank", "[walls]") {
  with_each(single_routes(), [](const Communicator& comm) {
    const auto check = [&](const Wall& wall, bool on_nodes, const Line& expected) {
      CHECK(low_end_with(comm, wall, on_nodes) == (my_rank() == 0 ? expected : Line()));
    };
    check(Wall::mirror(), false, {3, 2, 1, 1});
    check(Wall::mirror(), true, {4, 3, 2, 1});
    check(Wall::mirror().shifted(1), false, {4, 3, 2, 1});
    check(Wall::mirror().shifted(-1), true, {3, 2, 1, 1});
    check(Wall::odd(), false, {-3, -2, -1, 1});
    check(Wall::odd(0.25), true, {-3.5, -2.5, -1.5, 1});
    check(Wall::edge(), false, {1, 1, 1, 1});
    check(Wall::constant(7), true, {7, 7, 7, 1});
  });
}

TEST_CASE("A corner rounds as if axis 0 were filled first", "[walls]") {
  const Grid grid =
      Grid::adopt(communicator_for(unforced()), {0, my_rank()}, {1, 1}, {false, false});
  Halo halo(grid, {grid.layout<double>(1)
                       .with_wall(1, Side::low, Wall::odd(1e16))
                       .with_wall(0, Side::low, Wall::odd(1e16))});
  Patch u({-1, 1}, {-1, 1});
  u(0, 0) = 0.75;
  exchange_patches(halo, {&u});
  if (my_rank() == 0) CHECK(u(-1, -1) == 0);  // The sum of the two values would leave 0.75.
  if (my_rank() == 0) CHECK(u(1, -1) == Patch::unset);
}

TEST_CASE("In a corner, a constant replaces earlier axes and is reflected by later ones",
          "[walls]") {
  const Grid grid =
      Grid::adopt(communicator_for(unforced()), {0, my_rank()}, {1, 1}, {false, false});
  const auto corner_of = [&](const Wall& first, const Wall& second) {
    Halo halo(
        grid,
        {grid.layout<double>(1).with_wall(0, Side::low, first).with_wall(1, Side::low, second)});
    Patch u({-1, 1}, {-1, 1});
    u(0, 0) = 1;
    exchange_patches(halo, {&u});
    return u(-1, -1);
  };
  const Line corners{corner_of(Wall::odd(), Wall::constant(7)),
                     corner_of(Wall::constant(7), Wall::odd())};
  if (my_rank() == 0) CHECK(corners == Line{7, -7});
}

TEST_CASE("A constant may be a struct, a NaN or an integer of 64 bits", "[walls]") {
  using Triple = std::array<std::uint8_t, 3>;
  constexpr std::int64_t large = std::numeric_limits<std::int64_t>::max() - 1;
  const Communicator& comm = communicator_for(unforced());
  const Grid grid = Grid::adopt(comm, {my_rank()}, {1}, {false});
  const auto low_ghost = [&](auto zero, const auto& value) {
    using T = decltype(zero);
    std::array<T, 3> values{};
    Buffer<T> array(comm, 3);
    array.copy_from(values.data());
    Halo(grid, {grid.layout<T>(1).with_wall(0, Side::low, Wall::constant(value))}).exchange(array);
    array.copy_to(values.data());
    return values[0];
  };
  const bool is_first = my_rank() == 0;
  CHECK((low_ghost(Triple{}, Triple{1, 2, 3}) == Triple{1, 2, 3}) == is_first);
  CHECK(std::isnan(low_ghost(0.0F, std::nan(""))) == is_first);
  CHECK((low_ghost(std::uint64_t{}, large) == large) == is_first);
  CHECK((low_ghost(0.0L, 2.5) == 2.5L) == is_first);
  CHECK((low_ghost(std::complex<float>(), 2) == std::complex<float>(2)) == is_first);
}

TEST_CASE("Walls add no launch", "[walls][simulated]") {
  with_each(single_routes(), [](const Communicator& comm) {
    const Grid grid(comm, {16, 16}, {false, false});
    const auto launches_of = [&](const Layout& layout) {
      Buffer<double> u(comm, layout.size());
      Halo halo(grid, {layout});
      barrier();  // A rank that waits long for a peer's host launches twice.
      std::size_t fewest = std::numeric_limits<std::size_t>::max();
      for (int step = 0; step < 20; ++step) {
        const std::size_t before = simulation().calls("launch");
        halo.exchange(u);
        fewest = std::min(fewest, simulation().calls("launch") - before);
      }
      backend().synchronize(nullptr);
      return fewest;
    };
    const Layout plain = grid.layout<double>(2);
    const std::size_t with_walls = launches_of(plain.with_wall(0, Side::both, Wall::odd(1))
                                                   .with_wall(1, Side::low, Wall::constant(2))
                                                   .with_wall(1, Side::high, Wall::mirror()));
    const std::size_t without = launches_of(plain);
    if (has_helper_thread()) CHECK(with_walls == without);
  });
}

TEST_CASE("Walls are filled from a graph, and in attached arrays", "[walls][graph][device]") {
  const SharedStream stream = new_stream();
  with_each(all_mixes(), [&](const Communicator& comm, const RouteMix& mix) {
    if (!mix.captures()) return;
    constexpr int width = 20'000;
    const Grid grid = Grid::adopt(comm, {0, my_rank()}, {width, 1}, {false, false});
    const int depth = std::min(rank_count(), 2);
    Halo halo(
        grid,
        {grid.layout<double>(Ghosts(depth).axis(0, 0)).with_wall(1, Side::both, Wall::odd(100))});
    Patch u({0, width - 1}, {my_rank() - depth, my_rank() + depth});
    for (int i = 0; i < width; ++i) u(i, my_rank()) = i + 0.5 * my_rank();
    const Block array = u.upload();
    halo.attach(array.data<double>());
    Replay(capture(stream.get(), [&] {
      halo.exchange(array.data<double>(), stream.get());
    })).launch(stream.get(), 2);
    backend().synchronize(stream.get());
    halo.detach(array.data<double>());
    u.download(array);
    std::size_t wrong = 0;
    u.for_each([&](std::int64_t i, std::int64_t j, auto) {
      const std::int64_t image = j < 0 ? -1 - j : std::min(j, 2 * rank_count() - 1 - j);
      const double value = static_cast<double>(i) + 0.5 * static_cast<double>(image);
      wrong += u(i, j) != (image == j ? value : 200 - value);
    });
    CHECK(wrong == 0);
  });
}

TEST_CASE("A bad wall on one rank is named on all", "[walls][faults]") {
  const auto says = [](const char* cause) { return mentions(blame(last_rank()), cause); };
  CHECK_THAT(refusal_of<unsigned>(Wall::odd()), says("uint32 has no sign"));
  CHECK_THAT(refusal_of<bool>(Wall::odd()), says("has no sign"));
  CHECK_THAT(refusal_of<float>(Wall::mirror().shifted(2)), says("deeper than the grid"));
  CHECK_THAT(refusal_of<float>(Wall::mirror().shifted(-1)), says("its own image"));
  CHECK_THAT(refusal_of<float>(Wall::edge().shifted(1)), says("only a mirror"));
  CHECK_THAT(refusal_of<float>(Wall::edge(), 1), says("no component 1"));
  CHECK_THAT(refusal_of<int>(Wall::constant(0.5)), says("0.5, which int32 cannot hold"));
  CHECK_THAT(refusal_of<std::uint8_t>(Wall::constant(-1)), says("uint8 cannot hold"));
  CHECK_THAT(refusal_of<float>(Wall::constant(std::complex(1.0, 1.0))), says("cannot hold"));
  CHECK_THAT(refusal_of<bool>(Wall::constant(2)), says("a value of the field's type"));
  if (rank_count() > 1) CHECK_THAT(refusal_of<float>(Wall::odd(2)), says("is odd(2) on the high"));

  const Grid grid(communicator_for(unforced()), {100}, {true});
  const Layout layout = grid.layout<double>(1).with_wall(0, Side::low, Wall::edge());
  CHECK_THAT(error_of([&] { Halo(grid, {layout}); }), mentions("axis 0 is periodic"));
}

TEST_CASE("The grid gives the ghosts beyond a wall", "[walls]") {
  const Grid grid =
      Grid::adopt(communicator_for(unforced()), {0, my_rank()}, {5, 1}, {true, false});
  const Box low = grid.beyond_wall(1, Side::low, Ghosts(2).axis(0, 1));
  CHECK(low.volume() == 7 * std::max(2 - my_rank(), 0));
  if (!low.empty()) CHECK(low.low == Point{-1, -2, 0, 0});
  const Box high = grid.beyond_wall(1, Side::high, 1);
  CHECK(high.empty() == (my_rank() != last_rank()));
  if (!high.empty()) CHECK((high.low[1] == 1 && high.high[1] == 2));
  CHECK(grid.beyond_wall(0, Side::low, 1).empty());
  CHECK_THAT(error_of([&] { grid.beyond_wall(1, Side::both, 1); }), mentions("one wall"));
}

}  // namespace halolink::test
