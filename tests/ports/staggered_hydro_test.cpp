// The shape of CloverLeaf: 15 fields in four centrings, on several tiles a rank, indexed from 1 and
// allocated with two ghosts. Each call picks some fields and a depth. The walls reflect, and shared
// planes are left alone. The port is `plan_for`: it has no loop over ghosts.

#include "support/patch.hpp"
#include "support/routes.hpp"

#include <array>

namespace halolink::test {
namespace {

using Pair = std::array<int, 2>;

struct Quantity {
  Pair nodes;
  /// The axis along which it points, and at whose walls it therefore changes its sign.
  std::optional<int> direction = std::nullopt;

  /// A flux is mirrored in the first cell along the other axis, and not in the wall.
  int shift(int axis) const { return nodes[0] != nodes[1] && nodes[axis] == 0 ? 1 : 0; }
};

constexpr Pair cells{25, 13};
constexpr Quantity scalar{{0, 0}};
constexpr Quantity x_velocity{{1, 1}, 0};
constexpr Quantity y_velocity{{1, 1}, 1};
constexpr Quantity x_flux{{1, 0}, 0};
constexpr Quantity y_flux{{0, 1}, 1};
constexpr std::array quantities{scalar,     scalar, scalar,     scalar,     scalar,
                                scalar,     scalar, x_velocity, x_velocity, y_velocity,
                                y_velocity, x_flux, y_flux,     x_flux,     y_flux};

/// This rank's part of the mesh, cut into three tiles.
std::vector<Box> own_tiles() {
  Pair chunks{};
  MPI_Dims_create(rank_count(), 2, chunks.data());
  const Pair at{my_rank() % chunks[0], my_rank() / chunks[0]};
  std::vector<Box> tiles;
  for (int tile = 3 * at[0]; tile < 3 * at[0] + 3; ++tile) {
    tiles.push_back(
        {{cells[0] * tile / (3 * chunks[0]), cells[1] * at[1] / chunks[1]},
         {cells[0] * (tile + 1) / (3 * chunks[0]), cells[1] * (at[1] + 1) / chunks[1]}});
  }
  return tiles;
}

Halo plan_for(const Communicator& comm, const std::vector<Box>& tiles) {
  const Grid grid = Grid::adopt_boxes(comm, cells, tiles, {false, false});
  std::vector<Layout> layouts;
  for (const Quantity& quantity : quantities) {
    Layout layout = grid.layout<double>(2).on_nodes(quantity.nodes);
    for (const int axis : {0, 1}) {
      const Wall wall = quantity.direction == axis ? Wall::odd() : Wall::mirror();
      layout = layout.with_wall(axis, Side::both, wall.shifted(quantity.shift(axis)));
    }
    layouts.push_back(layout);
  }
  return {grid, layouts};
}

/// What a code with one tile holds at a global index, after its own loops over the walls.
double whole_mesh_at(int index, std::array<std::int64_t, 2> at) {
  const Quantity& quantity = quantities.at(index);
  double sign = 1;
  for (const int axis : {0, 1}) {
    const int last = cells[axis] + quantity.nodes[axis];
    const bool about_first = quantity.nodes != Pair{};
    if (at[axis] >= 1 && at[axis] <= last) continue;
    at[axis] = at[axis] < 1 ? (about_first ? 2 : 1) - at[axis]
                            : 2 * last + (about_first ? 0 : 1) - at[axis];
    if (quantity.direction == axis) sign = -sign;
  }
  return sign * static_cast<double>(10'000 * index + 100 * at[1] + at[0]);
}

/// A field whose values are right out to `depth`.
Patch field_on(const Box& tile, int index, int depth) {
  const Pair& extra = quantities.at(index).nodes;
  Patch array({-1, tile.extent(0) + extra[0] + 2}, {-1, tile.extent(1) + extra[1] + 2});
  const Patch filled({1 - depth, tile.extent(0) + extra[0] + depth},
                     {1 - depth, tile.extent(1) + extra[1] + depth});
  filled.for_each([&](auto j, auto k, auto) {
    array(j, k) = whole_mesh_at(index, {tile.low[0] + j, tile.low[1] + k});
  });
  return array;
}

}  // namespace

TEST_CASE("A staggered hydrodynamics code has tiles and walls, and picks fields in each call",
          "[ports]") {
  const std::vector<Box> tiles = own_tiles();
  const std::vector<std::pair<std::vector<int>, int>> calls = {
      {{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14}, 2},
      {{4, 2, 0, 7, 9}, 1},
      {{5}, 1},
      {{}, 1},
      {{3, 1, 11, 12}, 2},
      {{1, 3, 8, 10, 13, 14}, 2},
      {{5}, 1}};

  with_each(single_routes(), [&](const Communicator& comm) {
    const Halo halo = plan_for(comm, tiles);
    for (const auto& call : calls) {
      const auto& [chosen, depth] = call;
      std::vector<Patch> fields;
      std::vector<Patch*> arrays;
      fields.reserve(chosen.size() * tiles.size());
      for (const int index : chosen)
        for (const Box& tile : tiles)
          arrays.push_back(&fields.emplace_back(field_on(tile, index, 0)));
      Halo part = halo.subset(chosen, depth);
      exchange_patches(part, arrays);
      for (std::size_t i = 0; i < fields.size(); ++i) {
        const int index = chosen[i / tiles.size()];
        CAPTURE(index, call.second, i);
        CHECK(fields[i].differences(field_on(tiles[i % tiles.size()], index, depth)) == 0);
      }
    }
  });
}

}  // namespace halolink::test
