#pragma once

// Messages in which every word travels with a flag that says that it has arrived. They are twice as
// long, but neither end needs a fence.

#include "device/portable.hpp"

#include <cstddef>
#include <cstdint>

namespace halolink::device {

/// Four bytes of a message in the low half, and a flag in the high one. CUDA's memory model makes
/// an aligned store of 8 bytes indivisible at system scope, so a reader that sees the flag has the
/// data too. An inbox is all zeros except while a message is in it, so its reader clears each word.
using FlaggedWord = std::uint64_t;
constexpr std::uint32_t flagged_word_payload = 4;
/// A flagged message is this many times as long as its data.
constexpr std::int64_t flagged_stretch = sizeof(FlaggedWord) / flagged_word_payload;

HALOLINK_PORTABLE FlaggedWord with_flag(std::uint32_t data) { return FlaggedWord{1} << 32U | data; }

/// Relaxed, at system scope.
template <class Word>
HALOLINK_PORTABLE void store_relaxed(Word* word, Word value) {
#ifdef __CUDA_ARCH__
  *static_cast<volatile Word*>(word) = value;  // PTX defines `volatile` as exactly that.
#else
  __atomic_store_n(word, value, __ATOMIC_RELEASE);  // Stands in for the order between kernels.
#endif
}

template <class Word>
HALOLINK_PORTABLE Word load_relaxed(const Word* word) {
#ifdef __CUDA_ARCH__
  return *static_cast<const volatile Word*>(word);
#else
  return __atomic_load_n(word, __ATOMIC_ACQUIRE);
#endif
}

/// Eight bytes of a message. One instruction moves both words, but only each one is indivisible.
struct alignas(16) FlaggedPair {
  FlaggedWord low;
  FlaggedWord high;
};

HALOLINK_PORTABLE FlaggedPair with_flag(std::uint64_t data) {
  return {with_flag(static_cast<std::uint32_t>(data)),
          with_flag(static_cast<std::uint32_t>(data >> 32U))};
}

HALOLINK_PORTABLE void store_relaxed(FlaggedPair* pair, FlaggedPair value) {
#ifdef __CUDA_ARCH__
  asm volatile("st.volatile.v2.u64 [%0], {%1, %2};" ::"l"(pair), "l"(value.low), "l"(value.high)
               : "memory");
#else
  store_relaxed(&pair->low, value.low);
  store_relaxed(&pair->high, value.high);
#endif
}

HALOLINK_PORTABLE FlaggedPair load_relaxed(const FlaggedPair* pair) {
#ifdef __CUDA_ARCH__
  FlaggedPair value{};
  asm volatile("ld.volatile.v2.u64 {%0, %1}, [%2];"
               : "=l"(value.low), "=l"(value.high)
               : "l"(pair)
               : "memory");
  return value;
#else
  return {load_relaxed(&pair->low), load_relaxed(&pair->high)};
#endif
}

HALOLINK_PORTABLE bool has_arrived(FlaggedWord word) { return word != 0; }
HALOLINK_PORTABLE bool has_arrived(FlaggedPair pair) { return pair.low != 0 && pair.high != 0; }

HALOLINK_PORTABLE std::uint32_t data_of(FlaggedWord word) {
  return static_cast<std::uint32_t>(word);
}
HALOLINK_PORTABLE std::uint64_t data_of(FlaggedPair pair) {
  return pair.high << 32U | data_of(pair.low);
}

}  // namespace halolink::device
