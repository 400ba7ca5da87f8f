#pragma once

// The kernel that runs a `Kernel` with `is_flagged`.

#include "device/cuda/tile_kernels.cuh"
#include "device/run_flagged_tile.hpp"

#include <cstddef>
#include <cstdint>

namespace halolink::device::cuda {

/// A thread has only one word, so it needs few registers, and many blocks fit beside each other.
#if defined(__CUDA_ARCH__) && \
    (__CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000)
constexpr int flagged_blocks_per_sm = 8;
#else
constexpr int flagged_blocks_per_sm = blocks_per_sm;  // Not every SM holds more threads.
#endif

/// Any part of an exchange of flagged messages. The last block to start rings, before it packs.
/// No block waits until it has packed, so a rank that hears the ring is sure to get every word, and
/// can spin for it without a timeout of its own.
template <std::size_t Capacity>
__global__ void __launch_bounds__(tile_threads, flagged_blocks_per_sm)
    run_flagged(const Parameters<Capacity> params) {
  __shared__ TileSlot slot;
  __shared__ TileSlot later_slot;
  const Handshake& handshake = params.handshake;
  const auto locate = [&](const TileSlot& in) {
    return locate_word(in.tile(), FieldsOf<Capacity>{params}, params.operands, threadIdx.x,
                       Identically{});
  };
  const auto spin_until = [&](auto condition) { spin(handshake.timeout_ns, condition); };
  const Doorbell first = first_doorbell(handshake);
  const uint4 piece = TileSlot::fetch(params.tiles, params.tile_count, blockIdx.x);
  const uint4 later_piece = TileSlot::fetch(params.later_tiles, params.later_count, blockIdx.x);
  follow_earlier_kernel();
  const std::uint32_t is_locked = handshake.counters->is_locked;
  const std::uint64_t counters = count_start(*handshake.counters, params.signals.ring);
  slot.store(piece);  // Zeros are a tile without words.
  later_slot.store(later_piece);
  const Start start = share_start(counters, params.signals.ring);
  const std::uint32_t step = start.step + params.steps_ahead;

  WordCopy copy = locate(slot);
  std::uint64_t value = load_ahead(copy);
  check_for_faults(handshake, start.step, is_locked, params.signals);
  if (start.is_last) ring_flagged(handshake, first, step, params.signals);
  for (std::uint32_t next = blockIdx.x + gridDim.x;; next += gridDim.x) {
    finish_copy(copy, value, step, spin_until);
    if (next >= params.tile_count) break;
    __syncthreads();
    slot.store(TileSlot::fetch(params.tiles, params.tile_count, next));
    __syncthreads();
    value = load_ahead(copy = locate(slot));
  }
  if (!params.signals.wait) return;

  copy = locate(later_slot);
  if (start.is_last) await_flagged(handshake, first, step, params.signals);
  run_later_tiles<true>(params, first, later_slot, step, start.is_last, [&](bool is_own) {
    finish_copy(is_own ? copy : locate(later_slot), 0, step, spin_until);
  });
}

}  // namespace halolink::device::cuda
