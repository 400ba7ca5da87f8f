// The simulated device's rules for stream capture.

#include "device/resources.hpp"
#include "simulated/fixture.hpp"
#include "support/errors.hpp"
#include "support/hold.hpp"

#include <functional>
#include <map>
#include <optional>

namespace halolink::test {

TEST_CASE("A simulated capture runs nothing, and spreads through events",
          "[simulated][graph][local]") {
  const auto gpu = simulation().open(0);
  const device::Scope scope(gpu.get());
  const SharedStream origin = new_stream();
  const SharedStream other = new_stream();
  const KernelLog log;

  device::Capture id;
  const Graph graph = capture(origin.get(), [&] {
    id = gpu->capture_of(origin.get());
    log.enqueue(origin.get(), 'a');
    CHECK_FALSE(gpu->capture_of(other.get()));
    follow(other.get(), origin.get());
    log.enqueue(other.get(), 'b');
    follow(origin.get(), other.get());
    log.enqueue(origin.get(), 'c');
    CHECK(gpu->capture_of(other.get()) == id);
  });
  CHECK(id);
  CHECK_FALSE(gpu->capture_of(origin.get()));
  CHECK_FALSE(gpu->capture_of(other.get()));
  capture(origin.get(), [&] { CHECK(gpu->capture_of(origin.get()) != id); });

  CHECK(graphs().node_count(graph) == 3);
  streams().synchronize_all();
  CHECK(log.letters().empty());
  Replay(graph).launch(other.get(), 2);
  CHECK(log.letters_after(other.get()) == "abcabc");
}

TEST_CASE("A simulated capture fails if a stream is not joined", "[simulated][graph][local]") {
  const SharedStream origin = new_stream();
  const SharedStream other = new_stream();
  const KernelLog log;
  streams().begin_capture(origin.get());
  follow(other.get(), origin.get());
  log.enqueue(other.get(), 'a');
  follow(origin.get(), other.get());
  log.enqueue(other.get(), 'b');
  CHECK_THAT(error_of([&] { streams().end_capture(origin.get()); }), mentions("not joined"));
  log.enqueue(other.get(), 'c');
  CHECK(log.letters_after(other.get()) == "c");
}

TEST_CASE("A forbidden call invalidates a simulated capture", "[simulated][graph][local]") {
  const SharedStream owner = new_stream();
  Stream stream = owner.get();
  const SharedStream other = new_stream();
  const Block on_device(8);
  const Block pageable(8, MemoryKind::pageable);
  const Replay replay(capture(stream, [] {}));
  const auto event = new_event();
  const KernelLog log;

  const std::map<std::string, std::function<void()>> calls_by_error = {
      {"querying a stream", [&] { streams().idle(stream); }},
      {"synchronising a stream", [&] { streams().synchronize(stream); }},
      {"a stream's id", [&] { streams().id(stream); }},
      {"launching a graph", [&] { replay.launch(stream); }},
      {"pageable copy", [&] { backend().copy(pageable.data(), on_device.data(), 8, stream); }},
      {"outside its capture", [&] { follow(stream, other.get()); }},
      {"cannot capture", [&] { follow(nullptr, stream); }},
      {"cannot be queried",
       [&] {
         streams().record(event.get(), stream);
         streams().reached(event.get());
       }},
      {"the stream that began it", [&] {
         follow(other.get(), stream);
         streams().end_capture(other.get());
       }}};
  for (const auto& entry : calls_by_error) {
    const std::string& error = entry.first;
    CAPTURE(error);
    streams().begin_capture(stream);
    const device::Capture id = streams().capture_of(stream);
    const std::weak_ptr<void> token = streams().graph_lifetime(stream);
    CHECK_THAT(error_of(std::cref(entry.second)), mentions(error));

    CHECK(streams().capture_of(stream) == id);
    CHECK(streams().graph_lifetime(stream).expired());
    CHECK_THAT(error_of([&] { log.enqueue(stream, 'a'); }), mentions("invalidated", error));
    CHECK_THAT(error_of([&] { streams().end_capture(stream); }), mentions("invalidated", error));
    CHECK_FALSE(streams().capture_of(stream));
    CHECK(token.expired());
  }
  log.enqueue(stream, 'b');
  CHECK(log.letters_after(stream) == "b");
}

TEST_CASE("Simulated captures cannot merge", "[simulated][graph][local]") {
  const SharedStream first = new_stream();
  const SharedStream second = new_stream();
  streams().begin_capture(first.get());
  streams().begin_capture(second.get());
  CHECK_THAT(error_of([&] { follow(first.get(), second.get()); }), mentions("outside its capture"));
  CHECK_THAT(error_of([&] { streams().end_capture(first.get()); }), mentions("invalidated"));
  CHECK_THAT(error_of([&] { streams().end_capture(second.get()); }), mentions("invalidated"));
}

TEST_CASE("An event from an ended capture is of no use until it is recorded again",
          "[simulated][graph][local]") {
  const SharedStream stream = new_stream();
  const auto event = new_event();
  capture(stream.get(), [&] { streams().record(event.get(), stream.get()); });
  CHECK_THAT(error_of([&] { streams().reached(event.get()); }), mentions("cannot be queried"));
  CHECK_THAT(error_of([&] { streams().wait(stream.get(), event.get()); }), mentions("has ended"));
  streams().record(event.get(), stream.get());
  streams().synchronize(stream.get());
  CHECK(streams().reached(event.get()));
}

TEST_CASE("A simulated capture needs a stream that is free to capture",
          "[simulated][graph][local]") {
  for (Stream stream : {Stream(), simulated::legacy_stream()}) {
    CHECK_THAT(error_of([&] { streams().begin_capture(stream); }), mentions("cannot capture"));
  }
  SharedStream origin = new_stream();
  const SharedStream other = new_stream();
  CHECK_THAT(error_of([&] { streams().end_capture(origin.get()); }), mentions("not capturing"));
  streams().begin_capture(origin.get());
  follow(other.get(), origin.get());
  CHECK_THAT(error_of([&] { streams().begin_capture(other.get()); }), mentions("already"));
  origin.reset();
  CHECK_FALSE(streams().capture_of(other.get()));
}

TEST_CASE("A captured copy reads its source at each launch", "[simulated][graph][local]") {
  const SharedStream stream = new_stream();
  Block source(8, pattern_for(1), GENERATE(MemoryKind::pageable, MemoryKind::pinned));
  const Block target(8);
  const Replay replay(capture(
      stream.get(), [&] { backend().copy(target.data(), source.data(), 8, stream.get()); }));
  source.fill(pattern_for(2));
  replay.launch(stream.get());
  streams().synchronize(stream.get());
  CHECK(target.mismatches(pattern_for(2)) == 0);
}

TEST_CASE("A graph's token lasts until its executables are gone and their launches are done",
          "[simulated][graph][local]") {
  const auto queues = separate_queues();
  const auto gpu = simulation().open(0);
  const device::Scope scope(gpu.get());
  const SharedStream stream = new_stream();
  std::weak_ptr<void> token;
  Graph graph = capture(stream.get(), [&] { token = gpu->graph_lifetime(stream.get()); });
  CHECK_FALSE(token.expired());

  std::optional<Replay> first(graph);
  std::optional<Replay> second(graph);
  graph.reset();
  first.reset();
  CHECK_FALSE(token.expired());

  Hold hold(stream.get());
  second->launch(stream.get());
  second.reset();
  CHECK_FALSE(token.expired());
  hold.release();
  streams().synchronize(stream.get());
  CHECK(token.expired());
}

}  // namespace halolink::test
