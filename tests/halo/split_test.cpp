// The automatic split keeps neighbours on one node.

#include "halo/decomposition.hpp"
#include "support/field.hpp"
#include "support/routes.hpp"

namespace halolink::test {
namespace {

halo::Decomposition periodic_cube(std::int64_t side) {
  return {3, {side, side, side, 1}, {true, true, true}, {}};
}

/// The cells on faces between boxes whose ranks are on different nodes, counted from both sides.
std::int64_t cells_crossing(const halo::Decomposition& grid, const std::vector<int>& node_of) {
  std::int64_t cells = 0;
  for (std::size_t a = 0; a < node_of.size(); ++a) {
    for (std::size_t b = 0; b < node_of.size(); ++b) {
      for (int axis = 0; axis < grid.axes && node_of[a] != node_of[b]; ++axis) {
        auto layer = grid.boxes[a];
        layer.low[axis] = layer.high[axis] % grid.cells[axis];
        layer.high[axis] = layer.low[axis] + 1;
        cells += 2 * halo::intersection(layer, grid.boxes[b]).volume();
      }
    }
  }
  return cells;
}

/// For a split that knows of the nodes, and for one that does not.
std::pair<std::int64_t, std::int64_t> crossings(const std::vector<int>& node_of) {
  halo::Decomposition aware = periodic_cube(240);
  halo::Decomposition blind = aware;
  aware.assign(halo::split(aware, node_of, {}));
  blind.boxes = halo::split(blind, std::vector<int>(node_of.size()), {});
  for (int rank = 0; rank < static_cast<int>(node_of.size()); ++rank) {
    halo::require_no_overlap("split", aware, rank);
  }
  halo::require_no_gap(aware);
  return {cells_crossing(aware, node_of), cells_crossing(blind, node_of)};
}

}  // namespace

TEST_CASE("Nodes get compact bricks, however their ranks are numbered", "[local]") {
  constexpr std::int64_t plane = 2 * 240 * 240;
  std::vector<int> in_runs(512);
  std::vector<int> dealt(512);
  for (int rank = 0; rank < 512; ++rank) {
    in_runs[rank] = rank / 8;
    dealt[rank] = rank % 64;
  }
  // Bricks of 2 x 2 x 2 make 4 cuts an axis. Rows or columns of 8 make 8 cuts on two axes.
  CHECK(crossings(in_runs) == std::pair(12 * plane, 16 * plane));
  CHECK(crossings(dealt) == std::pair(12 * plane, 16 * plane));
}

TEST_CASE("Nodes of unequal size are kept together too", "[local]") {
  std::vector<int> node_of(512);
  for (int rank = 0; rank < 512; ++rank) node_of[rank] = rank / 60;
  const auto [aware, blind] = crossings(node_of);
  CHECK(aware < blind);
}

TEST_CASE("Pretend nodes exchange the least surface", "[peers]") {
  if (rank_count() != 4 && rank_count() != 8) return;
  Options options = options_for();
  options.pretend_nodes = 2;
  const Communicator comm(MPI_COMM_WORLD, options);
  // Rank order alone would put the cut between the nodes across axis 1, the longer way.
  Domain domain(comm, {rank_count() * 12, 40}, {false, false});
  const Halo halo(domain.grid(), {domain.grid().layout<double>(1)});
  std::size_t bytes = 0;
  for (const HaloPeer& peer : halo.peers()) {
    if (2 * peer.rank / rank_count() != 2 * my_rank() / rank_count()) bytes += peer.send_bytes;
  }
  // One column of 40 cells each way, and a corner for each of the four ranks along the cut.
  CHECK(sum_over_ranks(bytes) == (2 * 40 + 4) * sizeof(double));
  CHECK(errors_of_new_plan(domain, {domain.field<double>(1)}) == 0);
}

}  // namespace halolink::test
