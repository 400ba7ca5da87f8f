// Nodes that order a simulated graph with work outside it.

#include "simulated/fixture.hpp"
#include "support/errors.hpp"
#include "support/hold.hpp"

namespace halolink::test {

using simulated::Branches;

TEST_CASE("A wait node waits for the record that is the latest at the launch",
          "[simulated][graph][local]") {
  const auto queues = separate_queues(GENERATE(Branches::serial, Branches::concurrent));
  const SharedStream stream = new_stream();
  const SharedStream earlier = new_stream();
  const SharedStream later = new_stream();
  const auto event = new_event();
  const KernelLog log;
  const Replay replay(capture(stream.get(), [&] {
    CHECK(streams().add_event_wait_node(stream.get(), event.get()));
    log.enqueue(stream.get(), 'g');
  }));
  replay.launch(stream.get());
  CHECK(log.letters_after(stream.get()) == "g");

  Hold before_launch(earlier.get());
  const Hold after_launch(later.get());
  log.enqueue(earlier.get(), 'e');
  streams().record(event.get(), earlier.get());
  replay.launch(stream.get());
  streams().record(event.get(), later.get());
  let_other_streams_run();
  before_launch.release();
  CHECK(log.letters_after(stream.get()) == "geg");
  CHECK(after_launch.holding());
}

TEST_CASE("A launch records an event, which is reached when all its record nodes have run",
          "[simulated][graph][local]") {
  const auto queues = separate_queues(Branches::concurrent);
  const SharedStream stream = new_stream();
  const SharedStream branch = new_stream();
  const SharedStream held = new_stream();
  const SharedStream observer = new_stream();
  const auto early = new_event();
  const auto both = new_event();
  const auto gate = new_event();
  const KernelLog log;
  const Replay replay(capture(stream.get(), [&] {
    follow(branch.get(), stream.get());
    streams().add_event_wait_node(branch.get(), gate.get());
    log.enqueue(branch.get(), 'b');
    CHECK(streams().add_event_record_node(branch.get(), both.get()));
    log.enqueue(stream.get(), 'a');
    streams().add_event_record_node(stream.get(), early.get());
    streams().add_event_record_node(stream.get(), both.get());
    follow(stream.get(), branch.get());
  }));
  CHECK(streams().reached(both.get()));

  std::string expected;
  for (int launch = 0; launch < 2; ++launch) {
    Hold hold(held.get());
    streams().record(gate.get(), held.get());
    replay.launch(stream.get());
    streams().wait(observer.get(), early.get());
    CHECK(log.letters_after(observer.get()) == expected + "a");

    streams().wait(observer.get(), both.get());
    log.enqueue(observer.get(), 'c');
    let_other_streams_run();
    CHECK_FALSE(streams().reached(both.get()));
    hold.release();
    expected += "abc";
    CHECK(log.letters_after(observer.get()) == expected);
    CHECK(streams().reached(both.get()));
  }
}

TEST_CASE("No node depends on a record node", "[simulated][graph][local]") {
  const SharedStream stream = new_stream();
  const auto event = new_event();
  streams().begin_capture(stream.get());
  delay(stream.get(), 0);
  streams().add_event_record_node(stream.get(), event.get());
  delay(stream.get(), 0);
  const auto graph = streams().end_capture(stream.get());
  REQUIRE(graph->node_count() == 3);
  CHECK(graph->nodes[1].dependencies == simulated::NodeSet{0});
  CHECK(graph->nodes[2].dependencies == simulated::NodeSet{0});
}

TEST_CASE("Graphs that wait for and record one event run in the order of their launches",
          "[simulated][graph][local]") {
  const auto queues = separate_queues(GENERATE(Branches::serial, Branches::concurrent));
  const SharedStream first = new_stream();
  const SharedStream second = new_stream();
  const auto event = new_event();
  const KernelLog log;
  const auto ordered = [&](char letter) {
    return Replay(capture(first.get(), [&] {
      streams().add_event_wait_node(first.get(), event.get());
      log.enqueue(first.get(), letter);
      streams().add_event_record_node(first.get(), event.get());
    }));
  };
  const Replay a = ordered('a');
  const Replay b = ordered('b');
  Hold hold(first.get());
  for (int round = 0; round < 3; ++round) {
    a.launch(first.get());
    b.launch(second.get());
  }
  let_other_streams_run();
  hold.release();
  CHECK(log.letters_after(second.get()) == "ababab");
}

TEST_CASE("A loop body takes no event nodes, and stays valid", "[simulated][graph][local]") {
  const SharedStream stream = new_stream();
  const auto event = new_event();
  streams().begin_capture(stream.get(), 2);
  CHECK_FALSE(streams().add_event_wait_node(stream.get(), event.get()));
  CHECK_FALSE(streams().add_event_record_node(stream.get(), event.get()));
  CHECK(streams().end_capture(stream.get())->nodes.empty());
}

TEST_CASE("An event node needs a capture, and an event that is usable at the launch",
          "[simulated][graph][local]") {
  const SharedStream stream = new_stream();
  auto event = new_event();
  const auto add_wait = [&] { streams().add_event_wait_node(stream.get(), event.get()); };
  CHECK_THAT(error_of(add_wait), mentions("not capturing"));

  const Replay replay(capture(stream.get(), add_wait));
  capture(stream.get(), [&] { streams().record(event.get(), stream.get()); });
  CHECK_THAT(error_of([&] { replay.launch(stream.get()); }), mentions("recorded in a capture"));
  event.reset();
  CHECK_THAT(error_of([&] { replay.launch(stream.get()); }), mentions("destroyed"));
}

}  // namespace halolink::test
