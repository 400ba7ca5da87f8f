#pragma once

#include "core/control_channel.hpp"

#include <functional>
#include <map>
#include <optional>
#include <vector>

namespace halolink {

/// One rank's place in a tree over all ranks, with rank 0 at the root.
struct RankTree {
  RankTree(int rank, int size);

  /// The parent and the children.
  std::vector<int> neighbours() const;

  std::optional<int> parent;
  std::vector<int> children;
  std::vector<int> siblings;
};

/// An all-reduce of control messages over the tree. Unlike one of MPI's, it knows whom it is
/// waiting for, and it can be given up. Use it under the progress lock.
class TreeReduction {
 public:
  /// The messages of this reduction's kind that have arrived, by source.
  using Inbox = std::map<int, ControlMessage>;
  using Merge = std::function<void(ControlMessage& mine, const ControlMessage& child)>;

  TreeReduction(const RankTree& tree, Inbox& inbox, ControlMessage mine, Merge merge)
      : tree_(tree), inbox_(inbox), value_(std::move(mine)), merge_(std::move(merge)) {}

  /// Returns the root's result once it is here. It must not be called after that.
  std::optional<ControlMessage> advance(ControlChannel& channel);
  /// The neighbours from which a message is due.
  std::vector<int> awaited() const;

 private:
  const RankTree& tree_;
  Inbox& inbox_;
  ControlMessage value_;
  Merge merge_;
  bool has_reported_ = false;
};

}  // namespace halolink
