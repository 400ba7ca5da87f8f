#include "bench/step.hpp"

#include "bench/nccl.hpp"
#include "bench/refusal.hpp"
#include "bench/slab.hpp"
#include "common/graph.hpp"
#include "common/obstacles.hpp"

#include <halolink/halolink.hpp>

#include <array>

namespace bench {
namespace {

struct StepTrial {
  const Testbed& testbed;
  Slab& slab;

  int below() const { return (testbed.rank() + testbed.size() - 1) % testbed.size(); }
  int above() const { return (testbed.rank() + 1) % testbed.size(); }
};

/// An operation is a whole period of steps, as plain calls or from a graph.
Measurement time_steps(
    const StepTrial& trial, bool in_graph, const std::function<void()>& step,
    const std::function<void()>& after_period = [] {}) {
  const Testbed& testbed = trial.testbed;
  const auto period = [&] {
    for (int repeat = 0; repeat < Slab::period; ++repeat) step();
  };
  app::Graph graph(testbed.executor().stream());
  if (in_graph) graph.capture(period);
  Schedule schedule = testbed.schedule();
  schedule.iterations = (schedule.iterations + Slab::period - 1) / Slab::period;
  Measurement time = measure(testbed.mpi_comm(), testbed.executor(), schedule, trial.slab, [&] {
    in_graph ? graph.launch() : period();
    after_period();
  });
  time.iterations *= Slab::period;
  return time.divided_by(Slab::period);
}

/// The step in plain MPI and CUDA. If MPI is not CUDA-aware, the rows pass through pinned memory.
class StepByHand {
 public:
  explicit StepByHand(const StepTrial& trial)
      : trial_(trial),
        executor_(trial.testbed.executor()),
        is_staged_(!trial.testbed.mpi_obstacle().empty()),
        share_(executor_.allocate<double>(1, app::Space::pinned)),
        rows_(executor_.allocate<float>(std::size_t{4} * trial.slab.width(), app::Space::pinned)) {}

  /// Queues the kernel, and the copies to the host.
  void launch() const {
    Slab& slab = trial_.slab;
    slab.update();
    executor_.copy(share_.get(), slab.share(), 1);
    if (!is_staged_) return;
    executor_.copy(pinned_row(0), slab.row(0), slab.width());
    executor_.copy(pinned_row(1), slab.row(slab.rows() - 1), slab.width());
  }

  /// Returns this rank's share of the residual.
  double wait() const {
    executor_.wait();
    return *share_;
  }

  void reduce(double share) const {
    MPI_Allreduce(MPI_IN_PLACE, &share, 1, MPI_DOUBLE, MPI_SUM, trial_.testbed.mpi_comm());
    trial_.slab.note_total(share);
  }

  void exchange_rows() const {
    const Slab& slab = trial_.slab;
    const std::array in_slab{slab.row(0), slab.row(slab.rows() - 1), slab.row(slab.rows()),
                             slab.row(-1)};
    const auto row = [&](int index) { return is_staged_ ? pinned_row(index) : in_slab.at(index); };
    MPI_Comm comm = trial_.testbed.mpi_comm();
    std::array<MPI_Request, 4> requests{};
    MPI_Irecv(row(2), slab.width(), MPI_FLOAT, trial_.above(), 0, comm, &requests.at(2));
    MPI_Irecv(row(3), slab.width(), MPI_FLOAT, trial_.below(), 1, comm, &requests.at(3));
    MPI_Isend(row(0), slab.width(), MPI_FLOAT, trial_.below(), 0, comm, &requests.at(0));
    MPI_Isend(row(1), slab.width(), MPI_FLOAT, trial_.above(), 1, comm, &requests.at(1));
    MPI_Waitall(requests.size(), requests.data(), MPI_STATUSES_IGNORE);
    if (!is_staged_) return;
    for (const int ghost : {2, 3}) executor_.copy(in_slab.at(ghost), row(ghost), slab.width());
  }

 private:
  float* pinned_row(std::ptrdiff_t index) const {
    return rows_.get() + index * trial_.slab.width();
  }

