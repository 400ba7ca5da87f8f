// Hidden tests in which the library must end the job. ctest looks for the message.

#include "graphs/graph.hpp"
#include "support/field.hpp"
#include "support/routes.hpp"

#include <unistd.h>

#include <cstdlib>
#include <utility>

namespace halolink::test {
namespace {

constexpr double patience = 2;

/// Collective. Runs `call` on all ranks but rank 1, which never calls again.
template <class Call>
void without_rank_1(Call call) {
  barrier();
  while (my_rank() == 1) pause();
  call();
  FAIL_CHECK("the call returned");
}

Communicator impatient(Route route) {
  Options options = options_for({route});
  options.timeout = patience;
  return Communicator(MPI_COMM_WORLD, options);
}

/// Where the exchange only enqueues, the rank sits in a synchronisation of its own.
void exchange_without_rank_1(Route route) {
  Domain domain = small_domain(impatient(route));
  std::vector<Field> fields{domain.field<double>(1)};
  Halo halo(domain.grid(), layouts_of(fields));
  // Past the wrap of the step counters.
  for (int step = 1; step <= 6; ++step) CHECK(errors_of_exchange(halo, fields, step) == 0);
  without_rank_1([&] {
    halo.exchange(arrays_of(fields));
    backend().synchronize(nullptr);
  });
}

/// Runs `mistake`, and then queues work that must never run, since it could use wrong ghosts.
template <class Mistake>
void stop_after(const Options& options, Mistake mistake) {
  Domain domain = small_domain(Communicator(MPI_COMM_WORLD, options));
  const Field field = domain.field<double>(1);
  Halo halo(domain.grid(), {field.layout(), field.layout()});
  Halo second(domain.grid(), {field.layout()});
  const SharedStream stream = new_stream();
  mistake(halo, second, field.array(), stream.get());
  backend().synchronize(stream.get());
  // The job fails in any case, so this must keep the library's message from being written.
  _exit(EXIT_FAILURE);
}

/// Rank 0 exchanges the first of two like fields, and the others the second.
void exchange_different_fields(const RouteMix& mix) {
  stop_after(mix.options(), [](Halo& halo, Halo& /*second*/, Array array, Stream stream) {
    halo.subset({my_rank() == 0 ? 0 : 1}).exchange({array}, stream);
  });
}

}  // namespace

TEST_CASE("sabotage: stuck-ipc", "[.][peers]") { exchange_without_rank_1(Route::ipc); }
TEST_CASE("sabotage: stuck-shared", "[.][peers]") { exchange_without_rank_1(Route::shared); }
TEST_CASE("sabotage: stuck-staged", "[.][peers]") { exchange_without_rank_1(Route::staged); }

TEST_CASE("sabotage: stuck-recv", "[.][peers]") {
  const Communicator comm = impatient(Route::staged);
  const Block block(mib);
  without_rank_1([&] { comm.recv(block.data(), block.size(), 1, 7); });
}

TEST_CASE("sabotage: stuck-send", "[.][peers]") {
  const Communicator comm = impatient(Route::shared);
  const Block block(mib);
  without_rank_1([&] { comm.send(block.data(), block.size(), 1, 7); });
}

TEST_CASE("sabotage: stuck-set-up", "[.][peers]") {
  const Communicator comm = impatient(Route::staged);
  without_rank_1([&] { Grid(comm, {8}, {true}); });
}

TEST_CASE("sabotage: stuck-set-up-far", "[.][peers]") {
  Options options = options_for({Route::staged});
  // Only a rank that is no neighbour of the missing one has a timeout.
  if (my_rank() == 2) options.timeout = patience;
  const Communicator comm(MPI_COMM_WORLD, options);
  barrier();
  while (my_rank() == last_rank()) pause();
  Grid(comm, {100}, {true});
}

TEST_CASE("sabotage: other-fields", "[.][peers]") { exchange_different_fields(forced(Route::ipc)); }

TEST_CASE("sabotage: other-fields-shared", "[.][peers]") {
  exchange_different_fields(forced(Route::shared));
}

TEST_CASE("sabotage: other-fields-time-sliced", "[.][peers]") {
  simulated::Hardware hardware;
  hardware.side_by_side = false;
  const simulated::ScopedHardware sharing(simulation(), hardware);
  exchange_different_fields(forced(Route::ipc));
}

TEST_CASE("sabotage: other-plans", "[.][peers]") {
  stop_after(options_for({Route::ipc}), [](Halo& halo, Halo& second, Array array, Stream stream) {
    for (const int turn : {0, 1}) {
      turn == my_rank() ? second.exchange({array}, stream) : halo.exchange({array, array}, stream);
    }
  });
}

TEST_CASE("sabotage: plan-dropped", "[.][peers]") {
  stop_after(options_for({Route::ipc}),
             [](Halo& /*halo*/, Halo& second, Array array, Stream stream) {
               if (my_rank() == 0) return second.exchange({array}, stream);
               { const Halo dropped = std::move(second); }
               for (;;) pause();
             });
}

TEST_CASE("sabotage: graph-alone", "[.][peers]") {
  stop_after(options_for({Route::ipc}),
             [](Halo& /*halo*/, Halo& second, Array array, Stream stream) {
               Replay(capture(stream, [&] {
                 second.exchange({array}, stream);
               })).launch(stream, 2 - my_rank());
               if (my_rank() == 0) return;
               { const Halo dropped = std::move(second); }
               for (;;) pause();
             });
}

TEST_CASE("sabotage: launch-within-call", "[.][peers]") {
  stop_after(options_for({Route::ipc}),
             [](Halo& /*halo*/, Halo& second, Array array, Stream stream) {
               const Replay replay(capture(stream, [&] { second.exchange({array}, stream); }));
               second.start({array}, stream);
               replay.launch(stream);
             });
}

TEST_CASE("sabotage: loop-overtaken", "[.][peers]") {
  const SharedStream other = new_stream();
  const Block turns(Bytes(sizeof(unsigned)));
  stop_after(options_for({Route::ipc}),
             [&](Halo& /*halo*/, Halo& second, Array array, Stream stream) {
               const Replay loop(graphs().capture_loop(stream, turns.data<unsigned>(), 3,
                                                       [&] { second.exchange({array}, stream); }));
               delay(my_rank() == 0 ? stream : other.get(), 1000);
               loop.launch(stream);
               second.exchange({array}, other.get());
             });
}

}  // namespace halolink::test
