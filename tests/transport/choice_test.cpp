// Which route a pair takes, and the reasons that it gives. `with_each` checks the routes
// themselves.

#include "support/errors.hpp"
#include "support/field.hpp"
#include "support/routes.hpp"
#include "transport/cuda_aware.hpp"

namespace halolink::test {
namespace {

/// Why a route was passed over. Empty if it was not.
std::string reason_against(Route route, const RouteChoice& choice) {
  for (const PassedOver& passed : choice.passed_over) {
    if (passed.route == route) return passed.reason;
  }
  return "";
}

std::vector<Route> passed_over(const RouteChoice& choice) {
  std::vector<Route> routes;
  for (const PassedOver& passed : choice.passed_over) {
    CHECK_FALSE(passed.reason.empty());
    routes.push_back(passed.route);
  }
  return routes;
}

void check_traffic_flows(const Communicator& comm) {
  const Block out(100 * kib, pattern_for(my_rank()));
  const Block in(100 * kib);
  comm.sendrecv(out.data(), out.size(), next_rank(), 0, in.data(), in.size(), previous_rank(), 0);
  CHECK(in.mismatches(pattern_for(previous_rank())) == 0);
  Domain domain = small_domain(comm);
  CHECK(errors_of_new_plan(domain, {domain.field<double>(1)}) == 0);
}

simulated::Hardware failing_on(int rank, const std::string& call) {
  simulated::Hardware hardware = simulation().hardware();
  if (my_rank() == rank) hardware.fault = simulated::Fault{call, 0, true};
  return hardware;
}

}  // namespace

TEST_CASE("Routes have the names that the setting takes", "[local]") {
  CHECK(std::string(to_string(Route::ipc)) == "ipc");
  CHECK(std::string(to_string(Route::gpudirect)) == "gpudirect");
  CHECK(std::string(to_string(Route::shared)) == "shared");
  CHECK(std::string(to_string(Route::staged)) == "staged");
  CHECK(std::string(to_string(Route::self)) == "self");
}

TEST_CASE("The best route has nothing to explain", "[ipc][peers]") {
  with_each({unforced()}, [](const Communicator& comm) {
    CHECK(comm.route(my_rank()).passed_over.empty());
    CHECK(comm.route(next_rank(), Traffic::host).passed_over.empty());
    if (comm.device()) CHECK(comm.route(next_rank(), Traffic::halo).passed_over.empty());
  });
}

TEST_CASE("A forced route names the setting that ruled out the better ones", "[device][peers]") {
  with_each({forced(Route::staged)}, [](const Communicator& comm) {
    const RouteChoice choice = comm.route(next_rank(), Traffic::halo);
    CHECK(passed_over(choice) == std::vector<Route>{Route::ipc, Route::gpudirect, Route::shared});
    CHECK_THAT(reason_against(Route::ipc, choice), contains("HALOLINK_ROUTES"));
    CHECK(passed_over(comm.route(next_rank(), Traffic::send)) == passed_over(choice));
  });
}

TEST_CASE("Across nodes with a plain MPI, each better route says why not", "[device][peers]") {
  Options options = options_for();
  options.pretend_nodes = rank_count();
  const RouteChoice choice =
      Communicator(MPI_COMM_WORLD, options).route(next_rank(), Traffic::halo);
  CHECK(choice.route == Route::staged);
  CHECK_THAT(reason_against(Route::ipc, choice), contains("node"));
  CHECK_THAT(reason_against(Route::gpudirect, choice), contains("CUDA"));
  CHECK_THAT(reason_against(Route::shared, choice), contains("node"));
}

TEST_CASE("IPC that fails on one rank is dropped for its pairs only", "[ipc][simulated][peers]") {
  const std::string call = GENERATE("open_memory", "export_memory");
  CAPTURE(call);
  const simulated::ScopedHardware faulty(simulation(), failing_on(1, call));
  Options options = options_for();
  options.cuda_aware_mpi = Switch::on;
  options.log = LogLevel::off;
  const Communicator comm(MPI_COMM_WORLD, options);
  for (int peer = 0; peer < rank_count(); ++peer) {
    if (peer == my_rank()) continue;
    CAPTURE(peer);
    const RouteChoice choice = comm.route(peer, Traffic::halo);
    if (peer == 1 || my_rank() == 1) {
      CHECK(choice.route == Route::shared);
      CHECK_THAT(reason_against(Route::ipc, choice), contains("injected failure of " + call));
      CHECK_THAT(reason_against(Route::gpudirect, choice), contains("MPI would use it too"));
    } else {
      CHECK(choice.route == Route::ipc);
    }
  }
  check_traffic_flows(comm);
}

TEST_CASE("Shared memory that cannot be pinned is dropped", "[simulated][peers]") {
  Options options = options_for({Route::shared, Route::gpudirect});
  options.log = LogLevel::off;
  std::optional<Communicator> comm;
  {
    const simulated::ScopedHardware faulty(simulation(), failing_on(0, "pin"));
    comm.emplace(MPI_COMM_WORLD, options);
  }
  if (my_rank() < 2) {
    const RouteChoice choice = comm->route(1 - my_rank(), Traffic::halo);
    CHECK(choice.route == Route::gpudirect);
    CHECK_THAT(reason_against(Route::shared, choice), contains("injected failure of pin"));
  }
  check_traffic_flows(*comm);
}

TEST_CASE("A pair with no route in common fails on every rank", "[device][peers]") {
  const Options options = options_for({my_rank() == last_rank() ? Route::staged : Route::shared});
  CHECK_THAT(error_of([&] { Communicator(MPI_COMM_WORLD, options); }),
             mentions("route", "shared", "staged"));
}

TEST_CASE("Forcing gpudirect on a plain MPI fails on every rank", "[device][peers]") {
  Options options = options_for({Route::gpudirect});
  options.cuda_aware_mpi = Switch::off;
  CHECK_THAT(error_of([&] { Communicator(MPI_COMM_WORLD, options); }),
             mentions("gpudirect", "CUDA"));
}

TEST_CASE("CUDA awareness can be read back, with its reason") {
  with_each(single_routes(), [](const Communicator& comm, const RouteMix& mix) {
    const CudaAwareness awareness = comm.cuda_awareness();
    CHECK(awareness.aware == (mix.options().cuda_aware_mpi == Switch::on));
    CHECK_THAT(awareness.reason, contains("HALOLINK_CUDA_AWARE_MPI"));
  });
}

TEST_CASE("Without a setting, CUDA awareness follows the build and this MPI", "[device]") {
  Options options;
  options.routes = {Route::staged};
  const Switch build = transport::built_cuda_awareness();
  const std::optional<bool> answer = transport::ask_mpi(transport::observe_mpi()).aware;
  if (build == Switch::on && answer == false) {
    CHECK_THAT(error_of([&] { Communicator(MPI_COMM_WORLD, options); }),
               mentions("CUDA_AWARE_MPI=ON"));
  } else {
    const bool aware = build != Switch::off && answer.value_or(build == Switch::on);
    CHECK(Communicator(MPI_COMM_WORLD, options).cuda_awareness().aware == aware);
  }
}

}  // namespace halolink::test
