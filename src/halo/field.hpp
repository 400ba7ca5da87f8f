#pragma once

#include "core/element.hpp"
#include "core/region.hpp"
#include "halo/box.hpp"
#include "halo/walls.hpp"

#include <halolink/element.hpp>
#include <halolink/layout.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

namespace halolink::halo {

/// A field's dimensions are its axes and, after the last possible axis, its components.
constexpr int component_dimension = max_axes;
constexpr int field_dimensions = max_axes + 1;

/// Which ghosts of a grid's field travel. The same on all ranks.
struct Rules {
  Widths depth;
  bool faces_only = false;
  bool carries_wall_ghosts = false;
  Point on_nodes{};  ///< 1 or 0.
  SharedPlanes shared = SharedPlanes::leave;
  /// By direction, in the order of `directions`, and then by component. Empty wants all.
  std::vector<bool> wanted;
  std::vector<WallRule> walls;

  bool has_wall(Wall::Kind kind) const {
    return std::any_of(walls.begin(), walls.end(),
                       [&](const WallRule& rule) { return rule.kind == kind; });
  }
  bool writes_shared_planes() const { return shared != SharedPlanes::leave && on_nodes != Point{}; }
  bool sums() const { return shared == SharedPlanes::sum && on_nodes != Point{}; }
};

/// The offsets from -1 to 1 along each axis.
inline Box directions(int axes) {
  Box all;
  for (int axis = 0; axis < axes; ++axis) {
    all.low[axis] = -1;
    all.high[axis] = 2;
  }
  return all;
}

/// Where the elements of a field lie in the array of one box.
struct ArrayLayout {
  /// Bytes before the first owned element, and between neighbours along each dimension.
  std::int64_t origin = 0;
  std::array<std::int64_t, field_dimensions> stride{};
  std::int64_t bytes = 0;         ///< To allocate.
  std::int64_t bytes_in_use = 0;  ///< Up to the end of the last ghost.
  bool is_used = false;           ///< Whether the box has any cell.

  std::int64_t offset_of(const Point& point, std::int64_t component) const {
    std::int64_t offset = origin + component * stride[component_dimension];
    for (int axis = 0; axis < max_axes; ++axis) offset += point[axis] * stride[axis];
    return offset;
  }
};

/// One field on one rank, with every question of its layout settled. A call takes the arrays of its
/// first field, then those of the second, and so on.
struct Field {
  using Selections = std::array<Selection, field_dimensions>;

  Element element;
  std::int64_t components = 1;
  std::vector<ArrayLayout> arrays;  ///< One for each of the rank's boxes.
  Widths ghosts;
  Rules rules;
  /// Its dimensions as messages have them, fastest first. The same on all ranks.
  std::vector<int> order;

  /// `first_array` is the place of `arrays[0]` in a call. `selections` count from the first owned
  /// element of the box.
  Region region(std::size_t first_array, std::size_t box, const Selections& selections) const {
    Region result{static_cast<int>(first_array + box), arrays[box].origin, element, {}};
    result.dimensions.reserve(order.size());
    for (const int d : order) result.dimensions.push_back({selections[d], arrays[box].stride[d]});
    return result;
  }
};

using Fields = std::vector<Field>;

using halolink::spell;  // Joins the overloads for boxes and points.

}  // namespace halolink::halo
