// A rank that has left is not waited for, and what it left behind reaches nobody else.

#include "disagreements/ways.hpp"
#include "support/warnings.hpp"
#include "threads/on_threads.hpp"

#include <sys/mman.h>

#include <array>
#include <future>
#include <memory>
#include <optional>

namespace halolink::test {
namespace {

/// Collective. Building a communicator makes the library collect what came for dropped ones.
void collect_unreceived_messages() {
  barrier();
  Communicator(MPI_COMM_WORLD, host_plans_on(Route::staged).options);
}

}  // namespace

TEST_CASE("A peer that has dropped its plan is named, once it is needed",
          "[disagreements][peers]") {
  with_a_pair(ways_of_waiting(), [](const Communicator& comm, const Way& way) {
    Domain domain = ring_of_rows(comm);
    std::vector<Field> fields{domain.field<double>(1, {way.memory})};
    Halo halo(domain.grid(), layouts_of(fields));
    if (my_rank() == 1) {
      halo.start(arrays_of(fields));  // It still owes this step.
      const Halo dropped = std::move(halo);
      return;
    }
    CHECK(errors_of_exchange(halo, fields, 0) == 0);
    CHECK_THAT(error_of([&] { halo.exchange(arrays_of(fields)); }),
               mentions("exchange of plan 0", "rank 1, which has left", "dropped the plan"));
  });
}

TEST_CASE("MPI reads no array after its exchange has thrown", "[disagreements][peers]") {
  const bool peer_leaves = GENERATE(false, true);
  CAPTURE(peer_leaves);
  with_a_pair({host_plans_on(Route::staged)}, [&](const Communicator& comm, const Way& /*way*/) {
    constexpr std::size_t entries = 32 * kib;
    const IndexMap map = IndexMap::adopt(
        comm, 2 * entries,
        {{other_rank(), Entries::range(0, entries), Entries::range(entries, entries)}});
    constexpr std::size_t bytes = 2 * entries * sizeof(double);
    const auto unmap = [](void* pages) { munmap(pages, bytes); };
    const std::unique_ptr<void, decltype(unmap)> array(
        mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), unmap);
    if (const Halo halo(map, {map.layout<double>(), map.layout<double>()});
        !peer_leaves || my_rank() == 0) {
      auto* const values = static_cast<double*>(array.get());
      CHECK_THAT(error_of([&] { halo.subset({my_rank()}).exchange({values}); }),
                 mentions(peer_leaves ? "rank 1, which has left" : "met another call"));
      REQUIRE(mprotect(values, bytes, PROT_NONE) == 0);
    }
    // These take whatever the plan has left behind.
    for (int call = 0; call < 20; ++call) CHECK_NOTHROW(Grid(comm, {8}, {true}));
  });
}

TEST_CASE("A dropped plan's message never reaches the next plan", "[disagreements][peers]") {
  std::vector<RouteMix> mixes = single_routes();
  mixes.push_back({"default routes on two nodes", {{}}, 2});
  with_each(mixes, [](const Communicator& comm) {
    for (const std::int64_t width : {8, 5000}) {
      Domain domain = ring_of_rows(comm, width);
      Field stale = domain.field<double>(1);
      stale.load(99);
      for (int round = 0; round < 3; ++round) {
        if (Halo dropped(domain.grid(), {stale.layout()}); my_rank() == 0) {
          dropped.start({stale.array()});
        }
        CHECK(errors_of_new_plan(domain, {domain.field<double>(1)}) == 0);
      }
    }
  });
}

TEST_CASE("A peer that has dropped its Communicator is named by every kind of wait",
          "[disagreements][peers]") {
  with_a_pair(ways_of_waiting(), [](const Communicator& comm, const Way& way) {
    int word = 5;
    if (my_rank() == 1) return comm.send(&word, 1, 0, 3);
    const auto has_left = mentions("rank 1, which has left", "dropped its Communicator");
    const Block array(mib, way.memory);
    CHECK_THAT(error_of([&] { comm.recv(&word, 1, 1, 0); }), has_left);
    CHECK_THAT(error_of([&] { comm.probe(1, 0); }), has_left);
    CHECK_THAT(error_of([&] {
                 Request request = comm.irecv(&word, 1, 1, 0);
                 while (!request.test()) continue;
               }),
               has_left);
    CHECK_THAT(error_of([&] {
                 std::vector<Request> requests;
                 requests.push_back(comm.irecv(array.data(), mib, 1, 0));
                 wait_any(requests);
               }),
               has_left);
    CHECK_THAT(error_of([&] { Grid(comm, {8}, {true}); }), has_left);
    CHECK_THAT(error_of([&] { Grid(comm, {8}, {true}); }), mentions("given up", "has left"));
    // What it sent before it left still arrives.
    word = 0;
    comm.recv(&word, 1, 1, 3);
    CHECK(word == 5);
  });
}

