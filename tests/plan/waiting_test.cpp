// Who waits for whom. A call that waits where it must not ends in the watchdog, or outlasts a
// `Hold`.

#include "support/field.hpp"
#include "support/hold.hpp"
#include "support/routes.hpp"

#include <chrono>
#include <stdexcept>
#include <thread>
#include <utility>

namespace halolink::test {

TEST_CASE("On a node an exchange waits not for its stream, and with a helper thread for no peer",
          "[device]") {
  const SharedStream stream = new_stream();
  with_each(all_mixes(), [&](const Communicator& comm, const RouteMix& mix) {
    if (!mix.only_enqueues()) return;
    Domain domain = small_domain(comm);
    const Field field = domain.field<double>(1);
    Halo halo(domain.grid(), {field.layout()});
    const auto run_steps = [&] {
      halo.exchange({field.array()}, stream.get());
      halo.start({field.array()}, stream.get());
      halo.finish();
      halo.exchange({field.array()}, stream.get());
    };

    const bool runs_ahead = hosts_run_ahead();
    std::optional<Hold> hold;
    if (my_rank() == 0) {
      hold.emplace(stream.get());
      run_steps();
      CHECK(hold->holding());
      hold->release();
    }
    if (runs_ahead) barrier();
    if (my_rank() != 0) run_steps();
    backend().synchronize(stream.get());
    CHECK(field.errors(0) == 0);
  });
}

TEST_CASE("On every route start waits neither for its stream nor for a peer", "[device]") {
  const SharedStream stream = new_stream();
  with_each(all_mixes(), [&](const Communicator& comm) {
    Domain domain = small_domain(comm);
    const Field field = domain.field<double>(1);
    Halo halo(domain.grid(), {field.layout()});

    std::optional<Hold> hold;
    if (my_rank() == 0) {
      hold.emplace(stream.get());
      halo.start({field.array()}, stream.get());
      CHECK(hold->holding());
      hold->release();
    }
    barrier();
    if (my_rank() != 0) halo.start({field.array()}, stream.get());
    halo.finish();
    backend().synchronize(stream.get());
    CHECK(field.errors(0) == 0);
  });
}

TEST_CASE("finish drives MPI while the stream runs what came after start", "[simulated][peers]") {
  const simulated::ScopedHardware separate_queues(simulation(), with_separate_queues());
  const SharedStream stream = new_stream();
  with_each({forced(Route::gpudirect), forced(Route::staged)}, [&](const Communicator& comm) {
    Domain domain = small_domain(comm);
    const Field field = domain.field<double>(1);
    Halo halo(domain.grid(), {field.layout()});
    halo.start({field.array()}, stream.get());
    Hold interior_work(stream.get());
    halo.finish();
    CHECK(interior_work.holding());
    interior_work.release();
    backend().synchronize(stream.get());
    CHECK(field.errors(0) == 0);
  });
}

TEST_CASE("Once exchange has returned, no peer needs this rank again", "[peers]") {
  with_each(all_mixes(), [](const Communicator& comm) {
    const std::vector<bool> periodic = {false, true};
    Domain domain(Grid::adopt(comm, {0, my_rank()}, {5'000, 1}, periodic), periodic);
    const Field field = domain.field<double>(1);
    Halo halo(domain.grid(), {field.layout()});
    delay(nullptr, 1);
    halo.exchange({field.array()});
    if (my_rank() != 0) backend().synchronize(nullptr);
    barrier();
    backend().synchronize(nullptr);
    CHECK(field.errors(0) == 0);
  });
}

TEST_CASE("An exchange advances a receive that its peer is blocked on", "[peers]") {
  Block message(4 * mib);
  with_each(all_mixes(), [&](const Communicator& comm) {
    Domain domain = small_domain(comm);
    const Field field = domain.field<double>(1);
    Halo halo(domain.grid(), {field.layout()});
    if (my_rank() < 2) message.fill(pattern_for(my_rank()));

    Request receiving;
    if (my_rank() == 0) receiving = comm.irecv(message.data(), message.size(), 1, 0);
    if (my_rank() == 1) {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));  // Rank 0 is in the exchange.
      comm.send(message.data(), message.size(), 0, 0);
    }
    halo.exchange({field.array()});
    receiving.wait();
    backend().synchronize(nullptr);
    CHECK(field.errors(0) == 0);
    if (my_rank() == 0) CHECK(message.mismatches(pattern_for(1)) == 0);
  });
}

TEST_CASE("An exchange lets the application's own MPI_Isend through", "[peers]") {
  // Where the ranks cannot read each other's memory, this needs its sender's calls to the end.
  std::vector<double> particles(128 * kib, my_rank());
  const auto count = static_cast<int>(particles.size());
  with_each(all_mixes(), [&](const Communicator& comm) {
    Domain domain = small_domain(comm);
    const Field field = domain.field<double>(1);
    Halo halo(domain.grid(), {field.layout()});
    for (const bool in_halves : {false, true}) {
      MPI_Request sending = MPI_REQUEST_NULL;
      if (my_rank() == 0) {
        MPI_Issend(particles.data(), count, MPI_DOUBLE, 1, 7, MPI_COMM_WORLD, &sending);
      } else if (my_rank() == 1) {
        particles.back() = 1;
        MPI_Recv(particles.data(), count, MPI_DOUBLE, 0, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        CHECK(particles.back() == 0);
      }
      if (in_halves) {
        halo.start({field.array()});
        halo.finish();
      } else {
        halo.exchange({field.array()});
      }
      backend().synchronize(nullptr);
      MPI_Wait(&sending, MPI_STATUS_IGNORE);
      CHECK(field.errors(0) == 0);
    }
  });
}

TEST_CASE("An exchange lets an MPI_Isend through to a neighbour's neighbour", "[peers]") {
  if (rank_count() < 3) return;
  constexpr std::int64_t width = 20'000;  // Enough to be exchanged in place, if attached.
  std::vector<double> particles(128 * kib, my_rank());
  const auto count = static_cast<int>(particles.size());
  with_each(single_routes(), [&](const Communicator& comm) {
    const std::vector<bool> open = {false, false};
    Domain chain(Grid::adopt(comm, {0, 2 * comm.rank()}, {width, 2}, open), open);
    const Field field = chain.field<double>(1);
    Halo halo(chain.grid(), {field.layout()});
    for (const bool is_attached : {false, true}) {
      if (is_attached) halo.attach({field.array()});
      MPI_Request sending = MPI_REQUEST_NULL;
      if (my_rank() == 0) {
        MPI_Issend(particles.data(), count, MPI_DOUBLE, 2, 7, MPI_COMM_WORLD, &sending);
      } else if (my_rank() == 2) {
        // Rank 0 has met rank 1 by then, and would have left MPI if that were enough.
        std::this_thread::sleep_for(std::chrono::milliseconds(30));
        MPI_Recv(particles.data(), count, MPI_DOUBLE, 0, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      }
      halo.exchange({field.array()});
      backend().synchronize(nullptr);
      MPI_Wait(&sending, MPI_STATUS_IGNORE);
      CHECK(field.errors(0) == 0);
    }
  });
}

TEST_CASE("Streams wait for peers only on a node, and only if allowed", "[simulated][peers]") {
  with_each(all_mixes(), [](const Communicator& comm, const RouteMix& mix) {
    Domain domain = small_domain(comm);
    const std::size_t before = simulation().peer_waits();
    CHECK(errors_of_new_plan(domain, {domain.field<double>(1)}) == 0);
    if (mix.only_enqueues()) CHECK(simulation().peer_waits() > before);
    if (!mix.stream_waits) CHECK(simulation().peer_waits() == before);
  });
}

TEST_CASE("An exchange waits for no stream but its own", "[simulated]") {
  const simulated::ScopedHardware separate_queues(simulation(), with_separate_queues());
  const SharedStream unrelated = new_stream();
  with_each(single_routes(), [&](const Communicator& comm) {
    Domain domain = small_domain(comm);
    std::vector<Field> fields = {domain.field<double>(1)};
    Halo halo(domain.grid(), layouts_of(fields));
    const Hold hold(unrelated.get());
    CHECK(errors_of_exchange(halo, fields, 1) == 0);
    CHECK(hold.holding());
  });
}

TEST_CASE("A dropped plan's work completes, and does not disturb the next plan") {
  with_each(all_mixes(), [](const Communicator& comm) {
    Domain domain = small_domain(comm);
    const std::vector<Field> fields = {domain.field<double>(1), domain.field<double>(1),
                                       domain.field<double>(1)};
    for (const Field& field : fields) {
      Halo halo(domain.grid(), {field.layout()});
      halo.start({field.array()});
      if (my_rank() == last_rank()) delay(nullptr, 2);
      halo.finish();
    }
    backend().synchronize(nullptr);
    for (const Field& field : fields) CHECK(field.errors(0) == 0);
  });
}

TEST_CASE("Dropping a plan is local", "[peers]") {
  with_each(single_routes(), [](const Communicator& comm) {
    Domain domain = small_domain(comm);
    std::vector<Field> fields = {domain.field<double>(1)};
    std::optional<Halo> halo(std::in_place, domain.grid(), layouts_of(fields));
    CHECK(errors_of_exchange(*halo, fields, 1) == 0);
    if (my_rank() == 0) halo.reset();
    barrier();
  });
}

TEST_CASE("While an exception unwinds, a started plan waits for no peer", "[peers]") {
  const Route route = GENERATE(Route::shared, Route::staged);
  CAPTURE(route);
  const Communicator comm(MPI_COMM_WORLD, options_for({route}));
  Domain domain = small_domain(comm);
  const Field field = domain.field<double>(1);
  Halo halo(domain.grid(), {field.layout()});
  if (my_rank() == 0) {
    const auto fail_mid_exchange = [&] {
      Halo doomed = std::move(halo);
      doomed.start({field.array()});
      throw std::domain_error("the application's own");
    };
    CHECK_THROWS_AS(fail_mid_exchange(), std::domain_error);
    backend().synchronize(nullptr);
  }
  barrier();
}

TEST_CASE("A pending host receive from a device array outlasts an exchange", "[device][peers]") {
  const Block on_device(mib, pattern_for(1));
  Block on_host(mib, MemoryKind::pageable);
  with_each(all_mixes(), [&](const Communicator& comm) {
    Domain domain = small_domain(comm);
    std::vector<Field> fields{domain.field<double>(1)};
    Halo halo(domain.grid(), layouts_of(fields));
    on_host.fill(pattern_for(2));
    Request receiving;
    if (my_rank() == 0) receiving = comm.irecv(on_host.data(), mib, 1, 0);
    if (my_rank() == 1) comm.send(on_device.data(), mib, 0, 0);
    halo.exchange(arrays_of(fields));
    receiving.wait();
    backend().synchronize(nullptr);
    CHECK(fields[0].errors(0) == 0);
    if (my_rank() == 0) CHECK(on_host.mismatches(pattern_for(1)) == 0);
  });
}

}  // namespace halolink::test
