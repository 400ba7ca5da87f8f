#pragma once

// One thread's share of a tile of an exchange whose buffers hold flagged words. Such a tile is a
// copy, of one word of 4 or 8 bytes for each thread. `reach` is as in `run_tile.hpp`.

#include "device/flagged_word.hpp"
#include "device/tile.hpp"

#include <cstddef>
#include <cstdint>

namespace halolink::device {

/// It is worked out ahead, while the kernel waits for other things.
struct WordCopy {
  enum class Kind : std::uint8_t { none, local, send, receive };

  /// At even steps.
  std::byte* from = nullptr;
  std::byte* to = nullptr;
  std::int32_t to_odd = 0;  ///< Of the buffer.
  Kind kind = Kind::none;
  bool is_wide = false;  ///< 8 bytes.
};

template <class Fields, class Reach>
HALOLINK_PORTABLE WordCopy locate_word(const Tile& tile, Fields fields, const Operands& operands,
                                       std::uint32_t thread, Reach reach) {
  std::byte* from = origin_of(tile.from, fields, 0);
  std::byte* to = origin_of(tile.to, fields, 0);
  if (from == nullptr || to == nullptr || thread >= tile.count) return {};
  const Position position = position_of(tile, tile.first + thread);
  const bool sends = tile.to.field == End::no_field;
  const bool receives = tile.from.field == End::no_field;
  const WordCopy::Kind otherwise = receives ? WordCopy::Kind::receive : WordCopy::Kind::local;
  return {reach(from + listed_offset_of(tile.from, position, operands.lists, reach)),
          reach(to + listed_offset_of(tile.to, position, operands.lists, reach)),
          static_cast<std::int32_t>(sends ? tile.to.offset : tile.from.offset),
          sends ? WordCopy::Kind::send : otherwise, tile.word == sizeof(std::uint64_t)};
}

// An array may be unaligned.

HALOLINK_PORTABLE std::uint64_t load_from_array(const std::byte* word, bool is_wide) {
  const std::uint32_t bytes = is_wide ? 8 : 4;
  if ((reinterpret_cast<std::uintptr_t>(word) & (bytes - 1)) == 0) {
    return is_wide ? *reinterpret_cast<const std::uint64_t*>(word)
                   : *reinterpret_cast<const std::uint32_t*>(word);
  }
  std::uint64_t value = 0;
  for (std::uint32_t i = 0; i < bytes; ++i) value |= static_cast<std::uint64_t>(word[i]) << 8 * i;
  return value;
}

HALOLINK_PORTABLE void store_to_array(std::byte* word, bool is_wide, std::uint64_t value) {
  const std::uint32_t bytes = is_wide ? 8 : 4;
  if ((reinterpret_cast<std::uintptr_t>(word) & (bytes - 1)) != 0) {
    for (std::uint32_t i = 0; i < bytes; ++i) word[i] = static_cast<std::byte>(value >> 8 * i);
  } else if (is_wide) {
    *reinterpret_cast<std::uint64_t*>(word) = value;
  } else {
    *reinterpret_cast<std::uint32_t*>(word) = static_cast<std::uint32_t>(value);
  }
}

/// Waits for a word or a pair, and clears it. `spin(condition)` returns once the condition holds.
template <class Flagged, class Spin>
HALOLINK_PORTABLE std::uint64_t take_flagged(std::byte* address, Spin spin) {
  auto* flagged = reinterpret_cast<Flagged*>(address);
  Flagged value{};
  spin([&] { return has_arrived(value = load_relaxed(flagged)); });
  store_relaxed(flagged, Flagged{});
  return data_of(value);
}

/// The first half of a copy, which needs no step. It is 0 for a receive.
HALOLINK_PORTABLE std::uint64_t load_ahead(const WordCopy& copy) {
  const bool reads_array = copy.kind == WordCopy::Kind::local || copy.kind == WordCopy::Kind::send;
  return reads_array ? load_from_array(copy.from, copy.is_wide) : 0;
}

/// The rest of it.
template <class Spin>
HALOLINK_PORTABLE void finish_copy(const WordCopy& copy, std::uint64_t value, std::uint32_t step,
                                   Spin spin) {
  if (copy.kind == WordCopy::Kind::none) return;
  const std::int32_t parity = (step & 1U) != 0 ? copy.to_odd : 0;
  if (copy.kind == WordCopy::Kind::receive) {
    value = copy.is_wide ? take_flagged<FlaggedPair>(copy.from + parity, spin)
                         : take_flagged<FlaggedWord>(copy.from + parity, spin);
  }
  if (copy.kind != WordCopy::Kind::send) {
    store_to_array(copy.to, copy.is_wide, value);
  } else if (copy.is_wide) {
    store_relaxed(reinterpret_cast<FlaggedPair*>(copy.to + parity), with_flag(value));
  } else {
    store_relaxed(reinterpret_cast<FlaggedWord*>(copy.to + parity),
                  with_flag(static_cast<std::uint32_t>(value)));
  }
}

}  // namespace halolink::device
