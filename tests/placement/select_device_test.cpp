// Picking a GPU, and keeping to it.

#include "placement/gpus.hpp"
#include "placement/process.hpp"
#include "support/errors.hpp"
#include "support/field.hpp"
#include "support/mpi_spy.hpp"
#include "support/routes.hpp"

#include <halolink/buffer.hpp>
#include <halolink/environment.hpp>
#include <halolink/placement.hpp>

#include <numeric>
#include <set>
#include <utility>

namespace halolink::test {
namespace {

simulated::Hardware with_a_gpu_a_rank() {
  std::vector<int> numbers(rank_count());
  std::iota(numbers.begin(), numbers.end(), 0);
  return with_gpus(numbers);
}

void check_traffic_flows(const Communicator& comm, const Block& out, const Block& in,
                         const Domain& domain, const Field& field) {
  comm.sendrecv(out.data(), out.size(), next_rank(), 0, in.data(), in.size(), previous_rank(), 0);
  CHECK(in.mismatches(pattern_for(previous_rank())) == 0);
  CHECK(errors_of_new_plan(domain, {field}) == 0);
}

}  // namespace

TEST_CASE("A placement describes the rank and its GPU, or why it has none") {
  const Placement placement = select_device(MPI_COMM_WORLD, options_for());
  CHECK_FALSE(placement.host.empty());
  CHECK_FALSE(placement.reason.empty());
  CHECK_FALSE(placement.cpus.empty());
  CHECK(placement.local_rank == my_rank());
  CHECK(placement.local_size == rank_count());
  REQUIRE(placement.device.has_value() == backend().has_device());
  if (placement.device) {
    CHECK(*placement.device == device::driver().current());
    CHECK_FALSE(placement.device_name.empty());
    CHECK_THAT(placement.uuid, Catch::Matchers::Matches("(GPU|MIG)-[0-9a-f-]{36}"));
    CHECK_THAT(placement.pci, Catch::Matchers::Matches("[0-9a-f]{4}(:[0-9a-f]{2}){2}\\.[0-7]"));
    CHECK(placement.ranks_on_device >= 1);
  } else {
    CHECK(placement.uuid.empty());
    CHECK(placement.ranks_on_device == 0);
  }
}

TEST_CASE("Ranks are spread evenly, each with a context on its own GPU only", "[simulated]") {
  constexpr int gpus = 3;
  const simulated::ScopedHardware node(simulation(), with_gpus({0, 1, 2}));
  const Placement placement = select_device(MPI_COMM_WORLD, options_for());
  REQUIRE(placement.device);
  const int ordinal = *placement.device;
  CHECK(simulation().current() == ordinal);
  CHECK(placement.uuid == simulated::gpu_number(ordinal).uuid);
  CHECK(placement.pci == simulated::gpu_number(ordinal).pci);
  for (int gpu = 0; gpu < gpus; ++gpu) {
    const auto load = static_cast<int>(sum_over_ranks(gpu == ordinal ? 1 : 0));
    CHECK(load >= rank_count() / gpus);
    CHECK(load <= (rank_count() + gpus - 1) / gpus);
    if (gpu == ordinal) CHECK(placement.ranks_on_device == load);
  }

  const Communicator comm(MPI_COMM_WORLD, options_for());
  CHECK(comm.device() == placement.device);
  Domain domain = small_domain(comm);
  check_traffic_flows(comm, Block(mib, pattern_for(my_rank())), Block(mib), domain,
                      domain.field<double>(1));
  CHECK(simulation().contexts() == std::set<int>{ordinal});
}

TEST_CASE("Parts of a node that choose apart get different GPUs", "[simulated][peers]") {
  const simulated::ScopedHardware node(simulation(), with_a_gpu_a_rank());
  Options options = options_for();
  options.device = GENERATE(DevicePolicy::nearest, DevicePolicy::round_robin, DevicePolicy::block);
  MPI_Comm part = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, GENERATE(0, 1) == 0 ? my_rank() % 2 : my_rank(), 0, &part);
  const Placement placement = select_device(part, options);
  MPI_Comm_free(&part);
  CHECK(placement.device == my_rank());
  CHECK(placement.ranks_on_device == 1);
}

