#include "halo/walls.hpp"

#include "core/error.hpp"
#include "halo/field.hpp"
#include "halo/wall_values.hpp"

#include <algorithm>
#include <set>
#include <utility>

namespace halolink::halo {
namespace {

using Kind = Wall::Kind;
/// By axis: the rule of the wall that a zone lies beyond, or null.
using Crossed = std::array<const WallRule*, max_axes>;

std::string name_wall(const WallRule& rule) {
  return concat("the ", rule.is_high ? "high" : "low", " side of axis ", rule.axis);
}

void check_mirror(const Decomposition& grid, const Rules& rules, const WallRule& rule) {
  const std::int64_t depth = (rule.is_high ? rules.depth.high : rules.depth.low)[rule.axis];
  if (rule.shift < -rules.on_nodes[rule.axis]) {
    fail("with_wall: the mirror on ", name_wall(rule), " is shifted by ", rule.shift,
         ", so a ghost would be its own image. Use ", -rules.on_nodes[rule.axis], " or more.");
  }
  if (depth > 0 && rule.shift > grid.cells[rule.axis] - depth) {
    fail("with_wall: the mirror on ", name_wall(rule), " is deeper than the grid: it has ", depth,
         " ghosts", rule.shift != 0 ? concat(" and a shift of ", rule.shift) : "",
         ", but the axis has ", grid.cells[rule.axis], " cells. Use fewer ghosts, or Wall::edge.");
  }
}

/// The part of `wanted` that is beyond the walls in `direction`, and between the others.
Box part_toward(const Decomposition& grid, Box wanted, const Point& direction, const Rules& rules) {
  for (int axis = 0; axis < grid.axes; ++axis) {
    const std::int64_t end = grid.cells[axis] + rules.on_nodes[axis];
    std::int64_t& low = wanted.low[axis];
    std::int64_t& high = wanted.high[axis];
    if (grid.periodic[axis]) {
      if (direction[axis] != 0) high = low;
      continue;
    }
    if (direction[axis] >= 0) low = std::max(low, direction[axis] * end);
    if (direction[axis] <= 0) high = std::min(high, (direction[axis] + 1) * end);
  }
  return wanted;
}

/// Empty if the ghosts are to be left alone.
std::optional<Crossed> walls_toward(const Point& direction, std::int64_t component,
                                    const Rules& rules) {
  Crossed crossed{};
  for (int axis = 0; axis < max_axes; ++axis) {
    if (direction[axis] == 0) continue;
    crossed[axis] = wall_at(rules.walls, axis, direction[axis] > 0, component);
    if (crossed[axis] == nullptr && !rules.carries_wall_ghosts) return std::nullopt;
  }
  return crossed;
}

void apply_walls(const Decomposition& grid, const Crossed& crossed, const Field& field,
                 Zone& zone) {
  Transform transform;
  for (const WallRule* rule : crossed) {
    if (rule == nullptr) continue;
    zone.crosses_wall = true;
    const std::int64_t nodes = field.rules.on_nodes[rule->axis];
    const std::int64_t nearest = rule->is_high ? grid.cells[rule->axis] - 1 + nodes : 0;
    const bool mirrors = rule->kind == Kind::mirror || rule->kind == Kind::odd;
    // How far inside the grid the mirror lies from the nearest value, in half cells.
    const std::int64_t inset = nodes + rule->shift - 1;
    zone.step[rule->axis] = mirrors ? -1 : 0;
    zone.base[rule->axis] = mirrors ? 2 * nearest + (rule->is_high ? -inset : inset) : nearest;
    if (rule->kind == Kind::constant) transform = {rule->value, {}};
    if (rule->kind == Kind::odd) transform.minuends.push_back(doubled(rule->value, field.element));
  }
  if (!transform.constant.empty() || !transform.minuends.empty()) {
    zone.transform = std::make_shared<Transform>(std::move(transform));
  }
}

}  // namespace

const WallRule* wall_at(const std::vector<WallRule>& rules, int axis, bool is_high,
                        std::int64_t component) {
  const auto found = std::find_if(rules.rbegin(), rules.rend(), [&](const WallRule& rule) {
    return rule.axis == axis && rule.is_high == is_high &&
           rule.component.value_or(component) == component;
  });
  return found == rules.rend() ? nullptr : &*found;
}

void settle_walls(const Decomposition& grid, Field& field) {
  for (WallRule& rule : field.rules.walls) {
    if (grid.periodic[rule.axis]) {
      fail("with_wall: axis ", rule.axis, " is periodic, so it has no wall. Give rules only for ",
           "the other axes.");
    }
    if (rule.component && (*rule.component < 0 || *rule.component >= field.components)) {
      fail("with_wall: there is no component ", *rule.component, ". Use 0 to ",
           field.components - 1, ".");
    }
    const Element::Kind kind = field.element.kind;
    if (rule.kind == Kind::odd &&
        (kind == Element::Kind::unsigned_integer || !can_fold(field.element, Op::sum))) {
      fail("with_wall: the wall on ", name_wall(rule), " is odd, but ", spell(field.element),
           kind == Element::Kind::real ? " is not a type that a GPU subtracts" : " has no sign",
           ". Use a signed integer, float, double or a complex number.");
    }
    if (rule.kind == Kind::mirror || rule.kind == Kind::odd) {
      check_mirror(grid, field.rules, rule);
    } else if (rule.shift != 0) {
      fail("with_wall: the wall on ", name_wall(rule), " is shifted, but only a mirror can be.");
    }
    if (!rule.computes()) continue;
    rule.value = convert_value(rule.value, rule.element, field.element);
    rule.element = field.element;
  }
}

std::string spell(const std::vector<WallRule>& rules) {
  constexpr std::array names{"mirror", "odd", "edge", "constant"};
  std::string text;
  for (const WallRule& rule : rules) {
    text +=
        concat(text.empty() ? "" : ", ", names.at(static_cast<std::size_t>(rule.kind)), "(",
               rule.computes() ? spell_value(rule.value, rule.element) : "", ")",
               rule.shift != 0 ? concat(" shifted by ", rule.shift) : "", " on ", name_wall(rule),
               rule.component ? concat(" for component ", *rule.component) : "");
  }
  return text.empty() ? "none" : text;
}

Box Zone::sources() const {
  Box read;
  for (int axis = 0; axis < max_axes; ++axis) {
    const std::int64_t first = base[axis] + step[axis] * points.low[axis];
    const std::int64_t last = base[axis] + step[axis] * (points.high[axis] - 1);
    read.low[axis] = std::min(first, last);
    read.high[axis] = std::max(first, last) + 1;
  }
  return read;
}

Box Zone::readers_of(const Box& part) const {
  Box readers = points;
  for (int axis = 0; axis < max_axes; ++axis) {
    if (step[axis] == 0) continue;
    readers.low[axis] = step[axis] > 0 ? part.low[axis] : base[axis] - part.high[axis] + 1;
    readers.high[axis] = readers.low[axis] + part.extent(axis);
  }
  return readers;
}

std::vector<Zone> zones_of(const Decomposition& grid, const Box& wanted, const Field& field) {
  const Rules& rules = field.rules;
  Zone whole{wanted};
  whole.components = field.components;
  if (rules.walls.empty()) return {whole};

  std::set<std::int64_t> starts{0};  // Of the runs of components that may differ in their rules.
  for (const WallRule& rule : rules.walls)
    if (rule.component) starts.insert({*rule.component, (*rule.component + 1) % field.components});
  std::vector<Zone> zones;
  const Box all = directions(grid.axes);
  for (std::int64_t index = 0; index < all.volume(); ++index) {
    const Point direction = point_at(all, index);
    const Box points = part_toward(grid, wanted, direction, rules);
    if (points.empty()) continue;
    std::optional<Crossed> before;
    for (const std::int64_t component : starts) {
      const std::optional<Crossed> crossed = walls_toward(direction, component, rules);
      if (crossed == before) continue;
      if (before) zones.back().components = component - zones.back().first_component;
      before = crossed;
      if (!crossed) continue;
      Zone& zone = zones.emplace_back(Zone{points});
      zone.first_component = component;
      zone.components = field.components - component;
      apply_walls(grid, *crossed, field, zone);
    }
  }
  return zones;
}

}  // namespace halolink::halo
