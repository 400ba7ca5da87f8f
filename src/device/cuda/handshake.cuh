#pragma once

// How a kernel's blocks ring doorbells and wait for them.

#include "device/kernel.hpp"

#include <cstdint>

namespace halolink::device::cuda {

/// The part of a `Kernel` that follows its tiles.
struct Signals {
  bool compare = false;
  bool ring = false;
  bool wait = false;
  CallLock lock = CallLock::ignore;
  std::uint32_t signature = 0;
};

inline __device__ std::uint64_t nanoseconds() {
  std::uint64_t now = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

/// This thread's first doorbell, if it has one. It is fetched early, off the critical path.
inline __device__ Doorbell first_doorbell(const Handshake& handshake) {
  return threadIdx.x < handshake.doorbell_count ? handshake.doorbells[threadIdx.x] : Doorbell{};
}

/// Returns the signature.
inline __device__ std::uint32_t spin_until_rung(const Doorbell& doorbell, std::uint32_t step,
                                                std::uint64_t patience_ns) {
  constexpr std::uint32_t polls_between_looks_at_the_clock = 4096;  // Reading it is slow.
  std::uint64_t start = 0;
  for (std::uint32_t polls = 1;; ++polls) {
    if (const std::uint32_t signature = heard(doorbell, step)) return signature;
    if (polls % polls_between_looks_at_the_clock != 0) continue;
    const std::uint64_t now = nanoseconds();
    if (start == 0) start = now;
    if (static_cast<std::int64_t>(now - start) > static_cast<std::int64_t>(patience_ns)) __trap();
  }
}

/// See `fault_patience_ns`.
inline __device__ void stop_for_fault(const Handshake& handshake, std::uint32_t signature,
                                      std::uint64_t fault) {
  if (volatile Heartbeat* heartbeat = handshake.heartbeat) {
    heartbeat->signature = signature;
    __threadfence_system();
    heartbeat->fault = fault;
    __threadfence_system();
    const std::uint64_t start = nanoseconds();
    while (nanoseconds() - start < fault_patience_ns) __nanosleep(100'000);
  }
  __trap();
}

inline __device__ void require_signature(const Handshake& handshake, Signals signals,
                                         std::uint32_t place, std::uint32_t signature) {
  if (signature == signals.signature) return;
  stop_for_fault(handshake, signals.signature, std::uint64_t{place} << 32U | signature);
}

/// Run by all threads of a kernel, before it rings. `is_locked` is as the kernel found it.
inline __device__ void look_for_faults(const Handshake& handshake, std::uint32_t step,
                                       std::uint32_t is_locked, Signals signals) {
  if (is_locked != 0 && signals.lock == CallLock::check) {
    stop_for_fault(handshake, signals.signature, Heartbeat::overlap);
  }
  if (!signals.compare || blockIdx.x != 0) return;
  for (std::uint32_t i = threadIdx.x; i < handshake.doorbell_count; i += blockDim.x) {
    require_signature(handshake, signals, i, heard(handshake.doorbells[i], step));
  }
}

/// Run by all threads of one block, with `step` as it was before the kernel.
inline __device__ void shake_hands(const Handshake& handshake, const Doorbell& first,
                                   std::uint32_t step, Signals signals) {
  const auto for_each_doorbell = [&](auto action) {
    for (std::uint32_t i = threadIdx.x; i < handshake.doorbell_count; i += blockDim.x) {
      action(i == threadIdx.x ? first : handshake.doorbells[i], i);
    }
  };
  if (signals.ring) {
    ++step;
    for_each_doorbell([&](const Doorbell& doorbell, std::uint32_t /*place*/) {
      ring(doorbell, step, signals.signature);
    });
    __syncthreads();  // Every doorbell rings before any thread waits.
    if (threadIdx.x == blockDim.x - 1) {
      handshake.counters->step = step;
      if (handshake.heartbeat != nullptr) {
        *static_cast<volatile std::uint32_t*>(&handshake.heartbeat->step) = step;
      }
    }
  }
  if (signals.wait) {
    for_each_doorbell([&](const Doorbell& doorbell, std::uint32_t place) {
      require_signature(handshake, signals, place,
                        spin_until_rung(doorbell, step, handshake.patience_ns));
    });
  }
}

/// True in the one block that finishes last, for which all other blocks' writes have happened.
inline __device__ bool is_last_block(Counters& counters) {
  __syncthreads();
  std::uint32_t finished_before = 0;
  if (threadIdx.x == 0) {
    // The count wraps to 0 with the last block, ready for the next kernel.
    asm volatile("atom.acq_rel.gpu.inc.u32 %0, [%1], %2;"
                 : "=r"(finished_before)
                 : "l"(&counters.finished_tiles), "r"(gridDim.x - 1)
                 : "memory");
  }
  return __syncthreads_or(threadIdx.x == 0 && finished_before == gridDim.x - 1 ? 1 : 0) != 0;
}

/// What `Counters::lingering` says of a step.
inline __device__ std::uint32_t someone_left(std::uint32_t step) { return 2 * step; }
inline __device__ std::uint32_t all_have_rung(std::uint32_t step) { return 2 * step + 1; }

/// Waits for the doorbells, but only for a while: blocks that waited for ever could keep the very
/// blocks that must ring off the GPU. Returns false if it has left its tile to the last block.
inline __device__ bool linger(const Handshake& handshake, const Doorbell& first,
                              std::uint32_t step) {
  constexpr long long most_cycles = 4'000'000;  // About 2 ms, beside which the last block is quick.
  const long long start = clock64();
  const auto hears = [&](const Doorbell& doorbell) {
    while (!has_rung(doorbell, step)) {
      if (clock64() - start < most_cycles) continue;
      std::uint32_t* verdict = &handshake.counters->lingering;
      const std::uint32_t before = *static_cast<volatile std::uint32_t*>(verdict);
      if (before != all_have_rung(step) && atomicCAS(verdict, before, someone_left(step)) == before)
        return false;
    }
    return true;
  };
  const bool heard_mine = threadIdx.x >= handshake.doorbell_count || hears(first);
  return __syncthreads_and(heard_mine ? 1 : 0) != 0;
}

/// For the last block, once it has heard every doorbell. Returns whether any block gave up
/// lingering; none will from now on.
inline __device__ bool end_lingering(Counters& counters, std::uint32_t step) {
  __syncthreads();
  const bool any_left = threadIdx.x == 0 &&
                        atomicExch(&counters.lingering, all_have_rung(step)) == someone_left(step);
  return __syncthreads_or(any_left ? 1 : 0) != 0;
}

}  // namespace halolink::device::cuda
