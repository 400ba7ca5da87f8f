#include "support/random_grid.hpp"

#include "support/field.hpp"

#include <algorithm>
#include <complex>
#include <numeric>
#include <sstream>

namespace halolink::test::model {
namespace {

// By the number of axes. Ghosts are often wider than a box, and at times than the grid.
constexpr std::array most_cells{0, 40, 12, 6, 4};
constexpr std::array most_depth{0, 12, 5, 3, 2};

constexpr int gap_bytes = 64;

template <class T>
constexpr Type type(const char* name, int lane_bytes = sizeof(T)) {
  return {name, Element::of<T>(), lane_bytes,
          [](const Grid& grid, const Ghosts& ghosts) { return grid.layout<T>(ghosts); }};
}

constexpr std::array types{type<float>("float"),
                           type<double>("double"),
                           type<std::int8_t>("int8"),
                           type<std::uint8_t>("uint8"),
                           type<std::int16_t>("int16"),
                           type<std::int32_t>("int32"),
                           type<std::uint32_t>("uint32"),
                           type<std::int64_t>("int64"),
                           type<std::complex<float>>("complex<float>", 4),
                           type<std::complex<double>>("complex<double>", 8),
                           type<Blob<3>>("3 bytes", 1),
                           type<Blob<20>>("20 bytes", 2)};

std::vector<std::int64_t> list_of(const Point& point, int axes) {
  return {point.begin(), point.begin() + axes};
}

std::string text_of(const Point& point, int axes) {
  std::string text;
  for (int axis = 0; axis < axes; ++axis) {
    text += (axis == 0 ? "(" : ", ") + std::to_string(point[axis]);
  }
  return text + ")";
}

Wall wall_of(const WallRule& rule, const Type& type) {
  const auto with_value = [&](const auto& value) {
    return rule.kind == Wall::Kind::odd ? Wall::odd(value) : Wall::constant(value);
  };
  if (rule.kind == Wall::Kind::edge) return Wall::edge();
  if (rule.kind == Wall::Kind::mirror) return Wall::mirror().shifted(rule.shift);
  const bool is_complex = type.element.kind == Element::Kind::complex;
  return (is_complex ? with_value(std::complex<double>(rule.value[0], rule.value[1]))
                     : with_value(rule.value[0]))
      .shifted(rule.shift);
}

Layout with_rules(Layout layout, const Field& field, int axes) {
  layout = layout.with_depth(as_ghosts(field.depth, axes))
               .on_nodes(list_of(field.nodes, axes), field.shared);
  if (field.faces_only) layout = layout.faces_only();
  if (field.wall_ghosts) layout = layout.carrying_wall_ghosts();
  for (const WallRule& rule : field.walls)
    layout = layout.with_wall(rule.axis, rule.side, wall_of(rule, field.type), rule.component);
  if (!field.choice) return layout;
  return layout.with_components_where(
      [&](int component, const Direction& direction) { return field.wants(component, direction); });
}

/// An arrangement in which all boxes are alike.
struct Draft {
  Layout layout;
  Placing placing;
};

/// Lays the axes and the components out in any order, with gaps. Returns the array's bytes.
std::int64_t draw_strides(Dice& dice, const Field& field, const Point& allocated, int axes,
                          Draft& array) {
  std::vector<int> order(axes + 1);
  std::iota(order.begin(), order.end(), 0);
  dice.shuffle(order);
  std::vector<std::int64_t> strides(axes + 1);
  std::int64_t elements = 1;
  for (const int dimension : order) {
    strides[dimension] = elements + (dice.one_in(3) ? 1 : 0);
    elements = strides[dimension] * (dimension == axes ? field.components : allocated[dimension]);
  }
  const std::int64_t component_stride = strides.back();
  strides.pop_back();
  array.layout = array.layout.with_strides(strides, component_stride);
  const int size = field.type.bytes();
  for (int axis = 0; axis < axes; ++axis) array.placing.stride[axis] = strides[axis] * size;
  array.placing.component_stride = component_stride * size;
  return elements * size;
}

/// Lays the array out as C or Fortran would, perhaps with a pitch. Returns its bytes.
std::int64_t draw_rows(Dice& dice, const Field& field, const Point& allocated, int axes,
                       Draft& array) {
  const bool planar = dice.one_in(2);
  const bool reversed = dice.one_in(2);
  if (planar) array.layout = array.layout.with_components(field.components, Components::planar);
  if (reversed) array.layout = array.layout.last_axis_fastest();
  array.layout = array.layout.with_allocated(list_of(allocated, axes));
  const int size = field.type.bytes();
  std::int64_t bytes = planar ? size : size * field.components;
  for (int step = 0; step < axes; ++step) {
    const int axis = reversed ? axes - 1 - step : step;
    array.placing.stride[axis] = bytes;
    bytes *= allocated[axis];
    if (step == 0 && dice.one_in(3)) {
      bytes += dice.between(0, 5) * (field.type.folds(Op::sum) ? size : 1);
      array.layout = array.layout.with_pitch(bytes);
    }
  }
  array.placing.component_stride = planar ? bytes : size;
  return planar ? bytes * field.components : bytes;
}

}  // namespace

Split random_split(Dice& dice, int ranks) {
  Split split;
  split.axes = dice.between(1, max_axes);
  for (int axis = 0; axis < split.axes; ++axis) {
    split.cells[axis] = dice.between(1, dice.one_in(5) ? 2 : most_cells.at(split.axes));
    split.periodic[axis] = dice.between(0, 1);
  }
  return random_split(dice, split, ranks);
}

Split random_split(Dice& dice, const Split& shape, int ranks) {
  Split split = shape;
  split.is_one_a_rank = true;
  split.owners.resize(ranks);
  std::iota(split.owners.begin(), split.owners.end(), 0);
  split.boxes = {Box{{}, split.cells}};
  for (int tries = 0; static_cast<int>(split.boxes.size()) < ranks; ++tries) {
    Box& lower = split.boxes[dice.word() % split.boxes.size()];
    Box upper = lower;
    const int axis = dice.between(0, split.axes - 1);
    const int margin = tries > 4 * ranks || dice.one_in(12) ? 0 : 1;
    if (lower.extent(axis) < 2 * margin) continue;
    lower.high[axis] = upper.low[axis] =
        dice.between(lower.low[axis] + margin, lower.high[axis] - margin);
    split.boxes.push_back(upper);
  }
  dice.shuffle(split.boxes);
  return split;
}

Split random_boxes(Dice& dice, const Split& shape, int ranks) {
  Split split = random_split(dice, shape, dice.between(1, 3 * ranks + 4));
  split.is_one_a_rank = false;
  const auto count = static_cast<int>(split.boxes.size());
  if (dice.one_in(2)) split.boxes.resize(dice.between(count / 2, count));
  split.owners.resize(split.boxes.size());
  for (int& owner : split.owners) owner = dice.between(0, ranks - 1);
  return split;
}

void add_random_walls(Dice& dice, const Split& split, Field& field) {
  const Element::Kind number = field.type.element.kind;
  const bool is_struct = number == Element::Kind::opaque;
  const bool has_sign = !is_struct && number != Element::Kind::unsigned_integer;
  for (int tries = dice.between(1, 3 * split.axes); tries > 0; --tries) {
    const int axis = dice.between(0, split.axes - 1);
    WallRule rule{axis, static_cast<Side>(std::min(dice.between(0, 3), 2)), std::nullopt,
                  static_cast<Wall::Kind>(dice.between(0, 3))};
    if (dice.one_in(3)) rule.component = dice.between(0, field.components - 1);
    for (int& part : rule.value) part = is_struct ? 0 : dice.between(has_sign ? -9 : 0, 9);
    const bool mirrors = rule.kind == Wall::Kind::mirror || rule.kind == Wall::Kind::odd;
    if (mirrors && dice.one_in(3)) rule.shift = dice.between(-field.nodes[axis], 2);
    const std::int64_t depth = std::max(field.depth.low[axis], field.depth.high[axis]);
    if (split.periodic[axis] == 0 && (has_sign || rule.kind != Wall::Kind::odd) &&
        (!mirrors || depth + rule.shift <= split.cells[axis])) {
      field.walls.push_back(rule);
    }
  }
}

Sides random_depth(Dice& dice, int axes) {
  const int most = dice.between(1, most_depth.at(axes));
  Sides depth;
  for (int axis = 0; axis < axes; ++axis) {
    depth.low[axis] = dice.between(0, most);
    depth.high[axis] = dice.between(0, most);
  }
  return depth;
}

Field random_field(Dice& dice, int axes) {
  Field field;
  field.type = types.at(dice.word() % types.size());
  field.components = dice.one_in(2) ? 1 : dice.between(2, 4);
  field.depth = random_depth(dice, axes);
  field.faces_only = dice.one_in(4);
  field.wall_ghosts = dice.one_in(3);
  if (dice.one_in(4)) field.choice = dice.word();
  if (dice.one_in(2)) {
    for (int axis = 0; axis < axes; ++axis) field.nodes[axis] = dice.one_in(3) ? 0 : 1;
    field.shared = static_cast<SharedPlanes>(dice.between(0, field.type.folds(Op::sum) ? 3 : 2));
  }
  field.values = dice.word();
  return field;
}

Field random_inexact_field(Dice& dice, int axes) {
  Field field = random_field(dice, axes);
  field.type = types.at(dice.between(0, 1));
  std::fill_n(field.nodes.begin(), axes, 1);
  field.shared = SharedPlanes::sum;
  field.unit = 0.1;
  return field;
}

Grid adopt(const Communicator& comm, const Split& split) {
  if (!split.is_one_a_rank) {
    std::vector<Box> boxes;
    for (const int box : split.boxes_of(comm.rank())) boxes.push_back(split.boxes[box]);
    return Grid::adopt_boxes(comm, list_of(split.cells, split.axes), boxes,
                             list_of(split.periodic, split.axes));
  }
  const Box& mine = split.boxes[comm.rank()];
  const Point extent{mine.extent(0), mine.extent(1), mine.extent(2), mine.extent(3)};
  return Grid::adopt(comm, list_of(mine.low, split.axes), list_of(extent, split.axes),
                     list_of(split.periodic, split.axes));
}

Ghosts as_ghosts(const Sides& sides, int axes) {
  Ghosts ghosts = 0;
  for (int axis = 0; axis < axes; ++axis) {
    ghosts = ghosts.low(axis, sides.low[axis]).high(axis, sides.high[axis]);
  }
  return ghosts;
}

Arrangement random_arrangement(Dice& dice, const Grid& grid, const Field& field) {
  const int axes = grid.axes();
  const auto spare = [&] { return dice.one_in(4) ? 1 : 0; };
  Sides ghosts;
  Point first{};
  Point allocated{};
  for (int axis = 0; axis < axes; ++axis) {
    ghosts.low[axis] = field.depth.low[axis] + spare();
    ghosts.high[axis] = field.depth.high[axis] + spare();
    first[axis] = ghosts.low[axis] + spare();
    std::int64_t longest = 0;
    for (const Box& box : grid.boxes()) longest = std::max(longest, box.extent(axis));
    allocated[axis] = first[axis] + longest + field.nodes[axis] + ghosts.high[axis] + spare();
  }
  const Layout layout = field.type.layout(grid, as_ghosts(ghosts, axes))
                            .with_components(field.components, Components::interleaved)
                            .with_first_owned(list_of(first, axes));
  Draft array{with_rules(layout, field, axes), {ghosts}};
  if (grid.boxes().size() > 1 && dice.one_in(2)) {  // Each array is just as large as it must be.
    Arrangement dense{array.layout, {}};
    for (const Box& box : grid.boxes()) {
      Placing& placing = dense.placings.emplace_back(Placing{ghosts, gap_bytes, gap_bytes});
      placing.component_stride = field.type.bytes();
      std::int64_t bytes = placing.component_stride * field.components;
      for (int axis = 0; axis < axes; ++axis) {
        placing.stride[axis] = bytes;
        placing.first_owned += first[axis] * bytes;
        bytes *= first[axis] + box.extent(axis) + field.nodes[axis] + ghosts.high[axis];
      }
      placing.buffer = bytes + 2 * gap_bytes;
    }
    return dense;
  }
  const std::int64_t bytes =
      (dice.one_in(3) ? draw_strides : draw_rows)(dice, field, allocated, axes, array);
  Placing& placing = array.placing;
  placing.array = gap_bytes + dice.between(0, 3) * field.type.lane_bytes;
  placing.first_owned = placing.array + placing.offset(first, 0);
  placing.buffer = placing.array + bytes + gap_bytes;
  return {array.layout, std::vector(grid.boxes().size(), placing)};
}

std::string describe(const Split& split) {
  std::ostringstream text;
  text << "cells " << text_of(split.cells, split.axes) << ", periodic "
       << text_of(split.periodic, split.axes) << ", boxes";
  for (const Box& box : split.boxes) {
    text << ' ' << text_of(box.low, split.axes) << ".." << text_of(box.high, split.axes) << " on "
         << split.owners[&box - split.boxes.data()];
  }
  return text.str();
}

std::string describe(const Field& field, int axes) {
  constexpr std::array shared{"leave", "from_upper", "from_lower", "sum"};
  std::ostringstream text;
  text << field.components << " x " << field.type.name << ", depth "
       << text_of(field.depth.low, axes) << " and " << text_of(field.depth.high, axes) << ", nodes "
       << text_of(field.nodes, axes) << ' ' << shared.at(static_cast<std::size_t>(field.shared))
       << (field.faces_only ? ", faces only" : "") << (field.wall_ghosts ? ", wall ghosts" : "")
       << (field.choice ? ", chosen components" : "");
  constexpr std::array kinds{"mirror", "odd", "edge", "constant"};
  constexpr std::array sides{"low", "high", "both"};
  for (const WallRule& rule : field.walls) {
    text << ", " << kinds.at(static_cast<std::size_t>(rule.kind)) << '+' << rule.shift << " on "
         << sides.at(static_cast<std::size_t>(rule.side)) << ' ' << rule.axis << " for "
         << rule.component.value_or(-1);
  }
  return text.str();
}

}  // namespace halolink::test::model
