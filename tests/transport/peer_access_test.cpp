// Which pairs of GPUs take the route ipc. Rank r has GPU r % 3, and in switches.xml the first two
// of these are behind one PCIe switch.

#include "placement/process.hpp"
#include "placement/topologies.hpp"
#include "support/errors.hpp"
#include "support/field.hpp"
#include "support/routes.hpp"
#include "support/warnings.hpp"

namespace halolink::test {
namespace {

using device::PeerAccess;

class ThreeGpus {
 public:
  explicit ThreeGpus(PeerAccess access, bool loses_stores = false)
      : hardware_(simulation(),
                  {{simulated::gpu_number(0), simulated::gpu_number(1), simulated::gpu_number(2)},
                   access,
                   loses_stores}) {
    simulation().select(my_rank() % 3);
  }

 private:
  simulated::ScopedHardware hardware_;
  ScopedVariables topology_{{{"HWLOC_XMLFILE", own_topology("switches.xml")}}};
};

/// Checks that just the pairs for which `takes_ipc` holds do, and that an exchange is right.
void check_pairs(const std::vector<Route>& routes, bool (*takes_ipc)(int gpu, int other),
                 const std::string& reason = "") {
  Options options = options_for(routes);
  options.cuda_aware_mpi = Switch::on;
  options.staging = 64 * kib;
  const Communicator comm(MPI_COMM_WORLD, options);
  for (int peer = 0; peer < rank_count(); ++peer) {
    if (peer == my_rank()) continue;
    CAPTURE(peer);
    const RouteChoice choice = comm.route(peer, Traffic::halo);
    const bool is_near = takes_ipc(my_rank() % 3, peer % 3);
    CHECK(choice.route == (is_near ? Route::ipc : Route::shared));
    if (!is_near) CHECK_THAT(choice.passed_over.at(0).reason, contains(reason));
  }
  Domain domain = small_domain(comm);
  const Field field = domain.field<double>(1);
  Halo(domain.grid(), {field.layout()}).exchange({field.array()});
  backend().synchronize(nullptr);
  CHECK(field.errors(0) == 0);
}

bool all_pairs(int /*gpu*/, int /*other*/) { return true; }
bool on_one_gpu(int gpu, int other) { return gpu == other; }

}  // namespace

TEST_CASE("NVLink takes ipc across host bridges", "[simulated][peers]") {
  const ThreeGpus gpus(PeerAccess::native);
  check_pairs({}, all_pairs);
}

TEST_CASE("PCIe takes ipc across a host bridge only if that is listed", "[simulated][peers]") {
  const ThreeGpus gpus(PeerAccess::without_atomics);
  const Warnings warnings;
  check_pairs(
      {}, [](int gpu, int other) { return gpu / 2 == other / 2; }, "host bridge");
  check_pairs({Route::ipc, Route::shared}, all_pairs);
  CHECK(warnings.count("the route ipc") == 0);
}

TEST_CASE("GPUs without peer access take shared", "[simulated][peers]") {
  const ThreeGpus gpus(PeerAccess::absent);
  const Warnings warnings;
  check_pairs({}, on_one_gpu, "no peer access");
  CHECK(warnings.count("the route ipc") == 0);
  check_pairs({Route::ipc, Route::shared}, on_one_gpu, "tried and failed");
}

TEST_CASE("GPUs that lose each other's stores take shared", "[simulated][peers]") {
  const ThreeGpus gpus(PeerAccess::native, /*loses_stores=*/true);
  const Warnings warnings;
  check_pairs({}, on_one_gpu, "stores into the peer's memory did not arrive");
  if (my_rank() == 0) CHECK(warnings.count("the route ipc to rank 1 failed") == 1);
}

}  // namespace halolink::test
