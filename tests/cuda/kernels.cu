#include "cuda/kernels.hpp"

#include "cuda/check.hpp"
#include "support/pattern.hpp"

#include <array>
#include <cstddef>
#include <utility>

namespace halolink::test {
namespace {

constexpr unsigned block_threads = 256;

/// The last threads have places beyond the last row.
__device__ CellPlace place_of_thread(const Rows& rows) {
  const auto index = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  return {rows, index % (rows.width + 2) - 1, index / (rows.width + 2) - 1};
}

__device__ bool exists(const CellPlace& place) { return place.y <= Rows::height; }

__device__ std::uint64_t nanoseconds_now() {
  std::uint64_t now = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

__global__ void advance_kernel(Tally* tally) { ++tally->step; }

__global__ void write_kernel(Rows rows, Holding holding, bool ghosts_too) {
  const CellPlace place = place_of_thread(rows);
  if (exists(place) && (place.owned || ghosts_too)) {
    rows.cells[place.index] = contents(rows, rows.tally->step, place, holding);
  }
}

__global__ void count_kernel(Rows rows, Holding holding) {
  const CellPlace place = place_of_thread(rows);
  if (place.index == 0) ++rows.tally->checks;
  if (exists(place) &&
      rows.cells[place.index] != contents(rows, rows.tally->step, place, holding)) {
    atomicAdd(&rows.tally->wrong_cells, 1ULL);
  }
}

__global__ void dawdle_kernel(const Tally* tally, std::uint64_t seed) {
  const std::uint64_t draw = scramble(scramble(seed) + tally->step);
  if (draw % 8 != 0) return;
  const std::uint64_t start = nanoseconds_now();
  while (nanoseconds_now() - start < draw / 8 % 200'000) __nanosleep(500);
}

template <std::size_t Number>
__global__ void unused_kernel() {
  __nanosleep(Number);
}

template <std::size_t... Numbers>
auto unused_kernels(std::index_sequence<Numbers...> /*numbers*/) {
  return std::array{reinterpret_cast<const void*>(&unused_kernel<Numbers>)...};
}

unsigned blocks_for(const Rows& rows) {
  return (rows.width + 2) * (Rows::height + 2) / block_threads + 1;
}

}  // namespace

void begin_step_on_cuda(const Rows& rows, Holding holding, Stream stream) {
  advance_kernel<<<1, 1, 0, stream>>>(rows.tally);
  write_kernel<<<blocks_for(rows), block_threads, 0, stream>>>(rows, holding, true);
  check_cuda(cudaGetLastError(), "begin_step");
}

void overwrite_owned_on_cuda(const Rows& rows, Stream stream) {
  write_kernel<<<blocks_for(rows), block_threads, 0, stream>>>(rows, Holding::overwritten, false);
  check_cuda(cudaGetLastError(), "overwrite_owned");
}

void count_wrong_cells_on_cuda(const Rows& rows, Holding holding, Stream stream) {
  count_kernel<<<blocks_for(rows), block_threads, 0, stream>>>(rows, holding);
  check_cuda(cudaGetLastError(), "count_wrong_cells");
}

void dawdle(const Rows& rows, std::uint64_t seed, Stream stream) {
  dawdle_kernel<<<1, 1, 0, stream>>>(rows.tally, seed);
  check_cuda(cudaGetLastError(), "dawdle");
}

void launch_unused_kernel(Stream stream) {
  static const auto kernels = unused_kernels(std::make_index_sequence<32>());
  static std::size_t used = 0;
  check_cuda(cudaLaunchKernel(kernels.at(used++), 1, 1, nullptr, 0, stream), "unused_kernel");
}

}  // namespace halolink::test
