// The simulated device's null, legacy and per-thread streams.

#include "simulated/fixture.hpp"
#include "support/errors.hpp"
#include "support/hold.hpp"

#include <optional>
#include <thread>

namespace halolink::test {

using simulated::legacy_stream;
using simulated::per_thread_stream;

TEST_CASE("The simulated legacy stream waits for per-thread streams, even of ended threads",
          "[simulated][local]") {
  const auto queues = separate_queues();
  const KernelLog log;
  std::optional<Hold> hold;
  std::thread([&] {
    hold.emplace(per_thread_stream());
    log.enqueue(per_thread_stream(), 't');
  }).join();

  log.enqueue(per_thread_stream(), 'p');
  streams().synchronize(per_thread_stream());
  log.enqueue(legacy_stream(), 'l');
  log.enqueue(nullptr, 'n');
  streams().synchronize(nullptr);
  let_other_streams_run();
  hold->release();
  CHECK(log.letters_after(legacy_stream()) == "pntl");
}

TEST_CASE("Only per-thread streams wait for the simulated legacy stream", "[simulated][local]") {
  const auto queues = separate_queues();
  const SharedStream created = new_stream();
  const KernelLog log;
  Hold hold(legacy_stream());
  log.enqueue(legacy_stream(), 'l');
  log.enqueue(per_thread_stream(), 'p');
  for (Stream stream : {Stream(), created.get()}) {
    log.enqueue(stream, 'o');
    streams().synchronize(stream);
  }
  let_other_streams_run();
  hold.release();
  CHECK(log.letters_after(per_thread_stream()) == "oolp");
}

TEST_CASE("The simulated legacy stream is unusable while a per-thread stream captures",
          "[simulated][graph][local]") {
  const KernelLog log;
  const SharedStream created = new_stream();
  capture(created.get(), [&] { log.enqueue(legacy_stream(), 'a'); });
  capture(per_thread_stream(), [&] {
    CHECK_THAT(error_of([] { streams().capture_of(legacy_stream()); }), mentions("legacy"));
    CHECK(streams().idle(created.get()));
  });

  streams().begin_capture(per_thread_stream());
  std::string error;
  std::thread([&] { error = error_of([&] { log.enqueue(legacy_stream(), 'b'); }); }).join();
  CHECK_THAT(error, mentions("legacy", "capturing"));
  CHECK_THAT(error_of([] { streams().end_capture(per_thread_stream()); }), mentions("invalidated"));

  log.enqueue(legacy_stream(), 'c');
  CHECK(log.letters_after(legacy_stream()) == "ac");
}

}  // namespace halolink::test
