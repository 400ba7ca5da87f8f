#include "support/grid_oracle.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <set>
#include <utility>

namespace halolink::test::model {
namespace {

using Kind = Element::Kind;

bool is_real(const Type& type) {
  return type.element.kind == Kind::real || type.element.kind == Kind::complex;
}

/// Small enough that no sum is rounded, and that only those of narrow integers wrap.
std::int64_t first_value(const Field& field, const Place& place, int component, int lane) {
  const auto& [x, y, z, w] = place.point;
  const std::uint64_t hash = pattern_for(field.values, place.box, x, y, z, w, component, lane).seed;
  const int bytes = field.type.lane_bytes;
  int bits = bytes <= 2 ? 8 * bytes : 5 * bytes;
  if (is_real(field.type) && bytes == 4) bits = 12;
  const auto value = static_cast<std::int64_t>(hash >> (64 - bits));
  if (field.type.element.kind == Kind::unsigned_integer) return value;
  return value - (std::int64_t{1} << (bits - 1));
}

void store(std::byte* lane, const Field& field, std::int64_t value) {
  const double wide = static_cast<double>(value) * field.unit;
  const auto narrow = static_cast<float>(wide);
  if (!is_real(field.type)) {
    std::memcpy(lane, &value, field.type.lane_bytes);  // Little-endian, as CUDA's hosts are.
  } else if (field.type.lane_bytes == sizeof(float)) {
    std::memcpy(lane, &narrow, sizeof(narrow));
  } else {
    std::memcpy(lane, &wide, sizeof(wide));
  }
}

std::int64_t fold(Op op, std::int64_t a, std::int64_t b) {
  if (op == Op::sum) return a + b;
  return op == Op::min ? std::min(a, b) : std::max(a, b);
}

/// Where the owner of `cell` keeps `point`. Both are global, and may lie past a periodic seam.
std::optional<Place> place_with(const Split& split, Point cell, Point point) {
  for (int axis = 0; axis < split.axes; ++axis) {
    const std::int64_t cells = split.cells[axis];
    if (split.periodic[axis] != 0) {
      const std::int64_t home = (cell[axis] % cells + cells) % cells;
      point[axis] += home - cell[axis];
      cell[axis] = home;
    } else {
      cell[axis] = std::clamp<std::int64_t>(cell[axis], 0, cells - 1);
    }
  }
  for (int index = 0; index < static_cast<int>(split.boxes.size()); ++index) {
    const Box& box = split.boxes[index];
    Place place{index, {}};
    bool inside = true;
    for (int axis = 0; axis < max_axes; ++axis) {
      inside = inside && box.low[axis] <= cell[axis] && cell[axis] < box.high[axis];
      place.point[axis] = point[axis] - box.low[axis];
    }
    if (inside) return place;
  }
  return std::nullopt;
}

/// The holders of a point that supply it. Along each axis, the cell above a node is preferred
/// unless `lower` says otherwise. A preference along a later axis counts for more.
std::vector<Place> suppliers(const Split& split, const Field& field, const Point& global,
                             const Point& lower) {
  std::set<std::pair<int, Point>> distinct;
  Box flips;
  for (int axis = 0; axis < split.axes; ++axis) flips.high[axis] += field.nodes[axis];
  for (const Point& flip : points_in(flips)) {
    Point cell = global;
    for (int axis = 0; axis < split.axes; ++axis)
      if (flip[axis] != lower[axis]) cell[axis] -= field.nodes[axis];
    const std::optional<Place> holder = place_with(split, cell, global);
    if (holder && (field.sums() || distinct.empty())) distinct.emplace(holder->box, holder->point);
  }
  std::vector<Place> found;
  found.reserve(distinct.size());
  for (const auto& [box, point] : distinct) found.push_back({box, point});
  return found;
}

/// The rule of the wall that a global index lies beyond, if it does and there is one.
const WallRule* wall_before(const Split& split, const Field& field, int axis, std::int64_t global,
                            int component) {
  const WallRule* found = nullptr;
  for (const WallRule& rule : field.walls) {
    const bool is_beyond =
        (global < 0 && rule.side != Side::high) ||
        (global >= split.cells[axis] + field.nodes[axis] && rule.side != Side::low);
    if (rule.axis == axis && is_beyond && rule.component.value_or(component) == component) {
      found = &rule;
    }
  }
  return found;
}

/// Those that a place lies beyond, in the order of the axes.
std::vector<const WallRule*> walls_before(const Split& split, const Field& field,
                                          const Place& place, int component) {
  std::vector<const WallRule*> rules;
  for (int axis = 0; axis < split.axes; ++axis) {
    const std::int64_t global = split.boxes[place.box].low[axis] + place.point[axis];
    if (const WallRule* rule = wall_before(split, field, axis, global, component))
      rules.push_back(rule);
  }
  return rules;
}

bool travels(const Split& split, const Field& field, const Place& place, int component) {
  const Box& box = split.boxes[place.box];
  Direction direction{};
  for (int axis = 0; axis < split.axes; ++axis) {
    const std::int64_t index = place.point[axis];
    const std::int64_t held = box.extent(axis) + field.nodes[axis];
    if (index < -field.depth.low[axis] || index >= held + field.depth.high[axis]) return false;
    if (index < 0) direction[axis] = -1;
    if (index >= held) direction[axis] = 1;
    const std::int64_t global = box.low[axis] + index;
    const bool outside = global < 0 || global >= split.cells[axis] + field.nodes[axis];
    if (outside && split.periodic[axis] == 0 && !field.wall_ghosts &&
        wall_before(split, field, axis, global, component) == nullptr) {
      return false;
    }
  }
  const auto sides = max_axes - std::count(direction.begin(), direction.end(), 0);
  if (sides == 0) return true;
  return (sides == 1 || !field.faces_only) && field.wants(component, direction);
}

using Copies = std::map<std::pair<Point, int>, std::vector<Place>>;

/// For each point and component of `box`, the elements that an exchange fills from it.
Copies copies_of(const Split& split, const Field& field, int box) {
  Copies copies;
  for (int other = 0; other < static_cast<int>(split.boxes.size()); ++other) {
    for (const Point& point : points_in(array_of(split, field, other, field.depth))) {
      for (int component = 0; component < field.components; ++component) {
        for (const Place& source : sources(split, field, {other, point}, component)) {
          if (source.box != box || !walls_before(split, field, {other, point}, component).empty())
            continue;
          copies[{source.point, component}].push_back({other, point});
        }
      }
    }
  }
  return copies;
}

}  // namespace

std::vector<int> Split::boxes_of(int rank) const {
  std::vector<int> found;
  for (int box = 0; box < static_cast<int>(boxes.size()); ++box)
    if (owners[box] == rank) found.push_back(box);
  return found;
}

bool Field::wants(int component, const Direction& direction) const {
  const auto& [x, y, z, w] = direction;
  return !choice || pattern_for(*choice, component, x, y, z, w).seed % 3 != 0;
}

std::int64_t Placing::offset(const Point& point, int component) const {
  std::int64_t bytes = first_owned + component * component_stride;
  for (int axis = 0; axis < max_axes; ++axis) bytes += point[axis] * stride[axis];
  return bytes;
}

std::vector<Point> points_in(const Box& box) {
  std::vector<Point> points;
  for (auto w = box.low[3]; w < box.high[3]; ++w) {
    for (auto z = box.low[2]; z < box.high[2]; ++z) {
      for (auto y = box.low[1]; y < box.high[1]; ++y) {
        for (auto x = box.low[0]; x < box.high[0]; ++x) points.push_back({x, y, z, w});
      }
    }
  }
  return points;
}

Box array_of(const Split& split, const Field& field, int box, const Sides& ghosts) {
  if (split.boxes[box].empty()) return {{}, {}};
  Box array;
  for (int axis = 0; axis < split.axes; ++axis) {
    array.low[axis] = -ghosts.low[axis];
    array.high[axis] = split.boxes[box].extent(axis) + field.nodes[axis] + ghosts.high[axis];
  }
  return array;
}

std::vector<Place> sources(const Split& split, const Field& field, const Place& place,
                           int component) {
  if (!travels(split, field, place, component)) return {};
  const Box& box = split.boxes[place.box];
  Point global{};
  Point lower{};
  for (int axis = 0; axis < split.axes; ++axis) {
    std::int64_t& index = global[axis] = box.low[axis] + place.point[axis];
    if (const WallRule* rule = wall_before(split, field, axis, index, component)) {
      const std::int64_t last = split.cells[axis] - 1 + field.nodes[axis];
      const std::int64_t half = 1 - field.nodes[axis];  // Between a cell and its wall.
      if (rule->kind == Wall::Kind::edge || rule->kind == Wall::Kind::constant) {
        index = std::clamp<std::int64_t>(index, 0, last);
      } else {
        index = index < 0 ? -half - index + rule->shift : 2 * last + half - index - rule->shift;
      }
    }
    lower[axis] =
        static_cast<int>(field.shared == SharedPlanes::from_lower ||
                         (field.shared == SharedPlanes::leave && index >= box.high[axis]));
  }
  const std::vector<Place> found = suppliers(split, field, global, lower);
  const bool is_itself =
      found.size() == 1 && found[0].box == place.box && found[0].point == place.point;
  return is_itself ? std::vector<Place>() : found;
}

Images images(const Split& split, const Field& field, int box, const Placing& placing,
              std::optional<Op> op) {
  Images result{Bytes(placing.buffer), {}};
  fill_on_host(result.before.data(), result.before.size(), pattern_for(field.values, box));
  result.after = result.before;
  Copies copies = op ? copies_of(split, field, box) : Copies();
  for (const Point& point : points_in(array_of(split, field, box, placing.ghosts))) {
    const Place here{box, point};
    for (int component = 0; component < field.components; ++component) {
      const std::vector<Place> terms =
          op ? copies[{point, component}] : sources(split, field, here, component);
      std::vector<const WallRule*> walls;
      if (!op && travels(split, field, here, component)) {
        walls = walls_before(split, field, here, component);
      }
      for (int lane = 0; lane < field.type.bytes() / field.type.lane_bytes; ++lane) {
        const std::int64_t at = placing.offset(point, component) + lane * field.type.lane_bytes;
        std::int64_t value = first_value(field, here, component, lane);
        store(&result.before.at(at), field, value);
        if (!op && !terms.empty()) value = 0;
        for (const Place& term : terms) {
          value = fold(op.value_or(Op::sum), value, first_value(field, term, component, lane));
        }
        bool is_filled = !terms.empty();
        for (const WallRule* rule : walls) {
          const int given = rule->value.at(std::min(lane, 1));
          is_filled = is_filled || rule->kind == Wall::Kind::constant;
          if (rule->kind == Wall::Kind::constant) value = given;
          if (rule->kind == Wall::Kind::odd && is_filled) value = 2 * given - value;
        }
        store(&result.after.at(at), field, value);
      }
    }
  }
  return result;
}

Images redistributed(const Split& from, const Split& to, const Field& field, int box,
                     const Placing& placing) {
  Images result{Bytes(placing.buffer), {}};
  fill_on_host(result.before.data(), result.before.size(), pattern_for(field.values, box, 1));
  result.after = result.before;
  Split walled = from;
  walled.periodic = {};
  Field once = field;
  once.shared = SharedPlanes::leave;
  const Point lower = field.shared == SharedPlanes::from_lower ? Point{1, 1, 1, 1} : Point{};
  for (const Point& point : points_in(array_of(to, field, box, {}))) {
    Point global = point;
    for (int axis = 0; axis < max_axes; ++axis) global[axis] += to.boxes[box].low[axis];
    for (const Place& source : suppliers(walled, once, global, lower)) {
      for (int component = 0; component < field.components; ++component) {
        for (int lane = 0; lane < field.type.bytes() / field.type.lane_bytes; ++lane) {
          store(&result.after.at(placing.offset(point, component) + lane * field.type.lane_bytes),
                field, first_value(field, source, component, lane));
        }
      }
    }
  }
  return result;
}

}  // namespace halolink::test::model
