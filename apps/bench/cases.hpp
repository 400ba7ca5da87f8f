#pragma once

// What `halo` can be asked to exchange.

#include "bench/precision.hpp"
#include "common/box.hpp"

#include <array>
#include <string>
#include <variant>

namespace bench {

/// Fields on a 3-D grid, with up to 26 neighbours a rank.
struct GridCase {
  app::Cell cells{};
  int ghosts = 1;
  int fields = 1;
  bool cells_are_global = false;  ///< Or else each rank has as many.
  std::array<bool, 3> periodic{true, true, true};
  app::Cell ranks{};  ///< Along each axis. Those that are 0 are left to `MPI_Dims_create`.
  Precision precision = Precision::float64;
};

/// One array of doubles a rank, whose ghosts are scattered over the other ranks' entries.
struct ListCase {
  int owned = 0;
  int ghosts = 0;
};

/// One periodic field of doubles with one ghost, whose cells on each rank are cut into boxes.
struct BoxesCase {
  int side = 0;   ///< Of a rank's cube of cells.
  int boxes = 0;  ///< Along each axis of that. It divides `side`.
};

struct HaloCase {
  std::string name;
  std::variant<GridCase, ListCase, BoxesCase> shape;
};

}  // namespace bench
