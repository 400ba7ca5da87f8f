#include "cg/loop.hpp"

#include <memory>
#include <stdexcept>

#ifdef __CUDACC__
#include "common/cuda_check.hpp"
#endif

namespace cg {

#if defined(__CUDACC__) && CUDART_VERSION >= 12040

namespace {

using app::check;

__global__ void set_condition(cudaGraphConditionalHandle condition, const int* goes_on) {
  cudaGraphSetConditional(condition, *goes_on);
}

/// Returns the node's body, which is still empty.
cudaGraph_t add_while_node(cudaGraph_t graph, cudaGraphConditionalHandle condition) {
  cudaGraphNodeParams loop{};
  loop.type = cudaGraphNodeTypeConditional;
  loop.conditional.handle = condition;
  loop.conditional.type = cudaGraphCondTypeWhile;
  loop.conditional.size = 1;
  cudaGraphNode_t node = nullptr;
#if CUDART_VERSION >= 13000
  check(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &loop), "cudaGraphAddNode");
#else
  check(cudaGraphAddNode(&node, graph, nullptr, 0, &loop), "cudaGraphAddNode");
#endif
  return loop.conditional.phGraph_out[0];
}

}  // namespace

bool has_graph_loops() { return true; }

void loop_in_graph(const halolink::Communicator& comm, const app::Executor& executor,
                   const int* goes_on, const std::function<void()>& enqueue) {
  cudaStream_t stream = executor.stream();
  cudaGraph_t graph = nullptr;
  check(cudaGraphCreate(&graph, 0), "cudaGraphCreate");
  const std::shared_ptr<CUgraph_st> graph_owner(graph, cudaGraphDestroy);
  cudaGraphConditionalHandle condition{};
  check(cudaGraphConditionalHandleCreate(&condition, graph, 1, cudaGraphCondAssignDefault),
        "cudaGraphConditionalHandleCreate");
  cudaGraph_t body = add_while_node(graph, condition);

  // Thread-local, because an MPI may call CUDA from threads of its own.
  check(cudaStreamBeginCaptureToGraph(stream, body, nullptr, nullptr, 0,
                                      cudaStreamCaptureModeThreadLocal),
        "cudaStreamBeginCaptureToGraph");
  enqueue();
  set_condition<<<1, 1, 0, stream>>>(condition, goes_on);
  executor.check_launch();
  check(cudaStreamEndCapture(stream, &body), "cudaStreamEndCapture");

  cudaGraphExec_t executable = nullptr;
  check(cudaGraphInstantiateWithFlags(&executable, graph, cudaGraphInstantiateFlagUseNodePriority),
        "cudaGraphInstantiateWithFlags");
  const std::shared_ptr<CUgraphExec_st> executable_owner(executable, cudaGraphExecDestroy);
  check(cudaGraphLaunch(executable, stream), "cudaGraphLaunch");
  comm.synchronize(stream);
}

#else

bool has_graph_loops() { return false; }

void loop_in_graph(const halolink::Communicator& /*comm*/, const app::Executor& /*executor*/,
                   const int* /*goes_on*/, const std::function<void()>& /*enqueue*/) {
  throw std::logic_error("This program was built without CUDA 12.4, so it has no while nodes.");
}

#endif

}  // namespace cg
