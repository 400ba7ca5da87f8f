#include "bench/pencils.hpp"

#include "bench/numbered_cells.hpp"

#include <mpi.h>

namespace bench {
namespace {

std::array<int, 2> rank_grid(int rank_count) {
  std::array<int, 2> ranks{};
  MPI_Dims_create(rank_count, 2, ranks.data());
  return ranks;
}

struct CopyCells {
  NumberedCells from;
  NumberedCells to;

  APP_PORTABLE void operator()(const app::Cell& cell) const { to.at(cell) = from.at(cell); }
};

#ifdef __CUDACC__
constexpr int tile_side = 32;
constexpr int tile_rows = 8;  // That a block copies at once.

__global__ void transpose_tiles(CopyCells copy) {
  __shared__ double tile[tile_side][tile_side + 1];
  const app::Box part = copy.from.stored;
  const int x = part.begin[0] + static_cast<int>(blockIdx.x) * tile_side;
  const int y = part.begin[1] + static_cast<int>(blockIdx.y) * tile_side;
  const int z = part.begin[2] + static_cast<int>(blockIdx.z);
  const auto lane = static_cast<int>(threadIdx.x);
  for (auto row = static_cast<int>(threadIdx.y); row < tile_side; row += tile_rows) {
    const app::Cell cell{x + lane, y + row, z};
    if (part.contains(cell)) tile[row][lane] = copy.from.at(cell);
  }
  __syncthreads();
  for (auto row = static_cast<int>(threadIdx.y); row < tile_side; row += tile_rows) {
    const app::Cell cell{x + row, y + lane, z};
    if (part.contains(cell)) copy.to.at(cell) = tile[lane][row];
  }
}
#endif

}  // namespace

Pencils::Pencils(const app::Executor& executor, int side, int rank, int rank_count)
    : executor_(executor),
      whole_{{}, {side, side, side}},
      rank_(rank),
      ranks_(rank_grid(rank_count)),
      source_(executor.allocate<double>(source_box(rank).size())),
      target_(executor.allocate<double>(target_box(rank).size())),
      wrong_(executor) {}

app::Box Pencils::box_of(int rank, int axis) const {
  app::Box box = whole_;
  const auto split = [&](int along, int place, int parts) {
    box.begin[along] = whole_.end[along] * place / parts;
    box.end[along] = whole_.end[along] * (place + 1) / parts;
  };
  split(axis, rank % ranks_[0], ranks_[0]);
  split(2, rank / ranks_[0], ranks_[1]);
  return box;
}

void Pencils::renew() {
  ++edition_;
  const app::Box from = source_box(rank_);
  const app::Box to = target_box(rank_);
  app::for_each(executor_, from, NumberCells{{source(), from, whole_, edition_}, from});
  app::for_each(executor_, to, NumberCells{{target(), to, whole_, edition_}, {}});
}

std::uint64_t Pencils::count_wrong() {
  const app::Box to = target_box(rank_);
  app::for_each(executor_, to,
                CheckCells{{target(), to, whole_, edition_, true}, wrong_.restart()});
  return wrong_.read();
}

// NOLINTNEXTLINE(readability-non-const-parameter): the kernel writes to it.
void Pencils::pack(const app::Box& part, double* buffer) const {
  app::for_each(executor_, part,
                CopyCells{{source(), source_box(rank_), whole_, 0}, {buffer, part, whole_, 0}});
}

void Pencils::unpack(const app::Box& part, const double* buffer) const {
  const CopyCells copy{{const_cast<double*>(buffer), part, whole_, 0},
                       {target(), target_box(rank_), whole_, 0, true}};
#ifdef __CUDACC__
  if (executor_.on_gpu() && !part.empty()) {
    const auto tiles = [&](int axis) { return (part.extent(axis) + tile_side - 1) / tile_side; };
    const dim3 blocks(tiles(0), tiles(1), part.extent(2));
    transpose_tiles<<<blocks, dim3(tile_side, tile_rows), 0, executor_.stream()>>>(copy);
    return executor_.check_launch();
  }
#endif
  app::visit(part, copy);
}

}  // namespace bench
