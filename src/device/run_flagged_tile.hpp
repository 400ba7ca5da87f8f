#pragma once

// One thread's share of a tile whose buffers hold flagged words. Such a tile is a copy, of words of
// 4 or 8 bytes if it has a buffer. `reach` is as in `run_tile.hpp`, and `spin(condition)` returns
// once the condition holds.

#include "device/flagged_word.hpp"
#include "device/run_tile.hpp"

#include <cstring>

namespace halolink::device {

/// Copies a word to or from an array, which may be unaligned.
template <class Word>
HALOLINK_PORTABLE void copy_word(void* to, const void* from, bool is_aligned) {
  if (is_aligned) {
    *static_cast<Word*>(to) = *static_cast<const Word*>(from);
  } else {
    std::memcpy(to, from, sizeof(Word));
  }
}

/// Calls `action(i, from, to)` with the offsets of each of the thread's words.
template <class Reach, class Action>
HALOLINK_PORTABLE void for_each_word(const Tile& tile, const Operands& operands,
                                     std::uint32_t thread, Reach reach, Action action) {
  HALOLINK_UNROLL
  for (std::uint32_t i = 0; i < words_per_thread; ++i) {
    const std::uint32_t word = thread + i * tile_threads;
    if (word >= tile.count) continue;
    const Position position = position_of(tile, tile.first + word);
    action(i, listed_offset_of(tile.from, position, operands.lists, reach),
           listed_offset_of(tile.to, position, operands.lists, reach));
  }
}

template <class Word, class Reach>
HALOLINK_PORTABLE void send_flagged(const Tile& tile, const std::byte* array, std::byte* buffer,
                                    const Operands& operands, std::uint32_t thread, Reach reach) {
  using Flagged = decltype(with_flag(Word{}));
  const bool is_aligned = access_width(array, array, sizeof(Word)) == sizeof(Word);
  Word values[words_per_thread] = {};
  std::int64_t targets[words_per_thread] = {};
  for_each_word(tile, operands, thread, reach, [&](std::uint32_t i, auto from, auto to) {
    copy_word<Word>(&values[i], reach(array + from), is_aligned);
    targets[i] = to;
  });
  HALOLINK_UNROLL
  for (std::uint32_t i = 0; i < words_per_thread; ++i) {
    if (thread + i * tile_threads >= tile.count) continue;
    store_relaxed(reach(reinterpret_cast<Flagged*>(buffer + targets[i])), with_flag(values[i]));
  }
}

template <class Word, class Spin, class Reach>
HALOLINK_PORTABLE void receive_flagged(const Tile& tile, std::byte* buffer, std::byte* array,
                                       const Operands& operands, std::uint32_t thread, Spin spin,
                                       Reach reach) {
  using Flagged = decltype(with_flag(Word{}));
  const bool is_aligned = access_width(array, array, sizeof(Word)) == sizeof(Word);
  Flagged* sources[words_per_thread] = {};
  std::int64_t targets[words_per_thread] = {};
  for_each_word(tile, operands, thread, reach, [&](std::uint32_t i, auto from, auto to) {
    sources[i] = reach(reinterpret_cast<Flagged*>(buffer + from));
    targets[i] = to;
  });
  Flagged values[words_per_thread] = {};
  spin([&] {
    bool all_have_arrived = true;
    HALOLINK_UNROLL
    for (std::uint32_t i = 0; i < words_per_thread; ++i) {
      if (sources[i] != nullptr) values[i] = load_relaxed(sources[i]);
    }
    HALOLINK_UNROLL
    for (std::uint32_t i = 0; i < words_per_thread; ++i) {
      all_have_arrived = all_have_arrived && (sources[i] == nullptr || has_arrived(values[i]));
    }
    return all_have_arrived;
  });
  HALOLINK_UNROLL
  for (std::uint32_t i = 0; i < words_per_thread; ++i) {
    if (sources[i] == nullptr) continue;
    const Word data = data_of(values[i]);
    copy_word<Word>(reach(array + targets[i]), &data, is_aligned);
    store_relaxed(sources[i], Flagged{});
  }
}

template <class Spin, class Reach>
HALOLINK_PORTABLE void run_flagged_tile(const Tile& tile, std::byte* const* fields,
                                        const Operands& operands, std::uint32_t step,
                                        std::uint32_t thread, Spin spin, Reach reach) {
  const bool sends = tile.to.field == End::no_field;
  if (!sends && tile.from.field != End::no_field) {
    run_tile<TileKinds::listed_copies>(tile, fields, operands, step, thread, reach);
    return;
  }
  std::byte* from = origin_of(tile.from, fields, step);
  std::byte* to = origin_of(tile.to, fields, step);
  if (from == nullptr || to == nullptr || thread >= tile.count) return;
  const auto run = [&](auto word) {
    using Word = decltype(word);
    sends ? send_flagged<Word>(tile, from, to, operands, thread, reach)
          : receive_flagged<Word>(tile, from, to, operands, thread, spin, reach);
  };
  tile.word == sizeof(std::uint64_t) ? run(std::uint64_t{}) : run(std::uint32_t{});
}

}  // namespace halolink::device
