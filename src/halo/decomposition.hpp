#pragma once

// Who owns which cells of a grid. Pure.

#include "halo/box.hpp"
#include "halo/box_index.hpp"

#include <array>
#include <vector>

namespace halolink::halo {

struct Decomposition {
  int axes = 1;
  Point cells{1, 1, 1, 1};
  std::array<bool, max_axes> periodic{};
  /// Those of rank 0, then those of rank 1, and so on. Some may be empty. A box is known by its
  /// place here.
  std::vector<Box> boxes = {};
  std::vector<std::size_t> first_box = {};  ///< By rank, and then their number.
  bool has_holes = false;
  BoxIndex index = {};

  /// Sets the last four. `counts` is by rank, and empty if each has one box.
  void assign(std::vector<Box> all, std::vector<std::size_t> counts = {});

  int owner_of(std::size_t box) const;
  /// The periodic images of `box`, counted in whole grids, that overlap `window`.
  Box images_touching(const Box& box, const Box& window) const;
  /// From a box to one of those images.
  Point shift_to(const Box& images, std::int64_t image) const;
  /// The boxes that have such an image, in order.
  std::vector<std::size_t> boxes_touching(const Box& window) const;
};

/// Throws if a box of `rank`'s overlaps another. If no rank's does, `require_no_gap` completes the
/// proof that the boxes tile the grid.
void require_no_overlap(const char* caller, const Decomposition& grid, int rank);
void require_no_gap(const Decomposition& grid);

/// A box for each rank. `node_of` names each rank's node, and `fixed` the number of blocks along
/// each axis, or 0 where that is free. Throws if the fixed counts cannot make up the ranks.
///
/// It prefers, in this order: the fewest empty ranks, the least surface between ranks, the least
/// surface between nodes, and cuts across the slowest axes, whose faces are contiguous. The first
/// blocks along an axis take the odd cells.
std::vector<Box> split(const Decomposition& grid, const std::vector<int>& node_of,
                       const Point& fixed);

}  // namespace halolink::halo
