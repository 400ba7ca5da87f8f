#pragma once

#include "device/resources.hpp"

#include <cstdint>
#include <list>
#include <optional>
#include <utility>

namespace halolink::device {

/// Keeps some work in one order, whatever streams it is queued on. Needs a `Scope`.
///
/// Work in a capture is ordered with the rest of that capture. `enter_graph` and `leave_graph` also
/// order each launch of the graph with all other work, as if it were queued when it is launched.
class StreamOrder {
 public:
  explicit StreamOrder(DevicePointer device);

  /// Makes `stream` wait for the latest `mark`.
  void follow(Stream stream, Capture capture);
  /// Says that the work so far ends at this point of `stream`. A `follow` must have come before it
  /// in the same call of the library, because a handle may name another stream in the next.
  void mark(Stream stream, Capture capture);

  /// Comes before `follow`. Only a top-level graph can be ordered.
  GraphKind enter_graph(Stream stream, Capture capture);
  /// Comes after the last `mark` of a piece of work.
  void leave_graph(Stream stream, Capture capture);

  /// The latest mark outside a capture, or the end of the work in the latest launch.
  Event latest() const { return latest_.get(); }
  /// The same, for an observer that may outlive this.
  SharedEvent share_latest() const { return latest_; }

 private:
  struct InCapture {
    Capture capture;
    OwnedEvent latest;
    bool is_marked = false;
    std::optional<GraphKind> kind = std::nullopt;
    GraphNode end = nullptr;
  };

  InCapture& state_in(Capture capture);

  DevicePointer device_;
  SharedEvent latest_;
  std::optional<std::uint64_t> stream_id_;
  std::optional<std::pair<Stream, std::uint64_t>> followed_;  ///< Saves asking for its id again.
  bool graphs_may_record_ = false;
  /// Of the last few captures, which may be open at once, newest first.
  std::list<InCapture> captures_;
};

}  // namespace halolink::device
