#include "bench/slab.hpp"

#include "common/sum.hpp"

#include <algorithm>
#include <array>

namespace bench {
namespace {

/// What a slab's cells, ghosts included, must hold at some step.
struct Chessboard {
  unsigned width;
  int phase;  ///< The first ghost row's global index, plus the step.
  float level;
  float amplitude;

  APP_PORTABLE float operator()(std::size_t cell) const {
    return (cell % width + cell / width + phase) % 2 == 0 ? level + amplitude : level - amplitude;
  }
};

int first_row_of(int side, int rank, int ranks) {
  return static_cast<int>(std::int64_t{side} * rank / ranks);
}

}  // namespace

Slab::Slab(const app::Executor& executor, int side, int rank, int ranks)
    : executor_(executor),
      width_(side),
      first_row_(first_row_of(side, rank, ranks)),
      rows_(first_row_of(side, rank + 1, ranks) - first_row_),
      fields_{executor.allocate<float>(std::size_t{2U + rows_} * side),
              executor.allocate<float>(std::size_t{2U + rows_} * side)},
      residuals_(executor.allocate<double>(2)),
      wrong_(executor.allocate<unsigned long long>(1)),
      sum_(std::make_unique<app::Summation>(executor)) {}

Slab::~Slab() = default;

float Slab::level() const { return static_cast<float>(std::min(step_, period - step_)); }

void Slab::update() {
  const float source = step_ < period / 2 ? 1.0F : -1.0F;
  const float* now = row(0);
  step_ = (step_ + 1) % period;
  float* next = row(0);
  const int width = width_;
  const int rows = rows_;
  // Each term is a few cells of one column, which share their loads.
  constexpr int height = 4;
  const std::size_t terms = static_cast<std::size_t>((rows + height - 1) / height) * width;
  (*sum_)(terms, share(), [=] APP_PORTABLE(std::size_t index) {
    const int column = static_cast<int>(index) % width;
    const int first_row = static_cast<int>(index) / width * height;
    const int to_west = column == 0 ? width - 1 : -1;
    const int to_east = column == width - 1 ? -column : 1;
    std::array<float, height> sums{};
    std::array<float, height> before{};
    for (int step = 0; step < height; ++step) {
      const float* cell =
          now + std::ptrdiff_t{first_row + step < rows ? first_row + step : first_row} * width +
          column;
      sums[step] = cell[to_west] + cell[to_east] + cell[-width] + cell[width];
      before[step] = *cell;
    }
    float squares = 0;
    for (int step = 0; step < height && first_row + step < rows; ++step) {
      const float value = 0.25F * sums[step] + source;
      next[std::ptrdiff_t{first_row + step} * width + column] = value;
      squares += (value - before[step]) * (value - before[step]);
    }
    return squares;
  });
}

void Slab::fill() {
  const Chessboard board{static_cast<unsigned>(width_), first_row_ + 1, 0,
                         static_cast<float>(amplitude_)};
  float* first = fields_.front().get();
  float* second = fields_.back().get();
  double* residuals = residuals_.get();
  app::for_each(executor_, std::size_t{2U + rows_} * width_, [=] APP_PORTABLE(std::size_t cell) {
    first[cell] = board(cell);
    second[cell] = 0.5F;
    if (cell < 2) residuals[cell] = 0;
  });
}

void Slab::renew() {
  step_ = 0;
  amplitude_ = amplitude_ % 100 + 1;
  total_on_host_ = 0;
  fill();
  executor_.wait();
}

std::uint64_t Slab::count_wrong_cells() const {
  const Chessboard board{static_cast<unsigned>(width_), first_row_ + 1 + step_, level(),
                         static_cast<float>(amplitude_)};
  const float* cells = row(-1);
  unsigned long long count = 0;
  unsigned long long* wrong = wrong_.get();
  executor_.copy(wrong, &count, 1);
  app::for_each(executor_, std::size_t{2U + rows_} * width_, [=] APP_PORTABLE(std::size_t cell) {
    if (cells[cell] != board(cell)) app::increment(wrong);
  });
  executor_.copy(&count, wrong, 1);
  executor_.wait();
  return count;
}

std::uint64_t Slab::count_wrong() {
  double total_there = 0;
  executor_.copy(&total_there, total(), 1);
  executor_.wait();
  // Half the cells change by the source plus twice the amplitude, and half by the source less that.
  const double expected = static_cast<double>(width_) * width_ * (1 + 4 * amplitude_ * amplitude_);
  return count_wrong_cells() + (total_there + total_on_host_ == expected ? 0 : 1);
}

}  // namespace bench
