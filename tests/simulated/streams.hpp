#pragma once

#include "device/device.hpp"
#include "simulated/capture.hpp"
#include "simulated/graph.hpp"
#include "simulated/queue.hpp"

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <random>
#include <string>
#include <vector>

namespace halolink::simulated {

/// `cudaStreamLegacy`. Its work waits for the earlier work on every per-thread stream, and their
/// later work waits for it. Using it while one of them is capturing throws, and invalidates that
/// capture.
inline Stream legacy_stream() { return reinterpret_cast<Stream>(0x1); }
/// `cudaStreamPerThread`, which names a different stream on each thread.
inline Stream per_thread_stream() { return reinterpret_cast<Stream>(0x2); }

/// How a launch runs those nodes of a graph that do not depend on each other.
enum class Branches {
  by_seed,    ///< Each launch draws one of the other two.
  serial,     ///< One at a time in a random order, so a node that waits blocks all others.
  concurrent  ///< Side by side, unless streams share one queue.
};

/// An event's latest record.
struct EventState {
  /// The event is reached when all of these are.
  std::vector<Queue::Mark> marks;
  /// Set in place of `marks` by a record in a capture.
  CapturePoint captured;
};

/// An instantiated graph.
struct Executable;

/// Every stream, event and graph launch of the process. Thread-safe. A stale handle is an `Error`.
///
/// Apart from `legacy_stream`, no stream waits for another unless told to, not even the null
/// stream, so code that passes here does not lean on CUDA's implicit ordering.
///
/// Captures follow the rules of `cudaStreamCaptureModeRelaxed`. A call that a capture forbids
/// throws and invalidates it. Its streams then take no work until it is ended.
class Streams {
 public:
  /// Decides the delays on the queues that are made from now on, and how launches run branches.
  void seed(std::uint32_t seed);

  Stream create();
  /// Returns at once. Queued work still runs. A capture that the stream began ends without a graph.
  void destroy(Stream stream);
  /// Forbidden in a capture, as `cudaStreamGetId` is.
  std::uint64_t id(Stream stream);

  /// If `work` throws, the device is broken for good, as after a fault in a kernel: later work is
  /// dropped, and every call that enqueues or asks about work throws.
  ///
  /// In a capture, `work` becomes a node of that `kind`, and the result has been reached.
  Queue::Mark enqueue(Stream stream, std::function<void()> work, NodeKind kind = NodeKind::kernel);
  /// Forbidden in a capture.
  bool idle(Stream stream);
  /// Forbidden in a capture.
  void synchronize(Stream stream);
  /// Waits for all that is queued on any stream, as `cudaFree` does.
  void synchronize_all();

  device::Event create_event();
  void destroy_event(device::Event event);
  void record(device::Event event, Stream stream);
  /// Forbidden if the latest record was in a capture.
  bool reached(device::Event event);
  /// If the latest record was in a capture, that must still be open, and the stream joins it. A
  /// capturing stream may wait for no other event.
  void wait(Stream stream, device::Event event);

  /// With a `loop_count`, which is at least 1, the graph is a `while` node that runs the captured
  /// work so many times. The null and legacy streams cannot capture.
  void begin_capture(Stream stream, std::optional<unsigned> loop_count = std::nullopt);
  /// Takes the stream that began the capture, and takes all streams out of it. Then throws if the
  /// capture was invalidated, or if `stream` has not waited for the work on the others.
  std::shared_ptr<const Graph> end_capture(Stream stream);
  /// See `device::Device`. For `legacy_stream` it throws while a per-thread stream is capturing,
  /// but leaves that capture valid.
  device::Capture capture_of(Stream stream);
  /// Whether work on this very stream becomes nodes.
  bool is_capturing(Stream stream);
  /// Declares a call that a capture forbids. `action` is as in "querying a stream".
  void forbid_in_capture(Stream stream, const char* action);
  /// See `device::Device`. It is empty for an invalidated capture.
  std::weak_ptr<void> graph_lifetime(Stream capturing);

