#include "graphs/kernels.hpp"

#include "support/job.hpp"

#ifdef TESTS_WITH_CUDA
#include "cuda/kernels.hpp"
#endif

namespace halolink::test {
namespace {

/// Enqueues `kernel(rows)` on the simulated device, with addresses that it may touch.
template <class Kernel>
void simulate(Rows rows, Stream stream, Kernel kernel) {
  rows.cells = simulated::reach(rows.cells);
  rows.tally = simulated::reach(rows.tally);
  simulation().streams().enqueue(stream, [rows, kernel] { kernel(rows); });
}

/// Calls `visit(cell, expected, owned)` for every cell. `rows` is a copy, so that the compiler
/// knows that writing a cell does not change it.
template <class Visit>
void for_each_cell(const Rows rows, Holding holding, Visit visit) {
  const std::uint64_t step = rows.tally->step;
  for (int y = -1; y <= Rows::height; ++y) {
    for (int x = -1; x <= rows.width; ++x) {
      const CellPlace place(rows, x, y);
      visit(rows.cells[place.index], contents(rows, step, place, holding), place.owned);
    }
  }
}

}  // namespace

void begin_step(const Rows& rows, Holding holding, Stream stream) {
#ifdef TESTS_WITH_CUDA
  if (job().simulation == nullptr) return begin_step_on_cuda(rows, holding, stream);
#endif
  simulate(rows, stream, [holding](const Rows& reached) {
    ++reached.tally->step;
    for_each_cell(reached, holding,
                  [](std::uint64_t& cell, std::uint64_t value, bool /*owned*/) { cell = value; });
  });
}

void overwrite_owned(const Rows& rows, Stream stream) {
#ifdef TESTS_WITH_CUDA
  if (job().simulation == nullptr) return overwrite_owned_on_cuda(rows, stream);
#endif
  simulate(rows, stream, [](const Rows& reached) {
    for_each_cell(reached, Holding::overwritten,
                  [](std::uint64_t& cell, std::uint64_t value, bool owned) {
                    if (owned) cell = value;
                  });
  });
}

void count_wrong_cells(const Rows& rows, Holding holding, Stream stream) {
#ifdef TESTS_WITH_CUDA
  if (job().simulation == nullptr) return count_wrong_cells_on_cuda(rows, holding, stream);
#endif
  simulate(rows, stream, [holding](const Rows& reached) {
    ++reached.tally->checks;
    for_each_cell(reached, holding, [&](std::uint64_t cell, std::uint64_t value, bool /*owned*/) {
      if (cell != value) ++reached.tally->wrong_cells;
    });
  });
}

}  // namespace halolink::test
