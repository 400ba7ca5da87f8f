#include "halo/decomposition.hpp"

#include "core/error.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace halolink::halo {
namespace {

std::int64_t owned_cells_in(const Decomposition& grid, const Box& part) {
  std::int64_t owned = 0;
  for (const Box& box : grid.boxes) owned += intersection(box, part).volume();
  return owned;
}

}  // namespace

void Decomposition::assign(std::vector<Box> all, std::vector<std::size_t> counts) {
  boxes = std::move(all);
  if (counts.empty()) counts.assign(boxes.size(), 1);
  first_box.assign(counts.size() + 1, 0);
  std::partial_sum(counts.begin(), counts.end(), first_box.begin() + 1);
  std::uint64_t volume = 0;  // It wraps only if boxes overlap, which is refused.
  for (const Box& box : boxes) volume += box.volume();
  has_holes = volume != static_cast<std::uint64_t>(Box{{}, cells}.volume());
  index = BoxIndex(boxes);
}

int Decomposition::owner_of(std::size_t box) const {
  const auto next = std::upper_bound(first_box.begin(), first_box.end(), box);
  return static_cast<int>(next - first_box.begin()) - 1;
}

Box Decomposition::images_touching(const Box& box, const Box& window) const {
  Box images;
  for (int axis = 0; axis < axes; ++axis) {
    if (periodic[axis]) {
      images.low[axis] = divide_down(window.low[axis] - box.high[axis], cells[axis]) + 1;
      images.high[axis] = divide_down(window.high[axis] - 1 - box.low[axis], cells[axis]) + 1;
    } else if (box.high[axis] <= window.low[axis] || window.high[axis] <= box.low[axis]) {
      images.high[axis] = 0;
    }
    if (images.extent(axis) <= 0) break;
  }
  return images;
}

Point Decomposition::shift_to(const Box& images, std::int64_t image) const {
  Point shift = point_at(images, image);
  for (int axis = 0; axis < max_axes; ++axis) shift[axis] *= cells[axis];
  return shift;
}

std::vector<std::size_t> Decomposition::boxes_touching(const Box& window) const {
  if (window.empty()) return {};
  return index.find(boxes, [&](const Box& box) { return !images_touching(box, window).empty(); });
}

void require_no_overlap(const char* caller, const Decomposition& grid, int rank) {
  for (std::size_t own = grid.first_box[rank]; own < grid.first_box[rank + 1]; ++own) {
    for (const std::size_t other : grid.boxes_touching(grid.boxes[own])) {
      if (other == own) continue;
      fail(caller, ": the box ", spell(grid.boxes[own], grid.axes), " of rank ", rank,
           " overlaps the box ", spell(grid.boxes[other], grid.axes), " of rank ",
           grid.owner_of(other),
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
       " Offsets count from 0, and the boxes must fill the grid. If the cells are meant to have no "
       "owner, "
       "use adopt_boxes.");
}

}  // namespace halolink::halo
