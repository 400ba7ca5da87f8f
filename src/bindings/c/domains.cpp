#include "bindings/c/handles.hpp"
#include "bindings/c/values.hpp"

#include <algorithm>
#include <tuple>
#include <vector>

using namespace halolink;
using namespace halolink::c;

namespace {

halolink_box box_of(const Box& box) {
  halolink_box result{};
  std::copy(box.low.begin(), box.low.end(), result.low);
  std::copy(box.high.begin(), box.high.end(), result.high);
  return result;
}

void store_boxes(const Call& call, const std::vector<Box>& found, std::vector<halolink_box>& kept,
                 const halolink_box** boxes, std::size_t* count) {
  kept.resize(found.size());
  std::transform(found.begin(), found.end(), kept.begin(), box_of);
  std::tie(ARG(boxes), ARG(count)) = std::pair(kept.data(), kept.size());
}

Integers list_of(const Call& call, const std::int64_t* items, std::size_t count, const char* name) {
  return Integers::copy_of(call.list(items, count, name), count);
}

Entries entries_of(const halolink_entries& entries) {
  if (entries.list == nullptr) return Entries::range(entries.first, entries.count);
  return listed_entries(Integers::copy_of(entries.list, entries.count));
}

}  // namespace

int halolink_grid_create(const halolink_communicator* comm, int axes, const int64_t* cells,
                         const int* periodic, const halolink_grid_options* options,
                         halolink_grid** grid) {
  return guarded_create(__func__, grid, [&](const Call& call) {
    const halolink_grid_options set = read_sized_struct(call, options);
    const GridOptions split{per_axis(call, std::min(axes, max_axes), set.blocks, "blocks")};
    return Grid(ARG(comm).value, per_axis(call, axes, cells, "cells"),
                flags_per_axis(call, axes, periodic, "periodic"), split);
  });
}

int halolink_grid_adopt(const halolink_communicator* comm, int axes, const int64_t* offset,
                        const int64_t* extent, const int* periodic, halolink_grid** grid) {
  return CREATED(grid, Grid::adopt(ARG(comm).value, per_axis(call, axes, offset, "offset"),
                                   per_axis(call, axes, extent, "extent"),
                                   flags_per_axis(call, axes, periodic, "periodic")));
}

int halolink_grid_adopt_cartesian(const halolink_communicator* comm, int axes,
                                  const int64_t* extent, halolink_grid** grid) {
  return CREATED(grid,
                 Grid::adopt_cartesian(ARG(comm).value, per_axis(call, axes, extent, "extent")));
}

int halolink_grid_adopt_boxes(const halolink_communicator* comm, int axes, const int64_t* cells,
                              const halolink_box* boxes, size_t count, const int* periodic,
                              halolink_grid** grid) {
  return guarded_create(__func__, grid, [&](const Call& call) {
    std::vector<Box> owned(count);
    for (std::size_t i = 0; i < count; ++i) {
      std::copy_n(call.list(boxes, count, "boxes")[i].low, max_axes, owned[i].low.begin());
      std::copy_n(boxes[i].high, max_axes, owned[i].high.begin());
    }
    return Grid::adopt_boxes(ARG(comm).value, per_axis(call, axes, cells, "cells"), owned,
                             flags_per_axis(call, axes, periodic, "periodic"));
  });
}

void halolink_grid_destroy(halolink_grid* grid) { delete grid; }

int halolink_grid_axes(const halolink_grid* grid, int* axes) {
  return GUARDED(ARG(axes) = ARG(grid).value.axes());
}

int halolink_grid_cells(const halolink_grid* grid, int axis, int64_t* cells) {
  return GUARDED(ARG(cells) = ARG(grid).value.cells(axis));
}

int halolink_grid_extent(const halolink_grid* grid, int axis, int64_t* extent) {
  return GUARDED(ARG(extent) = ARG(grid).value.extent(axis));
}

int halolink_grid_offset(const halolink_grid* grid, int axis, int64_t* offset) {
  return GUARDED(ARG(offset) = ARG(grid).value.offset(axis));
}

int halolink_grid_interior(const halolink_grid* grid, halolink_ghosts radius, halolink_box* box) {
  return GUARDED(ARG(box) = box_of(ARG(grid).value.interior(ghosts_of(radius))));
}

int halolink_grid_boundary(const halolink_grid* grid, halolink_ghosts radius,
                           const halolink_box** boxes, size_t* count) {
  thread_local std::vector<halolink_box> kept;
  return GUARDED(
      store_boxes(call, ARG(grid).value.boundary(ghosts_of(radius)), kept, boxes, count));
}

int halolink_grid_boxes(const halolink_grid* grid, const halolink_box** boxes, size_t* count) {
  thread_local std::vector<halolink_box> kept;
  return GUARDED(store_boxes(call, ARG(grid).value.boxes(), kept, boxes, count));
}

int halolink_grid_interior_of(const halolink_grid* grid, int64_t index, halolink_ghosts radius,
                              halolink_box* box) {
  return GUARDED(ARG(box) =
                     box_of(ARG(grid).value.interior(ghosts_of(radius), box_index_of(index))));
}

int halolink_grid_boundary_of(const halolink_grid* grid, int64_t index, halolink_ghosts radius,
                              const halolink_box** boxes, size_t* count) {
  thread_local std::vector<halolink_box> kept;
  return GUARDED(store_boxes(call, ARG(grid).value.boundary(ghosts_of(radius), box_index_of(index)),
                             kept, boxes, count));
}

int halolink_grid_beyond_wall(const halolink_grid* grid, int64_t index, int axis, int side,
                              halolink_ghosts ghosts, halolink_box* box) {
  return GUARDED(ARG(box) = box_of(ARG(grid).value.beyond_wall(
                     axis, checked_enum_of(call, side, Side::both, "halolink_side"),
                     ghosts_of(ghosts), box_index_of(index))));
}

int halolink_index_map_create(const halolink_communicator* comm, const int64_t* owned,
                              size_t owned_count, const int64_t* ghosts, size_t ghost_count,
                              halolink_index_map** map) {
  return CREATED(map, IndexMap(ARG(comm).value, list_of(call, owned, owned_count, "owned"),
                               list_of(call, ghosts, ghost_count, "ghosts")));
}

int halolink_index_map_adopt(const halolink_communicator* comm, int64_t size,
                             const halolink_neighbour* neighbours, size_t neighbour_count,
                             halolink_index_map** map) {
  return guarded_create(__func__, map, [&](const Call& call) {
    std::vector<Neighbour> lists;
    for (std::size_t i = 0; i < neighbour_count; ++i) {
      const halolink_neighbour& given = call.list(neighbours, neighbour_count, "neighbours")[i];
      lists.push_back({given.rank, entries_of(given.send), entries_of(given.receive)});
    }
    return IndexMap::adopt(ARG(comm).value, size, lists);
  });
}

void halolink_index_map_destroy(halolink_index_map* map) { delete map; }

int halolink_index_map_size(const halolink_index_map* map, size_t* size) {
  return GUARDED(ARG(size) = ARG(map).value.size());
}

int halolink_index_map_owners(const halolink_index_map* map, const int** owners) {
  thread_local std::vector<int> kept;
  return GUARDED(kept = ARG(map).value.owners(); ARG(owners) = kept.data());
}
