// The C interface: walls, several boxes a rank, and redistribution.

#include "bindings/c_support.hpp"
#include "support/routes.hpp"

#include <array>
#include <numeric>
#include <vector>

namespace halolink::test {

TEST_CASE("C: two boxes a rank get their walls, and are gathered", "[c]") {
  const auto comm = c_communicator();
  const std::int64_t cells = 4 * std::int64_t{rank_count()};
  const std::int64_t first = 4 * std::int64_t{my_rank()};
  const int bounded = 0;
  const std::array<halolink_box, 2> mine{{{{first}, {first + 1}}, {{first + 1}, {first + 4}}}};
  const auto grid = own(halolink_grid_destroy, halolink_grid_adopt_boxes, comm.get(), 1, &cells,
                        mine.data(), 2, &bounded);
  const halolink_box* boxes = nullptr;
  REQUIRE(ask<std::size_t>(halolink_grid_boxes, grid.get(), &boxes) == 2);
  CHECK(boxes[1].high[0] == first + 4);
  const halolink_ghosts one = halolink_ghosts_all(1);
  CHECK(ask<halolink_box>(halolink_grid_interior_of, grid.get(), 1, one).high[0] == 2);
  CHECK(ask<std::size_t>(halolink_grid_boundary_of, grid.get(), 1, one, &boxes) == 2);
  const auto beyond =
      ask<halolink_box>(halolink_grid_beyond_wall, grid.get(), 0, 0, HALOLINK_SIDE_LOW, one);
  CHECK(beyond.high[0] - beyond.low[0] == (my_rank() == 0 ? 1 : 0));

  const auto layout =
      own(halolink_layout_destroy, halolink_grid_layout, grid.get(), HALOLINK_DOUBLE, one);
  CHECK(ask<std::size_t>(halolink_layout_size_of, layout.get(), 1) == 5);
  const double level = 0.25;
  const halolink_wall odd{HALOLINK_WALL_ODD, &level, 0, 0};
  const halolink_wall mirror{HALOLINK_WALL_MIRROR, nullptr, 0, 1};
  CHECK_OK(halolink_layout_set_wall(layout.get(), 0, HALOLINK_SIDE_BOTH, &mirror, 0));
  CHECK_OK(halolink_layout_set_wall(layout.get(), 0, HALOLINK_SIDE_LOW, &odd, 0));
  CHECK(halolink_layout_set_wall(layout.get(), 0, 0, &odd, 0) == HALOLINK_ERROR_ARGUMENT);
  halolink_layout* const field = layout.get();
  const auto halo =
      own(halolink_halo_destroy, halolink_halo_create, grid.get(), &field, 1, nullptr);
  halolink_type type = 0;
  CHECK(ask<std::size_t>(halolink_halo_field, halo.get(), 1, &type) == 5);

  const auto at = static_cast<double>(first);  // Cell i holds i + 1.
  std::vector<double> left{-1, at + 1, -1};
  std::vector<double> right{-1, at + 2, at + 3, at + 4, -1};
  const std::array<void*, 2> arrays{left.data(), right.data()};
  CHECK_OK(halolink_halo_exchange(halo.get(), arrays.data(), 2, nullptr));
  CHECK(left == std::vector<double>{my_rank() == 0 ? -0.5 : at, at + 1, at + 2});
  CHECK(right.front() == at + 1);
  CHECK(right.back() == (first + 4 == cells ? at + 3 : at + 5));

  const halolink_box all{{0}, {cells}};
  const std::size_t count = my_rank() == 0 ? 1 : 0;
  const auto root = own(halolink_grid_destroy, halolink_grid_adopt_boxes, comm.get(), 1, &cells,
                        &all, count, &bounded);
  const auto dense = own(halolink_layout_destroy, halolink_grid_layout, root.get(), HALOLINK_DOUBLE,
                         halolink_ghosts_all(0));
  const std::int64_t stride = 1;
  CHECK_OK(halolink_layout_set_shape(dense.get(), 1, &cells, &stride));
  const auto plan = own(halolink_redistribution_destroy, halolink_redistribution_create, grid.get(),
                        layout.get(), root.get(), dense.get(), HALOLINK_MEMORY_AUTO);
  std::vector<double> whole(count * cells);
  void* const target = whole.data();
  CHECK_OK(halolink_redistribution_copy(plan.get(), arrays.data(), 2, &target, count, nullptr));
  std::vector<double> expected(whole.size());
  std::iota(expected.begin(), expected.end(), 1);
  CHECK(whole == expected);
  CHECK(ask<std::size_t>(halolink_redistribution_source, plan.get(), 0, &type) == 3);
  const halolink_halo_peer* peers = nullptr;
  REQUIRE(ask<std::size_t>(halolink_redistribution_peers, plan.get(), &peers) >= 1);
  CHECK(peers[0].send_bytes == 4 * sizeof(double));
}

}  // namespace halolink::test
