#pragma once

// How two ranks of a node tell each other that a step's message is in place.
//
// Each rank has one word for each peer, made of two halves: one for even steps, one for odd.
// Messages alternate between two buffers in the same way. At every step both ranks of a pair ring,
// even one that has nothing to send, and both wait. A rank rings for step n only after it has
// unpacked step n - 1, so that ring is also the credit that lets its peer overwrite that buffer at
// step n + 1.
//
// A rank clears the previous step's half before it rings, and the peer sets that half again only
// after hearing the ring. So a half never has two writers at once, no read-modify-write is needed,
// and after ringing, "the word is non-zero" means "the peer has rung for this step". That test has
// no step number in it, which is why a graph can replay it as a stream memory operation.

#include "device/flagged_word.hpp"

#include <cstdint>

namespace halolink::device {

struct Doorbell {
  std::uint64_t* mine;    ///< The peer rings here.
  std::uint64_t* theirs;  ///< In the peer's memory.
};

/// The half of a doorbell's word that belongs to `step`.
HALOLINK_PORTABLE std::uint32_t* half_for(std::uint64_t* word, std::uint32_t step) {
  return reinterpret_cast<std::uint32_t*>(word) + (step & 1U);
}

/// Plans count steps from here, so that every one soon passes the counter's wrap.
constexpr std::uint32_t first_step = 0U - 4U;

/// Publishes every write that happened before this call to the peer. `signature` stands for the
/// call, so that a peer can tell that it is in another. It lies between 1 and 2^31 - 1, because a
/// stream memory operation compares the whole word as a signed number.
HALOLINK_PORTABLE void ring(const Doorbell& doorbell, std::uint32_t step,
                            std::uint32_t signature = 1) {
#ifdef __CUDA_ARCH__
  *static_cast<volatile std::uint32_t*>(half_for(doorbell.mine, step - 1)) = 0;
  asm volatile("st.release.sys.u32 [%0], %1;" ::"l"(half_for(doorbell.theirs, step)), "r"(signature)
               : "memory");
#else
  __atomic_store_n(half_for(doorbell.mine, step - 1), 0, __ATOMIC_RELAXED);
  __atomic_store_n(half_for(doorbell.theirs, step), signature, __ATOMIC_RELEASE);
#endif
}

/// The signature that the peer rang with for `step`, or 0.
HALOLINK_PORTABLE std::uint32_t heard(const Doorbell& doorbell, std::uint32_t step) {
#ifdef __CUDA_ARCH__
  std::uint32_t half = 0;
  asm volatile("ld.acquire.sys.u32 %0, [%1];"
               : "=r"(half)
               : "l"(half_for(doorbell.mine, step))
               : "memory");
  return half;
#else
  return __atomic_load_n(half_for(doorbell.mine, step), __ATOMIC_ACQUIRE);
#endif
}

/// If true, the peer's message for `step` may be read.
HALOLINK_PORTABLE bool has_rung(const Doorbell& doorbell, std::uint32_t step) {
  return heard(doorbell, step) != 0;
}

/// `heard`, without the promise that a message may be read.
HALOLINK_PORTABLE std::uint32_t heard_without_fence(const Doorbell& doorbell, std::uint32_t step) {
  return load_relaxed(half_for(doorbell.mine, step));
}

HALOLINK_PORTABLE void clear(const Doorbell& doorbell, std::uint32_t step) {
  store_relaxed(half_for(doorbell.mine, step), 0U);
}

/// For a flagged message. It publishes nothing, and only promises that the words are on their way.
/// Without a fence it cannot clear the previous half ahead of the ring. So a kernel that waits for
/// such a ring calls `clear` itself, and only a step after one that did not pays for the fence.
HALOLINK_PORTABLE void ring_without_fence(const Doorbell& doorbell, std::uint32_t step,
                                          std::uint32_t signature, bool previous_half_is_set) {
  previous_half_is_set ? ring(doorbell, step, signature)
                       : store_relaxed(half_for(doorbell.theirs, step), signature);
}

/// A kernel and its proxy on the host use a doorbell in turns. The kernel always rings for the odd
/// step, with the number of the job that it wants done, and the proxy answers with the even one.
/// That leaves the odd half of the kernel's word free, and a proxy that shuts down sets it.
constexpr std::uint32_t proxy_request = 1;
constexpr std::uint32_t proxy_answer = 0;

/// Whether a kernel that has rung its proxy can stop waiting, for better or worse.
HALOLINK_PORTABLE bool has_proxy_replied(const Doorbell& doorbell) {
  return has_rung(doorbell, proxy_answer) || has_rung(doorbell, proxy_request);
}

}  // namespace halolink::device
