#include "core/error.hpp"
#include "simulated/memory.hpp"
#include "simulated/streams.hpp"
#include "support/graphs.hpp"

namespace halolink::test {
namespace {

std::shared_ptr<const simulated::Graph> graph_of(const Graph& handle) {
  return std::reinterpret_pointer_cast<const simulated::Graph>(handle);
}

simulated::Executable& executable_of(const ExecutableGraph& handle) {
  return *reinterpret_cast<simulated::Executable*>(handle.get());
}

class SimulatedGraphs final : public Graphs {
 public:
  explicit SimulatedGraphs(simulated::Streams& streams) : streams_(streams) {}

  Graph capture(Stream stream, const std::function<void()>& work) override {
    streams_.begin_capture(stream);
    return end_capture_after(stream, work);
  }

  bool has_loops() const override { return true; }

  Graph capture_loop(Stream stream, unsigned* turns, unsigned count,
                     const std::function<void()>& work) override {
    streams_.begin_capture(stream, count);
    return end_capture_after(stream, [&] {
      work();
      streams_.enqueue(stream, [turns] { ++*simulated::reach(turns); });
    });
  }

  void follow(Stream later, Stream earlier) override {
    const std::shared_ptr<CUevent_st> event(
        streams_.create_event(), [this](device::Event made) { streams_.destroy_event(made); });
    streams_.record(event.get(), earlier);
    streams_.wait(later, event.get());
  }

  std::size_t node_count(const Graph& graph) override { return graph_of(graph)->node_count(); }

  ExecutableGraph instantiate(const Graph& graph) override {
    return std::reinterpret_pointer_cast<CUgraphExec_st>(streams_.instantiate(graph_of(graph)));
  }
  void launch(const ExecutableGraph& executable, Stream stream) override {
    streams_.launch(executable_of(executable), stream);
  }
  void update(const ExecutableGraph& executable, const Graph& graph) override {
    streams_.update(executable_of(executable), graph_of(graph));
  }

 private:
  Graph end_capture_after(Stream stream, const std::function<void()>& work) {
    try {
      work();
    } catch (...) {
      discard_capture(stream);
      throw;
    }
    return std::reinterpret_pointer_cast<CUgraph_st>(
        std::const_pointer_cast<simulated::Graph>(streams_.end_capture(stream)));
  }

  void discard_capture(Stream stream) {
    try {
      streams_.end_capture(stream);
    } catch (const Error&) {
      return;  // The capture has ended all the same, and the caller reports the first error.
    }
  }

  simulated::Streams& streams_;
};

}  // namespace

std::unique_ptr<Graphs> make_simulated_graphs(simulated::Streams& streams) {
  return std::make_unique<SimulatedGraphs>(streams);
}

}  // namespace halolink::test
