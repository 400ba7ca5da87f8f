// Layouts from views, and the short forms of calls.

#include "support/errors.hpp"
#include "support/routes.hpp"

#include <halolink/halo.hpp>

#include <algorithm>
#include <array>

namespace halolink::test {
namespace {

/// Has the members of `std::mdspan`, with C's order and rows that are padded to 8 elements.
struct PaddedSpan {
  struct Mapping {
    std::size_t span;
    std::size_t required_span_size() const { return span; }
  };

  static constexpr std::size_t rank() { return 3; }
  std::size_t extent(std::size_t index) const { return extents.at(index); }
  std::size_t stride(std::size_t index) const {
    return std::array<std::size_t, 3>{16, 2, 1}.at(index);
  }
  std::size_t size() const { return extents[0] * extents[1] * extents[2]; }
  Mapping mapping() const { return {16 * (extents[0] - 1) + 2 * extents[1]}; }
  float* const& data_handle() const { return values; }
  float& operator()(int i, int j, int component) const {
    return values[16 * i + 2 * j + component];
  }

  float* values;
  std::array<std::size_t, 3> extents;
};

Grid columns(const Communicator& comm) {
  return Grid::adopt(comm, {my_rank(), 0}, {1, 3}, {true, true});
}

}  // namespace

TEST_CASE("A layout is read from a view, and the view is an array", "[views]") {
  const Grid grid = columns(communicator_for(unforced()));
  std::vector<float> memory(48, -1);
  const PaddedSpan view{memory.data(), {3, 5, 2}};
  for (int j = 1; j <= 3; ++j) view(1, j, 1) = static_cast<float>(10 * my_rank() + j);
  Halo halo(grid, {grid.layout_of(view, 1)});
  halo.exchange(view);
  CHECK(view(0, 0, 1) == static_cast<float>(10 * previous_rank() + 3));
  CHECK(view(2, 4, 1) == static_cast<float>(10 * next_rank() + 1));
  CHECK(std::count(memory.begin(), memory.end(), -1.0F) == 48 - 15);
  CHECK_THAT(error_of([&] {
               halo.exchange(PaddedSpan{memory.data(), {3, 4, 2}});
             }),
             mentions("has 40 elements"));
}

TEST_CASE("A view that is longer than its cells and ghosts is not taken for padded", "[views]") {
  const Grid grid = columns(communicator_for(unforced()));
  const Layout longer = grid.layout_of(PaddedSpan{nullptr, {3, 6, 2}}, 1);
  CHECK_THAT(error_of([&] { longer.size(); }), mentions("6 elements along axis 1", "on_nodes"));
  CHECK(longer.on_nodes({false, true}).size() == 44);
  CHECK(longer.with_first_owned({1, 1}).size() == 42);
  CHECK_THAT(error_of([&] { return grid.layout<float>(1).with_shape({3}, {1}); }),
             mentions("1 extents"));
}

TEST_CASE("Objects can be declared first, and a subset of no fields does nothing", "[views]") {
  Grid grid;
  Layout layout;
  Halo halo;
  CHECK_THAT(error_of([&] { halo.exchange(nullptr); }), mentions("not been built"));
  grid = columns(communicator_for(unforced()));
  layout = grid.layout<double>(1);
  halo = Halo(grid, {layout});
  std::vector<double> u(layout.size(), my_rank());
  if (my_rank() == 0) {  // No other rank is involved.
    Halo none = halo.subset({});
    none.exchange({});
    none.accumulate({}, Op::sum);
    none.start({});
    CHECK_THAT(error_of([&] { halo.exchange(u); }), mentions("already started"));
    halo.finish();
    CHECK_THAT(error_of([&] { none.exchange(u); }), mentions("0 fields"));
  }
  halo.exchange(u);
  CHECK(u.front() == previous_rank());
}

TEST_CASE("A map tells the owner of each ghost, and takes lists at pointers", "[views]") {
  const Communicator& comm = communicator_for(unforced());
  const IndexMap by_id(comm, {my_rank()}, {next_rank(), previous_rank()});
  CHECK(by_id.owners() == std::vector{my_rank(), next_rank(), previous_rank()});

  const std::array<short, 4> entries{1, 0, 3, 2};
  IndexMap map;
  map = IndexMap::adopt(comm, 4, {{my_rank(), {entries.data(), 2}, {entries.data() + 2, 2}}});
  std::vector<int> values{5, 6, 0, 0};
  Halo(map, {map.layout<int>()}).exchange(values);
  CHECK(values == std::vector{5, 6, 5, 6});
  CHECK_THAT(error_of([&] {
               IndexMap::adopt(comm, 4, {{my_rank(), {entries.data(), -1}, {}}});
             }),
             mentions("-1"));
}

}  // namespace halolink::test
