#pragma once

#include <halolink/box.hpp>

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

namespace halolink::halo {

/// Far beyond any real grid, and low enough that sums of indices cannot overflow.
constexpr std::int64_t most_cells_an_axis = std::int64_t{1} << 48;

/// So that the arrays of a call can be numbered in 31 bits.
constexpr std::size_t most_boxes_a_rank = std::size_t{1} << 20;

inline Box shifted(Box box, const Point& by) {
  for (int axis = 0; axis < max_axes; ++axis) {
    box.low[axis] += by[axis];
    box.high[axis] += by[axis];
  }
  return box;
}

inline Point negated(Point point) {
  for (std::int64_t& value : point) value = -value;
  return point;
}

/// Ghost widths below and above along each axis.
struct Widths {
  Point low{};
  Point high{};
};

inline Box grown(Box box, const Widths& by) {
  for (int axis = 0; axis < max_axes; ++axis) {
    box.low[axis] -= by.low[axis];
    box.high[axis] += by.high[axis];
  }
  return box;
}

inline Box intersection(const Box& a, const Box& b) {
  Box common;
  for (int axis = 0; axis < max_axes; ++axis) {
    common.low[axis] = std::max(a.low[axis], b.low[axis]);
    common.high[axis] = std::min(a.high[axis], b.high[axis]);
  }
  return common;
}

/// The least box that holds both.
inline Box hull(Box a, const Box& b) {
  for (int axis = 0; axis < max_axes; ++axis) {
    a.low[axis] = std::min(a.low[axis], b.low[axis]);
    a.high[axis] = std::max(a.high[axis], b.high[axis]);
  }
  return a;
}

/// Appends the parts of `whole` that are outside `inner`, which lies in it. The slowest axis is
/// peeled first, so that the largest parts have whole rows.
inline void add_difference(Box whole, const Box& inner, std::vector<Box>& parts) {
  for (int axis = max_axes - 1; axis >= 0; --axis) {
    Box below = whole;
    Box above = whole;
    whole.low[axis] = below.high[axis] = inner.low[axis];
    whole.high[axis] = above.low[axis] = inner.high[axis];
    if (!below.empty()) parts.push_back(below);
    if (!above.empty()) parts.push_back(above);
  }
}

/// The point that is `index` places into a box, axis 0 fastest.
inline Point point_at(const Box& box, std::int64_t index) {
  Point point{};
  for (int axis = 0; axis < max_axes; ++axis) {
    point[axis] = box.low[axis] + index % box.extent(axis);
    index /= box.extent(axis);
  }
  return point;
}

/// Rounds toward minus infinity.
inline std::int64_t divide_down(std::int64_t value, std::int64_t divisor) {
  return value / divisor - (value % divisor < 0 ? 1 : 0);
}

/// Such as "(2, 0, 1)".
inline std::string spell(const Point& point, int axes) {
  std::string text;
  for (int axis = 0; axis < axes; ++axis)
    text += (axis == 0 ? "(" : ", ") + std::to_string(point[axis]);
  return text + ")";
}

/// Such as "[0, 8) x [4, 6)".
inline std::string spell(const Box& box, int axes) {
  std::string text;
  for (int axis = 0; axis < axes; ++axis) {
    text += (axis == 0 ? "[" : " x [") + std::to_string(box.low[axis]) + ", " +
            std::to_string(box.high[axis]) + ")";
  }
  return text;
}

}  // namespace halolink::halo
