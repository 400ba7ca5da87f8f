#pragma once

// The two forms of a `Reduction`. All threads of its one block run them.

#include "device/cuda/handshake.cuh"
#include "device/run_reduction.hpp"

#include <cstdint>

namespace halolink::device::cuda {

inline __device__ Signals signals_of(const Reduction& reduction) {
  return {false, reduction.send, reduction.receive, reduction.lock, reduction.signature};
}

inline __device__ void reduce_directly(const Reduction& reduction) {
  __shared__ alignas(8) std::uint32_t gathered[gathered_words];
  const Handshake& handshake = reduction.handshake;
  // The last threads take the doorbells, so that they wait beside those that take a few values.
  const std::uint32_t place = reduction_threads - 1 - threadIdx.x;
  const bool has_doorbell = place < handshake.doorbell_count;
  const Doorbell doorbell = has_doorbell ? handshake.doorbells[place] : Doorbell{};
  follow_earlier_kernel();
  const std::uint32_t step = handshake.counters->step + (reduction.send ? 1 : 0);
  check_for_faults(handshake, step, handshake.counters->is_locked, signals_of(reduction));
  if (reduction.send) {
    send_words(reduction, step, threadIdx.x, Identically{});
    if (has_doorbell) ring_without_fence(doorbell, step, reduction.signature, false);
    __syncthreads();  // Every thread has read the step, and has sent before any waits.
    if (place == 0) publish_step(handshake, step);
  }
  if (!reduction.receive) return;

  if (has_doorbell) {
    require_signature(handshake, signals_of(reduction), place, spin(handshake.timeout_ns, [&] {
                        return heard_without_fence(doorbell, step);
                      }));
    clear(doorbell, step);
  }
  const auto await = [&](const FlaggedWord* word) {
    return spin(handshake.timeout_ns, [&] { return load_relaxed(word); });
  };
  for (std::uint32_t first = 0; first < words_in(reduction.bytes);
       first += piece_words(reduction)) {
    gather_words(reduction, step, first, gathered, threadIdx.x, await, Identically{});
    __syncthreads();  // Nothing is written to `out` before the signatures are compared.
    combine_words(reduction, first, gathered, threadIdx.x, Identically{});
    __syncthreads();
  }
}

inline __device__ void reduce_by_proxy(const Reduction& reduction) {
  const Handshake& handshake = reduction.handshake;
  follow_earlier_kernel();
  check_for_faults(handshake, 0, handshake.counters->is_locked, signals_of(reduction));
  if (reduction.send) {
    copy_values(reduction, reduction.proxy_buffer, reduction.in, threadIdx.x, Identically{});
    __syncthreads();
    ring_proxy(handshake);
  }
  if (!reduction.receive) return;
  await_proxy(handshake, reduction.signature);
  __syncthreads();
  copy_values(reduction, reduction.out, reduction.proxy_buffer, threadIdx.x, Identically{});
}

}  // namespace halolink::device::cuda
