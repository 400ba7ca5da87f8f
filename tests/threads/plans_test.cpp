// A process's plan calls come from one thread at a time, which may be any.

#include "core/threads.hpp"
#include "support/routes.hpp"
#include "threads/on_threads.hpp"
#include "threads/workloads.hpp"

#include <optional>

namespace halolink::test {

TEST_CASE("A plan made on one thread runs on a new thread that has made no CUDA call",
          "[threads]") {
  const SharedStream own_stream = new_stream();
  with_each(single_routes(), [&](const Communicator& comm) {
    for (Stream stream : {own_stream.get(), Stream{}}) {
      Line line(comm, stream);
      line.load(1);
      on_new_thread([&] { line.exchange(); }).get();
      CHECK(line.wrong_ghosts(1) == 0);

      line.load(2);
      on_new_thread([&] { line.start(); }).get();
      on_new_thread([&] { line.finish(); }).get();
      CHECK(line.wrong_ghosts(2) == 0);
    }
  });
}

TEST_CASE("A plan runs beside other threads' messages", "[threads]") {
  const std::vector<SharedStream> streams = new_streams(thread_count);
  with_each(cramped_routes(), [&](const Communicator& comm) {
    Line line(comm, streams[0].get());
    CHECK(errors_on_threads([&](int thread) {
            if (thread > 0)
              return RingMessages(comm, thread, streams[thread].get()).errors_of_rounds(3);
            std::size_t errors = 0;
            for (int step = 1; step <= 6; ++step) errors += line.errors_of_exchange(step);
            return errors;
          }) == 0);
  });
}

TEST_CASE("The threads of halolink, MPI and CUDA are told from the application's", "[.][census]") {
  const SharedStream stream = new_stream();
  Line line(communicator_for(unforced()), stream.get());
  CHECK(line.errors_of_exchange(1) == 0);
  CHECK_FALSE(has_other_application_threads());
  std::promise<void> release;
  auto other = on_new_thread([released = release.get_future()] { released.wait(); });
  CHECK(has_other_application_threads());
  release.set_value();
  other.get();
  CHECK(eventually([] { return !has_other_application_threads(); }));
}

TEST_CASE("A collective call holds up no message that a peer needs from another thread",
          "[threads][device][peers]") {
  std::optional<simulated::ScopedHardware> one_queue;
  if (job().simulation != nullptr) {
    simulated::Hardware hardware = simulation().hardware();
    hardware.one_queue = true;
    one_queue.emplace(simulation(), hardware);
  }
  const std::vector<SharedStream> streams = new_streams(2);
  with_each({unforced(), forced(Route::shared)}, [&](const Communicator& comm) {
    Line line(comm, streams[0].get());
    Buffer<std::byte> message(comm, 64 * kib);
    Buffer<double> sum(comm, 1);
    for (const bool reduces : {false, true}) {
      line.load(1);
      // The thread first touches halolink and CUDA when rank 0 is long in its call.
      auto sender = on_new_thread([&] {
        if (my_rank() != 0) return;
        std::this_thread::sleep_for(std::chrono::milliseconds(50));
        fill(message, pattern_for(reduces), streams[1].get());
        comm.send(message.data(), message.size(), 1, 0, streams[1].get());
      });
      if (my_rank() == 1) {
        comm.recv(message.data(), message.size(), 0, 0, streams[1].get());
        CHECK(mismatches(message, pattern_for(reduces), streams[1].get()) == 0);
      }
      if (reduces) comm.allreduce(sum.data(), sum.data(), 1, Op::max, streams[0].get());
      line.exchange();
      CHECK(line.wrong_ghosts(1) == 0);
      sender.get();
    }
  });
}

TEST_CASE("A plan is dropped on one thread while another runs and makes plans", "[threads]") {
  const SharedStream stream = new_stream();
  with_each({unforced(), forced(Route::staged)}, [&](const Communicator& comm) {
    std::optional<Line> dropped(std::in_place, comm, stream.get());
    Line kept(comm, stream.get());
    CHECK(dropped->errors_of_exchange(1) == 0);
    auto dropper = on_new_thread([&] { dropped.reset(); });
    CHECK(kept.errors_of_exchange(2) == 0);
    CHECK(Line(comm, stream.get()).errors_of_exchange(3) == 0);
    dropper.get();
  });
}

}  // namespace halolink::test
