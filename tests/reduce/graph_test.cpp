// The reduction in graphs, alone and beside a plan.

#include "graphs/graph.hpp"
#include "graphs/strip.hpp"
#include "reduce/oracle.hpp"
#include "support/errors.hpp"

#include <optional>

namespace halolink::test {
namespace {

/// A solver's step. Its sums feed on themselves, so each step has new ones, and any wrong one stays
/// wrong. The last value is the rank's own again in each step.
class Solver {
 public:
  Solver(const Communicator& comm, std::size_t count)
      : comm_(comm),
        count_(count),
        grid_(strip_grid(comm, narrow)),
        u_(grid_, 0),
        halo_(grid_, {u_.layout()}),
        own_(bytes_of(contribution<double>(my_rank(), count, 0))),
        sums_(own_.download()) {}

  bool is_capturable() const { return halo_.capturable() && comm_.allreduce_is_capturable(); }

  /// The reduction goes on `for_sums`.
  void step(Stream stream, Stream for_sums) {
    u_.step(halo_, stream);
    auto* sums = sums_.data<double>();
    backend().copy(sums + count_ - 1, own_.data<double>() + count_ - 1, sizeof(double), for_sums);
    comm_.allreduce(sums, sums, count_, Op::sum, for_sums);
  }
  void step(Stream stream) { step(stream, stream); }

  void expect_steps(const RouteMix& mix, int steps, Stream stream) const {
    u_.expect_steps(steps, stream);
    std::vector<double> sums;
    for (int step = 0; step < steps; ++step) {
      sums = reduced<double>(mix, Op::sum, [&](int rank) {
        std::vector<double> values = contribution<double>(rank, count_, 0);
        if (step > 0) std::copy(sums.begin(), sums.end() - 1, values.begin());
        return values;
      });
    }
    CHECK(differences(sums_.download(), bytes_of(sums)) == 0);
  }

 private:
  const Communicator& comm_;
  std::size_t count_;
  Grid grid_;
  Strip u_;
  Halo halo_;
  Block own_;
  Block sums_;
};

std::vector<RouteMix> capturing(std::vector<RouteMix> mixes) {
  const auto cannot = [](const RouteMix& mix) { return !mix.captures(); };
  mixes.erase(std::remove_if(mixes.begin(), mixes.end(), cannot), mixes.end());
  return mixes;
}

}  // namespace

TEST_CASE("A whole step is captured on every mix of routes, and meets plain calls",
          "[reduce][device][graph]") {
  const SharedStream owner = new_stream();
  Stream stream = owner.get();
  with_each(capturing(reduction_mixes()), [&](const Communicator& comm, const RouteMix& mix) {
    Solver solver(comm, 3);
    REQUIRE(solver.is_capturable());
    const Replay replay(capture(stream, [&] { solver.step(stream); }));
    replay.launch(stream, 3);
    for (int step = 0; step < 4; ++step) {
      (step / 2 + my_rank()) % 2 == 0 ? replay.launch(stream) : solver.step(stream);
    }
    solver.expect_steps(mix, 7, stream);
  });
}

TEST_CASE("One rank captures the first allreduce alone, and it has many chunks",
          "[reduce][device][graph]") {
  const SharedStream owner = new_stream();
  Stream stream = owner.get();
  for (const RouteMix& mix : capturing(one_and_two_nodes())) {
    const Communicator comm(MPI_COMM_WORLD, mix.options());
    Solver solver(comm, 20'000);
    std::optional<Replay> replay;
    if (my_rank() == 0) replay.emplace(capture(stream, [&] { solver.step(stream); }));
    barrier();
    for (int step = 0; step < 2; ++step) replay ? replay->launch(stream) : solver.step(stream);
    solver.expect_steps(mix, 2, stream);
  }
}

TEST_CASE("A reduction and a plan on two branches complete in whatever order those run",
          "[reduce][simulated][graph][peers]") {
  simulated::Hardware hardware = simulation().hardware();
  hardware.branches = simulated::Branches::serial;
  const simulated::ScopedHardware serial(simulation(), hardware);
  const SharedStream stream = new_stream();
  const SharedStream other = new_stream();
  with_each(capturing(one_and_two_nodes()), [&](const Communicator& comm, const RouteMix& mix) {
    Solver solver(comm, 2);
    const Replay replay(capture(stream.get(), [&] {
      follow(other.get(), stream.get());
      solver.step(stream.get(), other.get());
      follow(stream.get(), other.get());
    }));
    constexpr int launches = 20;  // Each draws an order of its own on each rank.
    replay.launch(stream.get(), launches);
    solver.expect_steps(mix, launches, stream.get());
  });
}

TEST_CASE("A whole step runs in the body of a while node", "[reduce][device][graph][loop]") {
  if (!graphs().has_loops()) return;  // The test of plans in loops says so.
  const SharedStream owner = new_stream();
  Stream stream = owner.get();
  with_each(capturing(reduction_mixes()), [&](const Communicator& /*kept*/, const RouteMix& mix) {
    if (mix.has_nccl()) return;  // It is refused there.
    // Once it has been in a loop, each call takes a lock, so the kept communicators are spared.
    const Communicator comm(MPI_COMM_WORLD, mix.with_staging(64 * kib).options());
    Solver solver(comm, 2);
    const Block turns(Bytes(sizeof(unsigned)));
    const Replay loop(
        graphs().capture_loop(stream, turns.data<unsigned>(), 3, [&] { solver.step(stream); }));
    loop.launch(stream);
    solver.step(stream);
    loop.launch(stream);
    solver.expect_steps(mix, 7, stream);
  });
}

TEST_CASE("Capturing a reduction of host arrays is an error", "[reduce][device][graph]") {
  const SharedStream stream = new_stream();
  const Communicator& comm = communicator_for(unforced());
  const Block part(Bytes(sizeof(double)));
  double norm = 0;
  std::string error;
  const Graph graph = capture(stream.get(), [&] {
    error = error_of([&] { comm.allreduce(part.data<double>(), &norm, 1, Op::sum, stream.get()); });
  });
  CHECK_THAT(error, mentions("allreduce", "captured", "host arrays"));
  CHECK(graphs().node_count(graph) == 0);
}

}  // namespace halolink::test
