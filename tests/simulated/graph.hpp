#pragma once

// The simulated device's graphs, and the orders in which their nodes may run.

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <random>
#include <set>
#include <vector>

namespace halolink::simulated {

struct EventState;

enum class NodeKind { kernel, copy, memory_operation, event_wait, event_record };

/// Indices into `Graph::nodes`.
using NodeSet = std::set<std::size_t>;

struct Node {
  NodeKind kind = NodeKind::kernel;
  /// Empty in an event node.
  std::function<void()> work;
  /// Set in an event node, which does not keep its event alive.
  std::weak_ptr<EventState> event;
  NodeSet dependencies;
};

struct Graph {
  /// Each comes after its dependencies.
  std::vector<Node> nodes;
  /// If set, the graph is one `while` node, which runs `nodes` so many times.
  std::optional<unsigned> loop_count;
  std::vector<std::shared_ptr<void>> user_objects;

  /// As `cudaGraphGetNodes` counts them.
  std::size_t node_count() const { return loop_count ? 1 : nodes.size(); }
};

/// `nodes`, and all that they depend on, directly or not.
NodeSet with_ancestors(const Graph& graph, NodeSet nodes);

/// Whether the graphs differ only in what `cudaGraphExecUpdate` can change.
bool have_same_topology(const Graph& left, const Graph& right);

/// All nodes, each after its dependencies. Any such order can come out.
std::vector<std::size_t> random_order(const Graph& graph, std::mt19937& random);

/// A branch number for each node, counted from 0. A node depends on all earlier nodes of its
/// branch, so a queue for each branch adds no order to the graph's own.
std::vector<std::size_t> assign_branches(const Graph& graph);

}  // namespace halolink::simulated
