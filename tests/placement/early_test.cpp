// Picking a GPU before MPI_Init, and the settings that steer the choice.

#include "placement/gpus.hpp"
#include "placement/process.hpp"
#include "placement/selection.hpp"
#include "support/errors.hpp"

#include <set>

namespace halolink::test {
namespace {

using namespace placement;

Variables hydra(int rank, int size) {
  return {{"MPI_LOCALRANKID", concat(rank)}, {"MPI_LOCALNRANKS", concat(size)}};
}

Launch launch_under(const Variables& variables) {
  const ScopedVariables environment(variables);
  return read_launch();
}

DeviceChoice choice_for(const std::string& text) {
  const ScopedVariables environment(Variables{{"HALOLINK_DEVICE", text}});
  return resolve_settings({}).device;
}

}  // namespace

TEST_CASE("Each launcher's local rank and size are read", "[local]") {
  const std::vector<Variables> launchers{
      {{"OMPI_COMM_WORLD_LOCAL_RANK", "2"}, {"OMPI_COMM_WORLD_LOCAL_SIZE", "3"}},
      {{"MV2_COMM_WORLD_LOCAL_RANK", "2"}, {"MV2_COMM_WORLD_LOCAL_SIZE", "3"}},
      hydra(2, 3),
      {{"PALS_LOCAL_RANKID", "2"}, {"PALS_LOCAL_SIZE", "3"}},
      {{"PALS_LOCAL_RANKID", "2"}, {"PMI_LOCAL_SIZE", "3"}},
      {{"FLUX_TASK_LOCAL_ID", "2"}, {"FLUX_JOB_SIZE", "3"}, {"FLUX_JOB_NNODES", "1"}},
      {{"JSM_NAMESPACE_LOCAL_RANK", "2"}, {"JSM_NAMESPACE_LOCAL_SIZE", "3"}},
      {{"SLURM_LOCALID", "2"},
       {"SLURM_NODEID", "3"},
       {"SLURM_STEP_TASKS_PER_NODE", "5,4(x2),3(x9)"}}};
  for (Variables variables : launchers) {
    variables.emplace("SLURM_LOCALID", "0");  // Inherited from a batch script.
    CAPTURE(variables);
    CHECK(launch_under(variables).local_rank == 2);
    CHECK(launch_under(variables).local_size == 3);
  }
  CHECK(launch_under({}).local_size == 1);
  CHECK_FALSE(launch_under(hydra(2, 2)).local_size);
  CHECK_THAT(error_of([] { launch_under(hydra(-1, 2)); }), mentions("MPI_LOCALRANKID", "'-1'"));
}

TEST_CASE("HALOLINK_DEVICE takes a policy or a list, as people type them", "[local]") {
  CHECK(choice_for(" Round Robin") == DeviceChoice(DevicePolicy::round_robin));
  CHECK(choice_for("round-robin") == DeviceChoice(DevicePolicy::round_robin));
  CHECK(choice_for("KEEP") == DeviceChoice(DevicePolicy::keep));
  CHECK(choice_for("block") == DeviceChoice(DevicePolicy::block));
  CHECK(choice_for("auto") == DeviceChoice(DevicePolicy::nearest));
  CHECK(choice_for("2, 0 1,") == DeviceChoice(std::vector{2, 0, 1}));
  for (const char* bad : {"closest", "0,-1", "0-3", ","}) {
    CHECK_THAT(error_of([&] { choice_for(bad); }), mentions("HALOLINK_DEVICE", bad, "round-robin"));
  }
}

TEST_CASE("Without a communicator, ranks still load the GPUs evenly", "[local][simulated]") {
  const simulated::ScopedHardware node(simulation(), with_gpus({3, 2, 1, 0}));
  std::vector<int> counted;
  std::vector<int> uncounted;
  for (int rank = 0; rank < 6; ++rank) {
    const ScopedVariables launcher(hydra(rank, 6));
    const Placement placement = select_device();
    CHECK(placement.local_rank == rank);
    CHECK(placement.local_size == 6);
    CHECK(placement.device == simulation().current());
    counted.push_back(*placement.device);

    const ScopedVariables no_size(hydra(rank, 0));
    uncounted.push_back(*select_device().device);
  }
  CHECK(counted == std::vector{3, 3, 2, 2, 1, 0});
  CHECK(uncounted == std::vector{3, 2, 1, 0, 3, 2});

  const ScopedVariables no_size(hydra(1, 0));
  Options options;
  options.device = DevicePolicy::block;
  CHECK_THAT(error_of([&] { select_device(options); }), mentions("block", "round-robin"));
}

TEST_CASE("A GPU is picked before MPI only if it is the one, or if asked", "[local][simulated]") {
  const auto contexts_after = [](const std::vector<int>& gpus, const Variables& variables) {
    const simulated::ScopedHardware node(simulation(), with_gpus(gpus));
    const ScopedVariables environment(variables);
    CHECK(select_before_mpi({}).error == nullptr);
    return simulation().contexts();
  };
  Variables asked = hydra(2, 3);
  asked["HALOLINK_EARLY_DEVICE"] = "on";
  CHECK(contexts_after({0}, {}) == std::set{0});
  CHECK(contexts_after({0}, {{"HALOLINK_EARLY_DEVICE", "off"}}).empty());
  CHECK(contexts_after({0}, {{"HALOLINK_MEMORY", "host"}}).empty());
  CHECK(contexts_after({0, 1, 2}, hydra(2, 3)).empty());
  CHECK(contexts_after({0, 1, 2}, asked) == std::set{2});
  CHECK(contexts_after({0, 1, 2}, {{"HALOLINK_EARLY_DEVICE", "on"}}).empty());
}

TEST_CASE("An early pick is kept, and an early error reaches every rank", "[simulated]") {
  const simulated::ScopedHardware node(simulation(), with_gpus({0, 1, 2}));
  const ScopedVariables launcher(hydra(2, 3));
  Options options = quiet();
  options.early_device = Switch::on;
  const Placement placement =
      select_collectively(MPI_COMM_WORLD, options, select_before_mpi(options));
  CHECK(placement.device == 2);
  CHECK(placement.ranks_on_device == rank_count());
  CHECK_THAT(placement.reason, contains("before MPI_Init"));

  if (my_rank() == last_rank()) options.device = std::vector{9};
  const EarlySelection early = select_before_mpi(options);
  CHECK_THAT(error_of([&] { select_collectively(MPI_COMM_WORLD, options, early); }),
             mentions(blame(last_rank()), "GPU 9"));
}

}  // namespace halolink::test
