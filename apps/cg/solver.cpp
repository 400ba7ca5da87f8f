#include "cg/solver.hpp"

#include "cg/loop.hpp"
#include "common/obstacles.hpp"
#include "common/sum.hpp"

#include <halolink/halolink.hpp>

#include <algorithm>
#include <cmath>

namespace hl = halolink;

namespace cg {
namespace {

/// The numbers that steer the iteration. They live beside the vectors, so the host need not see
/// them. Norms are squared.
struct Scalars {
  double first_norm = 0;
  double norm = 0;
  double next_norm = 0;
  double curvature = 0;  ///< p A p
  int iterations = 0;
  int goes_on = 1;
};

template <class T>
app::Allocation<T> upload(const app::Executor& executor, const std::vector<T>& values) {
  app::Allocation<T> array = executor.allocate<T>(values.size());
  executor.copy(array.get(), values.data(), values.size());
  executor.wait();
  return array;
}

/// The arithmetic on one rank's rows. All of it only queues work.
class Algebra {
 public:
  Algebra(const app::Executor& executor, const Mesh& mesh)
      : executor_(executor),
        rows_(mesh.owned.size()),
        row_starts_(upload(executor, mesh.row_starts)),
        columns_(upload(executor, mesh.columns)),
        values_(upload(executor, mesh.values)),
        sum_(executor) {}

  /// y = A x, in the rows from `first` up to `end`.
  void multiply(std::size_t first, std::size_t end, const double* x, double* y) const {
    const int* starts = row_starts_.get();
    const int* columns = columns_.get();
    const double* values = values_.get();
    app::for_each(executor_, end - first, [=] APP_PORTABLE(std::size_t index) {
      const std::size_t row = first + index;
      double sum = 0;
      for (int at = starts[row]; at < starts[row + 1]; ++at) sum += values[at] * x[columns[at]];
      y[row] = sum;
    });
  }

  /// This rank's share of a dot product.
  void dot(const double* x, const double* y, double* share) const {
    sum_(rows_, share, [=] APP_PORTABLE(std::size_t row) { return x[row] * y[row]; });
  }

  /// Moves `x` along `p`, updates the residual `r`, and gives this rank's share of the next norm.
  void descend(Scalars* scalars, const double* p, const double* q, double* x, double* r) const {
    sum_(rows_, &scalars->next_norm, [=] APP_PORTABLE(std::size_t row) {
      const double step = scalars->norm / scalars->curvature;
      x[row] += step * p[row];
      r[row] -= step * q[row];
      return r[row] * r[row];
    });
  }

  /// Turns `p` to the next direction, and tests for convergence. Every rank has the same bits in
  /// its scalars, so all stop together.
  void conclude(Scalars* scalars, const double* r, double* p, int most_iterations) const {
    app::for_each(executor_, rows_, [=] APP_PORTABLE(std::size_t row) {
      p[row] = r[row] + scalars->next_norm / scalars->norm * p[row];
    });
    app::for_each(executor_, 1, [=] APP_PORTABLE(std::size_t /*index*/) {
      if (scalars->iterations++ == 0) scalars->first_norm = scalars->norm;
      scalars->norm = scalars->next_norm;
      const bool is_far = sqrt(scalars->norm / scalars->first_norm) > tolerance;
      scalars->goes_on = is_far && scalars->iterations < most_iterations ? 1 : 0;
    });
  }

 private:
  app::Executor executor_;
  std::size_t rows_;
  app::Allocation<int> row_starts_;
  app::Allocation<int> columns_;
  app::Allocation<double> values_;
  app::Summation sum_;
};

}  // namespace

Solution solve(MPI_Comm ranks, const Mesh& mesh, int most_iterations, bool wants_graph) {
  const hl::Communicator comm(ranks);
  const hl::IndexMap map(comm, mesh.owned, mesh.ghosts);
  hl::Halo halo(map, {map.layout<double>()});

  const app::Executor executor(comm.device());
  const Algebra algebra(executor, mesh);
  const std::size_t rows = mesh.owned.size();
  Solution solution;
  solution.values.resize(rows);
  const auto x = upload(executor, solution.values);
  const auto r = upload(executor, mesh.right_side);
  const auto p = executor.allocate<double>(map.size());  // The only vector with ghosts.
  const auto q = executor.allocate<double>(rows);
  const auto scalars = upload(executor, std::vector<Scalars>(1));
  executor.copy(p.get(), r.get(), rows);

  const auto add_up = [&](double* share) {
    comm.allreduce(share, share, 1, hl::Op::sum, executor.stream());
  };
  const auto iterate = [&] {
    halo.start({p.get()}, executor.stream());
    algebra.multiply(0, mesh.inner_rows, p.get(), q.get());  // While the halo travels.
    halo.finish();
    algebra.multiply(mesh.inner_rows, rows, p.get(), q.get());
    algebra.dot(p.get(), q.get(), &scalars->curvature);
    add_up(&scalars->curvature);
    algebra.descend(scalars.get(), p.get(), q.get(), x.get(), r.get());
    add_up(&scalars->next_norm);
    algebra.conclude(scalars.get(), r.get(), p.get(), most_iterations);
  };
  Scalars latest;
  const auto fetch_scalars = [&] {
    executor.copy(&latest, scalars.get(), 1);
    executor.wait();
    return latest.goes_on != 0;
  };

  solution.graph_obstacle =
      app::capture_obstacle(ranks, executor, halo.capturable() && comm.allreduce_is_capturable());
  if (executor.on_gpu() && !has_graph_loops()) solution.graph_obstacle = "loops need CUDA 12.4";
  const std::vector<hl::HaloPeer> peers = halo.peers();
  const bool uses_nccl = std::any_of(peers.begin(), peers.end(), [](const hl::HaloPeer& peer) {
    return peer.route == hl::Route::nccl;
  });
  if (solution.graph_obstacle.empty())
    solution.graph_obstacle =
        app::first_obstacle(ranks, uses_nccl ? "a loop cannot hold NCCL's work" : "");
  if (!wants_graph) solution.graph_obstacle = "--no-graph was given";

  algebra.dot(r.get(), r.get(), &scalars->norm);
  add_up(&scalars->norm);
  executor.wait();
  const double start = MPI_Wtime();
  if (solution.graph_obstacle.empty()) loop_in_graph(comm, executor, &scalars->goes_on, iterate);
  while (fetch_scalars()) iterate();
  solution.seconds = MPI_Wtime() - start;
  solution.iterations = latest.iterations;
  solution.residual = std::sqrt(latest.norm / latest.first_norm);
  executor.copy(solution.values.data(), x.get(), rows);
  executor.wait();
  return solution;
}

}  // namespace cg
