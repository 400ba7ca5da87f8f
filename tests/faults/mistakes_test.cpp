// Mistakes that would otherwise give wrong data, or none, in silence.

#include "support/errors.hpp"
#include "support/field.hpp"
#include "support/routes.hpp"
#include "support/warnings.hpp"

#include <halolink/halolink.hpp>

#include <chrono>
#include <limits>
#include <thread>

namespace halolink::test {
namespace {

const Communicator& comm() { return communicator_for(unforced()); }

Grid ring(const Communicator& over) {
  return Grid::adopt(over, {0, 3 * my_rank()}, {40, 3}, {true, true});
}

template <class Object, class Use>
std::string error_after_move(Object object, Use use) {
  const Object other = std::move(object);
  return error_of([&] { use(object); });  // NOLINT(bugprone-use-after-move): that is the mistake.
}

}  // namespace

TEST_CASE("Every moved-from object says so", "[faults]") {
  const Grid grid = ring(comm());
  const Layout layout = grid.layout<float>(1);
  const auto size = [](auto& object) { object.size(); };
  CHECK_THAT(error_after_move(comm(), size), mentions("Communicator", "moved"));
  CHECK_THAT(error_after_move(layout, size), mentions("Layout", "moved"));
  CHECK_THAT(error_after_move(Pool(comm(), 256), size), mentions("Pool", "moved"));
  CHECK_THAT(error_after_move(IndexMap::adopt(comm(), 1, {}), size), mentions("IndexMap", "moved"));
  CHECK_THAT(error_after_move(grid, [&](Grid& gone) { Halo(gone, {layout}); }),
             mentions("Grid", "moved"));
  CHECK_THAT(error_after_move(Halo(grid, {layout}), [](Halo& gone) { gone.finish(); }),
             mentions("Halo", "moved"));
}

TEST_CASE("What passes a limit, or overflows, is refused before memory is taken", "[faults]") {
  constexpr std::int64_t huge = std::numeric_limits<std::int64_t>::max();
  const Grid grid = ring(comm());
  const Layout layout = grid.layout<double>(1);
  CHECK_THAT(error_of([&] { Grid(comm(), {2, 2, 2, 2, 2}, {0, 0, 0, 0, 0}); }), mentions(5, 4));
  CHECK_THAT(error_of([&] { Grid(comm(), {huge}, {false}); }), mentions(huge));
  CHECK_THAT(error_of([&] { Halo(grid, std::vector(257, layout)); }), mentions(257, 256));
  CHECK_THAT(error_of([&] { Halo(grid, {grid.layout<char>(1'000'000)}); }), mentions("ghost"));
  CHECK_THAT(error_of([&] { layout.with_components(huge, Components::planar).size(); }),
             mentions(huge));
  CHECK_THAT(error_of([&] { layout.with_strides({1, huge}).size(); }), mentions(huge));
  CHECK_THAT(error_of([&] { layout.with_allocated({huge / 9, 99}).size(); }), mentions("layout"));
  CHECK_THAT(error_of([&] { Buffer<double>(comm(), huge); }), mentions(huge));
  const double value = 0;
  CHECK_THAT(error_of([&] { comm().send(&value, huge, 0, 0); }), mentions(huge));
  Halo(grid, std::vector(256, grid.layout<char>(1))).self_check();
}

TEST_CASE("An array on another GPU is refused", "[faults][simulated][local]") {
  simulated::Hardware hardware;
  hardware.gpus.push_back(simulated::gpu_number(1));
  const simulated::ScopedHardware two_gpus(simulation(), hardware);
  Domain domain(ring(comm()), {true, true});
  std::vector<Field> fields{domain.field<double>(1)};
  Halo halo(domain.grid(), layouts_of(fields));
  simulation().select(1);
  const Field elsewhere = domain.field<double>(1);
  CHECK_THAT(error_of([&] { halo.exchange({elsewhere.array()}); }), mentions("GPU 1", "GPU 0"));
  CHECK_THAT(error_of([&] { comm().send(elsewhere.data<double>(), 1, 0, 0); }),
             mentions("GPU 1", "GPU 0"));
  CHECK(errors_of_exchange(halo, fields, 1) == 0);
}

TEST_CASE("A short array is refused, and a misaligned one is not folded", "[faults][device]") {
  Domain domain(ring(comm()), {true, true});
  std::vector<Field> fields{domain.field<double>(1, {usual_memory(), 4})};
  Halo halo(domain.grid(), layouts_of(fields));
  const Block too_short(8 * fields[0].elements() - 8);
  CHECK_THAT(error_of([&] { halo.exchange({too_short.data<double>()}); }),
             mentions(too_short.size()));
  CHECK_THAT(error_of([&] { halo.accumulate(arrays_of(fields), Op::sum); }),
             mentions("aligned to 8"));
  CHECK(errors_of_exchange(halo, fields, 1) == 0);
}

TEST_CASE("An attached array that was freed is not taken for its successor",
          "[ipc][faults][simulated][peers]") {
  const Grid grid = ring(communicator_for(forced(Route::ipc)));
  const Layout layout = grid.layout<Blob<4000>>(1);
  Halo halo(grid, {layout});
  std::optional<Block> block(4000 * layout.size());
  void* const address = block->data();
  halo.attach({address});
  block.emplace(4000 * layout.size());
  REQUIRE(block->data() == address);
  CHECK_THAT(error_of([&] { halo.exchange({address}); }), mentions("freed"));
  halo.detach({address});
  halo.self_check();
}

TEST_CASE("Host plans in different calls fail before a ghost is written", "[faults][peers]") {
  const Route route = GENERATE(Route::shared, Route::staged);
  MPI_Comm pair = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, my_rank() < 2 ? 0 : MPI_UNDEFINED, 0, &pair);
  if (pair == MPI_COMM_NULL) return;
  Options options = options_for({route});
  options.memory = Memory::host;
  Domain domain(Grid::adopt(Communicator(pair, options), {4 * my_rank()}, {4}, {true}), {true});
  MPI_Comm_free(&pair);
  const Field field = domain.field<double>(2, {MemoryKind::pageable});
  Halo halo(domain.grid(), {field.layout()});
  CHECK_THAT(error_of([&] { halo.subset({0}, 1 + my_rank()).exchange({field.array()}); }),
             mentions(concat("rank ", 1 - my_rank()), "same subset"));
  CHECK(field.changes(0) == 0);
}

TEST_CASE("A request that is only ever tested warns once, and goes on", "[faults][local]") {
  Options options = options_for();
  options.timeout = 0.5;
  const Communicator impatient(MPI_COMM_WORLD, options);
  const Warnings warnings;
  int value = 0;
  Request request = impatient.irecv(&value, 1, my_rank(), 7);
  const std::string expected = concat("in test, a receive from rank ", my_rank(), " with tag 7");
  while (!request.test() && warnings.count(expected) == 0) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  CHECK_FALSE(request.test());
  CHECK(warnings.count(expected) == 1);
  const int sent = 5;
  impatient.send(&sent, 1, my_rank(), 7);
  request.wait();
  CHECK(value == 5);
}

}  // namespace halolink::test
