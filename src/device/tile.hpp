#pragma once

// One thread block's share of a pack or unpack, and where its words lie.

#include "core/move.hpp"
#include "device/portable.hpp"

#include <halolink/op.hpp>

#include <cstddef>
#include <cstdint>
#include <vector>

namespace halolink::device {

constexpr std::uint32_t tile_threads = 256;
/// Each thread loads all its words before it stores any, to keep that many loads in flight.
constexpr std::uint32_t words_per_thread = 4;
constexpr std::uint32_t tile_words = tile_threads * words_per_thread;

/// Divides numbers below 2^31 by a fixed one, with a multiplication and a shift.
struct Divisor {
  std::uint32_t value = 1;
  std::uint32_t multiplier = 1;
  std::uint32_t shift = 0;

  static Divisor of(std::uint32_t value) {
    std::uint32_t shift = 0;
    while ((std::uint64_t{1} << shift) < value) ++shift;
    const std::uint64_t excess = (std::uint64_t{1} << shift) - value;
    return {value, static_cast<std::uint32_t>((excess << 32U) / value + 1), shift};
  }

  HALOLINK_PORTABLE std::uint32_t quotient(std::uint32_t number) const {
    const auto high = static_cast<std::uint32_t>((std::uint64_t{number} * multiplier) >> 32U);
    return (high + number) >> shift;
  }
};

/// Words `first` to `first + count` of a `Move`, counted with dimension 0 fastest.
struct alignas(16) Tile {
  End from;
  End to;
  Divisor extent[move_dimensions - 1];
  std::uint32_t word = 1;
  std::uint32_t first = 0;
  std::uint32_t count = 0;
  /// A fold's terms after `from`, as a stretch of `Operands::terms`.
  std::uint32_t first_term = 0;
  std::uint32_t term_count = 0;
  Element::Kind number = Element::Kind::opaque;
  WordTransform transform = {};
  /// A write to part of a cache line must fetch the rest. Fetching it early, beside the loads, is
  /// markedly faster than leaving that to the store.
  bool writes_scattered = false;
};

/// What tiles refer to, besides the arrays.
struct Operands {
  const End* terms = nullptr;
  const std::uint32_t* lists = nullptr;
  Op op = Op::sum;
};

/// Tiles that together do `moves`, in the order in which they best run. Appends to `terms`. Flagged
/// moves are small, so they are spread thinly, with one word for each thread.
std::vector<Tile> cut_into_tiles(const std::vector<Move>& moves, bool is_flagged,
                                 std::vector<End>& terms);

/// Where a word lies within its move.
struct Position {
  std::uint32_t at[move_dimensions];
};

HALOLINK_PORTABLE Position position_of(const Tile& tile, std::uint32_t word) {
  Position position{};
  HALOLINK_UNROLL
  for (int d = 0; d < move_dimensions - 1; ++d) {
    const std::uint32_t rest = tile.extent[d].quotient(word);
    position.at[d] = word - rest * tile.extent[d].value;
    word = rest;
  }
  position.at[move_dimensions - 1] = word;
  return position;
}

HALOLINK_PORTABLE std::int64_t offset_of(const End& end, const Position& position) {
  std::int64_t offset = 0;
  HALOLINK_UNROLL
  for (int d = 0; d < move_dimensions; ++d) offset += end.stride[d] * position.at[d];
  return offset;
}

/// `offset_of`, for an end that may have a list.
template <class Reach>
HALOLINK_PORTABLE std::int64_t listed_offset_of(const End& end, const Position& position,
                                                const std::uint32_t* lists, Reach reach) {
  const std::int64_t offset = offset_of(end, position);
  if (end.listed_dimension == End::no_list) return offset;
  std::uint32_t place = 0;  // An index into `position` would move that out of the registers.
  HALOLINK_UNROLL
  for (int d = 0; d < move_dimensions; ++d) {
    place += position.at[d] * static_cast<std::uint32_t>(d == end.listed_dimension);
  }
  const std::int64_t index = *reach(lists + end.list + place);
  return offset + end.stride[end.listed_dimension] * (index - place);
}

/// The address of an end's first word at `step`. Null if its field is absent from the call.
/// `fields[i]` is the address of an array, here and wherever tiles are run.
template <class Fields>
HALOLINK_PORTABLE std::byte* origin_of(const End& end, Fields fields, std::uint32_t step) {
  if (end.field == End::no_field) return end.buffer + ((step & 1U) != 0 ? end.offset : 0);
  std::byte* const array = fields[end.field];
  return array == nullptr ? nullptr : array + end.offset;
}

}  // namespace halolink::device
