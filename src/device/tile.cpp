#include "device/tile.hpp"

#include "device/row_ends.hpp"

#include <algorithm>

namespace halolink::device {
namespace {

/// The lines of a small halo tend to be in the cache already, and then it only costs time.
bool is_worth_prefetching(const std::vector<Move>& moves) {
  constexpr std::uint64_t least_words = 64 * tile_words;
  std::uint64_t words = 0;
  for (const Move& move : moves) words += word_count(move);
  return words >= least_words;
}

}  // namespace

std::vector<Tile> cut_into_tiles(const std::vector<Move>& moves, bool is_flagged,
                                 std::vector<End>& terms) {
  struct Placed {
    std::int32_t field;
    std::int64_t offset;
    Tile tile;
  };
  std::vector<Placed> placed;
  const std::uint32_t most_words = is_flagged ? tile_threads : tile_words;
  const bool prefetches = is_worth_prefetching(moves);
  for (const Move& move : join_row_ends(moves)) {
    Tile tile{move.from.front(), move.to, {}, move.word};
    tile.first_term = static_cast<std::uint32_t>(terms.size());
    tile.term_count = static_cast<std::uint32_t>(move.from.size() - 1);
    tile.writes_scattered = prefetches && is_scattered(move, move.to);
    tile.number = move.number;
    tile.transform = move.transform;
    terms.insert(terms.end(), move.from.begin() + 1, move.from.end());
    for (int d = 0; d < move_dimensions - 1; ++d) tile.extent[d] = Divisor::of(move.extent[d]);
    const End& array = array_end(move);
    for (const std::uint32_t words = word_count(move); tile.first < words;
         tile.first += most_words) {
      tile.count = std::min(most_words, words - tile.first);
      placed.push_back(
          {array.field, array.offset + offset_of(array, position_of(tile, tile.first)), tile});
    }
  }
  // Moves that share cache lines then run at about the same time, and each line is fetched once.
  std::stable_sort(placed.begin(), placed.end(), [](const Placed& a, const Placed& b) {
    return a.field != b.field ? a.field < b.field : a.offset < b.offset;
  });
  std::vector<Tile> tiles;
  tiles.reserve(placed.size());
  for (const Placed& entry : placed) tiles.push_back(entry.tile);
  return tiles;
}

}  // namespace halolink::device
