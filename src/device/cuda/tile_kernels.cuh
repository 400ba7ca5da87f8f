#pragma once

// The kernels that run a `Kernel` with tiles.

#include "device/cuda/blocks.cuh"
#include "device/run_tile.hpp"

#include <cstddef>
#include <cstdint>

namespace halolink::device::cuda {

/// As many as the registers allow. Leaner kernels spill, and are slower.
constexpr int blocks_per_sm = 4;

/// Do not mark a kernel's parameter `__grid_constant__`. With that mark, nvcc 13.0 can take a local
/// struct for the parameter if both begin with the same members, and read the wrong values. Nothing
/// is lost without it: kernels only read the parameter, in inlined code, so it is never copied.
template <std::size_t Capacity>
struct Parameters {
  const Tile* tiles;
  const Tile* later_tiles;
  std::uint32_t tile_count;
  std::uint32_t later_count;
  std::uint32_t steps_ahead;
  Signals signals;
  Handshake handshake;
  Operands operands;
  std::byte* const* field_table;  ///< Null if `fields` has room for all.
  std::byte* fields[Capacity];
};

/// The addresses of a call's arrays.
template <std::size_t Capacity>
struct FieldsOf {
  const Parameters<Capacity>& params;

  __device__ __forceinline__ std::byte* operator[](std::int32_t field) const {
    if (Capacity == max_fields && params.field_table != nullptr) return params.field_table[field];
    return params.fields[field];
  }
};

/// A tile in shared memory, where it costs no registers. The first threads carry a piece each.
struct TileSlot {
  static constexpr std::uint32_t piece_count = sizeof(Tile) / sizeof(uint4);
  uint4 pieces[piece_count];

  /// This thread's piece of `tiles[index]`, if there is such a tile.
  __device__ static uint4 fetch(const Tile* tiles, std::uint32_t count, std::uint32_t index) {
    if (index >= count || threadIdx.x >= piece_count) return {};
    return reinterpret_cast<const uint4*>(tiles + index)[threadIdx.x];
  }
  __device__ void store(uint4 piece) {
    if (threadIdx.x < piece_count) pieces[threadIdx.x] = piece;
  }
  __device__ const Tile& tile() const { return *reinterpret_cast<const Tile*>(pieces); }
};

/// Runs the block's share of `params.tiles`. Each is fetched while the one before it runs, and
/// `piece` is of the first.
template <std::size_t Capacity, class Run>
__device__ __forceinline__ void run_first_tiles(const Parameters<Capacity>& params, uint4 piece,
                                                Run run) {
  __shared__ TileSlot slots[2];
  for (std::uint32_t index = blockIdx.x, side = 0; index < params.tile_count;
       index += gridDim.x, side ^= 1U) {
    slots[side].store(piece);
    __syncthreads();
    piece = TileSlot::fetch(params.tiles, params.tile_count, index + gridDim.x);
    run(slots[side].tile());
  }
}

/// Calls `run(true)` for the block's one later tile, which is in `slot`, once the doorbells have
/// rung for `step`. The last block has waited for that. It also puts the tile of each block that
/// has timed out into `slot`, and calls `run(false)`.
template <bool IsFlagged, std::size_t Capacity, class Run>
__device__ __forceinline__ void run_later_tiles(const Parameters<Capacity>& params,
                                                const Doorbell& first, TileSlot& slot,
                                                std::uint32_t step, bool is_last, Run run) {
  bool runs = blockIdx.x < params.later_count;
  bool has_timed_out = false;
  if (is_last) {
    __syncthreads();
    has_timed_out = end_timeouts(*params.handshake.counters, params.later_count, step);
  } else if (!runs || !wait_with_timeout<IsFlagged>(params.handshake, first, step)) {
    return;
  }
  for (std::uint32_t other = 0;; ++other) {
    if (runs) run(other == 0);
    if (!is_last || __syncthreads_or(has_timed_out && threadIdx.x >= other ? 1 : 0) == 0) return;
    slot.store(TileSlot::fetch(params.later_tiles, params.later_count, other));
    runs = __syncthreads_or(has_timed_out && threadIdx.x == other ? 1 : 0) != 0;
  }
}

template <std::size_t Capacity, TileKinds Kinds>
__global__ void __launch_bounds__(tile_threads, blocks_per_sm)
    run_tiles(const Parameters<Capacity> params) {
  const bool signals_peers = params.signals.ring || params.signals.wait;
  const Doorbell first = signals_peers ? first_doorbell(params.handshake) : Doorbell{};
  const uint4 piece = TileSlot::fetch(params.tiles, params.tile_count, blockIdx.x);
  follow_earlier_kernel();
  const std::uint32_t step = params.handshake.counters->step;
  check_for_faults(params.handshake, step, params.handshake.counters->is_locked, params.signals);
  run_first_tiles(params, piece, [&](const Tile& tile) {
    run_tile<Kinds>(tile, FieldsOf<Capacity>{params}, params.operands, step + params.steps_ahead,
                    threadIdx.x, Identically{});
  });
  if (signals_peers && is_last_to_finish(*params.handshake.counters)) {
    ring_and_wait_for_all(params.handshake, first, step, params.signals);
  }
}

/// A whole exchange: pack, ring, wait and unpack. The last block to finish packing rings.
template <std::size_t Capacity, TileKinds Kinds>
__global__ void __launch_bounds__(tile_threads, blocks_per_sm)
    run_exchange(const Parameters<Capacity> params) {
  Counters& counters = *params.handshake.counters;
  const Doorbell first = first_doorbell(params.handshake);
  const uint4 piece = TileSlot::fetch(params.tiles, params.tile_count, blockIdx.x);
  const uint4 later_piece = TileSlot::fetch(params.later_tiles, params.later_count, blockIdx.x);
  follow_earlier_kernel();
  const std::uint32_t step = counters.step + 1;
  check_for_faults(params.handshake, step - 1, counters.is_locked, params.signals);
  const auto run = [&](const Tile& tile) {
    run_tile<Kinds>(tile, FieldsOf<Capacity>{params}, params.operands, step, threadIdx.x,
                    Identically{});
  };
  __shared__ TileSlot later_slot;
  later_slot.store(later_piece);
  run_first_tiles(params, piece, run);
  const bool is_last = is_last_to_finish(counters);
  if (is_last) ring_and_wait(params.handshake, first, step - 1, params.signals);
  run_later_tiles<false>(params, first, later_slot, step, is_last,
                         [&](bool /*is_own*/) { run(later_slot.tile()); });
}

}  // namespace halolink::device::cuda
