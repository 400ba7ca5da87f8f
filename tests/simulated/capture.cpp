#include "simulated/capture.hpp"

#include "core/error.hpp"

#include <utility>

namespace halolink::simulated {

Capture::Capture(std::uint64_t id, std::optional<unsigned> loop_count) : id_(id) {
  graph_->loop_count = loop_count;
}

void Capture::invalidate(const std::string& reason) {
  if (!has_ended() && !invalidated_by_) invalidated_by_ = reason;
}

void Capture::refuse(const std::string& reason) {
  invalidate(reason);
  fail("simulated device: ", reason);
}

void Capture::throw_if_invalidated() const {
  if (invalidated_by_) fail("simulated device: the capture was invalidated: ", *invalidated_by_);
}

bool Capture::allows(NodeKind kind) const {
  return !graph_->loop_count || kind == NodeKind::kernel || kind == NodeKind::copy;
}

std::size_t Capture::add(Node node) {
  throw_if_invalidated();
  if (!allows(node.kind)) refuse("the body of a while node takes only kernels and copies");
  graph_->nodes.push_back(std::move(node));
  return graph_->nodes.size() - 1;
}

std::weak_ptr<void> Capture::add_user_object() {
  if (invalidated_by_) return {};
  return graph_->user_objects.emplace_back(std::make_shared<char>());
}

std::shared_ptr<const Graph> Capture::end(const NodeSet& last) {
  std::shared_ptr<const Graph> graph = std::exchange(graph_, nullptr);
  throw_if_invalidated();
  const NodeSet joined = with_ancestors(*graph, last);
  for (std::size_t index = 0; index < graph->nodes.size(); ++index) {
    if (joined.count(index) == 0 && graph->nodes[index].kind != NodeKind::event_record) {
      fail("simulated device: the capture has work on a stream that was not joined");
    }
  }
  return graph;
}

}  // namespace halolink::simulated
