#include "transport/transport.hpp"

#include "core/process_wide.hpp"
#include "transport/mapped/mapped_transport.hpp"
#include "transport/mpi/mpi_transport.hpp"
#include "transport/nccl/nccl_transport.hpp"

#include <algorithm>

namespace halolink::transport {
namespace {

struct Table {
  std::vector<TransportType> types{ipc_type(), gpudirect_type(), shared_type(), staged_type(),
                                   nccl_type()};
  // On a node `ipc` comes before `gpudirect`, where MPI would map every array that it is given, and
  // so keep it from being freed.
  std::vector<Route> send{Route::ipc, Route::gpudirect, Route::shared, Route::staged};
  // `staged` always works, so `nccl` serves only where it is asked for.
  std::vector<Route> halo{Route::ipc, Route::gpudirect, Route::shared, Route::staged, Route::nccl};
  std::vector<Route> host{Route::shared, Route::staged};
};

}  // namespace

const std::vector<TransportType>& transport_types() { return process_wide<Table>().types; }

const TransportType& type_of(Route route) {
  return *std::find_if(process_wide<Table>().types.begin(), process_wide<Table>().types.end(),
                       [&](const TransportType& type) { return type.route == route; });
}

const std::vector<Route>& usual_order(Traffic traffic) {
  const Table& table = process_wide<Table>();
  if (traffic == Traffic::host) return table.host;
  return traffic == Traffic::send ? table.send : table.halo;
}

Route fallback_route() { return Route::staged; }

void register_transport(const TransportType& type) {
  process_wide<Table>().types.push_back(type);
  process_wide<Table>().send.push_back(type.route);
  process_wide<Table>().halo.push_back(type.route);
  if (!type.capabilities.device_buffers) process_wide<Table>().host.push_back(type.route);
}

}  // namespace halolink::transport
