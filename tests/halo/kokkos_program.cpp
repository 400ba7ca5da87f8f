// Exchanges the views of the real Kokkos, in each of its layouts. Its exit status is the test.

#include <halolink/halolink.hpp>

#include <Kokkos_Core.hpp>

#include <cstdio>

namespace hl = halolink;

namespace {

constexpr int rows = 2;
constexpr int columns = 5;

/// `view` has one ghost, and two components. Returns the number of wrong values.
template <class View>
int count_wrong(const hl::Grid& grid, const View& view) {
  const auto wanted = [&](int i, int j, int component) {
    const auto row = (grid.offset(0) + i - 1 + grid.cells(0)) % grid.cells(0);
    return static_cast<double>(100 * row + 10 * ((j - 1 + columns) % columns) + component);
  };
  const auto for_each = [](int first, auto body) {
    for (int i = first; i < rows + 2 - first; ++i) {
      for (int j = first; j < columns + 2 - first; ++j) {
        for (const int component : {0, 1}) body(i, j, component);
      }
    }
  };
  Kokkos::deep_copy(view, -1.0);
  for_each(1,
           [&](int i, int j, int component) { view(i, j, component) = wanted(i, j, component); });
  hl::Halo(grid, {grid.layout_of(view, 1)}).exchange(view);
  int wrong = 0;
  for_each(0, [&](int i, int j, int component) {
    wrong += view(i, j, component) == wanted(i, j, component) ? 0 : 1;
  });
  return wrong;
}

template <class Order>
using Field = Kokkos::View<double***, Order, Kokkos::HostSpace>;

}  // namespace

int main(int argc, char** argv) {
  const hl::Environment env(argc, argv);
  const Kokkos::ScopeGuard kokkos(argc, argv);
  const hl::Communicator comm(MPI_COMM_WORLD);
  const hl::Grid grid =
      hl::Grid::adopt(comm, {rows * comm.rank(), 0}, {rows, columns}, {true, true});
  const Field<Kokkos::LayoutRight> wide("wide", rows + 2, columns + 9, 2);
  const int wrong =
      count_wrong(grid, Field<Kokkos::LayoutLeft>("left", rows + 2, columns + 2, 2)) +
      count_wrong(grid, Field<Kokkos::LayoutRight>("right", rows + 2, columns + 2, 2)) +
      count_wrong(grid, Kokkos::subview(wide, Kokkos::ALL, std::pair(3, columns + 5), Kokkos::ALL));
  std::printf("%d wrong values\n", wrong);
  return wrong == 0 ? 0 : 1;
}
