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

/// Updates `Count` neighbouring cells of a row, which are loaded and stored together. Returns the
/// sum of the squares of their changes.
template <int Count>
struct Jacobi {
  struct alignas(Count * sizeof(float)) Cells {
    std::array<float, Count> at;
  };

  const float* now;
  float* next;
  double* old_share;
  int width;
  float source;

  APP_PORTABLE float operator()(std::size_t index) const {
    if (index == 0) *old_share = 0;
    const int first = static_cast<int>(index) * Count;
    const int column = first % width;
    const float* cell = now + first;
    const auto load = [](const float* from) { return *reinterpret_cast<const Cells*>(from); };
    const Cells centre = load(cell);
    const Cells below = load(cell - width);
    const Cells above = load(cell + width);
    float west = cell[column == 0 ? width - 1 : -1];
    const float beyond = cell[column + Count == width ? -column : Count];
    Cells updated{};
    float squares = 0;
    for (int i = 0; i < Count; ++i) {
      const float east = i + 1 < Count ? centre.at[(i + 1) % Count] : beyond;
      updated.at[i] = 0.25F * (west + east + below.at[i] + above.at[i]) + source;
      squares += (updated.at[i] - centre.at[i]) * (updated.at[i] - centre.at[i]);
      west = centre.at[i];
    }
    *reinterpret_cast<Cells*>(next + first) = updated;
    return squares;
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
      residuals_(executor.allocate<double>(3)),
      wrong_(executor.allocate<unsigned long long>(1)) {}

float Slab::level() const { return static_cast<float>(std::min(step_, period - step_)); }

void Slab::update() {
  const float source = step_ < period / 2 ? 1.0F : -1.0F;
  const float* now = row(0);
  double* old_share = share();
  step_ = (step_ + 1) % period;
  const std::size_t cells = static_cast<std::size_t>(rows_) * width_;
  if (width_ % 4 == 0) {
    app::add_terms(executor_, cells / 4, share(),
                   Jacobi<4>{now, row(0), old_share, width_, source});
  } else {
    app::add_terms(executor_, cells / 2, share(),
                   Jacobi<2>{now, row(0), old_share, width_, source});
  }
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
    if (cell < 3) residuals[cell] = 0;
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
