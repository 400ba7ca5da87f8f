#include "heat/physics.hpp"

#include "common/for_each.hpp"

namespace heat {
namespace {

/// 1 inside any of a spiral of growing balls, otherwise 0. The grid spans -1 to 1 along each axis.
APP_PORTABLE double initial_temperature(double x, double y, double z) {
  constexpr int balls = 9;
  constexpr double turn_cos = 0.6;
  constexpr double turn_sin = 0.8;
  constexpr double growth = 1.17;

  double centre_x = 0.05;
  double centre_y = -0.2;
  double radius = 0.075;
  for (int ball = 0; ball < balls; ++ball) {
    const double dx = x - centre_x;
    const double dy = y - centre_y;
    if (dx * dx + dy * dy + z * z < radius * radius) return 1;
    const double turned_x = turn_cos * centre_x - turn_sin * centre_y;
    centre_y = growth * (turn_sin * centre_x + turn_cos * centre_y);
    centre_x = growth * turned_x;
    radius += 0.018;
  }
  return 0;
}

/// The centre of a cell, on that scale.
APP_PORTABLE double position(int index, int cells) { return (2.0 * index + 1) / cells - 1; }

/// Not a lambda, because nvcc's wrapper for those keeps the CPU loop from being vectorised.
struct Stencil {
  Field now;
  double* next;
  double time_step;

  APP_PORTABLE void operator()(const app::Cell& cell) const {
    const std::size_t at = now.stored.index(cell);
    const std::size_t row = now.stored.stride(1);
    const std::size_t plane = now.stored.stride(2);
    const double* u = now.data;
    const double around =
        (u[at - 1] + u[at + 1]) + (u[at - row] + u[at + row]) + (u[at - plane] + u[at + plane]);
    next[at] = u[at] + time_step * (around - 6 * u[at]);
  }
};

}  // namespace

void set_initial_state(const app::Executor& executor, const app::Cell& cells, const app::Box& owned,
                       const Field& field) {
  app::for_each(executor, owned, [=] APP_PORTABLE(const app::Cell& cell) {
    const double x = position(cell[0], cells[0]);
    const double y = position(cell[1], cells[1]);
    const double z = position(cell[2], cells[2]);
    field.data[field.stored.index(cell)] = initial_temperature(x, y, z);
  });
}

void apply_stencil(const app::Executor& executor, const app::Box& box, const Field& now,
                   double* next, double time_step) {
  app::for_each(executor, box, Stencil{now, next, time_step});
}

void apply_stencil(const app::Executor& executor, const std::vector<app::Box>& slabs,
                   const Field& now, double* next, double time_step) {
  app::for_each(executor, slabs, Stencil{now, next, time_step});
}

}  // namespace heat
