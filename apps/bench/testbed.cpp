#include "bench/testbed.hpp"

#include "common/obstacles.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace hl = halolink;

namespace bench {
namespace {

constexpr std::array all_routes{hl::Route::ipc, hl::Route::gpudirect, hl::Route::shared,
                                hl::Route::staged, hl::Route::nccl};

std::string obstacle_to_mpi(const hl::Communicator& comm) {
  const hl::CudaAwareness awareness = comm.cuda_awareness();
  if (!comm.device() || awareness.aware) return "";
  return "MPI is not CUDA-aware (" + awareness.reason + ")";
}

}  // namespace

std::vector<std::string> route_names() {
  std::vector<std::string> names{own_choice};
  for (const hl::Route route : all_routes) names.emplace_back(hl::to_string(route));
  return names;
}

hl::Options Setup::options() const {
  hl::Options options;
  options.memory = memory;
  return options;
}

Testbed::Testbed(MPI_Comm mpi_comm, Setup setup)
    : mpi_comm_(mpi_comm),
      setup_(std::move(setup)),
      comm_(mpi_comm, setup_.options()),
      executor_(comm_.device(), setup_.whole_pages),
      mpi_obstacle_(app::first_obstacle(mpi_comm, obstacle_to_mpi(comm_))) {
  for (const std::string& route : setup_.routes) variants_.push_back(make_variant(route));
}

bool Testbed::asks_for(const std::string& method) const {
  return std::count(setup_.methods.begin(), setup_.methods.end(), method) > 0;
}

std::string Testbed::name_routes(const std::vector<hl::Route>& routes) const {
  const auto bit = [](hl::Route route) { return 1U << static_cast<unsigned>(route); };
  unsigned taken = 0;
  for (const hl::Route route : routes) taken |= bit(route);
  MPI_Allreduce(MPI_IN_PLACE, &taken, 1, MPI_UNSIGNED, MPI_BOR, mpi_comm_);
  if (taken == bit(hl::Route::self)) return hl::to_string(hl::Route::self);

  std::string names;
  for (const hl::Route route : all_routes) {
    if ((taken & bit(route)) != 0) names.append(names.empty() ? "" : "+").append(to_string(route));
  }
  return names;
}

Variant Testbed::make_variant(const std::string& route_name) const {
  if (route_name == own_choice) return {route_name, comm_, ""};

  const hl::Route route = *std::find_if(all_routes.begin(), all_routes.end(), [&](hl::Route each) {
    return route_name == hl::to_string(each);
  });

  // Only what is plain beforehand is a skip. Any other refusal is halolink's error, and ends the
  // job.
  std::string obstacle;
  if (route == hl::Route::ipc || route == hl::Route::gpudirect || route == hl::Route::nccl) {
    obstacle = app::first_obstacle(mpi_comm_, executor_.on_gpu() ? "" : "no GPU is in use");
  }
  if (route == hl::Route::gpudirect && obstacle.empty()) obstacle = mpi_obstacle_;
  if (!obstacle.empty()) return {route_name, std::nullopt, obstacle};

  hl::Options options = setup_.options();
  options.routes = {route};
  if (route == hl::Route::nccl) options.routes.push_back(hl::Route::ipc);  // Within a node.
  return {route_name, hl::Communicator(mpi_comm_, options), ""};
}

}  // namespace bench
