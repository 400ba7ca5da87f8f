#include "halo/overlaps.hpp"

#include "core/error.hpp"

#include <algorithm>
#include <utility>

namespace halolink::halo {
namespace {

/// Ghosts that wrap round a grid more often than this are a mistake, and would take for ever.
constexpr std::int64_t most_images = 1 << 16;

/// The points that a box supplies if the grid has no hole.
Box preferred_points(const Decomposition& grid, const Box& cells, const Box& receiver,
                     const Rules& rules) {
  Box points = points_of(cells, rules);
  for (int axis = 0; axis < grid.axes; ++axis) {
    // Whether the node on a boundary goes with the cell above it, and if not, with the one below.
    // Where shared planes are left alone, it is whichever is nearer to the receiver.
    const auto goes_up = [&](std::int64_t node) {
      return rules.shared == SharedPlanes::leave ? node < receiver.high[axis]
                                                 : rules.shared == SharedPlanes::from_upper;
    };
    const bool low_wall = !grid.periodic[axis] && cells.low[axis] == 0;
    const bool high_wall = !grid.periodic[axis] && cells.high[axis] == grid.cells[axis];
    if (rules.on_nodes[axis] != 0 && rules.shared != SharedPlanes::sum) {
      if (!low_wall && !goes_up(cells.low[axis])) ++points.low[axis];
      if (!high_wall && goes_up(cells.high[axis])) --points.high[axis];
    }
    if (rules.carries_wall_ghosts && low_wall) points.low[axis] -= rules.depth.low[axis];
    if (rules.carries_wall_ghosts && high_wall) points.high[axis] += rules.depth.high[axis];
  }
  return points;
}

/// Nodes that a box holds, and its place in line to supply them. That has a bit for each axis along
/// which the box is on the other side of the nodes from the preferred cell.
struct Claim {
  Box points;
  unsigned place;
};

std::vector<Claim> claims_of(const Decomposition& grid, const Box& cells, const Box& receiver,
                             const Rules& rules) {
  const Box preferred = preferred_points(grid, cells, receiver, rules);
  const Box held = points_of(cells, rules);
  std::vector<Claim> claims{{preferred, 0}};
  for (int axis = 0; axis < grid.axes; ++axis) {
    for (std::size_t i = claims.size(); i-- > 0;) {
      for (const std::int64_t plane : {held.low[axis], held.high[axis] - 1}) {
        if (preferred.low[axis] <= plane && plane < preferred.high[axis]) continue;
        Claim claim{claims[i].points, claims[i].place | 1U << static_cast<unsigned>(axis)};
        claim.points.low[axis] = plane;
        claim.points.high[axis] = plane + 1;
        claims.push_back(claim);
      }
    }
  }
  return claims;
}

void subtract(std::vector<Box>& boxes, const Box& taken) {
  std::vector<Box> rest;
  for (const Box& box : boxes) {
    const Box common = intersection(box, taken);
    common.empty() ? rest.push_back(box) : add_difference(box, common, rest);
  }
  boxes = std::move(rest);
}

Widths beyond_walls(const Decomposition& grid, Widths depth) {
  for (int axis = 0; axis < grid.axes; ++axis)
    if (grid.periodic[axis]) depth.low[axis] = depth.high[axis] = 0;
  return depth;
}

/// The ghosts of `held` in one direction. Direction 0 is `held` itself.
Box ghosts_toward(Box held, const Point& direction, const Widths& depth) {
  for (int axis = 0; axis < max_axes; ++axis) {
    if (direction[axis] < 0) {
      held.high[axis] = held.low[axis];
      held.low[axis] -= depth.low[axis];
    } else if (direction[axis] > 0) {
      held.low[axis] = held.high[axis];
      held.high[axis] += depth.high[axis];
    }
  }
  return held;
}

/// Appends the parts of `whole` that the stencil and the choice of components ask for.
void add_wanted(const Overlap& whole, const Box& held, int axes, const Field& field,
                std::vector<Overlap>& found) {
  const Rules& rules = field.rules;
  if (!rules.faces_only && rules.wanted.empty()) {
    found.push_back(whole);
    return;
  }
  const Box all = directions(axes);
  for (std::int64_t index = 0; index < all.volume(); ++index) {
    const Point direction = point_at(all, index);
    if (rules.faces_only && std::count(direction.begin(), direction.end(), 0) < max_axes - 1)
      continue;
    Overlap part = whole;
    part.points = intersection(whole.points, ghosts_toward(held, direction, rules.depth));
    if (part.points.empty()) continue;
    part.components = 0;
    bool in_run = false;
    for (; part.first_component < whole.first_component + whole.components;
         ++part.first_component) {
      const bool wanted =
          rules.wanted.empty() || rules.wanted[index * field.components + part.first_component];
      if (wanted && !in_run) found.push_back(part);
      if (wanted) ++found.back().components;
      in_run = wanted;
    }
  }
}

}  // namespace

std::vector<Box> supplied_points(const Decomposition& grid, const Box& cells, const Box& receiver,
                                 const Rules& rules) {
  if (!grid.has_holes || rules.on_nodes == Point{} || rules.sums()) {
    return {preferred_points(grid, cells, receiver, rules)};
  }
  // The preferred cell may be a hole, and a node then comes from the next in line that is not.
  std::vector<Claim> rivals;
  const Box window = grown(cells, {rules.on_nodes, rules.on_nodes});
  for (const std::size_t other : grid.boxes_touching(window)) {
    const Box images = grid.images_touching(grid.boxes[other], window);
    for (std::int64_t image = 0; image < images.volume(); ++image) {
      const Box near = shifted(grid.boxes[other], grid.shift_to(images, image));
      for (const Claim& claim : claims_of(grid, near, receiver, rules)) rivals.push_back(claim);
    }
  }
  std::vector<Box> supplied;
  for (const Claim& claim : claims_of(grid, cells, receiver, rules)) {
    std::vector<Box> left{claim.points};
    for (const Claim& rival : rivals)
      if (rival.place < claim.place && !left.empty()) subtract(left, rival.points);
    supplied.insert(supplied.end(), left.begin(), left.end());
  }
  return supplied;
}

std::vector<Overlap> overlaps(const Decomposition& grid, std::size_t sender, std::size_t receiver,
                              const Field& field) {
  const Box& cells = grid.boxes[sender];
  const Rules& rules = field.rules;
  const Box held = points_of(grid.boxes[receiver], rules);
  const std::vector<Zone> zones = zones_of(grid, grown(held, rules.depth), field);
  // A box supplies the ghosts that it carries, which lie beyond its points.
  const Box offered = grown(points_of(cells, rules),
                            rules.carries_wall_ghosts ? beyond_walls(grid, rules.depth) : Widths{});
  std::vector<Overlap> found;
  for (std::size_t place = 0; place < zones.size(); ++place) {
    const Zone& zone = zones[place];
    if (zone.is_constant()) {
      if (sender == receiver) add_wanted({zone, {}, place}, held, grid.axes, field, found);
      continue;
    }
    const Box sources = zone.sources();
    const Box images = grid.images_touching(offered, sources);
    for (std::int64_t image = 0; image < images.volume(); ++image) {
      Overlap overlap{zone, grid.shift_to(images, image), place};
      if (sender == receiver && overlap.shift == Point{} && !zone.crosses_wall) continue;
      for (const Box& supplied :
           supplied_points(grid, shifted(cells, overlap.shift), grid.boxes[receiver], rules)) {
        const Box part = intersection(supplied, sources);
        if (part.empty()) continue;
        overlap.points = zone.readers_of(part);
        add_wanted(overlap, held, grid.axes, field, found);
      }
    }
  }
  return found;
}

Widths reach_of(const Decomposition& grid, const Fields& fields) {
  Point reach{};
  for (const Field& field : fields) {
    const Rules& rules = field.rules;
    Point shift{};
    for (const WallRule& rule : rules.walls) {
      shift[rule.axis] = std::max(shift[rule.axis], std::min(rule.shift, grid.cells[rule.axis]));
    }
    for (int axis = 0; axis < grid.axes; ++axis) {
      reach[axis] = std::max(reach[axis], std::max(rules.depth.low[axis], rules.depth.high[axis]) +
                                              rules.on_nodes[axis] + shift[axis]);
    }
  }
  double wraps = 1;
  for (int axis = 0; axis < grid.axes; ++axis) {
    const std::int64_t images = 2 * (reach[axis] / grid.cells[axis]) + 3;
    if (grid.periodic[axis]) wraps *= static_cast<double>(images);
  }
  if (wraps > most_images) {
    fail("Halo: ghosts of depth ", spell(reach, grid.axes), " wrap round a grid of ",
         spell(grid.cells, grid.axes), " cells more than ", most_images,
         " times. Check the widths.");
  }
  return {reach, reach};
}

}  // namespace halolink::halo
