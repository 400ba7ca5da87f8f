#pragma once

// The unit of packing: a strided copy, or fold, between arrays and messages.

#include "core/region.hpp"

#include <cstddef>
#include <cstdint>
#include <vector>

namespace halolink {

constexpr int move_dimensions = 4;

/// Where a move reads or writes: one of the call's arrays, or a buffer of the plan.
struct End {
  static constexpr std::int32_t no_field = -1;
  static constexpr std::int16_t no_list = -1;

  /// A buffer's first word at even steps.
  std::byte* buffer = nullptr;
  /// In an array, the bytes before the first word. For a buffer, what odd steps add to `buffer`.
  std::int64_t offset = 0;
  /// Bytes between neighbouring words along each dimension.
  std::int64_t stride[move_dimensions] = {};
  std::int32_t field = no_field;
  /// Along this dimension, place i stands for the index at `list + i` in the plan's table of lists.
  std::int16_t listed_dimension = no_list;
  std::uint32_t list = 0;
};

/// A box of elements. `start` has the field or buffer, and the offset of index 0.
struct View {
  End start;
  std::vector<Region::Dimension> dimensions;
};

/// A `Transform` of single words. Its values lie in the plan's table of lists, each as a low and a
/// high half, with the constant first.
struct WordTransform {
  std::uint32_t values = 0;
  bool has_constant = false;
  std::uint8_t minuends = 0;
};

/// Writes a box of fewer than 2^31 words.
struct Move {
  End to;
  /// One is copied. Several are folded, from first to last.
  std::vector<End> from;
  std::uint32_t extent[move_dimensions] = {1, 1, 1, 1};
  /// Bytes in a word: 1, 2, 4, 8 or 16. It divides every stride, and every offset into an array.
  std::uint32_t word = 1;
  /// What a word is, for a fold or a transform: an integer or a real.
  Element::Kind number = Element::Kind::opaque;
  WordTransform transform;  ///< Comes after the fold, if there is one.
};

/// The work of one operation, before the messages travel and after.
struct Moves {
  std::vector<Move> pack;
  std::vector<Move> unpack;
  /// Their buffers hold `device::FlaggedWord`s, and they are copies of words of 4 or 8 bytes.
  bool is_flagged = false;
};

/// The end by which moves are put in address order: the target, unless that is a buffer.
inline const End& array_end(const Move& move) {
  return move.to.field != End::no_field ? move.to : move.from.front();
}

inline bool has_transform(const Move& move) {
  return move.transform.has_constant || move.transform.minuends > 0;
}

inline std::uint32_t word_count(const Move& move) {
  std::uint32_t count = 1;
  for (const std::uint32_t extent : move.extent) count *= extent;
  return count;
}

}  // namespace halolink
