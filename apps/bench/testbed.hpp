#pragma once

#include "bench/measure.hpp"
#include "common/executor.hpp"

#include <halolink/communicator.hpp>

#include <mpi.h>

#include <optional>
#include <string>
#include <vector>

namespace bench {

/// The method that is halolink's plain calls. The names of its other methods begin alike.
constexpr const char* halolink_method = "halolink";

inline bool is_baseline(const std::string& method) { return method.rfind(halolink_method, 0) != 0; }

/// The route name that leaves the choice to halolink.
constexpr const char* own_choice = "auto";

/// halolink held to one route, or left to choose. Each is a row for each of halolink's methods.
struct Variant {
  std::string route;  ///< From `route_names()`.
  std::optional<halolink::Communicator> comm;
  std::string skipped;  ///< Why there is no communicator.
};

/// What `--routes` accepts: `auto`, and each route by name.
std::vector<std::string> route_names();

/// What to measure with, and for how long.
struct Setup {
  std::vector<std::string> methods;
  std::vector<std::string> routes;  ///< From `route_names()`. Empty if halolink is left out.
  std::optional<halolink::Memory> memory;
  bool whole_pages = false;  ///< See `app::Executor`.
  Schedule schedule;

  halolink::Options options() const;
};

/// What the measurements of one run share.
class Testbed {
 public:
  /// `mpi_comm` must outlive the object. Collective.
  Testbed(MPI_Comm mpi_comm, Setup setup);

  MPI_Comm mpi_comm() const { return mpi_comm_; }
  int rank() const { return comm_.rank(); }
  int size() const { return comm_.size(); }
  /// With halolink's own choice of routes.
  const halolink::Communicator& comm() const { return comm_; }
  const Schedule& schedule() const { return setup_.schedule; }
  bool asks_for(const std::string& method) const;
  const app::Executor& executor() const { return executor_; }
  const std::vector<Variant>& variants() const { return variants_; }

  /// Why MPI may not be given the executor's arrays. Empty if it may. The same on every rank.
  const std::string& mpi_obstacle() const { return mpi_obstacle_; }

  /// Names the routes that any rank gives, such as `ipc+staged`; `self` only if it is alone.
  /// Collective.
  std::string name_routes(const std::vector<halolink::Route>& routes) const;
  /// The same for the routes of a `Halo` or a `Redistribution`.
  template <class Plan>
  std::string name_routes_of(const Plan& plan) const {
    std::vector<halolink::Route> routes;
    for (const auto& peer : plan.peers()) routes.push_back(peer.route);
    return name_routes(routes);
  }

 private:
  Variant make_variant(const std::string& route_name) const;

  MPI_Comm mpi_comm_;
  Setup setup_;
  halolink::Communicator comm_;
  app::Executor executor_;
  std::string mpi_obstacle_;
  std::vector<Variant> variants_;
};

}  // namespace bench
