// What each element must hold after an exchange, worked out point by point for `Halo::self_check`.

#include "core/numbers.hpp"
#include "halo/overlaps.hpp"
#include "halo/states.hpp"

#include <algorithm>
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
  GridOracle(const Decomposition& grid, int rank, const Field& field)
      : grid_(grid),
        rules_(field.rules),
        cells_(grid.boxes[rank]),
        held_(halo::grown(cells_, {{}, rules_.on_nodes})),
        near_(halo::ranks_in_reach(grid, rank, {field})) {}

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
    for (int axis = 0; axis < grid_.axes; ++axis) {  // From the node to the cell that owns it.
      if (rules_.shared == SharedPlanes::from_lower) inside[axis] -= rules_.on_nodes[axis];
      if (!grid_.periodic[axis])
        inside[axis] = std::clamp<std::int64_t>(inside[axis], 0, grid_.cells[axis] - 1);
    }
    return contains(cells_, inside);
  }

  bool is_wanted(const Point& point, std::int64_t component, std::int64_t components) const {
    if (!is_within_depth(point)) return false;
    if (within_walls(point) != point && !rules_.carries_wall_ghosts) return false;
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
    std::set<std::pair<int, Point>> boxes;
    for (std::int64_t index = 0; index < around.volume(); ++index) {
      const Point cell = halo::point_at(around, index);
      const Point home = wrapped(cell);
      for (const int rank : near_) {
        if (!contains(grid_.boxes[rank], home)) continue;
        boxes.emplace(rank, halo::shifted({cell, cell}, halo::negated(home)).low);
      }
    }
    return static_cast<int>(boxes.size());
  }

 private:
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
  std::vector<int> near_;
};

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
  if (owned().empty()) return;
  const GridOracle oracle(decomposition, rank(), field);
  const Box all = halo::grown(oracle.held(), field.ghosts);
  const Point to_local = halo::negated(owned().low);
  for (std::int64_t index = 0; index < all.volume(); ++index) {
    const Point point = halo::point_at(all, index);
    Expectation element;
    element.point = halo::shifted({point, point}, to_local).low;
    const std::uint64_t label = oracle.label(point);
    if (oracle.is_source(point)) element.before = label;
    for (; element.component < field.components; ++element.component) {
      const bool wanted = oracle.is_wanted(point, element.component, field.components);
      element.after = wanted ? label : element.before;
      element.copies = wanted && field.rules.sums() ? oracle.holders(point) : 1;
      expect(element);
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
