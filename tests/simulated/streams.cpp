#include "simulated/streams.hpp"

#include "core/error.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

namespace halolink::simulated {
namespace {

/// Unlike a `std::thread::id`, never reused.
std::uint64_t thread_number() {
  static std::atomic<std::uint64_t> threads{0};
  thread_local const std::uint64_t number = ++threads;
  return number;
}

}  // namespace

void Streams::seed(std::uint32_t seed) {
  const std::lock_guard lock(mutex_);
  next_seed_ = seed;
  launch_random_.seed(seed);
}

Stream Streams::create() {
  auto state = std::make_unique<State>();
  State* handle = state.get();
  const std::lock_guard lock(mutex_);
  created_.emplace(handle, std::move(state));
  return reinterpret_cast<Stream>(handle);
}

void Streams::destroy(Stream stream) {
  const std::lock_guard lock(mutex_);
  const State& state = find(stream);
  if (created_.count(stream) == 0) fail("simulated device: a default stream cannot be destroyed");
  if (state.began_capture) state.captured.capture->abandon();
  if (state.queue != nullptr) spare_queues_.push_back(state.queue);
  created_.erase(stream);
}

std::uint64_t Streams::id(Stream stream) {
  const std::lock_guard lock(mutex_);
  State& state = use_outside_capture(stream, "asking for a stream's id");
  if (state.id == 0) state.id = ++last_id_;
  return state.id;
}

Queue::Mark Streams::enqueue(Stream stream, std::function<void()> work, NodeKind kind) {
  const std::lock_guard lock(mutex_);
  throw_if_broken();
  State& state = use(stream);
  Capture* capture = state.captured.open();
  if (capture == nullptr) return push(state, {}, std::move(work));
  state.captured.nodes = {capture->add({kind, std::move(work), {}, state.captured.nodes})};
  return {};
}

bool Streams::idle(Stream stream) {
  const std::lock_guard lock(mutex_);
  throw_if_broken();
  return use_outside_capture(stream, "querying a stream").last.reached();
}

void Streams::synchronize(Stream stream) {
  std::unique_lock lock(mutex_);
  const Queue::Mark last = use_outside_capture(stream, "synchronising a stream").last;
  lock.unlock();
  last.await();
  lock.lock();
  throw_if_broken();
}

void Streams::synchronize_all() {
  std::vector<Queue::Mark> ends;
  {
    const std::lock_guard lock(mutex_);
    for (const auto& queue : queues_) ends.push_back(queue->end());
  }
  for (const Queue::Mark& end : ends) end.await();
}

device::Event Streams::create_event() {
  auto state = std::make_shared<EventState>();
  EventState* handle = state.get();
  const std::lock_guard lock(mutex_);
  events_.emplace(handle, std::move(state));
  return reinterpret_cast<device::Event>(handle);
}

void Streams::destroy_event(device::Event event) {
  const std::lock_guard lock(mutex_);
  if (events_.erase(event) == 0) fail("simulated device: ", event, " is not an event");
}

void Streams::record(device::Event event, Stream stream) {
  const std::lock_guard lock(mutex_);
  throw_if_broken();
  EventState& recorded = *find(event);
  State& state = use(stream);
  if (const Capture* capture = state.captured.open()) {
    capture->throw_if_invalidated();
    recorded = {{}, state.captured};
    return;
  }
  // A record is work of its own: it can be late, or stuck behind another stream in a shared queue.
  recorded = {{push(state, {}, nullptr)}, {}};
}

bool Streams::reached(device::Event event) {
  const std::lock_guard lock(mutex_);
  throw_if_broken();
  const EventState& recorded = *find(event);
  if (recorded.captured.capture) {
    recorded.captured.capture->refuse("an event that was recorded in a capture cannot be queried");
  }
  return std::all_of(recorded.marks.begin(), recorded.marks.end(),
                     [](const Queue::Mark& mark) { return mark.reached(); });
}

void Streams::wait(Stream stream, device::Event event) {
  const std::lock_guard lock(mutex_);
  throw_if_broken();
  const EventState& recorded = *find(event);
  State& state = use(stream);
  if (recorded.captured.capture || state.captured.open() != nullptr) {
    wait_in_capture(state, recorded.captured);
  } else {
    push(state, recorded.marks, nullptr);
  }
}

std::size_t Streams::live_streams() {
  const std::lock_guard lock(mutex_);
  return created_.size();
}

std::size_t Streams::live_events() {
  const std::lock_guard lock(mutex_);
  return events_.size();
}

void Streams::share_one_queue(bool share) {
  synchronize_all();
  const std::lock_guard lock(mutex_);
  one_queue_ = share;
}

Streams::State& Streams::find(Stream stream) {
  if (stream == nullptr) return null_stream_;
  if (stream == legacy_stream()) return legacy_;
  if (stream == per_thread_stream()) {
    State& state = per_thread_[thread_number()];
    state.is_per_thread = true;
    return state;
  }
  const auto found = created_.find(stream);
  if (found == created_.end()) fail("simulated device: ", stream, " is not a stream");
  return *found->second;
}

const std::shared_ptr<EventState>& Streams::find(device::Event event) {
  const auto found = events_.find(event);
  if (found == events_.end()) fail("simulated device: ", event, " is not an event");
  return found->second;
}

Queue& Streams::ensure(Queue*& queue) {
  if (queue != nullptr) return *queue;
  const auto spare = std::find_if(spare_queues_.begin(), spare_queues_.end(),
                                  [](Queue* candidate) { return candidate->end().reached(); });
  if (spare == spare_queues_.end()) {
    queue = queues_.emplace_back(std::make_unique<Queue>(next_seed_++)).get();
  } else {
    queue = *spare;
    spare_queues_.erase(spare);
  }
  return *queue;
}

Queue& Streams::queue_of(State& state) {
  return ensure(one_queue_ ? null_stream_.queue : state.queue);
}

Queue::Mark Streams::push(Queue& queue, Marks after, std::function<void()> work) {
  return queue.push([this, after = std::move(after), work = std::move(work)] { run(after, work); });
}

Queue::Mark Streams::push(State& state, Marks after, std::function<void()> work) {
  if (state.is_per_thread) after.push_back(legacy_.last);
  if (&state == &legacy_) {
    for (const auto& [thread, other] : per_thread_) after.push_back(other.last);
  }
  state.last = push(queue_of(state), std::move(after), std::move(work));
  return state.last;
}

void Streams::throw_if_broken() const {
  if (breakage_) fail("earlier work on a stream failed: ", *breakage_);
}

void Streams::run(const Marks& after, const std::function<void()>& work) {
  std::unique_lock lock(mutex_);
  if (breakage_) return;
  lock.unlock();
  try {
    for (const Queue::Mark& mark : after) mark.await();
    if (work) work();
  } catch (const std::exception& error) {
    lock.lock();
    breakage_ = cause_of(error);
  }
}

}  // namespace halolink::simulated
