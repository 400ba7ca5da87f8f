#pragma once

// What an application has of CUDA's graphs. `Backend::graphs` gives it.

#include <halolink/stream.hpp>

#include <cstddef>
#include <functional>
#include <memory>

struct CUgraph_st;
struct CUgraphExec_st;

namespace halolink::simulated {
class Streams;
}

namespace halolink::test {

using Graph = std::shared_ptr<CUgraph_st>;
/// An instantiated graph, which does not need the `Graph` any more.
using ExecutableGraph = std::shared_ptr<CUgraphExec_st>;

/// Every failure throws.
class Graphs {
 public:
  Graphs() = default;
  virtual ~Graphs() = default;
  Graphs(const Graphs&) = delete;
  Graphs& operator=(const Graphs&) = delete;
  Graphs(Graphs&&) = delete;
  Graphs& operator=(Graphs&&) = delete;

  /// What `work` queues on `stream`. If `work` throws, the capture is ended first. CUDA uses the
  /// strictest mode, in which any call that might synchronise invalidates the capture.
  virtual Graph capture(Stream stream, const std::function<void()>& work) = 0;
  /// False before CUDA 12.4, which has no `capture_loop`.
  virtual bool has_loops() const = 0;
  /// A `while` node whose body is what `work` queues on `stream`. Each launch runs it `count`
  /// times. It counts the turns in `*turns`, which is in device memory and must be 0 at first.
  virtual Graph capture_loop(Stream stream, unsigned* turns, unsigned count,
                             const std::function<void()>& work) = 0;
  /// Orders `later` after the work now queued on `earlier`. In a capture, that forks or joins.
  virtual void follow(Stream later, Stream earlier) = 0;
  virtual std::size_t node_count(const Graph& graph) = 0;

  virtual ExecutableGraph instantiate(const Graph& graph) = 0;
  virtual void launch(const ExecutableGraph& executable, Stream stream) = 0;
  /// Throws unless the executable can be changed in place.
  virtual void update(const ExecutableGraph& executable, const Graph& graph) = 0;
};

std::unique_ptr<Graphs> make_simulated_graphs(simulated::Streams& streams);
/// Defined only in a build with CUDA.
std::unique_ptr<Graphs> make_cuda_graphs();

}  // namespace halolink::test
