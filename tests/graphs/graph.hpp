#pragma once

// Short names for the backend's graphs. `support/graphs.hpp` has the contracts.

#include "support/job.hpp"

#include <functional>

namespace halolink::test {

inline Graphs& graphs() { return backend().graphs(); }

inline Graph capture(Stream stream, const std::function<void()>& work) {
  return graphs().capture(stream, work);
}

inline void follow(Stream later, Stream earlier) { graphs().follow(later, earlier); }

/// An instantiated graph.
class Replay {
 public:
  explicit Replay(const Graph& graph) : executable_(graphs().instantiate(graph)) {}

  void launch(Stream stream, int times = 1) const {
    for (int time = 0; time < times; ++time) graphs().launch(executable_, stream);
  }

  void update(const Graph& graph) { graphs().update(executable_, graph); }

 private:
  ExecutableGraph executable_;
};

}  // namespace halolink::test
