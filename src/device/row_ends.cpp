#include "device/row_ends.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <map>
#include <optional>

namespace halolink::device {
namespace {

/// The dimension of a plain copy along which its array's rows follow one another, if it takes only
/// a short piece of each and has a dimension to spare.
std::optional<int> row_dimension(const Move& move) {
  const End& array = array_end(move);
  if (move.from.size() != 1 || has_transform(move) || array.field == End::no_field ||
      move.extent[move_dimensions - 1] != 1 || move.to.listed_dimension != End::no_list ||
      move.from.front().listed_dimension != End::no_list || !is_scattered(move, array)) {
    return std::nullopt;
  }
  return array.stride[0] == move.word ? 1 : 0;
}

/// Bytes from one end's first word to the other's, if that is the same in every call and step, and
/// they walk alike.
std::optional<std::int64_t> distance(const End& a, const End& b) {
  if (a.field != b.field || !std::equal(a.stride, a.stride + move_dimensions, b.stride)) {
    return std::nullopt;
  }
  if (a.field != End::no_field) return b.offset - a.offset;
  if (a.offset != b.offset) return std::nullopt;
  return reinterpret_cast<std::intptr_t>(b.buffer) - reinterpret_cast<std::intptr_t>(a.buffer);
}

/// Sorts moves by shape and then by address, which puts the two ends of a row side by side.
using Place = std::array<std::int64_t, 8>;

Place place_of(const Move& move) {
  const End& array = array_end(move);
  return {array.field,    move.from.front().field, move.extent[0],  move.extent[1],
          move.extent[2], array.stride[0],         array.stride[1], array.offset};
}

template <class T>
void insert(T (&values)[move_dimensions], int place, T value) {
  std::copy_backward(values + place, values + move_dimensions - 1, values + move_dimensions);
  values[place] = value;
}

/// Makes `low` do the work of `high` too, if they are the ends of the same rows.
bool absorb(Move& low, const Move& high, int rows) {
  constexpr std::uint32_t most_words = std::uint32_t{1} << 30U;
  const std::optional<std::int64_t> from = distance(low.from.front(), high.from.front());
  const std::optional<std::int64_t> to = distance(low.to, high.to);
  if (!from || !to || low.word != high.word || word_count(low) >= most_words ||
      !std::equal(low.extent, low.extent + move_dimensions, high.extent) ||
      std::abs(array_end(high).offset - array_end(low).offset) >= array_end(low).stride[rows]) {
    return false;
  }
  insert(low.extent, rows, std::uint32_t{2});
  insert(low.from.front().stride, rows, *from);
  insert(low.to.stride, rows, *to);
  return true;
}

}  // namespace

bool is_scattered(const Move& move, const End& end) {
  constexpr std::uint64_t line_bytes = 128;
  std::uint64_t run = move.word;
  // In a block of a transposition, the rows of one end lie along the second dimension.
  if (end.stride[0] != move.word && end.stride[1] == move.word && end.listed_dimension != 1 &&
      run * move.extent[1] >= line_bytes) {
    return false;
  }
  for (int d = 0; d < move_dimensions && move.extent[d] > 1; ++d) {
    if (d != end.listed_dimension && end.stride[d] == static_cast<std::int64_t>(run)) {
      run *= move.extent[d];
    } else if (move.extent[d] > 2) {  // Two joined ends may each be dense.
      return run < line_bytes;
    }
  }
  return false;
}

std::vector<Move> join_row_ends(const std::vector<Move>& moves) {
  std::vector<Move> joined;
  std::multimap<Place, const Move*> candidates;
  for (const Move& move : moves) {
    if (row_dimension(move)) {
      candidates.emplace(place_of(move), &move);
    } else {
      joined.push_back(move);
    }
  }
  for (auto next = candidates.begin(); next != candidates.end();) {
    Move& low = joined.emplace_back(*(next++)->second);
    if (next != candidates.end() && absorb(low, *next->second, *row_dimension(low))) ++next;
  }
  return joined;
}

}  // namespace halolink::device
