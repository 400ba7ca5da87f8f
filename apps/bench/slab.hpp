#pragma once

#include "bench/measure.hpp"
#include "common/executor.hpp"

#include <array>
#include <cstddef>
#include <cstdint>

namespace bench {

/// This rank's rows of a square, periodic grid of floats, with a ghost row on each side, and the
/// Jacobi iteration on them.
///
/// The field is a chessboard on a level that a source term raises and lowers. Each step flips the
/// board, so every value and every residual is a whole number that is known beforehand.
class Slab final : public Payload {
 public:
  /// The source term repeats after this many steps. A graph holds a whole period.
  static constexpr int period = 20;

  /// `side` is at least `ranks`, and even.
  Slab(const app::Executor& executor, int side, int rank, int ranks);

  int width() const { return width_; }
  int first_row() const { return first_row_; }
  int rows() const { return rows_; }

  /// Queues one update of the owned cells. It leaves this rank's share of the residual in `share`.
  /// The ghosts of the new values must be filled before the next.
  void update();
  /// A row of the latest values. The ghosts are rows -1 and `rows()`.
  float* row(int index) const {
    return fields_.at(step_ % 2).get() + static_cast<std::ptrdiff_t>(index + 1) * width_;
  }
  double* share() const { return residuals_.get() + step_ % 2; }
  /// Where a method leaves the sum of all ranks' shares: in the executor's memory, or on the host.
  double* total() const { return residuals_.get() + 2; }
  void note_total(double total) { total_on_host_ = total; }

  void renew() override;
  std::uint64_t count_wrong() override;

  // These two launch kernels, so nvcc needs them public.
  void fill();
  std::uint64_t count_wrong_cells() const;

 private:
  float level() const;

  app::Executor executor_;
  int width_;
  int first_row_;
  int rows_;
  std::array<app::Allocation<float>, 2> fields_;
  /// Two shares, of which each update fills one and clears the other, and the total.
  app::Allocation<double> residuals_;
  app::Allocation<unsigned long long> wrong_;
  int step_ = 0;  ///< Within the period.
  int amplitude_ = 0;
  double total_on_host_ = 0;
};

}  // namespace bench
