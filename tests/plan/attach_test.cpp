// Attached arrays, whose ghosts peers write directly.

#include "placement/gpus.hpp"
#include "support/errors.hpp"
#include "support/field.hpp"
#include "support/routes.hpp"

#include <halolink/buffer.hpp>

namespace halolink::test {
namespace {

/// Large enough, with few cells, for direct writes to be worth their second signal.
using Big = Blob<4000>;

Domain ring_of_ranks(const Communicator& comm) {
  const std::vector<bool> periodic = {true, true};
  return {Grid::adopt(comm, {0, 3 * my_rank()}, {40, 3}, periodic), periodic};
}

}  // namespace

TEST_CASE("Attached sets alternate with each other and with other calls", "[attach]") {
  with_each(all_mixes(), [](const Communicator& comm) {
    Domain domain = ring_of_ranks(comm);
    // The shift makes one field a misaligned part of its allocation.
    const auto make_set = [&] {
      return std::vector{domain.field<Big>(1, {usual_memory(), 3}), domain.field<float>(2)};
    };
    std::vector<Field> first = make_set();
    std::vector<Field> second = make_set();
    std::vector<Field> loose = make_set();
    Halo halo(domain.grid(), layouts_of(first));
    halo.attach(arrays_of(first));
    halo.attach(arrays_of(second));

    int step = 0;
    for (std::vector<Field>* set : {&first, &second, &loose, &first, &first}) {
      CHECK(errors_of_exchange(halo, *set, ++step) == 0);
    }
    ++step;
    for (Field& field : second) field.load(step);
    halo.start(arrays_of(second));
    halo.finish();
    backend().synchronize(nullptr);
    CHECK(second[0].errors(step) + second[1].errors(step) == 0);

    halo.detach(arrays_of(first));
    CHECK(errors_of_exchange(halo, first, ++step) == 0);
    CHECK(errors_of_exchange(halo, second, ++step) == 0);
    halo.detach(arrays_of(second));
  });
}

TEST_CASE("No peer writes attached ghosts that an earlier kernel still reads", "[attach][device]") {
  with_each({forced(Route::ipc)}, [](const Communicator& comm) {
    Domain domain = ring_of_ranks(comm);
    std::vector<Field> fields{domain.field<Big>(1)};
    Halo halo(domain.grid(), layouts_of(fields));
    halo.attach(arrays_of(fields));
    const SharedStream stream = new_stream();
    Block before = fields[0].image(0);
    Block after = fields[0].image(0);
    for (int step = 1; step <= 4; ++step) {
      fields[0].load(step);
      if (my_rank() == step % rank_count()) delay(stream.get(), 20);
      fields[0].snapshot(before, stream.get());
      halo.exchange(arrays_of(fields), stream.get());
      fields[0].snapshot(after, stream.get());
      backend().synchronize(stream.get());
      CHECK(fields[0].changes_in(before, step) == 0);
      CHECK(fields[0].errors_in(after, step) == 0);
    }
    halo.detach(arrays_of(fields));
  });
}

TEST_CASE("Memory that cannot be mapped keeps its buffers", "[attach][device]") {
  const MemoryKind kind = GENERATE(MemoryKind::stream_ordered, MemoryKind::pageable);
  with_each({forced(Route::ipc)}, [&](const Communicator& comm) {
    Domain domain = ring_of_ranks(comm);
    std::vector<Field> fields{domain.field<Big>(1, {my_rank() == 0 ? kind : MemoryKind::device})};
    Halo halo(domain.grid(), layouts_of(fields));
    halo.attach(arrays_of(fields));
    for (const int step : {1, 2}) CHECK(errors_of_exchange(halo, fields, step) == 0);
    halo.detach(arrays_of(fields));
  });
}

TEST_CASE("Attaching maps the peers' arrays, and detaching lets them go",
          "[ipc][attach][simulated][peers]") {
  with_each({forced(Route::ipc)}, [](const Communicator& comm) {
    Domain domain = ring_of_ranks(comm);
    std::vector<Field> fields{domain.field<Big>(1)};
    Halo halo(domain.grid(), layouts_of(fields));
    const auto imports = [] { return simulation().memory().usage().imports; };
    const auto before = imports();
    halo.attach(arrays_of(fields));
    CHECK(imports() == before + (rank_count() == 2 ? 1 : 2));
    halo.detach(arrays_of(fields));
    CHECK(imports() == before);
  });
}

TEST_CASE("Short rows are written directly only within one GPU", "[attach][simulated][peers]") {
  const bool is_one_gpu = GENERATE(true, false);
  const simulated::ScopedHardware node(simulation(), with_gpus({is_one_gpu ? 0 : my_rank()}));
  const Communicator comm(MPI_COMM_WORLD, options_for());
  const Grid grid = Grid::adopt(comm, {0, 6 * my_rank()}, {32768, 6}, {false, true});
  const Layout layout = grid.layout<double>(1).last_axis_fastest();
  Buffer<double> u(comm, layout.size());
  Halo halo(grid, {layout});
  const auto before = simulation().memory().usage().imports;
  halo.attach({u});
  CHECK((simulation().memory().usage().imports > before) == is_one_gpu);
  halo.detach({u});
}

TEST_CASE("Attaching twice, or detaching what is not attached, fails on all ranks", "[attach]") {
  Domain domain = ring_of_ranks(communicator_for(unforced()));
  std::vector<Field> fields{domain.field<double>(1)};
  std::vector<Field> others{domain.field<double>(1)};
  Halo halo(domain.grid(), layouts_of(fields));
  halo.attach(arrays_of(fields));
  CHECK_THAT(error_of([&] { halo.attach(arrays_of(my_rank() == 0 ? fields : others)); }),
             mentions(blame(0), "attached already"));
  CHECK_THAT(error_of([&] { halo.detach(arrays_of(my_rank() == 0 ? others : fields)); }),
             mentions(blame(0), "not attached"));
  CHECK(errors_of_exchange(halo, fields, 1) == 0);
}

// It ends the job, so it is hidden, and ctest looks for the message.
TEST_CASE("sabotage: mismatch", "[.][peers]") {
  Domain domain = ring_of_ranks(communicator_for(forced(Route::ipc)));
  std::vector<Field> first{domain.field<Big>(1)};
  std::vector<Field> second{domain.field<Big>(1)};
  Halo halo(domain.grid(), layouts_of(first));
  halo.attach(arrays_of(first));
  halo.attach(arrays_of(second));
  halo.exchange(arrays_of(my_rank() == 0 ? first : second));
  halo.detach(arrays_of(first));
  FAIL_CHECK("the job went on");
}

}  // namespace halolink::test
