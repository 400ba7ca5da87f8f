// Tuning may keep any candidate, so each must give the same ghosts.

#include "halo/exchanger.hpp"
#include "halo/states.hpp"
#include "support/field.hpp"
#include "support/routes.hpp"

namespace halolink::test {
namespace {

using Catch::Matchers::Predicate;
using detail::Access;

auto has(const std::string& part, bool wanted = true) {
  return Predicate<std::string>(
      [=](const std::string& text) { return (text.find(part) != std::string::npos) == wanted; },
      concat(wanted ? "has '" : "lacks '", part, "'"));
}

std::string tuning_in(const Halo& halo) {
  const std::string text = halo.describe();
  return text.substr(std::min(text.find("  tuned "), text.size()));
}

HaloOptions tuned_if(bool tune) {
  HaloOptions options;
  options.tune = tune;
  return options;
}

}  // namespace

TEST_CASE("Every configuration gives the same ghosts", "[ipc][tune]") {
  using plan::Direct;
  using plan::Signalling;
  const plan::PlanConfig config = GENERATE(values<plan::PlanConfig>({
      {Route::ipc, Signalling::one_kernel, mib, Direct::always},
      {Route::ipc, Signalling::kernels, mib, Direct::never},
      {Route::ipc, Signalling::stream, mib, Direct::always},
      {Route::shared, Signalling::stream, mib, Direct::unless_small},
      {Route::staged, Signalling::kernels, 256 * kib, Direct::unless_small},
  }));
  with_each({unforced()}, [&](const Communicator& comm) {
    const std::vector<bool> periodic = {true, true};
    Domain domain(Grid::adopt(comm, {2 * my_rank(), 0}, {2, 80}, periodic), periodic);
    std::vector<Field> fields{domain.field<Blob<4000>>(1), domain.field<float>(2)};
    halo::Exchanger exchanger(Access::state(domain.grid()),
                              {detail::resolve(*Access::state(fields[0].layout())),
                               detail::resolve(*Access::state(fields[1].layout()))},
                              Memory::automatic, config);
    for (const plan::Link& link : exchanger.plan().links().all()) {
      const bool can_take_it = backend().has_device() || config.route != Route::ipc;
      CHECK(link.route == (can_take_it ? *config.route : Route::shared));
    }
    for (int step = 1; step <= 4; ++step) {
      if (step == 3) exchanger.attach(*exchanger.whole(), arrays_of(fields));
      for (Field& field : fields) field.load(step);
      exchanger.exchange(*exchanger.whole(), arrays_of(fields), nullptr);
      backend().synchronize(nullptr);
      CHECK(fields[0].errors(step) + fields[1].errors(step) == 0);
    }
    exchanger.detach(*exchanger.whole(), arrays_of(fields));
  });
}

TEST_CASE("Tuning on one rank tunes all, and they report the same", "[tune][peers]") {
  with_each({unforced()}, [](const Communicator& comm) {
    Domain domain = small_domain(comm);
    std::vector<Field> fields{domain.field<double>(1)};
    Halo halo(domain.grid(), layouts_of(fields), tuned_if(my_rank() == last_rank()));
    for (const int step : {1, 2}) CHECK(errors_of_exchange(halo, fields, step) == 0);

    const std::string report = tuning_in(halo);
    CHECK_THAT(report, has("tuned route: usual ") && has(", staged ") && has("kept: "));
    const std::size_t hash = std::hash<std::string>()(report) % 1'000'003;
    CHECK(sum_over_ranks(hash) == hash * rank_count());
    CHECK(tuning_in(Halo(domain.grid(), layouts_of(fields))).empty());
  });
}

TEST_CASE("Tuning keeps to the routes that are allowed", "[tune][peers]") {
  with_each({forced(Route::shared)}, [](const Communicator& comm) {
    Domain domain = small_domain(comm);
    const Halo halo(domain.grid(), {domain.grid().layout<double>(1)}, tuned_if(true));
    CHECK_THAT(tuning_in(halo), has("kept: usual") && has("staged", false) && has("ipc", false));
  });
}

TEST_CASE("Without room for scratch arrays a plan keeps its defaults", "[tune][simulated]") {
  with_each({unforced()}, [](const Communicator& comm) {
    Domain domain = small_domain(comm);
    std::vector<Field> fields{domain.field<double>(1)};
    simulated::Hardware hardware = simulation().hardware();
    if (my_rank() == last_rank()) hardware.fault = {"allocate"};
    const simulated::ScopedHardware full(simulation(), hardware);
    Halo halo(domain.grid(), layouts_of(fields), tuned_if(true));
    CHECK(tuning_in(halo).empty());
    CHECK(errors_of_exchange(halo, fields, 1) == 0);
  });
}

}  // namespace halolink::test
