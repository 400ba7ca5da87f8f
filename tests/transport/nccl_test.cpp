// What is particular to the route `nccl`. It is among `all_mixes` too.

#include "simulated/nccl.hpp"
#include "graphs/graph.hpp"
#include "graphs/strip.hpp"
#include "p2p/states.hpp"
#include "support/errors.hpp"
#include "support/mpi_spy.hpp"
#include "support/routes.hpp"
#include "support/warnings.hpp"

namespace halolink::test {
namespace {

RouteMix node_a_rank(const std::vector<Route>& routes) {
  return RouteMix{concat(routes.size(), " routes with nccl, a node a rank"), {routes}, rank_count()}
      .with_staging(2 * mib);
}

struct FailingStart {
  FailingStart() {
    if (my_rank() == last_rank()) simulated::fail_in_nccl("ncclCommInitRank");
  }
  ~FailingStart() { simulated::fail_in_nccl(std::nullopt); }
  FailingStart(const FailingStart&) = delete;
  FailingStart& operator=(const FailingStart&) = delete;
  FailingStart(FailingStart&&) = delete;
  FailingStart& operator=(FailingStart&&) = delete;
};

}  // namespace

TEST_CASE("A graph over nccl needs no thread level, and MPI carries none of its data",
          "[nccl][graph][peers]") {
  const SharedStream stream = new_stream();
  with_each({node_a_rank({Route::nccl})}, [&](const Communicator& comm) {
    for (const int width : {narrow, wide}) {
      const Grid grid = strip_grid(comm, width);
      const Strip u(grid, 0);
      const void* const sent_before = latest_payload_send();
      Halo halo(grid, {u.layout()});
      CHECK(halo.capturable());
      const Replay replay(capture(stream.get(), [&] {
        u.step(halo, stream.get());
        u.split_step(halo, stream.get());
      }));
      replay.launch(stream.get(), 2);
      if (my_rank() == 0) replay.launch(stream.get());
      for (int step = 0; step < 2 && my_rank() != 0; ++step) u.step(halo, stream.get());
      u.expect_steps(6, stream.get());
      CHECK(latest_payload_send() == sent_before);
    }
  });
}

TEST_CASE("One call may take nccl, a doorbell and MPI", "[nccl][graph][four]") {
  RouteMix mix{"nccl beside other routes", {{Route::ipc, Route::nccl, Route::staged}}, 2};
  mix.lists.assign(rank_count(), mix.lists.front());
  mix.lists[1] = {Route::staged};
  const SharedStream stream = new_stream();
  with_each({mix.with_staging(2 * mib)}, [&](const Communicator& comm) {
    const Grid grid = strip_grid(comm, narrow);
    const Strip u(grid, 0);
    Halo halo(grid, {u.layout()});
    u.step(halo, stream.get());
    u.split_step(halo, stream.get());
    if (has_helper_thread()) {
      Replay(capture(stream.get(), [&] {
        u.split_step(halo, stream.get());
      })).launch(stream.get(), 2);
    }
    u.expect_steps(has_helper_thread() ? 4 : 2, stream.get());
  });
}

TEST_CASE("A loop body refuses a plan over nccl by name", "[nccl][graph][loop][peers]") {
  if (!graphs().has_loops()) return;
  const SharedStream stream = new_stream();
  const Grid grid = strip_grid(communicator_for(node_a_rank({Route::nccl})), narrow);
  const Strip u(grid, 0);
  Halo halo(grid, {u.layout()});
  const Block turns(Bytes(sizeof(unsigned)));
  const auto body = [&] { u.step(halo, stream.get()); };
  CHECK_THAT(
      error_of([&] { graphs().capture_loop(stream.get(), turns.data<unsigned>(), 2, body); }),
      mentions("conditional", "NCCL adds host nodes"));
  body();
  u.expect_steps(1, stream.get());
}

TEST_CASE("If NCCL does not start on one rank, all take the next route",
          "[nccl][simulated][peers]") {
  const simulated::ScopedContext context;  // It has no NCCL communicator to lend.
  const FailingStart failure;
  const Warnings warnings;
  const Communicator comm(MPI_COMM_WORLD, node_a_rank({Route::nccl, Route::staged}).options());
  CHECK(warnings.count("the route nccl failed to start") == (my_rank() == 0 ? 1 : 0));
  const RouteChoice choice = comm.route(next_rank(), Traffic::halo);
  CHECK(choice.route == Route::staged);
  CHECK_THAT(choice.passed_over.back().reason,
             Catch::Matchers::Predicate<std::string>([](const std::string& reason) {
               return reason.find("ncclCommInitRank failed") != std::string::npos;
             }));
  CHECK_THAT(error_of([] { Communicator(MPI_COMM_WORLD, node_a_rank({Route::nccl}).options()); }),
             mentions("no route leads", "ncclCommInitRank failed"));
}

TEST_CASE("An NCCL communicator is lent to one Communicator at a time",
          "[nccl][simulated][peers]") {
  const simulated::ScopedContext context;
  const auto route_of = [](const Communicator& comm) {
    return comm.route(next_rank(), Traffic::halo).route;
  };
  const Options options = node_a_rank({Route::nccl, Route::staged}).options();
  std::optional<Communicator> first(std::in_place, MPI_COMM_WORLD, options);
  const Warnings warnings;
  const FailingStart failure;  // From here on, only one that is lent again works.
  CHECK(route_of(Communicator(MPI_COMM_WORLD, options)) == Route::staged);
  first.reset();
  CHECK(route_of(Communicator(MPI_COMM_WORLD, options)) == Route::nccl);
}

TEST_CASE("With stream waits off, nccl is passed over", "[nccl][peers]") {
  Options options = node_a_rank({Route::nccl, Route::staged}).options();
  options.stream_waits = false;
  CHECK(Communicator(MPI_COMM_WORLD, options).route(next_rank(), Traffic::halo).route ==
        Route::staged);
}

TEST_CASE("Tuning tries nccl between nodes, and only then is it started", "[nccl][peers]") {
  Options options = on_nodes(2).options();
  options.tune = true;
  const Communicator comm(MPI_COMM_WORLD, options);
  CHECK_FALSE(detail::context_of(comm)->has_started_a_route());
  const Grid grid = strip_grid(comm, narrow);
  const Strip u(grid, 0);
  Halo halo(grid, {u.layout()});
  CHECK(halo.describe().find(", nccl ") != std::string::npos);
  u.step(halo, nullptr);
  u.expect_steps(1, nullptr);
}

}  // namespace halolink::test
