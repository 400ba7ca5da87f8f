#include "device/cuda/kernels.hpp"

#include "device/cuda/api.hpp"
#include "device/cuda/flagged_copy.cuh"
#include "device/cuda/flagged_kernel.cuh"
#include "device/cuda/handshake.cuh"
#include "device/cuda/reduction.cuh"
#include "device/cuda/tile_kernels.cuh"

#include <algorithm>
#include <array>

namespace halolink::device::cuda {
namespace {

/// A launch copies its parameters, so the usual few fields get a kernel with room for only a few.
constexpr std::size_t few_fields = 8;

constexpr unsigned handshake_threads = 32;

__global__ void run_handshake(const Handshake handshake, Signals signals) {
  const std::uint32_t step = handshake.counters->step;
  check_for_faults(handshake, step, handshake.counters->is_locked, signals);
  ring_and_wait_for_all(handshake, first_doorbell(handshake), step, signals);
}

__global__ void run_lock(const Handshake handshake, Signals signals) {
  const bool takes = signals.lock == CallLock::take;
  if (atomicExch(&handshake.counters->is_locked, takes ? 1 : 0) != 0 && takes) {
    report_and_trap(handshake, signals.signature, Heartbeat::overlap);
  }
}

__global__ void run_headers(const HeaderKernel kernel) {
  if (!visit_headers(kernel, threadIdx.x, blockDim.x, Identically{})) stall_and_trap();
  __threadfence_system();
  __syncthreads();
  if (threadIdx.x == 0) count_call(kernel, Identically{});
}

__global__ void __launch_bounds__(copy_threads)
    run_copy(const FlaggedCopy copy, std::uint32_t part_bytes) {
  copy_part(copy, part_bytes);
}

__global__ void __launch_bounds__(reduction_threads) run_reduction(const Reduction reduction) {
  reduction.handshake.proxy.job == 0 ? reduce_directly(reduction) : reduce_by_proxy(reduction);
}

/// Only a kernel that calls `follow_earlier_kernel` may start early.
template <class... Arguments>
void enqueue(void (*kernel)(Arguments...), unsigned blocks, unsigned threads, Stream stream,
             bool starts_early, Arguments... arguments) {
  std::array<void*, sizeof...(Arguments)> addresses{&arguments...};
  cudaLaunchAttribute overlap{};
  overlap.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  overlap.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{blocks, threads, 0, stream, &overlap, starts_early ? 1U : 0U};
  check(cudaLaunchKernelExC(&config, reinterpret_cast<const void*>(kernel), addresses.data()),
        "cudaLaunchKernelExC");
}

template <std::size_t Capacity>
auto function_for(const Kernel& kernel) {
  if (kernel.is_flagged) return run_flagged<Capacity>;
  if (kernel.later_count > 0) {
    return kernel.is_plain() ? run_exchange<Capacity, TileKinds::plain_copies>
                             : run_exchange<Capacity, TileKinds::listed_copies>;
  }
  return kernel.is_plain() ? run_tiles<Capacity, TileKinds::plain_copies>
                           : run_tiles<Capacity, TileKinds::copies_and_folds>;
}

template <std::size_t Capacity>
void enqueue_tiles(const Kernel& kernel, Signals signals, std::uint32_t blocks,
                   const Target& target) {
  Parameters<Capacity> params{
      kernel.tiles, kernel.later_tiles, kernel.tile_count, kernel.later_count, kernel.steps_ahead,
      signals,      kernel.handshake,   kernel.operands,   kernel.field_table, {}};
  if (kernel.field_table == nullptr) std::copy_n(kernel.fields, kernel.field_count, params.fields);
  enqueue(function_for<Capacity>(kernel), blocks, tile_threads, target.stream,
          target.kernels.start_early, params);
}

template <class Function>
cudaFuncAttributes load(Function* kernel) {
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, reinterpret_cast<const void*>(kernel)),
        "loading halolink's kernels (does CMAKE_CUDA_ARCHITECTURES cover this GPU?)");
  return attributes;
}

template <std::size_t Capacity>
void load_sized() {
  load(run_tiles<Capacity, TileKinds::plain_copies>);
  load(run_tiles<Capacity, TileKinds::copies_and_folds>);
  load(run_exchange<Capacity, TileKinds::plain_copies>);
  load(run_exchange<Capacity, TileKinds::listed_copies>);
  load(run_flagged<Capacity>);
}

}  // namespace

LoadedKernels load_kernels(int multiprocessors) {
  load_sized<few_fields>();
  load_sized<max_fields>();
  load(run_handshake);
  load(run_lock);
  load(run_headers);
  load(run_copy);
  int flagged_blocks = 0;
  CHECK_CUDA(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&flagged_blocks, run_flagged<max_fields>,
                                                           tile_threads, 0));
  return {blocks_per_sm * multiprocessors, flagged_blocks * multiprocessors,
          load(run_reduction).ptxVersion >= 90};
}

void launch(const Reduction& reduction, const Target& target) {
  enqueue(run_reduction, 1, reduction_threads, target.stream, target.kernels.start_early,
          reduction);
}

void launch(const HeaderKernel& kernel, Stream stream) {
  enqueue(run_headers, 1, handshake_threads, stream, false, kernel);
}

void launch(const FlaggedCopy& copy, Stream stream) {
  enqueue(run_copy, static_cast<unsigned>(FlaggedCopy::part_count(copy.bytes)), copy_threads,
          stream, false, copy, static_cast<std::uint32_t>(FlaggedCopy::part_bytes(copy.bytes)));
}

void launch(const Kernel& kernel, const Target& target) {
  const Signals signals{kernel.compare_signatures, kernel.ring, kernel.wait, kernel.lock,
                        kernel.signature};
  if (kernel.lock == CallLock::take || kernel.lock == CallLock::release) {
    enqueue(run_lock, 1, 1, target.stream, false, kernel.handshake, signals);
    return;
  }
  // One wave of blocks loops over the tiles, so that few of them pay for the handshake's fence.
  const std::uint32_t wave =
      kernel.is_flagged ? target.kernels.flagged_blocks_in_wave : target.kernels.blocks_in_wave;
  // Blocks that wait must leave room for other ranks and other streams.
  const std::uint32_t max_waiting_blocks = wave / std::max(blocks_per_sm, kernel.ranks_on_device);
  // One launch gives each later tile and each doorbell a thread, and has no code for folds.
  const bool fits_one_launch = kernel.later_count <= std::min(max_waiting_blocks, tile_threads) &&
                               kernel.handshake.doorbell_count <= tile_threads &&
                               kernel.operands.terms == nullptr;
  if (kernel.later_count > 0 && !fits_one_launch) {
    Kernel first = kernel;
    first.later_count = 0;
    launch(first, target);
    launch(kernel.later_part(), target);
    return;
  }
  const std::uint32_t blocks = std::min(wave, std::max(kernel.tile_count, kernel.later_count));
  if (blocks == 0) {
    if (kernel.ring || kernel.wait || kernel.compare_signatures) {
      enqueue(run_handshake, 1, handshake_threads, target.stream, false, kernel.handshake, signals);
    }
  } else if (kernel.field_count <= few_fields) {
    enqueue_tiles<few_fields>(kernel, signals, blocks, target);
  } else {
    enqueue_tiles<max_fields>(kernel, signals, blocks, target);
  }
}

}  // namespace halolink::device::cuda
