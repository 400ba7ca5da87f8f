// The members of `Streams` that capture work into a graph.

#include "core/error.hpp"
#include "simulated/streams.hpp"

namespace halolink::simulated {
namespace {

constexpr const char* legacy_refusal =
    "the legacy stream cannot be used while a per-thread stream is capturing";
constexpr const char* default_stream_refusal = "the null and legacy streams cannot capture";

}  // namespace

void Streams::begin_capture(Stream stream, std::optional<unsigned> loop_count) {
  const std::lock_guard lock(mutex_);
  throw_if_broken();
  State& state = find(stream);
  if (&state == &null_stream_ || &state == &legacy_) {
    fail("simulated device: ", default_stream_refusal);
  }
  if (state.captured.open() != nullptr) fail("simulated device: the stream is already capturing");
  if (loop_count == 0U) fail("simulated device: a loop runs at least once");
  state.captured = {std::make_shared<Capture>(++last_capture_id_, loop_count), {}};
  state.began_capture = true;
}

std::shared_ptr<const Graph> Streams::end_capture(Stream stream) {
  const std::lock_guard lock(mutex_);
  State& state = find_capturing(stream);
  Capture& capture = *state.captured.capture;
  if (!state.began_capture) capture.refuse("a capture must end on the stream that began it");
  state.began_capture = false;
  return capture.end(state.captured.nodes);
}

device::Capture Streams::capture_of(Stream stream) {
  const std::lock_guard lock(mutex_);
  if (stream == legacy_stream()) {
    for (const auto& [thread, state] : per_thread_) {
      if (state.captured.open() != nullptr) fail("simulated device: ", legacy_refusal);
    }
  }
  const Capture* capture = find(stream).captured.open();
  return capture == nullptr ? device::Capture() : capture->id();
}

bool Streams::is_capturing(Stream stream) {
  const std::lock_guard lock(mutex_);
  return find(stream).captured.open() != nullptr;
}

void Streams::forbid_in_capture(Stream stream, const char* action) {
  const std::lock_guard lock(mutex_);
  use_outside_capture(stream, action);
}

std::weak_ptr<void> Streams::graph_lifetime(Stream capturing) {
  const std::lock_guard lock(mutex_);
  return find_capturing(capturing).captured.capture->add_user_object();
}

bool Streams::takes_event_nodes(Stream capturing) {
  const std::lock_guard lock(mutex_);
  return find_capturing(capturing).captured.capture->allows(NodeKind::event_wait);
}

bool Streams::add_event_wait_node(Stream capturing, device::Event event) {
  const std::lock_guard lock(mutex_);
  return add_event_node(capturing, event, NodeKind::event_wait);
}

bool Streams::add_event_record_node(Stream capturing, device::Event event) {
  const std::lock_guard lock(mutex_);
  return add_event_node(capturing, event, NodeKind::event_record);
}

bool Streams::add_event_node(Stream capturing, device::Event event, NodeKind kind) {
  CapturePoint& point = find_capturing(capturing).captured;
  const std::shared_ptr<EventState>& state = find(event);
  if (!point.capture->allows(kind)) return false;
  const std::size_t node = point.capture->add({kind, nullptr, state, point.nodes});
  if (kind == NodeKind::event_wait) point.nodes = {node};
  return true;
}

Streams::State& Streams::use(Stream stream) {
  if (stream != legacy_stream()) return find(stream);
  bool refused = false;
  for (const auto& [thread, state] : per_thread_) {
    if (Capture* capture = state.captured.open()) {
      capture->invalidate(legacy_refusal);
      refused = true;
    }
  }
  if (refused) fail("simulated device: ", legacy_refusal);
  return legacy_;
}

Streams::State& Streams::use_outside_capture(Stream stream, const char* action) {
  State& state = use(stream);
  if (Capture* capture = state.captured.open()) {
    capture->refuse(concat(action, " is not allowed in a capture"));
  }
  return state;
}

Streams::State& Streams::find_capturing(Stream stream) {
  State& state = find(stream);
  if (state.captured.open() == nullptr) fail("simulated device: the stream is not capturing");
  return state;
}

void Streams::wait_in_capture(State& state, const CapturePoint& recorded) {
  Capture* of_stream = state.captured.open();
  Capture* of_event = recorded.open();
  if (of_stream != nullptr && of_stream != of_event) {
    const char* reason = "a capturing stream cannot wait for an event from outside its capture";
    if (of_event != nullptr) of_event->invalidate(reason);
    of_stream->refuse(reason);
  }
  if (of_event == nullptr) fail("simulated device: the event is from a capture that has ended");
  if (&state == &null_stream_ || &state == &legacy_) of_event->refuse(default_stream_refusal);
  of_event->throw_if_invalidated();

  if (of_stream == nullptr) state.captured = {recorded.capture, {}};
  state.captured.nodes.insert(recorded.nodes.begin(), recorded.nodes.end());
}

}  // namespace halolink::simulated
