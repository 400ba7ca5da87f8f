#include "support/graphs.hpp"

#include "cuda/check.hpp"
#include "cuda/loop.hpp"

namespace halolink::test {
namespace {

class CudaGraphs final : public Graphs {
 public:
  Graph capture(Stream stream, const std::function<void()>& work) override {
    check_cuda(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal),
               "cudaStreamBeginCapture");
    cudaGraph_t graph = nullptr;
    try {
      work();
    } catch (...) {
      if (cudaStreamEndCapture(stream, &graph) == cudaSuccess) cudaGraphDestroy(graph);
      throw;
    }
    check_cuda(cudaStreamEndCapture(stream, &graph), "cudaStreamEndCapture");
    return {graph, &cudaGraphDestroy};
  }

  bool has_loops() const override { return cuda_has_loops; }

  Graph capture_loop(Stream stream, unsigned* turns, unsigned count,
                     const std::function<void()>& work) override {
    return capture_cuda_loop(stream, turns, count, work);
  }

  void follow(Stream later, Stream earlier) override {
    cudaEvent_t event = nullptr;
    check_cuda(cudaEventCreateWithFlags(&event, cudaEventDisableTiming),
               "cudaEventCreateWithFlags");
    const std::shared_ptr<CUevent_st> owner(event, &cudaEventDestroy);
    check_cuda(cudaEventRecord(event, earlier), "cudaEventRecord");
    check_cuda(cudaStreamWaitEvent(later, event, 0), "cudaStreamWaitEvent");
  }

  std::size_t node_count(const Graph& graph) override {
    std::size_t nodes = 0;
    check_cuda(cudaGraphGetNodes(graph.get(), nullptr, &nodes), "cudaGraphGetNodes");
    return nodes;
  }

  ExecutableGraph instantiate(const Graph& graph) override {
    cudaGraphExec_t executable = nullptr;
    check_cuda(cudaGraphInstantiate(&executable, graph.get(), 0), "cudaGraphInstantiate");
    return {executable, &cudaGraphExecDestroy};
  }

  void launch(const ExecutableGraph& executable, Stream stream) override {
    check_cuda(cudaGraphLaunch(executable.get(), stream), "cudaGraphLaunch");
  }

  void update(const ExecutableGraph& executable, const Graph& graph) override {
    cudaGraphExecUpdateResultInfo info{};
    const cudaError_t status = cudaGraphExecUpdate(executable.get(), graph.get(), &info);
    check_cuda(status, concat("cudaGraphExecUpdate, result ", info.result).c_str());
  }
};

}  // namespace

std::unique_ptr<Graphs> make_cuda_graphs() { return std::make_unique<CudaGraphs>(); }

}  // namespace halolink::test
