// For a launch that the MPI itself reports as several nodes: a real one, or MPICH's cliques.
// The library is told nothing of them.

#include "graphs/graph.hpp"
#include "graphs/strip.hpp"
#include "support/field.hpp"
#include "support/routes.hpp"

#include <cstring>
#include <set>

namespace halolink::test {
namespace {

/// Collective. Names each rank's node by the lowest rank on it.
std::vector<int> nodes_by_rank() {
  MPI_Comm node = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  int lowest = my_rank();
  MPI_Bcast(&lowest, 1, MPI_INT, 0, node);
  MPI_Comm_free(&node);
  std::vector<int> nodes(rank_count());
  MPI_Allgather(&lowest, 1, MPI_INT, nodes.data(), 1, MPI_INT, MPI_COMM_WORLD);
  return nodes;
}

void check_messages_to_all(const Communicator& comm) {
  constexpr std::size_t bytes = 300 * kib + 1;
  for (int shift = 1; shift < rank_count(); ++shift) {
    const int to = (my_rank() + shift) % rank_count();
    const int from = (my_rank() + rank_count() - shift) % rank_count();
    const Block out(bytes, pattern_for(my_rank(), to));
    const Block in(bytes, pattern_for(0));
    comm.sendrecv(out.data(), bytes, to, 0, in.data(), bytes, from, 0);
    CHECK(in.mismatches(pattern_for(from, my_rank())) == 0);
  }
}

}  // namespace

TEST_CASE("One plan takes a node's routes within it, and MPI between nodes", "[.][two-nodes]") {
  const std::vector<int> nodes = nodes_by_rank();
  const Route within = backend().has_device() ? Route::ipc : Route::shared;
  for (const Route between : {Route::staged, Route::gpudirect}) {
    if (between == Route::gpudirect && !job().cuda_aware_mpi) continue;
    CAPTURE(between);
    const Communicator comm(MPI_COMM_WORLD, options_for({Route::ipc, Route::shared, between}));
    Domain domain = small_domain(comm);
    std::vector<Field> fields{domain.field<double>(2)};
    Halo halo(domain.grid(), layouts_of(fields));

    std::set<Route> taken;
    for (const auto& peer : halo.peers()) {
      if (peer.rank == my_rank()) continue;
      CAPTURE(peer.rank);
      CHECK(peer.route == (nodes[peer.rank] == nodes[my_rank()] ? within : between));
      taken.insert(peer.route);
    }
    CHECK(sum_over_ranks(taken == std::set{within, between} ? 1 : 0) > 0);

    for (int step = 1; step <= 4; ++step) CHECK(errors_of_exchange(halo, fields, step) == 0);
    check_messages_to_all(comm);
  }
}

TEST_CASE("A graph exchanges and reduces between real nodes", "[.][two-nodes][device][threads]") {
  const SharedStream stream = new_stream();
  const Communicator comm(MPI_COMM_WORLD, options_for());
  const Grid grid = strip_grid(comm, narrow);
  const Strip u(grid, 0);
  Halo halo(grid, {u.layout()});
  const Block steps{Bytes(sizeof(Tally::step))};
  const Replay replay(capture(stream.get(), [&] {
    u.step(halo, stream.get());
    comm.allreduce(&u.rows().tally->step, steps.data<unsigned long long>(), 1, Op::sum,
                   stream.get());
  }));
  replay.launch(stream.get(), 5);
  u.expect_steps(5, stream.get());
  unsigned long long sum = 0;
  std::memcpy(&sum, steps.download().data(), sizeof(sum));
  CHECK(sum == 5ULL * rank_count());
}

}  // namespace halolink::test
