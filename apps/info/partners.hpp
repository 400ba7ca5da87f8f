#pragma once

#include <vector>

namespace info {

/// Where a rank runs. Its node and its GPU are each named by their lowest rank.
struct Seat {
  int node;
  int gpu;
};

/// The ranks, in order, with which `--check` has this one talk. Together they cover every pair of
/// GPUs of a node, and each rank with its neighbours there. Between nodes they are a sample: the
/// ranks in the same place on the nodes that are a power of two away, in a ring of all nodes.
std::vector<int> partners_of(int rank, const std::vector<Seat>& seats);

}  // namespace info