TEST_CASE("A send to a rank that has left fails", "[disagreements][peers]") {
  const Warnings warnings;
  with_a_pair(ways_of_waiting(), [](const Communicator& comm, const Way& way) {
    if (my_rank() == 1) return;
    const Block array(mib, way.memory);
    CHECK_THAT(error_of([&] { comm.send(array.data(), mib, 1, 0); }),
               mentions("a send", "rank 1, which has left"));
  });
  collect_unreceived_messages();
}

// MPI may give a new communicator the context of a freed one, with its unreceived messages.
TEST_CASE("A message that was never received reaches no later communicator",
          "[disagreements][peers]") {
  const Options options = host_plans_on(Route::staged).options;
  const Warnings warnings;
  constexpr int rounds = 6;
  for (int round = 0; round < rounds; ++round) {
    std::optional<Communicator> comm(std::in_place, MPI_COMM_WORLD, options);
    int heard = -1;
    comm->sendrecv(&round, 1, next_rank(), 5, &heard, 1, previous_rank(), 5);
    CHECK(heard == round);
    if (my_rank() == 0) comm.reset();
    barrier();
    for (int i = 0; i < 3 && my_rank() == 1; ++i) comm->send(&heard, 1, 0, 5);
    comm.reset();

    std::array<MPI_Comm, 3> own{};
    for (MPI_Comm& copy : own) MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    barrier();
    for (MPI_Comm& copy : own) {
      int found = 0;
      MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, copy, &found, MPI_STATUS_IGNORE);
      CHECK(found == 0);
      MPI_Comm_free(&copy);
    }
  }
  collect_unreceived_messages();
  if (my_rank() == 0) CHECK(warnings.count("from rank 1 was never received") == rounds);
}

TEST_CASE("A wildcard receive fails once all other ranks have left", "[.][hopeless][peers][tree]") {
  if (has_helper_thread()) return;
  Options options = host_plans_on(Route::staged).options;
  options.pretend_nodes = rank_count();
  std::optional<Communicator> comm(std::in_place, MPI_COMM_WORLD, options);
  // In a large job most ranks tell the last one only when it asks, which they hear in this wait.
  const Communicator& lasting = communicator_for(unforced());
  int word = 0;
  if (my_rank() == last_rank()) {
    CHECK_THAT(error_of([&] { comm->recv(&word, 1, MPI_ANY_SOURCE, 0); }),
               mentions("all others have left"));
  }
  comm.reset();
  Grid(lasting, {100}, {true});
}

TEST_CASE("Where threads may send, a wildcard receive only says that all other ranks have left",
          "[.][hopeless][peers][tree]") {
  if (!has_helper_thread()) return;
  Options options = host_plans_on(Route::staged).options;
  options.pretend_nodes = rank_count();
  std::optional<Communicator> comm(std::in_place, MPI_COMM_WORLD, options);
  if (my_rank() == last_rank()) {
    const Warnings warnings;
    const auto has_warned = [&] { return warnings.count("all others have left") == 1; };
    std::future<void> sending = std::async(std::launch::async, [&] {
      const int word = eventually(has_warned) ? 1 : 2;
      comm->send(&word, 1, last_rank(), 0);
    });
    int word = 0;
    comm->recv(&word, 1, MPI_ANY_SOURCE, 0);
    sending.get();
    CHECK(word == 1);
  }
  comm.reset();
  barrier();  // The ranks that are asked answer from their helper threads.
}

TEST_CASE("Set-up fails on all ranks when one has left", "[.][hopeless][peers][tree]") {
  std::optional<Communicator> comm(std::in_place, MPI_COMM_WORLD, options_for());
  if (my_rank() == last_rank()) {
    comm.reset();
  } else {
    CHECK_THAT(error_of([&] { Grid(*comm, {100}, {true}); }),
               mentions(concat("rank ", last_rank(), ", which has left")));
  }
  barrier();
}

}  // namespace halolink::test
