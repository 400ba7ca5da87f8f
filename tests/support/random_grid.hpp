#pragma once

// Random grids, fields and arrays for the model in `grid_oracle.hpp`.

#include "support/grid_oracle.hpp"

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace halolink::test::model {

/// The same numbers with every C++ library.
class Dice {
 public:
  explicit Dice(Pattern pattern) : pattern_(pattern) {}

  std::uint64_t word() { return scramble(pattern_.word(rolls_++)); }
  /// Both ends included.
  int between(std::int64_t least, std::int64_t most) {
    return static_cast<int>(least + static_cast<std::int64_t>(word() % (most - least + 1)));
  }
  bool one_in(int count) { return between(1, count) == 1; }
  template <class T>
  void shuffle(std::vector<T>& list) {
    for (std::size_t size = list.size(); size > 1; --size) {
      std::swap(list[size - 1], list[word() % size]);
    }
  }

 private:
  Pattern pattern_;
  std::size_t rolls_ = 0;
};

/// Cuts boxes in two at random, so it is seldom a tensor product, and may leave ranks empty.
Split random_split(Dice& dice, int ranks);
/// Another split of the same cells.
Split random_split(Dice& dice, const Split& shape, int ranks);
/// The same, with any number of boxes a rank, and often with holes.
Split random_boxes(Dice& dice, const Split& shape, int ranks);
/// Gives the field some rules for walls.
void add_random_walls(Dice& dice, const Split& split, Field& field);
Sides random_depth(Dice& dice, int axes);
Field random_field(Dice& dice, int axes);
/// Of `float` or `double`, on nodes that are summed, with values that every sum rounds.
Field random_inexact_field(Dice& dice, int axes);

/// Collective.
Grid adopt(const Communicator& comm, const Split& split);
Ghosts as_ghosts(const Sides& sides, int axes);

/// The arrays of a field, as the library is told of them and as the model knows them.
struct Arrangement {
  Layout layout;
  std::vector<Placing> placings;  ///< By box of this rank.
};

/// Draws spare ghosts, padding, index order, and a pitch or strides.
Arrangement random_arrangement(Dice& dice, const Grid& grid, const Field& field);

std::string describe(const Split& split);
std::string describe(const Field& field, int axes);

}  // namespace halolink::test::model
