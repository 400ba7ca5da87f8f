// Building and keeping a plan, and what it refuses.

#include "support/errors.hpp"
#include "support/field.hpp"
#include "support/routes.hpp"

#include <halolink/buffer.hpp>

#include <cstdint>
#include <utility>

namespace halolink::test {
namespace {

const Communicator& comm() { return communicator_for(unforced()); }

bool culprit() { return my_rank() == last_rank(); }

}  // namespace

TEST_CASE("Ranks that describe different fields all fail", "[peers]") {
  Domain domain(comm(), {200, 200}, {true, true});
  const Grid& grid = domain.grid();
  const Layout usual = grid.layout<double>(11);
  const auto error_for = [&](const std::vector<Layout>& odd_ones) {
    return error_of([&] { Halo(grid, culprit() ? odd_ones : std::vector<Layout>{usual, usual}); });
  };
  const std::string rank = blame(last_rank());
  CHECK_THAT(error_for({usual, grid.layout<double>(13)}), mentions(rank, "field 1", 13, 11));
  CHECK_THAT(error_for({usual, grid.layout<float>(11)}), mentions(rank, "field 1"));
  CHECK_THAT(error_for({grid.layout<std::int64_t>(11), usual}), mentions(rank, "field 0"));
  CHECK_THAT(error_for({usual, usual, usual}), mentions(rank, 3, 2));
  CHECK(errors_of_new_plan(domain, {domain.field<float>(1)}) == 0);
}

TEST_CASE("Ranks that pass different grids all fail", "[peers]") {
  const Grid coarse(comm(), {32, 32}, {true, true});
  const Grid fine(comm(), {64, 64}, {true, true});
  const Grid& mine = culprit() ? fine : coarse;
  CHECK_THAT(error_of([&] { Halo(mine, {mine.layout<double>(1)}); }),
             mentions(blame(last_rank()), "the grid"));
}

TEST_CASE("One rank's bad list of fields fails on every rank") {
  const Grid grid(comm(), {32, 32}, {true, true});
  const Grid other(comm(), {48, 32}, {true, true});
  const Layout usual = grid.layout<double>(1);
  const auto error_for = [&](const std::vector<Layout>& odd_ones) {
    return error_of([&] { Halo(grid, culprit() ? odd_ones : std::vector<Layout>{usual}); });
  };
  const std::string rank = blame(last_rank());
  CHECK_THAT(error_for({}), mentions(rank, "field"));
  CHECK_THAT(error_for({other.layout<double>(1)}), mentions(rank, "field 0", "rid"));
  CHECK_THAT(error_for(std::vector<Layout>(5000, usual)), mentions(rank, 5000));
}

TEST_CASE("Running out of device memory on one rank fails on every rank",
          "[ipc][simulated][peers]") {
  Options options = options_for({Route::ipc});
  options.log = LogLevel::off;
  const Communicator fresh(MPI_COMM_WORLD, options);
  const Grid grid = Grid::adopt(fresh, {0, my_rank()}, {200'000, 1}, {false, true});
  {
    simulated::Hardware hardware = simulation().hardware();
    if (culprit()) hardware.fault = simulated::Fault{"allocate", 0, true};
    const simulated::ScopedHardware full(simulation(), hardware);
    CHECK_THAT(error_of([&] { Halo(grid, {grid.layout<double>(1)}); }),
               mentions(blame(last_rank()), "injected failure of allocate"));
  }
  Domain domain = small_domain(fresh);
  CHECK(errors_of_new_plan(domain, {domain.field<double>(1)}) == 0);
}

TEST_CASE("A mistake in a call is a local error, after which the plan still works") {
  with_each(single_routes(), [](const Communicator& routed) {
    Domain domain = small_domain(routed);
    std::vector<Field> fields = {domain.field<double>(1), domain.field<std::int32_t>(1)};
    Halo halo(domain.grid(), layouts_of(fields));
    auto* const reals = fields[0].data<double>();
    auto* const integers = fields[1].data<std::int32_t>();
    if (culprit()) {
      CHECK_THAT(error_of([&] { halo.exchange({reals}); }), mentions(1, 2));
      CHECK_THAT(error_of([&] { halo.start({reals, integers, reals}); }), mentions(3, 2));
      CHECK_THAT(error_of([&] {
                   halo.exchange({fields[0].data<float>(), integers});
                 }),
                 mentions(" 0"));
      CHECK_THAT(error_of([&] {
                   halo.exchange({reals, fields[1].data<float>()});
                 }),
                 mentions(" 1"));
      CHECK_THAT(error_of([&] {
                   halo.exchange({reals, static_cast<std::int32_t*>(nullptr)});
                 }),
                 mentions(" 1", "null"));
      CHECK_THAT(error_of([&] { halo.finish(); }), mentions("finish", "start"));
      backend().synchronize(nullptr);
      for (const Field& field : fields) CHECK(field.changes(0) == 0);
    }

    halo.start({reals, integers});
    if (culprit()) {
      CHECK_THAT(error_of([&] { halo.start({reals, integers}); }), mentions("finish"));
      CHECK_THAT(error_of([&] { halo.exchange({reals, integers}); }), mentions("finish"));
    }
    halo.finish();
    backend().synchronize(nullptr);
    for (const Field& field : fields) CHECK(field.errors(0) == 0);
  });
}

TEST_CASE("A device array that is too short is refused", "[simulated][local]") {
  const Grid grid(comm(), {98}, {true});
  Halo halo(grid, {grid.layout<double>(1)});
  const Block block(792);
  CHECK_THAT(error_of([&] { halo.exchange({block.data<double>()}); }), mentions(800, 792));
}

TEST_CASE("A failed launch is an error from the call that made it", "[simulated][local]") {
  Domain domain = small_domain(comm());
  const Field field = domain.field<double>(1);
  Halo halo(domain.grid(), {field.layout()});
  simulated::Hardware hardware;
  hardware.fault = simulated::Fault{"launch"};
  const simulated::ScopedHardware faulty(simulation(), hardware);
  CHECK_THAT(error_of([&] { halo.exchange({field.array()}); }),
             mentions("injected failure of launch"));
}

TEST_CASE("A plan can be moved, even in flight, and outlives what it was built from") {
  std::vector<Field> fields;
  Halo first = [&] {
    Domain domain = small_domain(Communicator(MPI_COMM_WORLD, options_for()));
    fields.push_back(domain.field<double>(1));
    return Halo(domain.grid(), layouts_of(fields));
  }();
  first.start(arrays_of(fields));
  Halo second = std::move(first);
  second.finish();
  backend().synchronize(nullptr);
  CHECK(fields[0].errors(0) == 0);
  // NOLINTNEXTLINE(bugprone-use-after-move)
  CHECK_THAT(error_of([&] { first.exchange(arrays_of(fields)); }), mentions("moved"));

  first = std::move(second);
  CHECK(errors_of_exchange(first, fields, 1) == 0);
}

// The second half of this test is the exit status: `main` destroys the survivors.
TEST_CASE("Plans, grids and buffers may outlive MPI_Finalize") {
  with_each(single_routes(), [](const Communicator& routed) {
    Domain domain = small_domain(routed);
    std::vector<Field> fields = {domain.field<double>(1)};
    const auto halo = std::make_shared<Halo>(domain.grid(), layouts_of(fields));
    CHECK(errors_of_exchange(*halo, fields, 1) == 0);
    job().survivors.push_back(halo);
    job().survivors.push_back(std::make_shared<Grid>(domain.grid()));
    job().survivors.push_back(std::make_shared<Buffer<int>>(routed, 100));
  });
}

}  // namespace halolink::test
