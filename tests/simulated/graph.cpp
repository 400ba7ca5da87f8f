#include "simulated/graph.hpp"

#include <algorithm>

namespace halolink::simulated {

NodeSet with_ancestors(const Graph& graph, NodeSet nodes) {
  for (std::size_t index = graph.nodes.size(); index-- > 0;) {
    const NodeSet& dependencies = graph.nodes[index].dependencies;
    if (nodes.count(index) != 0) nodes.insert(dependencies.begin(), dependencies.end());
  }
  return nodes;
}

bool have_same_topology(const Graph& left, const Graph& right) {
  return left.loop_count.has_value() == right.loop_count.has_value() &&
         std::equal(left.nodes.begin(), left.nodes.end(), right.nodes.begin(), right.nodes.end(),
                    [](const Node& one, const Node& other) {
                      return one.kind == other.kind && one.dependencies == other.dependencies;
                    });
}

std::vector<std::size_t> random_order(const Graph& graph, std::mt19937& random) {
  const std::size_t count = graph.nodes.size();
  std::vector<std::vector<std::size_t>> dependents(count);
  std::vector<std::size_t> unmet(count);
  std::vector<std::size_t> ready;
  for (std::size_t index = 0; index < count; ++index) {
    const NodeSet& dependencies = graph.nodes[index].dependencies;
    for (const std::size_t dependency : dependencies) dependents[dependency].push_back(index);
    unmet[index] = dependencies.size();
    if (dependencies.empty()) ready.push_back(index);
  }

  std::vector<std::size_t> order;
  while (!ready.empty()) {
    std::swap(ready[random() % ready.size()], ready.back());
    order.push_back(ready.back());
    ready.pop_back();
    for (const std::size_t dependent : dependents[order.back()]) {
      if (--unmet[dependent] == 0) ready.push_back(dependent);
    }
  }
  return order;
}

std::vector<std::size_t> assign_branches(const Graph& graph) {
  std::vector<std::size_t> branch_of_node;
  std::vector<std::size_t> last_of_branch;
  for (std::size_t index = 0; index < graph.nodes.size(); ++index) {
    const NodeSet ancestors = with_ancestors(graph, graph.nodes[index].dependencies);
    std::size_t branch = 0;
    while (branch < last_of_branch.size() && ancestors.count(last_of_branch[branch]) == 0) ++branch;
    if (branch == last_of_branch.size()) last_of_branch.emplace_back();
    last_of_branch[branch] = index;
    branch_of_node.push_back(branch);
  }
  return branch_of_node;
}

}  // namespace halolink::simulated
