// What the routes hand to MPI, and how much memory they hold for it.

#include "transport/staging.hpp"
#include "reduce/reducer.hpp"
#include "support/block.hpp"
#include "support/mpi_spy.hpp"
#include "support/routes.hpp"
#include "threads/on_threads.hpp"

#include <set>

namespace halolink::test {

TEST_CASE("MPI sees device pointers on gpudirect and on no other route", "[device]") {
  const bool involved = my_rank() == 0 || my_rank() == last_rank();
  const Block out(my_rank() == 0 ? 64 * mib + kib : 8, pattern_for(0));
  const Block in(involved ? 64 * mib : 8);
  std::size_t first_word = 0;
  // By default it sees none on a node, where it would keep each array mapped after it is freed.
  std::vector<RouteMix> mixes = single_routes();
  mixes.push_back(unforced());
  with_each(mixes, [&](const Communicator& comm, const RouteMix& mix) {
    for (const int receiver : {0, last_rank()}) {
      const std::size_t before = device_pointers_given_to_mpi();
      for (const std::size_t bytes : {std::size_t{8}, 64 * kib, 64 * mib}) {
        CAPTURE(receiver, bytes);
        ++first_word;
        Request sending;
        if (my_rank() == 0) sending = comm.isend(out.data() + 8 * first_word, bytes, receiver, 0);
        if (my_rank() == receiver) {
          comm.recv(in.data(), bytes, 0, 0);
          const Pattern expected = pattern_for(0).after(first_word);
          CHECK(backend().mismatches(in.data(), bytes, expected, nullptr) == 0);
        }
        sending.wait();
      }
      const bool direct =
          involved && receiver != 0 && mix.lists[0] == std::vector{Route::gpudirect};
      CHECK((device_pointers_given_to_mpi() > before) == direct);
    }
  });
}

TEST_CASE("Staging stays within its limit, whatever the size and the peers",
          "[ipc][simulated][peers]") {
  const std::optional<std::size_t> staging =
      GENERATE(std::optional(4 * mib), std::optional<std::size_t>());
  const std::size_t limit = staging.value_or(64 * mib);
  const std::size_t bytes = (limit + 8 * mib) / last_rank();
  const Route route = GENERATE(Route::ipc, Route::shared, Route::staged);
  CAPTURE(limit, route);

  // Rank 0 sends more than the limit in all, and receives as much.
  const Block out(bytes, pattern_for(my_rank()));
  std::vector<Block> in;
  while (static_cast<int>(in.size()) < (my_rank() == 0 ? last_rank() : 1)) in.emplace_back(bytes);
  simulated::Memory& memory = simulation().memory();
  Options options = options_for({route});
  options.staging = staging;

  // The reduction's buffers are outside the limit, so they are measured on their own.
  CommContext context(MPI_COMM_WORLD, options);
  const simulated::MemoryUsage bare = memory.usage();
  const reduce::Reducer reducer(context);
  memory.reset_peaks();
  const simulated::MemoryUsage before = memory.usage();
  const std::size_t reduction_on_device = before.device.live - bare.device.live;
  const std::size_t reduction_pinned = before.pinned.live - bare.pinned.live;
  CHECK(reduction_on_device <= 4 * mib);
  CHECK(reduction_pinned <= (rank_count() + 1) * 2 * mib);

  const Communicator comm(MPI_COMM_WORLD, options);
  std::vector<Request> requests;
  const auto peer_for = [](std::size_t index) {
    return my_rank() == 0 ? static_cast<int>(index) + 1 : 0;
  };
  for (std::size_t index = 0; index < in.size(); ++index) {
    requests.push_back(comm.isend(out.data(), bytes, peer_for(index), 0));
    requests.push_back(comm.irecv(in[index].data(), bytes, peer_for(index), 0));
  }
  wait_all(requests);

  for (std::size_t index = 0; index < in.size(); ++index) {
    CHECK(in[index].mismatches(pattern_for(peer_for(index))) == 0);
  }
  const simulated::MemoryUsage after = memory.usage();
  CHECK(after.device.peak - before.device.live <= limit + reduction_on_device);
  // On `shared` a rank also locks its peers' outboxes, which cannot shrink below 2 MiB each.
  const std::size_t least = route == Route::shared ? rank_count() * 2 * mib : 0;
  CHECK(after.pinned.peak - before.pinned.live <= std::max(limit, least) + reduction_pinned);
  barrier();
}

TEST_CASE("Pieces never take the last slots, and a slot is whole once its pieces are back",
          "[local]") {
  std::vector<std::byte> memory(4 * kib);
  transport::SlotPool pool({memory.data(), nullptr, memory.size(), nullptr}, kib, 4);
  CHECK_FALSE(pool.take_piece(kib + 1));
  std::vector<transport::SlotPool::Slot> pieces;
  std::set<std::byte*> places;
  while (const auto piece = pool.take_piece(500)) {
    pieces.push_back(*piece);
    places.insert(piece->data);
  }
  CHECK(pieces.size() == 6);
  CHECK(places.size() == 6);
  REQUIRE(pool.has_slot_for(0));
  CHECK(places.count(pool.take(0).data) == 0);

  pool.give_back(pieces[0]);
  CHECK_FALSE(pool.has_slot_for(1));
  pool.give_back(pieces[1]);
  REQUIRE(pool.has_slot_for(1));
  CHECK(pool.take(1).data == pieces[0].data);
}

TEST_CASE("A communicator gives back all that it took", "[simulated]") {
  const Block out(mib, pattern_for(my_rank()));
  const Block in(mib);
  const auto use_and_drop = [&](const RouteMix& mix) {
    const Communicator comm(MPI_COMM_WORLD, mix.options());
    comm.sendrecv(out.data(), mib, next_rank(), 0, in.data(), mib, previous_rank(), 0);
    barrier();
  };
  for (const RouteMix& mix : cramped_routes()) {
    INFO(mix.name);
    use_and_drop(mix);
    const simulated::MemoryUsage before = simulation().memory().usage();
    use_and_drop(mix);
    // An arena is freed once the last peer has closed its mapping.
    CHECK(eventually([&] {
      const simulated::MemoryUsage after = simulation().memory().usage();
      return after.device.live <= before.device.live && after.pinned.live <= before.pinned.live &&
             after.imports <= before.imports;
    }));
  }
}

}  // namespace halolink::test
