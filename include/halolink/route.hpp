#pragma once

#include <halolink/export.h>

#include <string>
#include <vector>

namespace halolink {

/// The path that data takes to a peer.
enum class Route {
  ipc,        ///< Straight into the device memory of a peer on this node.
  gpudirect,  ///< Device pointers go to a CUDA-aware MPI.
  shared,     ///< Page-locked host memory that two ranks of a node both map.
  staged,     ///< Host memory over MPI, through pinned chunks for device arrays.
  self,       ///< A local copy from a rank to itself. It cannot be chosen or forbidden.
  nccl,       ///< NCCL, for the halos of device arrays between nodes. Only if it is asked for.
};

/// The route's name as `HALOLINK_ROUTES` spells it.
HALOLINK_API const char* to_string(Route route);

/// What is being moved. Each kind has its own order of preference among the routes.
enum class Traffic {
  send,  ///< Send and receive, between device arrays.
  halo,  ///< A `Halo` for device arrays.
  host,  ///< Send and receive with a host array at either end, or a `Halo` for host arrays.
};

/// A route that would have been better, and why it was not taken.
struct PassedOver {
  Route route;
  std::string reason;  ///< For a person to read.
};

/// The route taken to one peer. Both ends of a pair take the same.
struct RouteChoice {
  Route route;
  std::vector<PassedOver> passed_over;  ///< Empty if there is no better route.
};

/// Whether this rank may hand device pointers to MPI, and on what evidence.
struct CudaAwareness {
  bool aware = false;
  std::string reason;  ///< For a person to read.
};

}  // namespace halolink
