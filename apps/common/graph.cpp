#include "common/graph.hpp"

#include <stdexcept>

#ifdef APP_WITH_CUDA
#include "common/cuda_check.hpp"
#endif

namespace app {

#ifdef APP_WITH_CUDA

namespace {

void destroy_recording(cudaGraph_t graph) { warn(cudaGraphDestroy(graph), "cudaGraphDestroy"); }

void destroy_executable(cudaGraphExec_t graph) {
  warn(cudaGraphExecDestroy(graph), "cudaGraphExecDestroy");
}

using Recording = std::unique_ptr<CUgraph_st, void (*)(cudaGraph_t)>;

Recording record(cudaStream_t stream, const std::function<void()>& enqueue) {
  // Thread-local, because an MPI may call CUDA from threads of its own.
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal), "cudaStreamBeginCapture");
  cudaGraph_t graph = nullptr;
  try {
    enqueue();
  } catch (...) {
    warn(cudaStreamEndCapture(stream, &graph), "cudaStreamEndCapture");
    if (graph != nullptr) destroy_recording(graph);
    throw;
  }
  check(cudaStreamEndCapture(stream, &graph), "cudaStreamEndCapture");
  return {graph, destroy_recording};
}

}  // namespace

void Graph::capture(const std::function<void()>& enqueue) {
  const Recording recording = record(stream_, enqueue);
  if (executable_) {
    cudaGraphExecUpdateResultInfo outcome{};
    check(cudaGraphExecUpdate(executable_.get(), recording.get(), &outcome), "cudaGraphExecUpdate");
    return;
  }
  // Without the flag, every kernel would run at the priority of the stream that launches the graph.
  cudaGraphExec_t created = nullptr;
  check(cudaGraphInstantiateWithFlags(&created, recording.get(),
                                      cudaGraphInstantiateFlagUseNodePriority),
        "cudaGraphInstantiateWithFlags");
  executable_ = {created, destroy_executable};
}

void Graph::launch() const {
  check(cudaGraphLaunch(executable_.get(), stream_), "cudaGraphLaunch");
}

#else

void Graph::capture(const std::function<void()>& /*enqueue*/) {
  throw std::runtime_error("This program was built without CUDA, so it cannot capture a graph.");
}

void Graph::launch() const {
  throw std::runtime_error("This program was built without CUDA, so it cannot launch a graph.");
}

#endif

}  // namespace app
