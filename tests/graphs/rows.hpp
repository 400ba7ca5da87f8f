#pragma once

// What each cell of a `Strip` holds at each step, the same on CUDA and on the simulated device.

#include "device/portable.hpp"
#include "support/pattern.hpp"

#include <cstdint>

namespace halolink::test {

/// Counters in device memory, so that each replay of a graph is a new step.
struct Tally {
  unsigned long long step;
  unsigned long long checks;
  unsigned long long wrong_cells;
};

/// This rank's rows of a grid that is periodic along both axes, with one ghost all round.
struct Rows {
  static constexpr int height = 3;

  std::uint64_t* cells;
  Tally* tally;
  int width;
  int rank;
  int ranks;
  std::uint64_t seed;
};

/// What the cells hold. A cell's value depends on the seed, the step and its global index alone.
enum class Holding {
  owned,        ///< Owned cells have their values, and ghosts junk.
  exchanged,    ///< Ghosts have theirs too.
  overwritten,  ///< Only ghosts have theirs.
  summed        ///< As `exchanged`, with each ghost added to its owner.
};

/// A cell of `Rows`. Owned ones count from 0, so ghosts begin at -1.
struct CellPlace {
  HALOLINK_PORTABLE CellPlace(const Rows& rows, int column, int row)
      : x(column),
        y(row),
        index((y + 1) * (rows.width + 2) + x + 1),
        owned(x >= 0 && x < rows.width && y >= 0 && y < Rows::height) {}

  int x;
  int y;
  int index;  ///< Into `Rows::cells`.
  bool owned;
};

/// For a coordinate that is at most one cell outside a periodic axis.
HALOLINK_PORTABLE int wrap_ghost(int coordinate, int cells) {
  if (coordinate < 0) return cells - 1;
  return coordinate == cells ? 0 : coordinate;
}

HALOLINK_PORTABLE std::uint64_t contents(const Rows& rows, std::uint64_t step,
                                         const CellPlace& place, Holding holding) {
  const int row = wrap_ghost(rows.rank * Rows::height + place.y, rows.ranks * Rows::height);
  const int cell = row * rows.width + wrap_ghost(place.x, rows.width);
  const std::uint64_t value = scramble(scramble(rows.seed + step) + cell);
  if (!place.owned) return holding == Holding::owned ? ~value : value;
  if (holding == Holding::overwritten) return ~value;
  if (holding != Holding::summed) return value;
  const int copies_along_x = place.x == 0 || place.x == rows.width - 1 ? 2 : 1;
  const int copies_along_y = place.y == 0 || place.y == Rows::height - 1 ? 2 : 1;
  return value * copies_along_x * copies_along_y;
}

}  // namespace halolink::test
