#include "support/routes.hpp"

#include "core/error.hpp"
#include "support/mpi_spy.hpp"
#include "support/watchdog.hpp"

#include <algorithm>
#include <map>
#include <memory>
#include <stdexcept>

namespace halolink::test {
namespace {

std::vector<Route> allowed_by(const RouteMix& mix, int rank) {
  const std::vector<Route>& list = mix.lists[rank % mix.lists.size()];
  if (!list.empty()) return list;
  return {Route::ipc, Route::gpudirect, Route::shared, Route::staged};
}

bool allows(const RouteMix& mix, int rank, Route route) {
  const std::vector<Route> list = allowed_by(mix, rank);
  if (route == Route::gpudirect && (!job().cuda_aware_mpi || mix.unaware_rank == rank))
    return false;
  return std::find(list.begin(), list.end(), route) != list.end();
}

Route route_between(const RouteMix& mix, int lower, int higher, Traffic traffic) {
  if (lower == higher) return Route::self;
  const bool one_node = lower * mix.nodes / rank_count() == higher * mix.nodes / rank_count();
  const bool is_cut =
      lacks_peer_access() && one_node && job().gpu_of_rank[lower] != job().gpu_of_rank[higher];
  const auto is_listed = [&](int rank) { return !mix.lists[rank % mix.lists.size()].empty(); };
  const auto serves = [&](Route route) {
    if (is_cut && (route == Route::ipc ||
                   (route == Route::gpudirect && !is_listed(lower) && !is_listed(higher)))) {
      return false;
    }
    return allows(mix, lower, route) && allows(mix, higher, route) &&
           (one_node ? route != Route::nccl : route != Route::ipc && route != Route::shared);
  };
  if (traffic == Traffic::host || !backend().has_device()) {
    if (serves(Route::shared)) return Route::shared;
    return job().toy_route && serves(*job().toy_route) ? *job().toy_route : Route::staged;
  }
  for (const Route route : allowed_by(mix, lower)) {
    if (serves(route))
      return route == Route::nccl && traffic == Traffic::send ? Route::staged : route;
  }
  throw std::logic_error(concat(mix.name, " leaves ranks ", lower, " and ", higher, " no route"));
}

void check_routes(const Communicator& comm, const RouteMix& mix) {
  for (int peer = 0; peer < rank_count(); ++peer) {
    for (const Traffic traffic : {Traffic::send, Traffic::halo, Traffic::host}) {
      CAPTURE(peer, traffic);
      CHECK(comm.route(peer, traffic).route == mix.expected_route(peer, traffic));
    }
  }
}

/// Tuning tries it even where another route is preferred.
bool may_use_gpudirect(const RouteMix& mix) {
  for (int peer = 0; peer < rank_count(); ++peer) {
    if (peer != my_rank() && allows(mix, peer, Route::gpudirect)) {
      return allows(mix, my_rank(), Route::gpudirect);
    }
  }
  return false;
}

RouteMix without_stream_waits(RouteMix mix) {
  mix.name += ", stream waits off";
  mix.stream_waits = false;
  return mix;
}

RouteMix time_sliced(RouteMix mix) {
  mix.name += ", time-sliced";
  mix.side_by_side = false;
  return mix;
}

}  // namespace

Options RouteMix::options() const {
  Options options;
  options.routes = lists[my_rank() % lists.size()];
  options.cuda_aware_mpi = allows(*this, my_rank(), Route::gpudirect) ? Switch::on : Switch::off;
  options.pretend_nodes = nodes;
  options.stream_waits = stream_waits;
  options.staging = staging;
  return options;
}

Route RouteMix::expected_route(int peer, Traffic traffic) const {
  return route_between(*this, std::min(my_rank(), peer), std::max(my_rank(), peer), traffic);
}

bool RouteMix::only_enqueues() const {
  for (int higher = 0; higher < rank_count(); ++higher) {
    for (int lower = 0; lower < higher; ++lower) {
      const Route route = route_between(*this, lower, higher, Traffic::halo);
      if (route != Route::ipc && route != Route::shared) return false;
    }
  }
  return stream_waits;
}

bool RouteMix::captures() const {
  return rank_count() == 1 || only_enqueues() ||
         (stream_waits && has_helper_thread() && !job().toy_route);
}

bool RouteMix::has_nccl() const { return allows(*this, 0, Route::nccl); }

RouteMix RouteMix::with_staging(std::size_t bytes) const {
  RouteMix mix = *this;
  mix.name += concat(", staging ", bytes);
  mix.staging = bytes;
  return mix;
}

RouteMix forced(Route route) {
  if (route == Route::ipc && lacks_peer_access())
    return {"ipc or shared", {{route, Route::shared}}};
  return {to_string(route), {{route}}};
}

RouteMix unforced() { return {"default routes"}; }

RouteMix on_nodes(int nodes) {
  return RouteMix{concat("default routes on ", nodes, " nodes"), {{}}, nodes}.with_staging(2 * mib);
}

std::vector<RouteMix> single_routes() {
  if (job().toy_route) return {forced(*job().toy_route)};
  std::vector<RouteMix> mixes;
  if (backend().has_device()) mixes.push_back(forced(Route::ipc));
  if (job().cuda_aware_mpi) mixes.push_back(forced(Route::gpudirect));
  mixes.push_back(forced(Route::shared));
  mixes.push_back(forced(Route::staged));
  return mixes;
}

std::vector<RouteMix> all_mixes() {
  if (const std::optional<Route> toy = job().toy_route) {
    return {forced(*toy), {"toy between two nodes", {{Route::ipc, Route::shared, *toy}}, 2}};
  }
  std::vector<RouteMix> extra;
  if (backend().has_device()) extra.push_back(without_stream_waits(forced(Route::ipc)));
  if (job().simulation != nullptr) {
    extra.push_back(without_stream_waits(forced(Route::shared)));
    extra.push_back(time_sliced(forced(Route::ipc)));
    extra.push_back(time_sliced(forced(Route::shared)));
  }
  if (rank_count() > 1 && job().cuda_aware_mpi) {
    extra.push_back({"rank 1 not CUDA-aware", {{Route::gpudirect, Route::staged}}, 1, 1});
  }
  if (rank_count() > 2) {
    extra.push_back({"shared and staged on two nodes", {{Route::shared, Route::staged}}, 2});
    if (backend().has_device()) extra.push_back({"default routes on 2 nodes", {{}}, 2});
    extra.push_back({"a list for each rank",
                     {{Route::ipc, Route::gpudirect, Route::shared, Route::staged},
                      {Route::gpudirect, Route::shared, Route::staged},
                      {Route::shared, Route::ipc, Route::staged},
                      {Route::staged}}});
  }
  std::vector<RouteMix> mixes = single_routes();
  mixes.push_back(unforced());
  for (const RouteMix& mix : nccl_mixes()) mixes.push_back(mix);
  for (const RouteMix& mix : extra) mixes.push_back(mix.with_staging(2 * mib));
  return mixes;
}

std::vector<RouteMix> proxied_mixes() {
  if (rank_count() == 1 || !has_helper_thread() || job().toy_route) return {};
  std::vector<RouteMix> mixes{forced(Route::staged), on_nodes(2)};
  if (job().simulation != nullptr) mixes.push_back(time_sliced(on_nodes(2)));
  return mixes;
}

std::vector<RouteMix> nccl_mixes() {
  if (rank_count() == 1 || !job().uses_nccl || job().toy_route) return {};
  return {RouteMix{"nccl between two nodes", {{Route::ipc, Route::nccl, Route::shared}}, 2}
              .with_staging(2 * mib)};
}

std::vector<RouteMix> cramped_routes() {
  std::vector<RouteMix> mixes = single_routes();
  for (RouteMix& mix : mixes) mix = mix.with_staging(64 * kib);
  return mixes;
}

const Communicator& communicator_for(const RouteMix& mix) {
  static std::map<std::string, const Communicator*> kept;
  const Communicator*& comm = kept[mix.name];
  if (comm == nullptr) {
    const auto owner = std::make_shared<Communicator>(MPI_COMM_WORLD, mix.options());
    job().survivors.push_back(owner);
    comm = owner.get();
  }
  return *comm;
}

void with_each(const std::vector<RouteMix>& mixes,
               const std::function<void(const Communicator&, const RouteMix&)>& body) {
  for (const RouteMix& mix : mixes) {
    INFO("routes: " << mix.name);
    Watchdog::begin_stage(mix.name);
    std::optional<simulated::ScopedHardware> sharing;
    if (!mix.side_by_side) {
      simulated::Hardware hardware = simulation().hardware();
      hardware.side_by_side = false;
      sharing.emplace(simulation(), hardware);
    }

    const std::size_t pointers_before = device_pointers_given_to_mpi();
    try {
      const Communicator& comm = communicator_for(mix);
      check_routes(comm, mix);
      body(comm, mix);
      // On one core, an earlier mix may only now discard a message that its helper has rejected.
      if (!may_use_gpudirect(mix) && !job().has_one_core) {
        CHECK(device_pointers_given_to_mpi() == pointers_before);
      }
    } catch (const std::exception& error) {
      FAIL("unexpected exception: " << error.what());  // Here the report still names the routes.
    }
    barrier();
  }
}

void with_each(const std::vector<RouteMix>& mixes,
               const std::function<void(const Communicator&)>& body) {
  with_each(mixes, [&](const Communicator& comm, const RouteMix& /*mix*/) { body(comm); });
}

}  // namespace halolink::test
