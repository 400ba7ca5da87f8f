#include "core/numbers.hpp"
#include "halo/states.hpp"

#include <algorithm>
#include <numeric>

namespace halolink::detail {
namespace {

using halo::ArrayLayout;
using halo::component_dimension;
using halo::Field;
using PerDimension = std::array<std::int64_t, halo::field_dimensions>;

std::int64_t product(std::int64_t a, std::int64_t b) {
  const std::optional<std::int64_t> result = checked_product(a, b);
  // Well inside the range, so that the few sums of such products cannot overflow either.
  if (!result || *result > std::int64_t{1} << 60) {
    fail("layout: ", a, " times ", b, " bytes is more than memory holds. ",
         "Use more ranks, or check the ghosts, extents and strides.");
  }
  return *result;
}

std::string name_of(int dimension) {
  return dimension == component_dimension ? "the components" : concat("axis ", dimension);
}

/// Along each dimension: the index of the first owned element, the elements from index 0 to the
/// last ghost, and the elements allocated.
struct Counts {
  PerDimension first{};
  PerDimension used{};
  PerDimension allocated{};
};

Counts count_elements(const LayoutState& layout, const Box& box) {
  Counts counts;
  counts.used[component_dimension] = counts.allocated[component_dimension] = layout.components;
  for (int axis = 0; axis < layout.domain->axes(); ++axis) {
    const std::int64_t below = layout.ghosts.low[axis];
    const std::int64_t first = layout.first_owned ? (*layout.first_owned)[axis] : below;
    if (first < below || first > halo::most_cells_an_axis) {
      fail("layout: the first owned index is ", first, " on axis ", axis, ", with ", below,
           " ghosts before it. Count from 0 at the start of the array.");
    }
    const std::int64_t used = first + std::max<std::int64_t>(box.extent(axis), 0) +
                              layout.rules.on_nodes[axis] + layout.ghosts.high[axis];
    const std::int64_t allocated = layout.allocated ? (*layout.allocated)[axis] : used;
    if (layout.is_shape && box.empty()) {  // It may be a view of nothing.
      counts.used[axis] = counts.allocated[axis] = 0;
      continue;
    }
    if (layout.is_shape && !layout.first_owned && allocated > used) {
      fail("layout: the array has ", allocated, " elements along axis ", axis,
           ", but the owned cells and their ghosts are ", used, ". If it is staggered, add ",
           "on_nodes. Otherwise check the ghost widths, or say where the owned cells begin with ",
           "with_first_owned.");
    }
    if (allocated < used) {
      fail("layout: ", allocated, " elements are allocated along axis ", axis,
           ", but the owned cells and their ghosts need ", used,
           ". Give the array's own extents, ghosts included, in the order of the axes.");
    }
    counts.first[axis] = first;
    counts.used[axis] = used;
    counts.allocated[axis] = allocated;
  }
  return counts;
}

/// The dimensions, fastest first.
std::vector<int> order_of(const LayoutState& layout) {
  std::vector<int> order(layout.domain->axes());
  std::iota(order.begin(), order.end(), 0);
  if (layout.strides) {
    order.insert(order.begin(), component_dimension);
    const PerDimension& strides = *layout.strides;
    std::stable_sort(order.begin(), order.end(),
                     [&](int a, int b) { return strides[a] < strides[b]; });
    return order;
  }
  if (layout.last_axis_fastest) std::reverse(order.begin(), order.end());
  const bool interleaved = layout.component_order == Components::interleaved;
  order.insert(interleaved ? order.begin() : order.end(), component_dimension);
  return order;
}

void derive_strides(const LayoutState& layout, const Counts& counts, const std::vector<int>& order,
                    ArrayLayout& array) {
  const int fastest_axis = order[order.front() == component_dimension ? 1 : 0];
  array.bytes = static_cast<std::int64_t>(layout.element.size);
  for (const int dimension : order) {
    array.stride[dimension] = array.bytes;
    array.bytes = product(array.bytes, counts.allocated[dimension]);
    if (dimension != fastest_axis || !layout.pitch) continue;
    if (*layout.pitch < array.bytes) {
      fail("layout: the pitch is ", *layout.pitch, " bytes, but a row takes ", array.bytes,
           ". Give it in bytes.");
    }
    if (can_fold(layout.element, Op::sum) && *layout.pitch % array.stride[order[0]] != 0) {
      fail(
          "layout: the pitch is ", *layout.pitch, " bytes, which misaligns ",
          halo::spell(layout.element),
          ". Give the array's own pitch, in bytes. The array must be allocated with a multiple of ",
          layout.element.size, ".");
    }
    array.bytes = product(*layout.pitch, 1);
  }
}

void take_strides(const LayoutState& layout, const PerDimension& strides, const Counts& counts,
                  const std::vector<int>& order, ArrayLayout& array) {
  const auto size = static_cast<std::int64_t>(layout.element.size);
  const bool empty = std::any_of(order.begin(), order.end(),
                                 [&](int dimension) { return counts.used[dimension] == 0; });
  std::int64_t span = 1;  // Of the faster dimensions, in elements.
  for (const int dimension : order) {
    array.stride[dimension] = product(strides[dimension], size);
    if (empty || counts.used[dimension] == 1) continue;
    if (strides[dimension] < span) {
      fail("layout: the stride of ", name_of(dimension), " is ", strides[dimension],
           ", so elements overlap. It must be at least ", span,
           ". Give the array's own strides, in the order of the axes.");
    }
    span += product(array.stride[dimension], counts.used[dimension] - 1) / size;
  }
  array.bytes = empty ? 0 : span * size;
}

ArrayLayout place_elements(const LayoutState& layout, const std::vector<int>& order,
                           const Box& box) {
  ArrayLayout array;
  array.is_used = !box.empty();
  const Counts counts = count_elements(layout, box);
  if (layout.strides) {
    take_strides(layout, *layout.strides, counts, order, array);
  } else {
    derive_strides(layout, counts, order, array);
  }
  if (array.bytes == 0) return array;
  array.bytes_in_use = static_cast<std::int64_t>(layout.element.size);
  for (const int dimension : order) {
    array.origin += counts.first[dimension] * array.stride[dimension];
    array.bytes_in_use += (counts.used[dimension] - 1) * array.stride[dimension];
  }
  return array;
}

}  // namespace

Field resolve(const LayoutState& layout) { return resolve(layout, layout.domain->boxes()); }

Field resolve(const LayoutState& layout, const std::vector<Box>& boxes) {
  Field field{layout.element, layout.components, {}, layout.ghosts, layout.rules, order_of(layout)};
  if (const halo::Decomposition* grid = layout.domain->grid()) halo::settle_walls(*grid, field);
  field.arrays.reserve(boxes.size());
  for (const Box& box : boxes) field.arrays.push_back(place_elements(layout, field.order, box));
  return field;
}

}  // namespace halolink::detail
