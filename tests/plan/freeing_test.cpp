// What every rank has dropped comes back, with no further call of the library.

#include "halo/subsets.hpp"
#include "support/field.hpp"
#include "support/routes.hpp"
#include "threads/on_threads.hpp"

#include <halolink/pool.hpp>

#include <optional>

namespace halolink::test {
namespace {

/// All that the library holds, and on the simulated device its mappings of peers' memory too.
struct Holdings {
  std::size_t bytes = memory_use().device + memory_use().host;
  std::size_t imports = job().simulation == nullptr ? 0 : simulation().memory().usage().imports;
};

/// Collective. Frees what earlier tests have dropped.
Holdings settled_holdings(const Communicator& comm) {
  const Pool empty(comm, 0);
  return {};
}

/// Small blocks may have made an arena that is kept.
bool comes_back_to(const Holdings& before, std::size_t slack = 0) {
  return eventually([&] { return Holdings().bytes <= before.bytes + slack; });
}

Domain rows(const Communicator& comm, std::int64_t width) {
  const std::vector<bool> periodic = {false, true};
  return {Grid::adopt(comm, {0, my_rank()}, {width, 1}, periodic), periodic};
}

}  // namespace

TEST_CASE("A pool comes back once the last rank has dropped it", "[freeing]") {
  const Communicator& comm = communicator_for(unforced());
  const Holdings before = settled_holdings(comm);
  std::optional<Pool> pool(std::in_place, comm, 16 * mib);
  CHECK(Holdings().bytes == before.bytes + 16 * mib);
  if (my_rank() == 0) pool.reset();
  barrier();
  pool.reset();
  CHECK(comes_back_to(before));
  CHECK(Holdings().imports == before.imports);
}

TEST_CASE("A large plan comes back, also if it is dropped with its work enqueued",
          "[freeing][peers]") {
  if (rank_count() > 3) return;
  const SharedStream stream = new_stream();
  with_each(single_routes(), [&](const Communicator& comm) {
    Domain domain = rows(comm, 600'000);
    const Field field = domain.field<double>(1);
    const Holdings before = settled_holdings(comm);
    constexpr std::size_t slack = 4 * mib;
    {
      Halo halo(domain.grid(), {field.layout()});
      CHECK(Holdings().bytes > before.bytes + 2 * slack);
      delay(stream.get(), 20);
      halo.exchange({field.array()}, stream.get());
    }
    CHECK(comes_back_to(before, slack));
    backend().synchronize(stream.get());
    CHECK(field.errors(0) == 0);
  });
}

TEST_CASE("Many small plans come back, and later ones still work", "[freeing][peers]") {
  if (rank_count() > 3) return;
  with_each({forced(Route::shared)}, [](const Communicator& comm) {
    Domain domain = rows(comm, 60'000);
    const Layout layout = domain.grid().layout<double>(1);
    const Holdings before = settled_holdings(comm);
    std::vector<Halo> plans;
    plans.reserve(40);
    for (int plan = 0; plan < 40; ++plan) plans.emplace_back(domain.grid(), std::vector{layout});
    CHECK(Holdings().bytes > before.bytes + 64 * mib);
    // The other ranks' arenas live on, but this one has let go of them.
    if (my_rank() == 0) plans.clear();
    CHECK(errors_of_new_plan(domain, {domain.field<double>(1)}) == 0);
    plans.clear();
    CHECK(comes_back_to(before, 20 * mib));
  });
}

TEST_CASE("Peers let go of attached arrays when they drop the plan",
          "[ipc][freeing][simulated][peers]") {
  Domain domain = rows(communicator_for(forced(Route::ipc)), 60'000);
  std::vector<Field> fields{domain.field<double>(1)};
  std::optional<Halo> halo(std::in_place, domain.grid(), layouts_of(fields));
  const std::size_t before = Holdings().imports;
  halo->attach(arrays_of(fields));
  CHECK(Holdings().imports > before);
  delay(nullptr, 20);
  halo->exchange(arrays_of(fields));
  halo.reset();
  CHECK(eventually([&] { return Holdings().imports <= before; }));
  CHECK(fields[0].errors(0) == 0);
}

TEST_CASE("Remembered subsets are bounded and counted, and those in use are kept", "[freeing]") {
  Domain domain = rows(communicator_for(unforced()), 8);
  std::vector<Field> one{domain.field<double>(1)};
  constexpr std::size_t fields = 30;
  const Halo halo(domain.grid(), std::vector(fields, one[0].layout()));
  const auto held = [&] { return halo.memory_use().device + halo.memory_use().host; };
  const std::size_t bare = held();
  const std::size_t process_before = memory_use().host;
  Halo kept = halo.subset({0});
  CHECK(memory_use().host > process_before);
  halo.subset({1, 0});
  const std::size_t for_two = held() - bare;

  std::size_t most = 0;
  for (std::size_t pair = 0; pair < fields * fields; ++pair) {
    if (pair / fields == pair % fields) continue;
    Halo part = halo.subset({pair / fields, pair % fields});
    if (pair % 16 == 1) part.exchange({one[0].array(), one[0].array()});
    most = std::max(most, held() - bare);
  }
  CHECK(most > 100 * for_two);
  CHECK(most <= halo::Subsets::most_remembered * for_two);
  backend().synchronize(nullptr);
  CHECK(errors_of_exchange(kept, one, 1) == 0);
}

}  // namespace halolink::test
