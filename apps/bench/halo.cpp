#include "bench/halo.hpp"

#include "bench/boxes_workload.hpp"
#include "bench/grid_workload.hpp"
#include "bench/list_workload.hpp"
#include "bench/sizes.hpp"
#include "common/graph.hpp"
#include "common/obstacles.hpp"

#include <halolink/halolink.hpp>

#include <array>
#include <sstream>

namespace hl = halolink;

namespace bench {
namespace {

struct Trial {
  const Testbed& testbed;
  Workload& workload;
  std::vector<hl::Array> arrays;

  Measurement time(const std::function<void()>& operation, const Schedule& schedule) const {
    return measure(testbed.mpi_comm(), testbed.executor(), schedule, workload, operation);
  }
  void exchange(hl::Halo& halo) const { halo.exchange(arrays, testbed.executor().stream()); }
};

Row time_baseline(const Trial& trial, const std::unique_ptr<Baseline>& baseline) {
  if (!baseline) return Row::skip("this case has no such baseline");
  return Row::of(trial.time([&] { baseline->exchange(); }, trial.testbed.schedule()));
}

Row time_plan(const Trial& trial, hl::Halo& halo) {
  const Measurement time = trial.time([&] { trial.exchange(halo); }, trial.testbed.schedule());
  return Row::of(time, trial.testbed.name_routes_of(halo));
}

Row typical(const Trial& trial, const hl::Communicator& /*comm*/) {
  if (!trial.testbed.mpi_obstacle().empty()) return Row::skip(trial.testbed.mpi_obstacle());
  return time_baseline(trial, trial.workload.typical(trial.testbed.mpi_comm()));
}

Row tuned_staged(const Trial& trial, const hl::Communicator& /*comm*/) {
  return time_baseline(trial, trial.workload.tuned(trial.testbed.mpi_comm(), app::Space::pinned));
}

Row tuned(const Trial& trial, const hl::Communicator& /*comm*/) {
  if (!trial.testbed.mpi_obstacle().empty()) return Row::skip(trial.testbed.mpi_obstacle());
  return time_baseline(trial, trial.workload.tuned(trial.testbed.mpi_comm(), app::Space::device));
}

Row plain_calls(const Trial& trial, const hl::Communicator& comm) {
  hl::Halo halo = trial.workload.plan(comm);
  return time_plan(trial, halo);
}

Row attached(const Trial& trial, const hl::Communicator& comm) {
  hl::Halo halo = trial.workload.plan(comm);
  halo.attach(trial.arrays);
  Row row = time_plan(trial, halo);
  halo.detach(trial.arrays);
  return row;
}

/// Times launches of a graph that repeats the exchange, and counts by the exchange.
Row from_graph(const Trial& trial, const hl::Communicator& comm) {
  constexpr int exchanges = 20;
  const Testbed& testbed = trial.testbed;
  hl::Halo halo = trial.workload.plan(comm);
  const std::string obstacle =
      app::capture_obstacle(testbed.mpi_comm(), testbed.executor(), halo.capturable());
  if (!obstacle.empty()) return Row::skip(obstacle);

  app::Graph graph(testbed.executor().stream());
  graph.capture([&] {
    for (int repeat = 0; repeat < exchanges; ++repeat) trial.exchange(halo);
  });
  Schedule schedule = testbed.schedule();
  schedule.iterations = (schedule.iterations + exchanges - 1) / exchanges;
  Measurement launch = trial.time([&] { graph.launch(); }, schedule);
  launch.iterations *= exchanges;
  return Row::of(launch.divided_by(exchanges), trial.testbed.name_routes_of(halo));
}

constexpr std::array methods{
    Method<Trial>{"typical", Needs::nothing, typical},
    Method<Trial>{"tuned-staged", Needs::gpu, tuned_staged},
    Method<Trial>{"tuned", Needs::nothing, tuned},
    Method<Trial>{"halolink", Needs::nothing, plain_calls},
    Method<Trial>{"halolink-attached", Needs::gpu, attached},
    Method<Trial>{"halolink-graph", Needs::gpu, from_graph},
};

/// Completes a table that has the start of its title.
void measure_workload(const Testbed& testbed, Workload& workload, Table& table) {
  std::uint64_t most_bytes = workload.ghost_bytes();
  MPI_Allreduce(MPI_IN_PLACE, &most_bytes, 1, MPI_UINT64_T, MPI_MAX, testbed.mpi_comm());
  table.bytes = most_bytes;
  table.title += ", " + format_bytes(table.bytes) + " of ghosts a rank";
  table.rows = measure_methods(testbed, methods, Trial{testbed, workload, workload.arrays()});
}

void measure_shape(const Testbed& testbed, const GridCase& grid, Table& table) {
  const Subdomain subdomain(grid, testbed.rank(), testbed.size());
  const std::string periodic = format_axes(grid.periodic);
  table.parameters = {
      {grid.cells_are_global ? "global_cells" : "cells", format_product(grid.cells)},
      {"split", format_product(subdomain.ranks())},
      {"periodic", periodic},
      {"type", name_of(grid.precision)},
      {"fields", grid.fields},
      {"ghosts", grid.ghosts}};
  std::ostringstream title;
  title << format_product(grid.cells)
        << (grid.cells_are_global ? " cells over " : " cells on each of ")
        << format_product(subdomain.ranks()) << " ranks, periodic " << periodic << ", ghosts "
        << grid.ghosts << ", fields " << grid.fields << " of " << name_of(grid.precision);
  table.title += title.str();
  GridWorkload workload(testbed.executor(), subdomain, grid);
  measure_workload(testbed, workload, table);
}

void measure_shape(const Testbed& testbed, const ListCase& list, Table& table) {
  table.parameters = {{"owned", list.owned}, {"ghosts", list.ghosts}};
  table.title += std::to_string(list.owned) + " owned doubles, " + std::to_string(list.ghosts) +
                 " scattered ghosts";
  if (testbed.size() == 1) {
    table.rows = {Row::skip("the ghosts need a second rank")};
    table.rows.back().method = halolink_method;
    return;
  }
  ListWorkload workload(testbed.executor(), list, testbed.rank(), testbed.size());
  measure_workload(testbed, workload, table);
}

void measure_shape(const Testbed& testbed, const BoxesCase& shape, Table& table) {
  const auto [side, boxes] = shape;
  const Subdomain subdomain({{side, side, side}}, testbed.rank(), testbed.size());
  const int count = boxes * boxes * boxes;
  const std::string cells = format_product({side / boxes, side / boxes, side / boxes});
  table.parameters = {{"boxes", count}, {"cells", cells}, {"fields", 1}, {"ghosts", 1}};
  table.title += std::to_string(count) + (count == 1 ? " box of " : " boxes of ") + cells +
                 " doubles on each of " + format_product(subdomain.ranks()) + " ranks, ghosts 1";
  BoxesWorkload workload(testbed.executor(), subdomain, boxes);
  measure_workload(testbed, workload, table);
}

}  // namespace

MethodNames halo_methods() { return names_of(methods); }

Table measure_halo(const Testbed& testbed, const HaloCase& halo_case) {
  Table table;
  table.title = halo_case.name + ": ";
  table.name = halo_case.name;
  table.baselines = {"tuned", "tuned-staged", "typical"};
  std::visit([&](const auto& shape) { measure_shape(testbed, shape, table); }, halo_case.shape);
  return table;
}

}  // namespace bench
