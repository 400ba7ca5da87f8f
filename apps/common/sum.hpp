#pragma once

// A sum over a loop, which stays where the loop runs.

#include "common/for_each.hpp"

#include <algorithm>
#include <cstddef>

namespace app {

constexpr unsigned most_blocks_of_sum = 1024;

#ifdef __CUDACC__
namespace kernel {

inline unsigned blocks_of_sum(std::size_t count) {
  return std::clamp(blocks_for(count), 1U, most_blocks_of_sum);
}

/// The sum of all threads' values, in thread 0.
inline __device__ double sum_over_block(double value) {
  constexpr unsigned warp_size = 32;
  __shared__ double of_warps[block_size / warp_size];
  for (unsigned distance = warp_size / 2; distance > 0; distance /= 2) {
    value += __shfl_down_sync(~0U, value, distance);
  }
  if (threadIdx.x % warp_size == 0) of_warps[threadIdx.x / warp_size] = value;
  __syncthreads();
  for (unsigned warp = 1; threadIdx.x == 0 && warp < block_size / warp_size; ++warp) {
    value += of_warps[warp];
  }
  return value;
}

template <class Term>
__device__ double sum_over_thread(std::size_t count, Term term) {
  double sum = 0;
  for (std::size_t index = std::size_t{blockIdx.x} * block_size + threadIdx.x; index < count;
       index += std::size_t{gridDim.x} * block_size) {
    sum += term(index);
  }
  return sum;
}

/// The block that finishes last adds up the blocks' sums, so the order is always the same.
template <class Term>
__global__ void sum_terms(std::size_t count, Term term, volatile double* of_blocks,
                          unsigned* finished, double* total) {
  double sum = sum_over_block(sum_over_thread(count, term));
  bool is_last = false;
  if (threadIdx.x == 0) {
    of_blocks[blockIdx.x] = sum;
    __threadfence();
    is_last = atomicInc(finished, gridDim.x - 1) == gridDim.x - 1;  // The last one resets it.
    __threadfence();
  }
  if (__syncthreads_or(is_last ? 1 : 0) == 0) return;
  sum = 0;
  for (unsigned block = threadIdx.x; block < gridDim.x; block += block_size)
    sum += of_blocks[block];
  sum = sum_over_block(sum);
  if (threadIdx.x == 0) *total = sum;
}

template <class Term>
__global__ void add_terms(std::size_t count, Term term, double* total) {
  const double sum = sum_over_block(sum_over_thread(count, term));
  if (threadIdx.x == 0) atomicAdd(total, sum);
}

}  // namespace kernel
#endif

/// Queues `term(index)` for each index below `count`, and adds them to `*total` in any order.
template <class Term>
void add_terms([[maybe_unused]] const Executor& executor, std::size_t count, double* total,
               Term term) {
#ifdef __CUDACC__
  if (executor.on_gpu()) {
    kernel::add_terms<<<kernel::blocks_of_sum(count), kernel::block_size, 0, executor.stream()>>>(
        count, term, total);
    return executor.check_launch();
  }
#endif
  for (std::size_t index = 0; index < count; ++index) *total += term(index);
}

/// Adds up terms in one launch, with the same bits in every run.
class Summation {
 public:
  explicit Summation(const Executor& executor)
      : executor_(executor),
        of_blocks_(executor.allocate<double>(most_blocks_of_sum)),
        finished_(executor.allocate<unsigned>(1)) {
    const unsigned zero = 0;
    executor.copy(finished_.get(), &zero, 1);
    executor.wait();
  }

  /// Queues `term(index)` for each index below `count`, in any order, and stores their sum.
  template <class Term>
  void operator()(std::size_t count, double* total, Term term) const {
#ifdef __CUDACC__
    if (executor_.on_gpu()) {
      kernel::
          sum_terms<<<kernel::blocks_of_sum(count), kernel::block_size, 0, executor_.stream()>>>(
              count, term, of_blocks_.get(), finished_.get(), total);
      return executor_.check_launch();
    }
#endif
    double sum = 0;
    for (std::size_t index = 0; index < count; ++index) sum += term(index);
    *total = sum;
  }

 private:
  Executor executor_;
  Allocation<double> of_blocks_;
  Allocation<unsigned> finished_;
};

}  // namespace app
