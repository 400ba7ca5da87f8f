#pragma once

#include <functional>
#include <memory>

struct CUgraphExec_st;
struct CUstream_st;

namespace app {

/// A CUDA graph of work for a stream, which must outlive it. It uses nothing of halolink. A failed
/// CUDA call throws, and so do both calls where there is no GPU.
class Graph {
 public:
  explicit Graph(CUstream_st* stream) : stream_(stream) {}

  /// Records what `enqueue` queues on the stream, and runs none of it. A later capture updates the
  /// graph in place, so it may change the kernels' arguments but not their number or order.
  void capture(const std::function<void()>& enqueue);
  /// Queues the latest capture.
  void launch() const;

 private:
  CUstream_st* stream_;
  std::unique_ptr<CUgraphExec_st, void (*)(CUgraphExec_st*)> executable_{nullptr, nullptr};
};

}  // namespace app
