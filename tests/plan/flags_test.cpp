// Small exchanges on `ipc`, whose words carry flags.

#include "halo/exchanger.hpp"
#include "halo/states.hpp"
#include "p2p/states.hpp"
#include "support/field.hpp"
#include "support/patch.hpp"
#include "support/routes.hpp"

namespace halolink::test {
namespace {

bool carries_flags(const Domain& domain, const Field& field) {
  using detail::Access;
  const halo::Exchanger exchanger(Access::state(domain.grid()),
                                  {detail::resolve(*Access::state(field.layout()))},
                                  Memory::automatic, {});
  return exchanger.plan().links().carry_flags();
}

Domain rows_of(const Communicator& comm, std::int64_t width) {
  const std::vector<bool> periodic = {false, true};
  return {Grid::adopt(comm, {0, 2 * comm.rank()}, {width, 2}, periodic), periodic};
}

}  // namespace

TEST_CASE("Only a small plan of whole words, all on ipc, carries flags", "[device][peers]") {
  with_each(all_mixes(), [](const Communicator& comm, const RouteMix& mix) {
    Domain small = rows_of(comm, 100);
    Domain large = rows_of(comm, 40'000);
    const bool is_all_on_ipc =
        sum_over_ranks(mix.expected_route(next_rank(), Traffic::halo) == Route::ipc ? 0 : 1) == 0;
    const bool takes_turns = sum_over_ranks(detail::context_of(comm)->time_slices() ? 1 : 0) > 0;
    CHECK(carries_flags(small, small.field<float>(1)) == (is_all_on_ipc && !takes_turns));
    if (!is_all_on_ipc) return;
    CHECK_FALSE(carries_flags(small, small.field<std::uint16_t>(1)));
    CHECK_FALSE(carries_flags(large, large.field<double>(1)));
  });
}

TEST_CASE("Flagged words may be zero, and alternate with calls that have no flags",
          "[device][peers]") {
  constexpr int width = 3000;
  const Grid grid = rows_of(communicator_for(forced(Route::ipc)), width).grid();
  Halo halo(grid, {grid.layout<double>(Ghosts(0).axis(1, 1))});
  for (int step = 0; step < 12; ++step) {
    CAPTURE(step);
    const auto value_of = [&](int rank) { return step % 3 == 0 ? 0.0 : step + 100.0 * rank; };
    Patch patch({0, width - 1}, {-1, 2});
    Patch expected = patch;
    patch.for_each([&](auto i, auto j, auto /*k*/) {
      const int owner = j < 0 ? previous_rank() : my_rank();
      expected(i, j) = value_of(j > 1 ? next_rank() : owner);
      if (j == 0 || j == 1) patch(i, j) = expected(i, j);
    });
    // A late rank makes the others' blocks time out, and leave their tiles to one of them.
    if (my_rank() == step % 4) delay(nullptr, 10);
    exchange_patches(halo, {&patch});
    CHECK(patch.differences(expected) == 0);
    if (step % 5 > 1) continue;
    const Block copy = patch.upload();
    halo.accumulate({copy.data<double>()}, Op::max);
    backend().synchronize(nullptr);
    patch.download(copy);
    CHECK(patch.differences(expected) == 0);
  }
}

TEST_CASE("Flagged words reach unaligned arrays, and host arrays", "[device][peers]") {
  Domain domain = small_domain(communicator_for(forced(Route::ipc)));
  const MemoryKind by_rank = my_rank() % 2 == 0 ? MemoryKind::pageable : MemoryKind::device;
  CHECK(errors_of_new_plan(domain, {domain.field<double>(1, {MemoryKind::device, 4}),
                                    domain.field<float>(2, {MemoryKind::device, 1}),
                                    domain.field<Blob<12>>(1, {by_rank})}) == 0);
}

}  // namespace halolink::test
