#include "core/rank_tree.hpp"

#include <cstdint>
#include <utility>

namespace halolink {
namespace {

constexpr int arity = 8;

std::vector<int> children_of(int rank, int size, int except) {
  std::vector<int> children;
  for (std::int64_t child = std::int64_t{rank} * arity + 1;
       child < size && (child - 1) / arity == rank; ++child) {
    if (child != except) children.push_back(static_cast<int>(child));
  }
  return children;
}

}  // namespace

RankTree::RankTree(int rank, int size) : children(children_of(rank, size, rank)) {
  if (rank == 0) return;
  parent = (rank - 1) / arity;
  siblings = children_of(*parent, size, rank);
}

std::vector<int> RankTree::neighbours() const {
  std::vector<int> ranks = children;
  if (parent) ranks.push_back(*parent);
  return ranks;
}

std::vector<int> TreeReduction::awaited() const {
  std::vector<int> ranks;
  for (const int rank : has_reported_ ? std::vector{*tree_.parent} : tree_.children) {
    if (inbox_.count(rank) == 0) ranks.push_back(rank);
  }
  return ranks;
}

std::optional<ControlMessage> TreeReduction::advance(ControlChannel& channel) {
  if (!awaited().empty()) return std::nullopt;
  if (has_reported_) {
    value_ = std::move(inbox_.extract(*tree_.parent).mapped());
  } else {
    for (const int child : tree_.children) merge_(value_, inbox_.extract(child).mapped());
    if (tree_.parent) {
      channel.post(*tree_.parent, value_);
      has_reported_ = true;
      return std::nullopt;
    }
  }
  for (const int child : tree_.children) channel.post(child, value_);
  return value_;
}

}  // namespace halolink
