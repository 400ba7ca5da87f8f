#pragma once

#include "simulated/graph.hpp"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

namespace halolink::simulated {

/// One stream capture: the graph so far, and whether a forbidden call has invalidated it. The lock
/// of `Streams` guards it.
class Capture {
 public:
  /// With a `loop_count` it captures the body of a `while` node.
  Capture(std::uint64_t id, std::optional<unsigned> loop_count);

  std::uint64_t id() const { return id_; }
  bool has_ended() const { return graph_ == nullptr; }

  /// Does nothing after the end, and keeps the first reason.
  void invalidate(const std::string& reason);
  /// Invalidates the capture, and throws the reason.
  [[noreturn]] void refuse(const std::string& reason);
  void throw_if_invalidated() const;

  // The rest is for a capture that has not ended.

  /// The body of a `while` node takes only kernels and copies.
  bool allows(NodeKind kind) const;
  /// Returns the node's index. Refuses a kind that is not allowed.
  std::size_t add(Node node);
  /// A token that the graph keeps alive. It is empty if the capture is invalidated.
  std::weak_ptr<void> add_user_object();

  /// Ends the capture, even if it throws. `last` are the last nodes of the stream that began it.
  std::shared_ptr<const Graph> end(const NodeSet& last);
  /// Ends the capture without a graph.
  void abandon() { graph_.reset(); }

 private:
  std::uint64_t id_;
  std::shared_ptr<Graph> graph_ = std::make_shared<Graph>();
  std::optional<std::string> invalidated_by_;
};

/// Where a stream or an event stands in a capture.
struct CapturePoint {
  /// Null outside a capture.
  std::shared_ptr<Capture> capture;
  /// What a node depends on if it is added at this point.
  NodeSet nodes;

  /// The capture, or null if there is none or it has ended.
  Capture* open() const { return capture && !capture->has_ended() ? capture.get() : nullptr; }
};

}  // namespace halolink::simulated