  const StepTrial& trial_;
  const app::Executor& executor_;
  bool is_staged_;
  app::Allocation<double> share_;
  app::Allocation<float> rows_;
};

Row usual_step(const StepTrial& trial, const halolink::Communicator& /*comm*/) {
  const StepByHand code(trial);
  return Row::of(time_steps(trial, false, [&] {
    code.launch();
    code.reduce(code.wait());
    code.exchange_rows();
  }));
}

/// It reduces the previous step's residual while the kernel runs.
Row late_step(const StepTrial& trial, const halolink::Communicator& /*comm*/) {
  const StepByHand code(trial);
  double share = 0;
  return Row::of(time_steps(trial, false, [&] {
    code.launch();
    code.reduce(share);
    share = code.wait();
    code.exchange_rows();
  }));
}

template <bool InGraph>
Row nccl_step(const StepTrial& trial, const halolink::Communicator& /*comm*/) {
  const Testbed& testbed = trial.testbed;
  if (!testbed.executor().on_gpu()) return Row::skip("no GPU is in use");
  const Nccl nccl(testbed.mpi_comm());
  if (!nccl.obstacle().empty()) return Row::skip(nccl.obstacle());
  Slab& slab = trial.slab;
  CUstream_st* stream = testbed.executor().stream();
  const auto step = [&] {
    slab.update();
    nccl.sum(slab.share(), slab.total(), stream);
    nccl.begin_group();
    nccl.send(slab.row(0), slab.width(), trial.below(), stream);
    nccl.receive(slab.row(slab.rows()), slab.width(), trial.above(), stream);
    nccl.send(slab.row(slab.rows() - 1), slab.width(), trial.above(), stream);
    nccl.receive(slab.row(-1), slab.width(), trial.below(), stream);
    nccl.end_group();
  };
  // NCCL connects on first use, which should not happen in a capture.
  for (int repeat = 0; repeat < Slab::period; ++repeat) step();
  testbed.executor().wait();
  return Row::of(time_steps(trial, InGraph, step));
}

template <bool InGraph, bool Synchronizes = false>
Row halolink_step(const StepTrial& trial, const halolink::Communicator& comm) {
  const Testbed& testbed = trial.testbed;
  Slab& slab = trial.slab;
  const halolink::Grid grid = halolink::Grid::adopt(comm, {0, slab.first_row()},
                                                    {slab.width(), slab.rows()}, {false, true});
  halolink::Halo halo(grid, {grid.layout<float>(halolink::Ghosts(0).axis(1, 1))});
  if (InGraph) {
    const std::string obstacle =
        app::capture_obstacle(testbed.mpi_comm(), testbed.executor(),
                              halo.capturable() && comm.allreduce_is_capturable());
    if (!obstacle.empty()) return Row::skip(obstacle);
  }
  halolink::Stream stream = testbed.executor().stream();
  const auto step = [&] {
    slab.update();
    comm.allreduce(slab.share(), slab.total(), 1, halolink::Op::sum, stream);
    halo.exchange({slab.row(-1)}, stream);
  };
  const Measurement time = time_steps(trial, InGraph, step, [&] {
    if (Synchronizes) comm.synchronize(stream);
  });
  return Row::of(time, testbed.name_routes_of(halo));
}

constexpr std::array ways_of_stepping{
    Method<StepTrial>{"usual", Needs::nothing, usual_step},
    Method<StepTrial>{"late", Needs::gpu, late_step},
    Method<StepTrial>{"nccl", Needs::gpu, nccl_step<false>},
    Method<StepTrial>{"nccl-graph", Needs::gpu, nccl_step<true>},
    Method<StepTrial>{"halolink", Needs::nothing, halolink_step<false>},
    Method<StepTrial>{"halolink-graph", Needs::gpu, halolink_step<true>},
    Method<StepTrial>{"halolink-graph-sync", Needs::gpu, halolink_step<true, true>},
};

}  // namespace

MethodNames step_methods() { return names_of(ways_of_stepping); }

Table measure_step(const Testbed& testbed, int side) {
  const std::string cells = std::to_string(side) + "x" + std::to_string(side);
  if (side < testbed.size()) {
    throw Refusal("A grid of " + cells + " has fewer rows than there are ranks.");
  }
  Table table;
  table.name = cells;
  table.title = "A Jacobi step with its residual: " + cells + " floats in " +
                std::to_string(testbed.size()) + (testbed.size() == 1 ? " slab" : " slabs");
  table.parameters = {{"global_cells", cells}, {"type", "float"}};
  table.bytes = 2 * sizeof(float) * side + sizeof(double);
  table.baselines = {"usual"};
  Slab slab(testbed.executor(), side, testbed.rank(), testbed.size());
  table.rows = measure_methods(testbed, ways_of_stepping, StepTrial{testbed, slab});
  return table;
}

}  // namespace bench
