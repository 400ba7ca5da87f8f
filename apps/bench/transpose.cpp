#include "bench/transpose.hpp"

#include "bench/pencils.hpp"
#include "bench/refusal.hpp"
#include "bench/sizes.hpp"

#include <halolink/halolink.hpp>

#include <algorithm>
#include <array>

namespace hl = halolink;

namespace bench {
namespace {

struct TransposeTrial {
  const Testbed& testbed;
  Pencils& pencils;

  Measurement time(const std::function<void()>& operation) const {
    return measure(testbed.mpi_comm(), testbed.executor(), testbed.schedule(), pencils, operation);
  }
};

/// One end of `MPI_Alltoallv`: the cells that `mine` shares with each rank's box.
struct AlltoallBuffer {
  template <class BoxOfRank>
  AlltoallBuffer(const Testbed& testbed, const app::Box& mine, BoxOfRank box_of)
      : data(testbed.executor().allocate<double>(mine.size())) {
    for (int rank = 0; rank < testbed.size(); ++rank) {
      app::Box part = box_of(rank);
      for (int axis = 0; axis < 3; ++axis) {
        part.begin[axis] = std::max(part.begin[axis], mine.begin[axis]);
        part.end[axis] = std::min(part.end[axis], mine.end[axis]);
      }
      offsets.push_back(rank == 0 ? 0 : offsets.back() + counts.back());
      counts.push_back(static_cast<int>(part.size()));
      parts.push_back(part);
    }
  }

  app::Allocation<double> data;
  std::vector<app::Box> parts;
  std::vector<int> counts;
  std::vector<int> offsets;
};

Row alltoallv(const TransposeTrial& trial, const hl::Communicator& /*comm*/) {
  const Testbed& testbed = trial.testbed;
  if (!testbed.mpi_obstacle().empty()) return Row::skip(testbed.mpi_obstacle());
  const Pencils& pencils = trial.pencils;
  const AlltoallBuffer out(testbed, pencils.source_box(testbed.rank()),
                           [&](int rank) { return pencils.target_box(rank); });
  const AlltoallBuffer in(testbed, pencils.target_box(testbed.rank()),
                          [&](int rank) { return pencils.source_box(rank); });
  return Row::of(trial.time([&] {
    for (int rank = 0; rank < testbed.size(); ++rank) {
      pencils.pack(out.parts[rank], out.data.get() + out.offsets[rank]);
    }
    testbed.executor().wait();
    MPI_Alltoallv(out.data.get(), out.counts.data(), out.offsets.data(), MPI_DOUBLE, in.data.get(),
                  in.counts.data(), in.offsets.data(), MPI_DOUBLE, testbed.mpi_comm());
    for (int rank = 0; rank < testbed.size(); ++rank) {
      pencils.unpack(in.parts[rank], in.data.get() + in.offsets[rank]);
    }
  }));
}

Row redistribution(const TransposeTrial& trial, const hl::Communicator& comm) {
  const Pencils& pencils = trial.pencils;
  const auto adopt = [&](const app::Box& box) {
    return hl::Grid::adopt(comm, box.begin, {box.extent(0), box.extent(1), box.extent(2)},
                           {false, false, false});
  };
  const app::Box target = pencils.target_box(comm.rank());
  const hl::Grid from = adopt(pencils.source_box(comm.rank()));
  const hl::Grid to = adopt(target);
  hl::Redistribution plan(
      from, from.layout<double>(0), to,
      to.layout<double>(0).with_strides({target.extent(1), 1, target.stride(2)}));
  const Measurement time = trial.time(
      [&] { plan.copy(pencils.source(), pencils.target(), trial.testbed.executor().stream()); });
  return Row::of(time, trial.testbed.name_routes_of(plan));
}

constexpr std::array ways_of_transposing{
    Method<TransposeTrial>{"alltoallv", Needs::nothing, alltoallv},
    Method<TransposeTrial>{"halolink", Needs::nothing, redistribution},
};

}  // namespace

MethodNames transpose_methods() { return names_of(ways_of_transposing); }

Table measure_transpose(const Testbed& testbed, int side) {
  Table table;
  table.name = format_product({side, side, side});
  if (side < testbed.size()) {
    throw Refusal("A grid of " + table.name + " has fewer rows than there are ranks.");
  }
  table.title = "Pencils along x to pencils along y: " + table.name + " doubles";
  table.parameters = {{"global_cells", table.name}, {"type", "double"}};
  table.baselines = {"alltoallv"};
  Pencils pencils(testbed.executor(), side, testbed.rank(), testbed.size());
  for (int rank = 0; rank < testbed.size(); ++rank) {
    table.bytes = std::max(table.bytes, pencils.target_box(rank).size() * sizeof(double));
  }
  table.rows = measure_methods(testbed, ways_of_transposing, TransposeTrial{testbed, pencils});
  return table;
}

}  // namespace bench
