// The collectives of set-up, and how many ranks they talk to.

#include "core/group.hpp"
#include "support/mpi_spy.hpp"
#include "support/routes.hpp"

#include <halolink/halo.hpp>
#include <halolink/index_map.hpp>

#include <cmath>
#include <numeric>

namespace halolink::test {
namespace {

/// Some are empty.
std::vector<int> list_between(int sender, int receiver) {
  std::vector<int> list((3 * sender + receiver) % 5);
  std::iota(list.begin(), list.end(), 1000 * sender + 10 * receiver);
  return list;
}

std::size_t total_of(const std::map<int, std::size_t>& counts) {
  std::size_t total = 0;
  for (const auto& [rank, count] : counts) total += count;
  return total;
}

}  // namespace

TEST_CASE("A group gathers and swaps lists of any length", "[scaling]") {
  const Group group = Group::join(MPI_COMM_WORLD, {}, "test");
  std::vector<std::vector<int>> outgoing;
  std::vector<std::vector<int>> incoming;
  std::vector<std::vector<int>> gathered;
  std::vector<int> ranks;
  for (int rank = 0; rank < rank_count(); ++rank) {
    outgoing.push_back(list_between(my_rank(), rank));
    incoming.push_back(list_between(rank, my_rank()));
    gathered.push_back(list_between(rank, 0));
    ranks.push_back(rank);
  }
  CHECK(group.gather(my_rank()) == ranks);
  CHECK(group.gather_lists(outgoing.front()) == gathered);
  CHECK(group.all_to_all(outgoing) == incoming);
  CHECK(group.greatest(my_rank()) == last_rank());
  using Lists = std::map<int, std::vector<int>>;
  const auto of_neighbours = [](const std::vector<std::vector<int>>& lists) {
    return Lists{{next_rank(), lists[next_rank()]}, {previous_rank(), lists[previous_rank()]}};
  };
  CHECK(group.swap_with(of_neighbours(outgoing)) == of_neighbours(incoming));
}

TEST_CASE("Set-up talks to a rank's neighbours and a logarithm of the others", "[.][scaling]") {
  const auto hops = static_cast<std::size_t>(std::ceil(std::log2(rank_count())));
  constexpr std::size_t in_tree = 9;
  for (const int nodes : {1, rank_count()}) {
    Options options = options_for();
    options.pretend_nodes = nodes;
    options.staging = 64 * kib;
    take_send_counts();
    const Communicator comm(MPI_COMM_WORLD, options);
    const Grid grid = Grid::adopt(comm, {4 * my_rank()}, {4}, {true});
    std::vector<int> owned(100);
    std::iota(owned.begin(), owned.end(), 100 * my_rank());
    const IndexMap map(comm, owned, {100 * next_rank()});
    const bool leads_a_node = nodes == 1 && my_rank() == 0;  // In reductions.
    const std::size_t endpoints = take_send_counts().size();
    if (!leads_a_node) CHECK(endpoints <= 2 * hops + in_tree);

    const Halo halo(grid, {grid.layout<double>(1)});
    const std::map<int, std::size_t> counts = take_send_counts();
    CHECK(counts.size() <= 2 + (nodes == 1 ? hops : 0) + in_tree);
    CHECK(total_of(counts) <= 8 + (nodes == 1 ? 6 * hops : 0) + in_tree);
    barrier();  // A rank that leaves tells its whole node, which would be counted.
  }
}

}  // namespace halolink::test
