#include "halo/box_index.hpp"

#include <algorithm>

namespace halolink::halo {

BoxIndex::BoxIndex(const std::vector<Box>& boxes) {
  for (std::size_t place = 0; place < boxes.size(); ++place)
    if (!boxes[place].empty()) order_.push_back(place);
  if (!order_.empty()) build(boxes, {0, 0, order_.size()});
}

void BoxIndex::build(const std::vector<Box>& boxes, const Node& node) {
  const auto at = [&](std::size_t place) {
    return order_.begin() + static_cast<std::ptrdiff_t>(place);
  };
  Box bounds = boxes[order_[node.first]];
  Box corners{bounds.low, bounds.low};
  for (std::size_t place = node.first; place < node.end; ++place) {
    const Box& box = boxes[order_[place]];
    bounds = hull(bounds, box);
    corners = hull(corners, {box.low, box.low});
  }
  bounds_.resize(std::max(bounds_.size(), node.number + 1));
  bounds_[node.number] = bounds;
  if (node.is_leaf()) return;
  int widest = 0;
  for (int axis = 1; axis < max_axes; ++axis)
    if (corners.extent(axis) > corners.extent(widest)) widest = axis;
  std::nth_element(
      at(node.first), at(node.middle()), at(node.end),
      [&](std::size_t a, std::size_t b) { return boxes[a].low[widest] < boxes[b].low[widest]; });
  build(boxes, node.left());
  build(boxes, node.right());
}

std::vector<std::size_t> BoxIndex::find(const std::vector<Box>& boxes, const Test& test) const {
  std::vector<std::size_t> found;
  std::vector<Node> open;
  if (!order_.empty()) open.push_back({0, 0, order_.size()});
  while (!open.empty()) {
    const Node node = open.back();
    open.pop_back();
    if (!test(bounds_[node.number])) continue;
    if (!node.is_leaf()) open.insert(open.end(), {node.left(), node.right()});
    for (std::size_t place = node.first; node.is_leaf() && place < node.end; ++place)
      if (test(boxes[order_[place]])) found.push_back(order_[place]);
  }
  std::sort(found.begin(), found.end());
  return found;
}

}  // namespace halolink::halo
