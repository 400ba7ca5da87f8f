#pragma once

// One thread's share of each phase of a `Reduction`. `reach` is as in `run_tile.hpp`.

#include "device/reduction.hpp"
#include "device/run_tile.hpp"

#include <cstring>
#include <type_traits>

namespace halolink::device {

/// `combine`, with one NaN for all. GPUs and CPUs differ in which of its bits they pass on.
template <class Number>
HALOLINK_PORTABLE Number reduce_pair(Op op, Number a, Number b) {
  const Number result = combine(op, a, b);
  if constexpr (std::is_floating_point_v<Number>) {
    if (std::isnan(result)) return static_cast<Number>(NAN);
  }
  return result;
}

HALOLINK_PORTABLE std::uint32_t words_in(std::uint32_t bytes) {
  return (bytes + flagged_word_payload - 1) / flagged_word_payload;
}

/// Word `index` of an array of `bytes`, which may be unaligned and may end within that word.
template <class Reach>
HALOLINK_PORTABLE std::uint32_t word_at(const std::byte* array, std::uint32_t bytes,
                                        std::uint32_t index, Reach reach) {
  const std::uint32_t offset = index * flagged_word_payload;
  const std::byte* first = reach(array + offset);
  std::uint32_t word = 0;
  if (offset + sizeof(word) <= bytes && reinterpret_cast<std::uintptr_t>(first) % 4 == 0) {
    std::memcpy(&word, __builtin_assume_aligned(first, sizeof(word)), sizeof(word));
    return word;
  }
  for (std::uint32_t byte = 0; byte < sizeof(word) && offset + byte < bytes; ++byte) {
    word |= static_cast<std::uint32_t>(first[byte]) << (8 * byte);
  }
  return word;
}

/// The words of each rank that are gathered at a time. It is even, so that no number is cut.
HALOLINK_PORTABLE std::uint32_t piece_words(const Reduction& reduction) {
  return gathered_words / (reduction.handshake.doorbell_count + 1) & ~1U;
}

template <class Reach>
HALOLINK_PORTABLE void send_words(const Reduction& reduction, std::uint32_t step,
                                  std::uint32_t thread, Reach reach) {
  const std::uint32_t words = words_in(reduction.bytes);
  const std::uint32_t all = words * reduction.handshake.doorbell_count;
  for (std::uint32_t i = thread; i < all; i += reduction_threads) {
    FlaggedWord* outbox = reach(reduction.links + i / words)->outbox;
    store_relaxed(reach(outbox + (step & 1U) * reduction.to_odd + i % words),
                  with_flag(word_at(reduction.in, reduction.bytes, i % words, reach)));
  }
}

/// Puts the piece that begins at word `first` into `gathered`, rank after rank. `await(word)`
/// returns a flagged word once it is not zero.
template <class Await, class Reach>
HALOLINK_PORTABLE void gather_words(const Reduction& reduction, std::uint32_t step,
                                    std::uint32_t first, std::uint32_t* gathered,
                                    std::uint32_t thread, Await await, Reach reach) {
  const std::uint32_t piece = piece_words(reduction);
  const std::uint32_t left = words_in(reduction.bytes) - first;
  const std::uint32_t words = left < piece ? left : piece;
  const std::uint32_t all = words * (reduction.handshake.doorbell_count + 1);
  for (std::uint32_t i = thread; i < all; i += reduction_threads) {
    const std::uint32_t rank = i / words;
    const std::uint32_t index = first + i % words;
    std::uint32_t& value = gathered[rank * piece + i % words];
    if (rank == reduction.own_rank) {
      value = word_at(reduction.in, reduction.bytes, index, reach);
      continue;
    }
    const FlaggedLink* link = reach(reduction.links + rank - (rank > reduction.own_rank ? 1 : 0));
    FlaggedWord* word = reach(link->inbox + (step & 1U) * reduction.to_odd + index);
    value = data_of(await(word));
    store_relaxed(word, FlaggedWord{0});
  }
}

/// Writes that piece of `out`. `gathered` is aligned to 8 bytes.
template <class Reach>
HALOLINK_PORTABLE void combine_words(const Reduction& reduction, std::uint32_t first,
                                     const std::uint32_t* gathered, std::uint32_t thread,
                                     Reach reach) {
  const std::uint32_t piece_bytes = piece_words(reduction) * flagged_word_payload;
  const std::uint32_t offset = first * flagged_word_payload;
  const std::uint32_t left = reduction.bytes - offset;
  const Arithmetic& arithmetic = reduction.arithmetic;
  with_number_type(arithmetic.kind, arithmetic.width, [&](auto result) {
    using Number = decltype(result);
    constexpr std::uint32_t width = sizeof(Number);
    for (std::uint32_t at = thread * width; at < left && at < piece_bytes;
         at += reduction_threads * width) {
      for (std::uint32_t rank = 0; rank <= reduction.handshake.doorbell_count; ++rank) {
        const auto* bytes = reinterpret_cast<const std::byte*>(gathered) + rank * piece_bytes + at;
        Number value{};
        std::memcpy(&value, __builtin_assume_aligned(bytes, width), width);
        result = rank == 0 ? value : reduce_pair(arithmetic.op, result, value);
      }
      *reach(reinterpret_cast<Number*>(reduction.out + offset + at)) = result;
    }
  });
}

/// Copies the values between an array and the proxy's buffer.
template <class Reach>
HALOLINK_PORTABLE void copy_values(const Reduction& reduction, std::byte* to, const std::byte* from,
                                   std::uint32_t thread, Reach reach) {
  with_word_type(reduction.arithmetic.width, [&](auto word) {
    using Word = decltype(word);
    for (std::uint32_t i = thread; i < reduction.bytes / sizeof(Word); i += reduction_threads) {
      *reach(reinterpret_cast<Word*>(to) + i) = *reach(reinterpret_cast<const Word*>(from) + i);
    }
  });
}

}  // namespace halolink::device
