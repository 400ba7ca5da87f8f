#include "core/group.hpp"
#include "core/numbers.hpp"
#include "halo/decomposition.hpp"
#include "halo/grid_pattern.hpp"
#include "halo/states.hpp"
#include "p2p/states.hpp"

#include <halolink/grid.hpp>

#include <utility>

namespace halolink {
namespace {

using detail::GridState;
using halo::Decomposition;
using Values = std::vector<std::int64_t>;

constexpr const char* same_grid = "Every rank must describe the same grid.";

void check_axis_count(const char* caller, const char* name, const Values& values,
                      const Values& periodic) {
  if (values.empty() || values.size() > max_axes) {
    fail(caller, ": `", name, "` has ", values.size(), " axes. Give 1 to ", max_axes, ".");
  }
  if (periodic.size() != values.size()) {
    fail(caller, ": `", name, "` has ", values.size(), " axes, but `periodic` has ",
         periodic.size(), ". Give one entry an axis.");
  }
}

void check_range(const char* caller, const char* name, const Values& values, std::int64_t least) {
  for (std::size_t axis = 0; axis < values.size(); ++axis) {
    if (values[axis] < least || values[axis] > halo::most_cells_an_axis) {
      fail(caller, ": `", name, "` is ", values[axis], " on axis ", axis, ". Use ", least,
           " to 2^48.");
    }
  }
}

void check_volume(const char* caller, const Decomposition& grid) {
  std::optional<std::int64_t> volume = 1;
  for (const std::int64_t cells : grid.cells)
    if (volume) volume = checked_product(*volume, cells);
  if (!volume) {
    fail(caller, ": the grid ", halo::spell(Box{{}, grid.cells}, grid.axes),
         " has more than 2^63 cells. Check its sizes.");
  }
}

/// Collective. `cells` is empty where the ranks' boxes decide it.
Decomposition agree_on_shape(const Group& group, const char* caller, const Values& cells,
                             const Values& periodic) {
  Decomposition grid;
  grid.axes = static_cast<int>(periodic.size());
  std::vector<AgreedValue> values{{"the number of axes", concat(grid.axes)}};
  for (int axis = 0; axis < grid.axes; ++axis) {
    grid.periodic[axis] = periodic[axis] != 0;
    values.push_back({concat("`periodic` on axis ", axis), grid.periodic[axis] ? "true" : "false"});
    if (cells.empty()) continue;
    grid.cells[axis] = cells[axis];
    values.push_back({concat("`cells` on axis ", axis), concat(cells[axis])});
  }
  require_agreement(group, caller, values, same_grid);
  return grid;
}

/// The boxes, with the axes that the grid lacks running from 0 to 1.
std::vector<Box> checked_boxes(const char* caller, std::vector<Box> boxes, const Values& cells) {
  const auto axes = static_cast<int>(cells.size());
  if (boxes.size() > halo::most_boxes_a_rank) {
    fail(caller, ": ", boxes.size(), " boxes were given. Give at most 2^20 a rank.");
  }
  for (Box& box : boxes) {
    std::fill(box.low.begin() + axes, box.low.end(), 0);
    std::fill(box.high.begin() + axes, box.high.end(), 1);
    for (int axis = 0; axis < axes; ++axis) {
      if (0 <= box.low[axis] && box.low[axis] <= box.high[axis] && box.high[axis] <= cells[axis]) {
        continue;
      }
      fail(caller, ": box ", &box - boxes.data(), " is ", halo::spell(box, axes), ", but axis ",
           axis, " runs from 0 to ", cells[axis],
           ". Give the first cell and the one after the last, in global indices from 0.");
    }
  }
  return boxes;
}

/// Without a cell if the rank has no box.
Box chosen_box(const GridState& grid, const char* caller, std::optional<Integer> named = {}) {
  const std::optional<std::size_t> place = grid.choose_box(caller, named);
  Box none;
  std::fill_n(none.high.begin(), grid.axes(), 0);
  return place ? grid.boxes()[*place] : none;
}

std::vector<Box> boxes_of(const Decomposition& grid, int rank) {
  return {grid.boxes.begin() + static_cast<std::ptrdiff_t>(grid.first_box[rank]),
          grid.boxes.begin() + static_cast<std::ptrdiff_t>(grid.first_box[rank + 1])};
}

const GridState& with_axis(const std::shared_ptr<const GridState>& state, int axis) {
  const GridState& grid = detail::live(state, "Grid");
  if (axis < 0 || axis >= grid.decomposition.axes) {
    fail("Grid: there is no axis ", axis, ". Use 0 to ", grid.decomposition.axes - 1, ".");
  }
  return grid;
}

}  // namespace

Grid::Grid(const Communicator& comm, const Integers& cells, const Integers& periodic,
           const GridOptions& options) {
  const Values& blocks = options.blocks.values();
  constexpr const char* caller = "Grid";
  const std::shared_ptr<CommContext> context = detail::context_of(comm);
  const Group& group = context->all();
  context->set_up(caller, [&] {
    group.together([&] {
      check_axis_count(caller, "cells", cells.values(), periodic.values());
      check_range(caller, "cells", cells.values(), 1);
      if (!blocks.empty()) check_axis_count(caller, "blocks", blocks, periodic.values());
      check_range(caller, "blocks", blocks, 0);
    });
    Decomposition grid = agree_on_shape(group, caller, cells.values(), periodic.values());
    check_volume(caller, grid);
    Point fixed{};
    std::copy(blocks.begin(), blocks.end(), fixed.begin());
    require_agreement(group, caller, {{"the option `blocks`", halo::spell(fixed, grid.axes)}},
                      same_grid);
    std::vector<int> nodes(group.size());
    for (int rank = 0; rank < group.size(); ++rank) nodes[rank] = context->router().info(rank).node;
    group.together([&] { grid.assign(halo::split(grid, nodes, fixed)); });
    state_ = std::make_shared<GridState>(context, std::move(grid));
  });
}

Grid Grid::adopt(const Communicator& comm, const Integers& offset, const Integers& extent,
                 const Integers& periodic) {
  constexpr const char* caller = "Grid::adopt";
  const std::shared_ptr<CommContext> context = detail::context_of(comm);
  const Group& group = context->all();
  return context->set_up(caller, [&] {
    group.together([&] {
      check_axis_count(caller, "offset", offset.values(), periodic.values());
      check_axis_count(caller, "extent", extent.values(), periodic.values());
      check_range(caller, "offset", offset.values(), 0);
      check_range(caller, "extent", extent.values(), 0);
    });
    Decomposition grid = agree_on_shape(group, caller, {}, periodic.values());
    Box mine;
    for (int axis = 0; axis < grid.axes; ++axis) {
      mine.low[axis] = offset.values()[axis];
      mine.high[axis] = mine.low[axis] + extent.values()[axis];
    }
    std::vector<Box> boxes = group.gather(mine);
    for (const Box& box : boxes) {
      for (int axis = 0; axis < grid.axes && !box.empty(); ++axis) {
        grid.cells[axis] = std::max(grid.cells[axis], box.high[axis]);
      }
    }
    check_volume(caller, grid);
    group.together([&] {
      grid.assign(std::move(boxes));
      halo::require_no_overlap(caller, grid, group.rank());
    });
    halo::require_no_gap(grid);
    return detail::Access::make<Grid>(std::make_shared<GridState>(context, std::move(grid)));
  });
}

Grid Grid::adopt_boxes(const Communicator& comm, const Integers& cells,
                       const std::vector<Box>& boxes, const Integers& periodic) {
  constexpr const char* caller = "Grid::adopt_boxes";
  const std::shared_ptr<CommContext> context = detail::context_of(comm);
  const Group& group = context->all();
  return context->set_up(caller, [&] {
    std::vector<Box> mine;
    group.together([&] {
      check_axis_count(caller, "cells", cells.values(), periodic.values());
      check_range(caller, "cells", cells.values(), 1);
      mine = checked_boxes(caller, boxes, cells.values());
    });
    Decomposition grid = agree_on_shape(group, caller, cells.values(), periodic.values());
    check_volume(caller, grid);
    const std::vector<std::vector<Box>> by_rank = group.gather_lists(std::move(mine));
    group.together([&] {
      std::vector<Box> all;
      std::vector<std::size_t> counts;
      for (const std::vector<Box>& list : by_rank) {
        all.insert(all.end(), list.begin(), list.end());
        counts.push_back(list.size());
      }
      grid.assign(std::move(all), std::move(counts));
      halo::require_no_overlap(caller, grid, group.rank());
    });
    return detail::Access::make<Grid>(std::make_shared<GridState>(context, std::move(grid)));
  });
}

Grid Grid::adopt_cartesian(const Communicator& comm, const Integers& extent) {
  constexpr const char* caller = "Grid::adopt_cartesian";
  const std::shared_ptr<CommContext> context = detail::context_of(comm);
  const Group& group = context->all();
  return context->set_up(caller, [&] {
    struct Block {
      std::array<int, max_axes> coordinates;
      Point extent;
    } mine{};
    std::vector<int> periodic;
    group.together([&] {
      int topology = MPI_UNDEFINED;
      CHECK_MPI(MPI_Topo_test(group.comm(), &topology));
      if (topology != MPI_CART) {
        fail(caller, ": the communicator is not Cartesian. Build it on one from MPI_Cart_create.");
      }
      int axes = 0;
      CHECK_MPI(MPI_Cartdim_get(group.comm(), &axes));
      if (axes < 1 || axes > max_axes || extent.values().size() != static_cast<std::size_t>(axes)) {
        fail(caller, ": `extent` has ", extent.values().size(), " axes, and the communicator ",
             axes, ". They must have the same number, from 1 to ", max_axes, ".");
      }
      check_range(caller, "extent", extent.values(), 0);
      std::copy_n(extent.values().begin(), axes, mine.extent.begin());
      std::vector<int> blocks(axes);
      periodic.resize(axes);
      CHECK_MPI(MPI_Cart_get(group.comm(), axes, blocks.data(), periodic.data(),
                             mine.coordinates.data()));
    });
    Values offset(periodic.size());
    for (const Block& other : group.gather(mine)) {
      for (std::size_t axis = 0; axis < offset.size(); ++axis) {
        std::array<int, max_axes> in_line = mine.coordinates;
        in_line[axis] = other.coordinates[axis];
        if (other.coordinates == in_line && in_line < mine.coordinates)
          offset[axis] += other.extent[axis];
      }
    }
    return adopt(comm, offset, extent, periodic);
  });
}

int Grid::axes() const { return detail::live(state_, "Grid").decomposition.axes; }

std::int64_t Grid::cells(int axis) const {
  return with_axis(state_, axis).decomposition.cells[axis];
}

const std::vector<Box>& Grid::boxes() const { return detail::live(state_, "Grid").boxes(); }

std::int64_t Grid::extent(int axis) const {
  return chosen_box(with_axis(state_, axis), "Grid::extent").extent(axis);
}

std::int64_t Grid::offset(int axis) const {
  return chosen_box(with_axis(state_, axis), "Grid::offset").low[axis];
}

Box Grid::interior(const Ghosts& radius, std::optional<Integer> box) const {
  const halo::Widths widths = detail::widths_of(radius, axes());
  const Box owned = chosen_box(*state_, "Grid::interior", box);
  Box inner;
  for (int axis = 0; axis < axes(); ++axis) {
    inner.low[axis] = std::min(widths.low[axis], owned.extent(axis));
    inner.high[axis] = std::max(owned.extent(axis) - widths.high[axis], inner.low[axis]);
  }
  return inner;
}

std::vector<Box> Grid::boundary(const Ghosts& radius, std::optional<Integer> box) const {
  const Box owned = chosen_box(detail::live(state_, "Grid"), "Grid::boundary", box);
  std::vector<Box> parts;
  halo::add_difference(halo::shifted(owned, halo::negated(owned.low)), interior(radius, box),
                       parts);
  return parts;
}

Box Grid::beyond_wall(int axis, Side side, const Ghosts& ghosts, std::optional<Integer> box) const {
  const GridState& grid = with_axis(state_, axis);
  if (side != Side::low && side != Side::high) {
    fail("Grid::beyond_wall: a box lies beyond one wall. Give Side::low or Side::high.");
  }
  const Box owned = chosen_box(grid, "Grid::beyond_wall", box);
  Box beyond = halo::grown(owned, detail::widths_of(ghosts, axes()));
  if (side == Side::low) beyond.high[axis] = 0;
  if (side == Side::high) beyond.low[axis] = cells(axis);
  if (owned.empty() || beyond.empty() || grid.decomposition.periodic[axis]) {
    beyond.high[axis] = beyond.low[axis];
  }
  return halo::shifted(beyond, halo::negated(owned.low));
}

Layout Grid::dense_layout(Element element, const Ghosts& ghosts) const {
  return detail::dense_layout(state_, element, detail::widths_of(ghosts, axes()));
}

GridState::GridState(const std::shared_ptr<CommContext>& its_context,
                     Decomposition its_decomposition)
    : Domain(its_context, boxes_of(its_decomposition, its_context->all().rank())),
      decomposition(std::move(its_decomposition)) {}

Pattern GridState::pattern(const halo::Fields& fields) const {
  return halo::grid_exchange(decomposition, rank(), fields);
}

Pattern GridState::part_of(const Pattern& whole, const halo::Fields& fields) const {
  return halo::grid_exchange(decomposition, rank(), fields, whole);
}

Pattern GridState::reverse(const Pattern& exchange, const halo::Fields& /*fields*/) const {
  return halo::grid_accumulation(exchange);
}

}  // namespace halolink