TEST_CASE("The few ranks of a full node that choose GPUs do not share one", "[simulated][peers]") {
  const simulated::ScopedHardware node(simulation(), with_a_gpu_a_rank());
  const ScopedVariables launcher(
      {{"MPI_LOCALRANKID", concat(my_rank())}, {"MPI_LOCALNRANKS", "64"}});
  CHECK(select_device(MPI_COMM_WORLD, options_for()).device == my_rank());
}

TEST_CASE("Ranks of one host are spread, even if MPI says that each is alone",
          "[simulated][peers]") {
  const simulated::ScopedHardware node(simulation(), with_a_gpu_a_rank());
  const ScopedVariables no_launcher({});
  isolate_ranks(true);
  const Placement placement = select_device(MPI_COMM_WORLD, options_for());
  isolate_ranks(false);
  CHECK(placement.device == my_rank());
  CHECK(placement.local_size == rank_count());
}

TEST_CASE("Ranks that each see a different device 0 do not share", "[simulated]") {
  simulated::Hardware hardware = simulation().hardware();
  hardware.gpus = {simulated::gpu_number(my_rank())};
  const simulated::ScopedHardware node(simulation(), hardware);
  const Placement placement = select_device(MPI_COMM_WORLD, options_for());
  CHECK(placement.device == 0);
  CHECK(placement.ranks_on_device == 1);
}

TEST_CASE("Each pretend node numbers its own ranks") {
  Options options = options_for();
  options.pretend_nodes = rank_count();
  options.memory = Memory::host;
  const Placement placement = select_device(MPI_COMM_WORLD, options);
  CHECK(placement.local_rank == 0);
  CHECK(placement.local_size == 1);
}

TEST_CASE("With host memory only, no context is made", "[simulated]") {
  const simulated::ScopedHardware node(simulation(), with_gpus({0, 1}));
  Options options = options_for();
  options.memory = Memory::host;
  CHECK_FALSE(select_device(MPI_COMM_WORLD, options).device);
  const Communicator comm(MPI_COMM_WORLD, options);
  CHECK_FALSE(Buffer<int>(comm, 10).on_device());
  Domain domain = small_domain(comm);
  check_traffic_flows(comm, Block(mib, pattern_for(my_rank()), MemoryKind::pageable),
                      Block(mib, MemoryKind::pageable), domain,
                      domain.field<double>(1, {MemoryKind::pageable}));
  CHECK(simulation().contexts().empty());
}

TEST_CASE("A communicator keeps to its GPU, and leaves the current one alone", "[simulated]") {
  const simulated::ScopedHardware node(simulation(), with_gpus({0, 1, 2}));
  simulation().select(2);
  const Communicator comm(MPI_COMM_WORLD, options_for());
  CHECK(comm.device() == 2);
  const Block out(mib, pattern_for(my_rank()));
  const Block in(mib);
  Domain domain = small_domain(comm);
  const Field field = domain.field<double>(1);

  simulation().select(1);
  check_traffic_flows(comm, out, in, domain, field);
  CHECK(simulation().inspect(Buffer<int>(comm, 10).data()).ordinal == 2);
  const Block elsewhere(64);
  CHECK_THAT(error_of([&] { comm.send(elsewhere.data(), 64, next_rank(), 0); }),
             mentions("GPU 1", "GPU 2"));
  CHECK(simulation().current() == 1);
  CHECK(simulation().contexts() == std::set<int>{1, 2});
}

TEST_CASE("One rank's bad option fails select_device on every rank") {
  Options options = options_for();
  if (my_rank() == last_rank()) options.pretend_nodes = -45;
  CHECK_THAT(error_of([&] { select_device(MPI_COMM_WORLD, options); }),
             mentions(blame(last_rank()), -45));
}

TEST_CASE("An Environment inside a running MPI picks a GPU, and finalizes nothing") {
  {
    Environment first(options_for());
    const Environment second = std::move(first);
    CHECK(second.placement().local_size == rank_count());
    CHECK(second.placement().device.has_value() == backend().has_device());
  }
  int finalized = 0;
  MPI_Finalized(&finalized);
  CHECK(finalized == 0);
}

}  // namespace halolink::test
