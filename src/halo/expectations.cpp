// What each element must hold after an exchange, worked out point by point for `Halo::self_check`.

#include "core/numbers.hpp"
#include "halo/overlaps.hpp"
#include "halo/states.hpp"

#include <algorithm>
#include <cstdlib>
#include <set>
#include <utility>

namespace halolink::detail {
namespace {

using halo::Decomposition;
using halo::Expectation;
using halo::Field;

bool contains(const Box& box, const Point& point) {
  for (int axis = 0; axis < max_axes; ++axis) {
    if (point[axis] < box.low[axis] || point[axis] >= box.high[axis]) return false;
  }
  return true;
}

class GridOracle {
 public:
  GridOracle(const Decomposition& grid, const Box& cells, const Field& field)
      : grid_(grid),
        rules_(field.rules),
        cells_(cells),
        held_(halo::grown(cells_, {{}, rules_.on_nodes})),
        near_(grid.boxes_touching(halo::grown(cells, halo::reach_of(grid, {field})))) {}

  const Box& held() const { return held_; }

  /// Periodic images of a point have one label.
  std::uint64_t label(const Point& point) const {
    std::uint64_t hash = 0;
    for (const std::int64_t index : wrapped(point))
      hash = scramble(hash + static_cast<std::uint64_t>(index) + 1);
    return hash;
  }

  /// Whether this rank's value at the point is one that others may rely on.
  bool is_source(const Point& point) const {
    Point inside = within_walls(point);
    if (inside != point && !(rules_.carries_wall_ghosts && is_within_depth(point))) return false;
    if (rules_.shared == SharedPlanes::leave || rules_.shared == SharedPlanes::sum) {
      return contains(held_, inside);
    }
    // The node's owner is the first cell round it that exists, in the order of preference.
    const Box around = halo::grown({}, {{}, rules_.on_nodes});
    for (std::int64_t index = 0; index < around.volume(); ++index) {
      Point cell = inside;
      for (int axis = 0; axis < grid_.axes; ++axis) {
        const std::int64_t flips = halo::point_at(around, index)[axis];
        cell[axis] -=
            rules_.shared == SharedPlanes::from_lower ? rules_.on_nodes[axis] - flips : flips;
      }
      if (contains(cells_, cell)) return true;
      if (!contains(held_, inside) || box_with(cell)) return false;
    }
    return false;
  }

  /// Notes the rules of the walls that the point lies beyond, and returns the point whose value it
  /// takes. Empty if it is to be left alone.
  std::optional<Point> follow_walls(const Point& point, Expectation& element) const {
    Point source = point;
    const Point nearest = within_walls(point);
    for (int axis = 0; axis < grid_.axes; ++axis) {
      const std::int64_t outward = point[axis] - nearest[axis];
      if (outward == 0) continue;
      const halo::WallRule* rule =
          halo::wall_at(rules_.walls, axis, outward > 0, element.component);
      if (rule == nullptr && !rules_.carries_wall_ghosts) return std::nullopt;
      if (rule == nullptr) continue;
      element.walls[axis] = rule;
      const bool mirrors = rule->kind == Wall::Kind::mirror || rule->kind == Wall::Kind::odd;
      const std::int64_t inward =
          mirrors ? std::abs(outward) - 1 + rules_.on_nodes[axis] + rule->shift : 0;
      source[axis] = nearest[axis] + (outward > 0 ? -inward : inward);
    }
    return source;
  }

  bool is_wanted(const Point& point, std::int64_t component, std::int64_t components) const {
    if (!is_within_depth(point)) return false;
    std::int64_t direction = 0;
    int outside = 0;
    for (int axis = grid_.axes - 1; axis >= 0; --axis) {
      const int side =
          (point[axis] >= held_.high[axis] ? 1 : 0) - (point[axis] < held_.low[axis] ? 1 : 0);
      direction = 3 * direction + side + 1;
      outside += side * side;
    }
    if (rules_.faces_only && outside > 1) return false;
    return rules_.wanted.empty() || rules_.wanted[direction * components + component];
  }

  /// How many boxes, periodic images included, have the point on or in them.
  int holders(const Point& point) const {
    const Point inside = within_walls(point);
    const Box around = halo::grown(halo::shifted({}, inside), {rules_.on_nodes, {}});
    if (halo::intersection(around, cells_).volume() == around.volume()) return 1;
    std::set<std::pair<std::size_t, Point>> boxes;
    for (std::int64_t index = 0; index < around.volume(); ++index) {
      const Point cell = halo::point_at(around, index);
      if (const std::optional<std::size_t> box = box_with(cell)) {
        boxes.emplace(*box, halo::shifted({cell, cell}, halo::negated(wrapped(cell))).low);
      }
    }
    return static_cast<int>(boxes.size());
  }

