#pragma once

#include "halo/box.hpp"

#include <cstddef>
#include <functional>
#include <vector>

namespace halolink::halo {

/// A bounding volume hierarchy, which finds the boxes near a place in logarithmic time.
class BoxIndex {
 public:
  using Test = std::function<bool(const Box&)>;

  BoxIndex() = default;
  explicit BoxIndex(const std::vector<Box>& boxes);

  /// The places, in order, of the boxes that pass the test and are not empty. `boxes` are those of
  /// the constructor. A box that holds one that passes must pass too.
  std::vector<std::size_t> find(const std::vector<Box>& boxes, const Test& test) const;

 private:
  /// It stands for `order_[first]` up to `order_[end]`. Node n has the children 2n + 1 and 2n + 2.
  struct Node {
    std::size_t number;
    std::size_t first;
    std::size_t end;

    bool is_leaf() const { return end - first <= 8; }
    std::size_t middle() const { return (first + end) / 2; }
    Node left() const { return {2 * number + 1, first, middle()}; }
    Node right() const { return {2 * number + 2, middle(), end}; }
  };

  void build(const std::vector<Box>& boxes, const Node& node);

  std::vector<std::size_t> order_;
  std::vector<Box> bounds_;  ///< By node.
};

}  // namespace halolink::halo
