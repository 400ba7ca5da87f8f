// The members of `Streams` that run graphs. A launch queues every node at once, each behind the
// marks of its dependencies.

#include "core/error.hpp"
#include "simulated/streams.hpp"

#include <utility>

namespace halolink::simulated {

struct Executable {
  std::shared_ptr<const Graph> graph;
  /// See `assign_branches`.
  std::vector<std::size_t> branch_of_node;
  /// By branch, and taken at first use. Branch 0 runs on the queue of the launching stream.
  std::map<std::size_t, Queue*> queues;
  Queue::Mark last_launch;
};

namespace {

/// For each node, the marks outside the graph that it waits for if it is launched now.
std::vector<std::vector<Queue::Mark>> awaited_records(const Graph& graph) {
  std::vector<std::vector<Queue::Mark>> awaited(graph.nodes.size());
  for (std::size_t index = 0; index < graph.nodes.size(); ++index) {
    const Node& node = graph.nodes[index];
    if (node.kind != NodeKind::event_wait && node.kind != NodeKind::event_record) continue;
    const std::shared_ptr<EventState> event = node.event.lock();
    if (!event) fail("simulated device: the event of an event node has been destroyed");
    if (node.kind == NodeKind::event_record) continue;
    if (event->captured.capture) {
      event->captured.capture->refuse("a wait node's event was last recorded in a capture");
    }
    awaited[index] = event->marks;
  }
  return awaited;
}

/// Makes a launch the latest record of its record nodes' events. `done` has a mark for each node.
void record_events(const Graph& graph, const std::vector<Queue::Mark>& done) {
  std::map<std::shared_ptr<EventState>, std::vector<Queue::Mark>> records;
  for (std::size_t index = 0; index < graph.nodes.size(); ++index) {
    const Node& node = graph.nodes[index];
    if (node.kind == NodeKind::event_record) records[node.event.lock()].push_back(done[index]);
  }
  for (auto& [event, marks] : records) *event = {std::move(marks), {}};
}

}  // namespace

std::shared_ptr<Executable> Streams::instantiate(std::shared_ptr<const Graph> graph) {
  std::vector<std::size_t> branches = assign_branches(*graph);
  return {new Executable{std::move(graph), std::move(branches), {}, {}},
          [this](Executable* executable) {
            const std::unique_ptr<Executable> owner(executable);
            const std::lock_guard lock(mutex_);
            for (const auto& [branch, queue] : owner->queues) spare_queues_.push_back(queue);
          }};
}

void Streams::launch(Executable& executable, Stream stream) {
  const std::lock_guard lock(mutex_);
  throw_if_broken();
  State& state = use_outside_capture(stream, "launching a graph");
  const Graph& graph = *executable.graph;
  const std::vector<Marks> awaited = awaited_records(graph);
  const bool serial = one_queue_ || branches_ == Branches::serial ||
                      (branches_ == Branches::by_seed && launch_random_() % 2 == 0);

  Queue::Mark start = push(state, {executable.last_launch}, nullptr);
  Marks done(graph.nodes.size());
  for (unsigned turn = 0; turn < graph.loop_count.value_or(1); ++turn) {
    for (const std::size_t index : random_order(graph, launch_random_)) {
      const Node& node = graph.nodes[index];
      Marks after = awaited[index];
      after.push_back(start);
      for (const std::size_t dependency : node.dependencies) after.push_back(done[dependency]);
      const std::size_t branch = serial ? 0 : executable.branch_of_node[index];
      Queue& queue = branch == 0 ? queue_of(state) : ensure(executable.queues[branch]);
      done[index] = push(queue, std::move(after), node.work);
    }
    // This joins the branches, and keeps the graph's user objects alive until they are done.
    start = push(state, done, [kept = executable.graph] {});
  }
  executable.last_launch = start;
  record_events(graph, done);
}

void Streams::update(Executable& executable, std::shared_ptr<const Graph> graph) {
  const std::lock_guard lock(mutex_);
  if (!have_same_topology(*executable.graph, *graph)) {
    fail("simulated device: an update cannot change a graph's topology");
  }
  executable.graph = std::move(graph);
}

void Streams::run_branches(Branches branches) {
  const std::lock_guard lock(mutex_);
  branches_ = branches;
}

}  // namespace halolink::simulated