 private:
  std::optional<std::size_t> box_with(const Point& cell) const {
    const Point home = wrapped(cell);
    for (const std::size_t box : near_)
      if (contains(grid_.boxes[box], home)) return box;
    return std::nullopt;
  }

  bool is_within_depth(const Point& point) const {
    return contains(halo::grown(held_, rules_.depth), point);
  }

  Point wrapped(Point point) const {
    for (int axis = 0; axis < grid_.axes; ++axis) {
      if (grid_.periodic[axis])
        point[axis] -= halo::divide_down(point[axis], grid_.cells[axis]) * grid_.cells[axis];
    }
    return point;
  }

  Point within_walls(Point point) const {
    for (int axis = 0; axis < grid_.axes; ++axis) {
      if (grid_.periodic[axis]) continue;
      point[axis] =
          std::clamp<std::int64_t>(point[axis], 0, grid_.cells[axis] - 1 + rules_.on_nodes[axis]);
    }
    return point;
  }

  const Decomposition& grid_;
  const halo::Rules& rules_;
  Box cells_;
  Box held_;
  std::vector<std::size_t> near_;
};

bool takes_a_constant(const Expectation& element) {
  return std::any_of(element.walls.begin(), element.walls.end(), [](const halo::WallRule* rule) {
    return rule != nullptr && rule->kind == Wall::Kind::constant;
  });
}

std::uint64_t label_of_entry(int rank, std::int64_t entry) {
  return static_cast<std::uint64_t>(rank) << 32U | static_cast<std::uint64_t>(entry);
}

/// Collective. Without global ids, each rank tells its peers which of its entries they get.
std::vector<std::uint64_t> labels_after_exchange(const Group& group,
                                                 const halo::EntryLists& lists) {
  std::map<int, std::vector<std::uint64_t>> sent;
  std::vector<std::uint64_t> labels;
  group.together([&] {
    labels.resize(lists.size());
    for (const halo::PeerEntries& peer : lists.peers()) {
      std::vector<std::uint64_t>& list = sent[peer.rank];
      for (std::int64_t i = 0; i < peer.send.count; ++i) {
        list.push_back(label_of_entry(group.rank(), peer.send[i]));
      }
    }
  });
  const std::map<int, std::vector<std::uint64_t>> coming = group.swap_with(sent);
  for (std::int64_t entry = 0; entry < lists.size(); ++entry)
    labels[entry] = label_of_entry(group.rank(), entry);
  for (const halo::PeerEntries& peer : lists.peers()) {
    for (std::int64_t i = 0; i < peer.receive.count; ++i)
      labels[peer.receive[i]] = coming.at(peer.rank)[i];
  }
  return labels;
}

}  // namespace

void GridState::for_each_expectation(const Field& field, const halo::Expect& expect) const {
  const bool counts_holders = field.rules.sums() || decomposition.has_holes;
  for (std::size_t box = 0; box < boxes().size(); ++box) {
    if (boxes()[box].empty()) continue;
    const GridOracle oracle(decomposition, boxes()[box], field);
    const Box all = halo::grown(oracle.held(), field.ghosts);
    for (std::int64_t index = 0; index < all.volume(); ++index) {
      const Point point = halo::point_at(all, index);
      Expectation untouched;
      untouched.box = box;
      untouched.point = halo::shifted({point, point}, halo::negated(boxes()[box].low)).low;
      if (oracle.is_source(point)) untouched.before = untouched.after = oracle.label(point);
      for (; untouched.component < field.components; ++untouched.component) {
        Expectation filled = untouched;
        const std::optional<Point> source =
            oracle.is_wanted(point, filled.component, field.components)
                ? oracle.follow_walls(point, filled)
                : std::nullopt;
        const int holders = source && counts_holders ? oracle.holders(*source) : 1;
        if (source) filled.after = oracle.label(*source);
        if (field.rules.sums()) filled.copies = holders;
        expect(source && (holders > 0 || takes_a_constant(filled)) ? filled : untouched);
      }
    }
  }
}

void MapState::for_each_expectation(const Field& field, const halo::Expect& expect) const {
  const std::vector<std::uint64_t> labels =
      ids ? std::vector<std::uint64_t>() : labels_after_exchange(context()->all(), lists);
  for (std::int64_t entry = 0; entry < lists.size(); ++entry) {
    Expectation element;
    element.point[0] = entry;
    if (!ids) {
      element.before = label_of_entry(rank(), entry);
      element.after = labels[entry];
    } else if (const auto owned_count = static_cast<std::int64_t>(ids->owned.size());
               entry < owned_count) {
      element.before = element.after = ids->owned[entry];
    } else {
      element.after = ids->ghosts[entry - owned_count];
    }
    for (; element.component < field.components; ++element.component) expect(element);
  }
}

}  // namespace halolink::detail
