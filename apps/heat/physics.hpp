#pragma once

// The kernels. They use only correctly rounded operations, and are built with fused multiply-add
// off, so a cell gets the same bits from any rank, kernel or vector lane, on a CPU or a GPU.

#include "common/box.hpp"
#include "common/executor.hpp"

#include <vector>

namespace heat {

/// A rank's temperatures, and the global cells that they stand for, ghosts included.
struct Field {
  double* data;
  app::Box stored;
};

/// Queues the start of a run on a grid of `cells`: hot balls, in the cells of `owned`.
void set_initial_state(const app::Executor& executor, const app::Cell& cells, const app::Box& owned,
                       const Field& field);

/// Queues one time step for the cells of `box`, from `now` into `next`, which is laid out alike.
/// `time_step` is in units of the squared cell size over the diffusivity, and stable up to 1/6.
void apply_stencil(const app::Executor& executor, const app::Box& box, const Field& now,
                   double* next, double time_step);
/// The same for the slabs of a boundary.
void apply_stencil(const app::Executor& executor, const std::vector<app::Box>& slabs,
                   const Field& now, double* next, double time_step);

}  // namespace heat
