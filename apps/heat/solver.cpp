#include "heat/solver.hpp"

#include "heat/physics.hpp"

#include <array>
#include <cstring>
#include <utility>

namespace hl = halolink;

namespace heat {
namespace {

constexpr int ghosts = 1;
constexpr std::array periodic{true, true, false};

app::Box owned_box(const hl::Grid& grid) {
  app::Box box;
  for (int axis = 0; axis < 3; ++axis) {
    box.begin[axis] = static_cast<int>(grid.offset(axis));
    box.end[axis] = static_cast<int>(grid.offset(axis) + grid.extent(axis));
  }
  return box;
}

/// From a box that is counted from the first owned cell, to global indices.
app::Box placed(const hl::Box& local, const app::Box& owned) {
  app::Box box;
  for (int axis = 0; axis < 3; ++axis) {
    box.begin[axis] = owned.begin[axis] + static_cast<int>(local.low[axis]);
    box.end[axis] = owned.begin[axis] + static_cast<int>(local.high[axis]);
  }
  return box;
}

}  // namespace

std::uint64_t bits_of(double value) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof bits);
  return bits;
}

Solver::Solver(const hl::Communicator& comm, const app::Cell& cells)
    : comm_(comm),
      executor_(comm.device()),
      grid_(comm, cells, periodic),
      layout_(grid_.layout<double>(ghosts).with_wall(2, hl::Side::both, hl::Wall::constant(0))),
      halo_(grid_, {layout_}),
      now_(comm, layout_.size()),
      next_(comm, layout_.size()),
      cells_(cells),
      owned_(owned_box(grid_)),
      stored_(owned_.grown(ghosts)),
      interior_(placed(grid_.interior(ghosts), owned_)),
      graph_(executor_.stream()) {
  for (const hl::Box& slab : grid_.boundary(ghosts)) boundary_.push_back(placed(slab, owned_));
  restart();
}

void Solver::run_blocking(int steps) {
  for (int step = 0; step < steps; ++step) {
    halo_.exchange({now_.data()}, executor_.stream());
    diffuse(owned_);
    std::swap(now_, next_);
  }
}

void Solver::run_overlap(int steps) {
  for (int step = 0; step < steps; ++step) {
    halo_.start({now_.data()}, executor_.stream());
    diffuse(interior_);  // While the halo travels.
    halo_.finish();
    diffuse(boundary_);
    std::swap(now_, next_);
  }
}

void Solver::run_graph(int steps) {
  if (now_.data() != captured_now_ || time_step_ != captured_time_step_) {
    graph_.capture([&] { run_overlap(steps_a_graph); });  // After the first time, an update.
    captured_now_ = now_.data();
    captured_time_step_ = time_step_;
  }
  for (int launch = 0; launch < steps / steps_a_graph; ++launch) graph_.launch();
  run_overlap(steps % steps_a_graph);
}

void Solver::advance(Mode mode, int steps, double time_step) {
  time_step_ = time_step;
  switch (mode) {
    case Mode::blocking:
      return run_blocking(steps);
    case Mode::overlap:
      return run_overlap(steps);
    case Mode::graph:
      return run_graph(steps);
  }
}

void Solver::restart() { set_initial_state(executor_, cells_, owned_, {now_.data(), stored_}); }

void Solver::repeat_stencil(int count) {
  for (int repeat = 0; repeat < count; ++repeat) diffuse(owned_);
}

void Solver::repeat_exchange(int count) {
  for (int repeat = 0; repeat < count; ++repeat) halo_.exchange({now_.data()}, executor_.stream());
}

std::uint64_t Solver::checksum() const {
  constexpr std::uint64_t odd_multiplier = 0x9e3779b97f4a7c15;
  const app::Box whole{{0, 0, 0}, cells_};
  std::vector<double> mine(now_.size());
  now_.copy_to(mine.data(), executor_.stream());
  std::uint64_t sum = 0;
  app::visit(owned_, [&](const app::Cell& at) {
    const std::uint64_t mixed =
        (bits_of(mine[stored_.index(at)]) + whole.index(at) * odd_multiplier) * odd_multiplier;
    sum += mixed ^ (mixed >> 32);
  });
  return sum;
}

std::vector<double> Solver::gather(const app::Box& region) const {
  std::vector<hl::Box> boxes;
  if (comm_.rank() == 0) {
    const auto& [begin, end] = region;
    boxes.push_back({{begin[0], begin[1], begin[2]}, {end[0], end[1], end[2]}});
  }
  const hl::Grid on_root = hl::Grid::adopt_boxes(comm_, cells_, boxes, periodic);
  const hl::Layout dense = on_root.layout<double>(0);
  std::vector<double> values(dense.size());
  hl::Redistribution(grid_, layout_, on_root, dense).copy(now_, values, executor_.stream());
  return values;
}

}  // namespace heat
