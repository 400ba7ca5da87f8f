// A module of its own, so that a driver that refuses conditional nodes fails no other test.

#include "cuda/loop.hpp"

#include "cuda/check.hpp"

namespace halolink::test {

#if CUDART_VERSION >= 12040

namespace {

__global__ void end_turn(cudaGraphConditionalHandle goes_on, unsigned* turns, unsigned count) {
  cudaGraphSetConditional(goes_on, ++*turns % count != 0 ? 1 : 0);
}

}  // namespace

Graph capture_cuda_loop(cudaStream_t stream, unsigned* turns, unsigned count,
                        const std::function<void()>& work) {
  cudaGraph_t graph = nullptr;
  check_cuda(cudaGraphCreate(&graph, 0), "cudaGraphCreate");
  Graph owner(graph, &cudaGraphDestroy);
  cudaGraphConditionalHandle goes_on{};
  check_cuda(cudaGraphConditionalHandleCreate(&goes_on, graph, 1, cudaGraphCondAssignDefault),
             "cudaGraphConditionalHandleCreate");

  cudaGraphNodeParams loop{};
  loop.type = cudaGraphNodeTypeConditional;
  loop.conditional.handle = goes_on;
  loop.conditional.type = cudaGraphCondTypeWhile;
  loop.conditional.size = 1;
  cudaGraphNode_t node = nullptr;
#if CUDART_VERSION >= 13000
  check_cuda(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &loop), "cudaGraphAddNode");
#else
  check_cuda(cudaGraphAddNode(&node, graph, nullptr, 0, &loop), "cudaGraphAddNode");
#endif

  cudaGraph_t body = loop.conditional.phGraph_out[0];
  check_cuda(
      cudaStreamBeginCaptureToGraph(stream, body, nullptr, nullptr, 0, cudaStreamCaptureModeGlobal),
      "cudaStreamBeginCaptureToGraph");
  try {
    work();
  } catch (...) {
    cudaStreamEndCapture(stream, &body);
    throw;
  }
  end_turn<<<1, 1, 0, stream>>>(goes_on, turns, count);
  check_cuda(cudaGetLastError(), "end_turn");
  check_cuda(cudaStreamEndCapture(stream, &body), "cudaStreamEndCapture");
  return owner;
}

#else

Graph capture_cuda_loop(cudaStream_t /*stream*/, unsigned* /*turns*/, unsigned /*count*/,
                        const std::function<void()>& /*work*/) {
  throw std::logic_error("while nodes need CUDA 12.4");
}

#endif

}  // namespace halolink::test
