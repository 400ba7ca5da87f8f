#pragma once

// How one block of a kernel rings doorbells and waits for them.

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

/// From Hopper on, a kernel may be launched while the one before it on the stream is ending. Until
/// this call it may then read only tables that never change.
inline __device__ void follow_earlier_kernel() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

/// This thread's first doorbell, if it has one. It is fetched early, off the critical path.
inline __device__ Doorbell first_doorbell(const Handshake& handshake) {
  return threadIdx.x < handshake.doorbell_count ? handshake.doorbells[threadIdx.x] : Doorbell{};
}

/// Returns the first result of `poll()` that is not 0, or traps after `timeout_ns`.
template <class Poll>
__device__ auto spin(std::uint64_t timeout_ns, Poll poll) {
  constexpr std::uint32_t polls_per_clock_read = 4096;  // Reading it is slow.
  std::uint64_t start = 0;
  for (std::uint32_t polls = 1;; ++polls) {
    if (const auto result = poll()) return result;
    if (polls % polls_per_clock_read != 0) continue;
    const std::uint64_t now = nanoseconds();
    if (start == 0) start = now;
    if (static_cast<std::int64_t>(now - start) > static_cast<std::int64_t>(timeout_ns)) __trap();
  }
}

/// Returns the signature that the peer rang with.
inline __device__ std::uint32_t spin_until_rung(const Doorbell& doorbell, std::uint32_t step,
                                                std::uint64_t timeout_ns) {
  return spin(timeout_ns, [&] { return heard(doorbell, step); });
}

/// Gives the watchdog `fault_timeout_ns` to end the job.
inline __device__ void stall_and_trap() {
  const std::uint64_t start = nanoseconds();
  while (nanoseconds() - start < fault_timeout_ns) __nanosleep(100'000);
  __trap();
}

/// Tells the watchdog of the fault first.
inline __device__ void report_and_trap(const Handshake& handshake, std::uint32_t signature,
                                       std::uint64_t fault) {
  volatile Heartbeat* heartbeat = handshake.heartbeat;
  if (heartbeat == nullptr) __trap();
  heartbeat->signature = signature;
  __threadfence_system();
  heartbeat->fault = fault;
  __threadfence_system();
  stall_and_trap();
}

inline __device__ void require_signature(const Handshake& handshake, Signals signals,
                                         std::uint32_t place, std::uint32_t signature) {
  if (signature == signals.signature) return;
  report_and_trap(handshake, signals.signature, std::uint64_t{place} << 32U | signature);
}

/// Run by all threads of a kernel, before it rings. `is_locked` is as the kernel found it.
inline __device__ void check_for_faults(const Handshake& handshake, std::uint32_t step,
                                        std::uint32_t is_locked, Signals signals) {
  if (is_locked != 0 && signals.lock == CallLock::check) {
    report_and_trap(handshake, signals.signature, Heartbeat::overlap);
  }
  if (!signals.compare) return;
  // Every block does this, since only an acquire of its own lets it read what the peers wrote.
  for (std::uint32_t i = threadIdx.x; i < handshake.doorbell_count; i += blockDim.x) {
    require_signature(handshake, signals, i, heard(handshake.doorbells[i], step));
  }
  if (handshake.proxy.job != 0 && threadIdx.x == 0 &&
      !has_rung(handshake.proxy.doorbell, proxy_answer)) {
    report_and_trap(handshake, signals.signature, Heartbeat::no_proxy);
  }
  __syncthreads();
}

/// Run by one thread.
inline __device__ void publish_step(const Handshake& handshake, std::uint32_t step) {
  handshake.counters->step = step;
  if (handshake.heartbeat != nullptr) {
    *static_cast<volatile std::uint32_t*>(&handshake.heartbeat->step) = step;
  }
}

/// Run by all threads of one block, with `step` as it was before the kernel.
inline __device__ void ring_and_wait(const Handshake& handshake, const Doorbell& first,
                                     std::uint32_t step, Signals signals) {
  const auto for_each_doorbell = [&](auto action) {
    for (std::uint32_t i = threadIdx.x; i < handshake.doorbell_count; i += blockDim.x) {
      Doorbell doorbell = first;
      if (i != threadIdx.x) doorbell = handshake.doorbells[i];
      action(doorbell, i);
    }
  };
  if (signals.ring) {
    ++step;
    for_each_doorbell([&](const Doorbell& doorbell, std::uint32_t /*place*/) {
      ring(doorbell, step, signals.signature);
    });
    __syncthreads();  // Every doorbell rings before any thread waits.
    if (threadIdx.x == blockDim.x - 1) publish_step(handshake, step);
  }
  if (signals.wait) {
    for_each_doorbell([&](const Doorbell& doorbell, std::uint32_t place) {
      require_signature(handshake, signals, place,
                        spin_until_rung(doorbell, step, handshake.timeout_ns));
    });
  }
}

// These two are for flagged messages, and give each doorbell a thread of the block.

inline __device__ void ring_flagged(const Handshake& handshake, const Doorbell& first,
                                    std::uint32_t step, Signals signals) {
  if (threadIdx.x < handshake.doorbell_count) {
    ring_without_fence(first, step, signals.signature, heard_without_fence(first, step - 1) != 0);
  }
  if (threadIdx.x != blockDim.x - 1) return;
  handshake.counters->counted_blocks = 0;
  publish_step(handshake, step);
}

inline __device__ void await_flagged(const Handshake& handshake, const Doorbell& first,
                                     std::uint32_t step, Signals signals) {
  if (threadIdx.x >= handshake.doorbell_count) return;
  require_signature(handshake, signals, threadIdx.x,
                    spin(handshake.timeout_ns, [&] { return heard_without_fence(first, step); }));
  clear(first, step);
}

// These two are run by all threads of one block, and do nothing without a proxy call.

inline __device__ void ring_proxy(const Handshake& handshake) {
  if (handshake.proxy.job == 0 || threadIdx.x != blockDim.x - 1) return;
  ring(handshake.proxy.doorbell, proxy_request, handshake.proxy.job);
}

inline __device__ void await_proxy(const Handshake& handshake, std::uint32_t signature) {
  if (handshake.proxy.job == 0 || threadIdx.x != blockDim.x - 1) return;
  const Doorbell& doorbell = handshake.proxy.doorbell;
  spin(handshake.timeout_ns, [&] { return has_proxy_replied(doorbell); });
  if (!has_rung(doorbell, proxy_answer)) report_and_trap(handshake, signature, Heartbeat::no_proxy);
}

/// `ring_and_wait`, for the peers and the proxy.
inline __device__ void ring_and_wait_for_all(const Handshake& handshake, const Doorbell& first,
                                             std::uint32_t step, Signals signals) {
  if (signals.ring) ring_proxy(handshake);
  ring_and_wait(handshake, first, step, signals);
  if (signals.wait) await_proxy(handshake, signals.signature);
}

}  // namespace halolink::device::cuda
