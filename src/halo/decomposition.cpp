#include "halo/decomposition.hpp"

#include "core/error.hpp"

namespace halolink::halo {
namespace {

std::int64_t owned_cells_in(const Decomposition& grid, const Box& part) {
  std::int64_t owned = 0;
  for (const Box& box : grid.boxes) owned += intersection(box, part).volume();
  return owned;
}

}  // namespace

void require_no_overlap(const Decomposition& grid, int rank) {
  const Box& mine = grid.boxes[rank];
  for (int other = 0; other < static_cast<int>(grid.boxes.size()); ++other) {
    if (other != rank && !intersection(mine, grid.boxes[other]).empty()) {
      fail("Grid::adopt: the box ", spell(mine, grid.axes), " of rank ", rank, " overlaps the box ",
           spell(grid.boxes[other], grid.axes), " of rank ", other,
           ". Give owned cells only, without ghosts. Count cells, not nodes, and describe values "
           "on nodes with the layout's on_nodes.");
    }
  }
}

void require_no_gap(const Decomposition& grid) {
  const auto has_gap = [&](const Box& part) { return owned_cells_in(grid, part) < part.volume(); };
  Box gap{{}, grid.cells};
  if (!has_gap(gap)) return;
  // Halve the grid down to one cell that nobody owns, then widen that as far as it goes.
  for (int axis = 0; axis < grid.axes; ++axis) {
    while (gap.extent(axis) > 1) {
      Box lower = gap;
      lower.high[axis] = gap.low[axis] + gap.extent(axis) / 2;
      (has_gap(lower) ? gap.high : gap.low)[axis] = lower.high[axis];
    }
  }
  std::string neighbours;
  for (int axis = 0; axis < grid.axes; ++axis) {
    gap.high[axis] = grid.cells[axis];
    for (const Box& box : grid.boxes) {
      if (!intersection(box, gap).empty()) gap.high[axis] = box.low[axis];
    }
  }
  const Box around{grown(gap, {{1, 1, 1, 1}, {1, 1, 1, 1}})};
  constexpr int most_named = 4;
  for (int rank = 0, named = 0; rank < static_cast<int>(grid.boxes.size()); ++rank) {
    if (!intersection(grid.boxes[rank], around).empty() && named++ < most_named) {
      neighbours += concat(" Rank ", rank, " has ", spell(grid.boxes[rank], grid.axes), ".");
    }
  }
  fail("Grid::adopt: the boxes leave a gap: no rank owns ", spell(gap, grid.axes), ".", neighbours,
       " Offsets count from 0, and the boxes must fill the grid.");
}

}  // namespace halolink::halo
