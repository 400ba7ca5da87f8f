#pragma once

// Loop bodies for arrays of doubles in which a value tells its cell and its edition. They are not
// lambdas, because nvcc's wrapper for those is slow on the CPU.

#include "bench/tally.hpp"
#include "common/for_each.hpp"

namespace bench {

/// An array of the cells of `stored`, in a periodic grid.
struct NumberedCells {
  double* data;
  app::Box stored;
  app::Box whole;
  std::size_t edition;
  bool axis_1_is_fastest = false;

  APP_PORTABLE double& at(const app::Cell& cell) const {
    if (!axis_1_is_fastest) return data[stored.index(cell)];
    const std::size_t row = cell[0] - stored.begin[0];
    return data[(cell[1] - stored.begin[1]) + row * stored.extent(1) +
                (cell[2] - stored.begin[2]) * stored.stride(2)];
  }
  APP_PORTABLE double number_of(app::Cell cell) const {
    for (int axis = 0; axis < 3; ++axis) {
      cell[axis] = (cell[axis] + whole.end[axis]) % whole.end[axis];
    }
    return static_cast<double>(edition * whole.size() + whole.index(cell));
  }
};

/// Numbers the cells of `valid`, and poisons the others.
struct NumberCells {
  NumberedCells array;
  app::Box valid;

  APP_PORTABLE void operator()(const app::Cell& cell) const {
    array.at(cell) = valid.contains(cell) ? array.number_of(cell) : -1;
  }
};

struct CheckCells {
  NumberedCells array;
  Tally::Count* wrong;

  APP_PORTABLE void operator()(const app::Cell& cell) const {
    if (array.at(cell) != array.number_of(cell)) app::increment(wrong);
  }
};

}  // namespace bench
