#pragma once

// How the blocks of a kernel choose the one that rings, and how the others wait beside it.

#include "device/cuda/handshake.cuh"

#include <cstddef>
#include <cstdint>

namespace halolink::device::cuda {

/// True in the one block that finishes last, for which all other blocks' writes have happened.
inline __device__ bool is_last_to_finish(Counters& counters) {
  __syncthreads();
  std::uint32_t finished_before = 0;
  if (threadIdx.x == 0) {
    // The count wraps to 0 with the last block, ready for the next kernel.
    asm volatile("atom.acq_rel.gpu.inc.u32 %0, [%1], %2;"
                 : "=r"(finished_before)
                 : "l"(&counters.counted_blocks), "r"(gridDim.x - 1)
                 : "memory");
  }
  return __syncthreads_or(threadIdx.x == 0 && finished_before == gridDim.x - 1 ? 1 : 0) != 0;
}

struct Start {
  std::uint32_t step;  ///< As it was before the kernel.
  bool is_last;        ///< Every other block has started, and has read the step.
};

// Counting the blocks as they start needs no fence. It is in two calls, so that other loads can
// travel meanwhile. All threads make them, once in a kernel. Without `counts` they only read the
// step.

inline __device__ std::uint64_t count_start(Counters& counters, bool counts) {
  static_assert(offsetof(Counters, counted_blocks) == 0 && offsetof(Counters, step) == 4);
  auto* word = reinterpret_cast<unsigned long long*>(&counters);
  if (threadIdx.x != 0) return 0;
  return counts ? atomicAdd(word, 1ULL) : *word;
}

/// The last block must set `Counters::counted_blocks` back to 0.
inline __device__ Start share_start(std::uint64_t counted, bool counts) {
  __shared__ std::uint64_t before;
  if (threadIdx.x == 0) before = counted;
  __syncthreads();
  return {static_cast<std::uint32_t>(before >> 32U),
          counts && static_cast<std::uint32_t>(before) == gridDim.x - 1};
}

/// The values of `Counters::timeouts`. The last block replaces the first with the second once every
/// doorbell has rung.
constexpr std::uint32_t timed_out_state = 2;
inline __device__ std::uint32_t complete_state(std::uint32_t step) { return 2 * step + 1; }

/// Waits for the doorbells. Returns false after a timeout, and the last block then runs this one's
/// tile. Without a timeout, waiting blocks could fill the SMs that a peer's blocks need to ring.
template <bool IsFlagged>
__device__ bool wait_with_timeout(const Handshake& handshake, const Doorbell& first,
                                  std::uint32_t step) {
  constexpr long long timeout_cycles = 4'000'000;  // About 2 ms.
  const long long start = clock64();
  std::uint32_t* state = &handshake.counters->timeouts[blockIdx.x];
  const auto poll = [&] {
    while ((IsFlagged ? heard_without_fence(first, step) : heard(first, step)) == 0) {
      const bool is_late = clock64() - start >= timeout_cycles;
      if (!is_late && !IsFlagged) continue;
      const std::uint32_t before = load_relaxed(state);
      if (before == complete_state(step)) {
        if (IsFlagged) break;  // The last block has heard the doorbell, and cleared it.
      } else if (is_late && atomicCAS(state, before, timed_out_state) == before) {
        return false;
      }
    }
    return true;
  };
  const bool has_rung = threadIdx.x >= handshake.doorbell_count || poll();
  return __syncthreads_and(has_rung ? 1 : 0) != 0;
}

/// For the last block, once every doorbell has rung. Returns whether the block with this thread's
/// number has timed out, and sees to it that it cannot do so later.
inline __device__ bool end_timeouts(Counters& counters, std::uint32_t blocks, std::uint32_t step) {
  return threadIdx.x < blocks &&
         atomicExch(&counters.timeouts[threadIdx.x], complete_state(step)) == timed_out_state;
}

}  // namespace halolink::device::cuda