  /// False in a loop body.
  bool takes_event_nodes(Stream capturing);
  /// Adds a node on which the stream's later nodes depend. It waits for the record of `event` that
  /// is the latest when `launch` is called, so never for a record node of the same launch. In a
  /// loop body it adds nothing and returns false.
  bool add_event_wait_node(Stream capturing, device::Event event);
  /// Adds a node after the stream's nodes so far, on which no later node depends. Each call of
  /// `launch` is a record of `event`, which is reached when all its record nodes in that launch
  /// have run. In a loop body it adds nothing and returns false.
  bool add_event_record_node(Stream capturing, device::Event event);

  /// The result must not outlive this object. Destroying it returns at once, and its launches
  /// still run.
  std::shared_ptr<Executable> instantiate(std::shared_ptr<const Graph> graph);
  /// Runs after the stream's earlier work and the executable's earlier launches. Forbidden in a
  /// capture. Throws if the event of an event node is destroyed.
  void launch(Executable& executable, Stream stream);
  /// Gives later launches the nodes and user objects of `graph`. Throws, and changes nothing, if
  /// the topology differs.
  void update(Executable& executable, std::shared_ptr<const Graph> graph);

  /// Those that have been created and not destroyed.
  std::size_t live_streams();
  std::size_t live_events();

  /// Sends all streams through one queue, like `CUDA_DEVICE_MAX_CONNECTIONS=1`, so that work which
  /// waits holds up every stream. Call it while nothing is being enqueued.
  void share_one_queue(bool share);
  /// Applies to later launches.
  void run_branches(Branches branches);

 private:
  using Marks = std::vector<Queue::Mark>;

  struct State {
    std::uint64_t id = 0;
    Queue* queue = nullptr;  ///< Taken at first use.
    Queue::Mark last;
    CapturePoint captured;
    bool began_capture = false;  ///< Whether it began the capture that it is in.
    bool is_per_thread = false;
  };

  // These need the lock.
  State& find(Stream stream);
  /// `find`, with the check on `legacy_stream`.
  State& use(Stream stream);
  /// `use`, for a call that a capture forbids.
  State& use_outside_capture(Stream stream, const char* action);
  /// `find`, for a call that needs a capture.
  State& find_capturing(Stream stream);
  const std::shared_ptr<EventState>& find(device::Event event);
  void wait_in_capture(State& state, const CapturePoint& recorded);
  bool add_event_node(Stream capturing, device::Event event, NodeKind kind);
  /// Takes a queue if `queue` is null.
  Queue& ensure(Queue*& queue);
  Queue& queue_of(State& state);
  /// Queues `work`, which may be empty, to run once all of `after` are reached.
  Queue::Mark push(Queue& queue, Marks after, std::function<void()> work);
  /// The same on a stream, with the order between the legacy and per-thread streams.
  Queue::Mark push(State& state, Marks after, std::function<void()> work);
  void throw_if_broken() const;

  void run(const Marks& after, const std::function<void()>& work);

  std::mutex mutex_;
  std::uint32_t next_seed_ = 0;
  std::mt19937 launch_random_{next_seed_};
  std::uint64_t last_id_ = 0;
  std::uint64_t last_capture_id_ = 0;
  std::optional<std::string> breakage_;
  bool one_queue_ = false;
  Branches branches_ = Branches::by_seed;
  State null_stream_;
  State legacy_;
  std::map<std::uint64_t, State> per_thread_;
  std::map<const void*, std::unique_ptr<State>> created_;
  std::map<const void*, std::shared_ptr<EventState>> events_;
  std::vector<Queue*> spare_queues_;
  /// Marks point into these, so none goes before the rest of the object.
  std::vector<std::unique_ptr<Queue>> queues_;
};

}  // namespace halolink::simulated
