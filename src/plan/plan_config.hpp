#pragma once

#include "core/numbers.hpp"

#include <halolink/route.hpp>

#include <cstddef>
#include <optional>

namespace halolink::plan {

/// How a stream waits for the peers of a node. Ranks that take turns on a GPU always use `stream`.
enum class Signalling {
  flags,  ///< As `one_kernel`, but the words of a small exchange carry flags, and need no fence.
  one_kernel,  ///< As `kernels`, but one launch does all of a small exchange.
  kernels,     ///< The packing kernel waits, and a second one unpacks.
  stream,      ///< A stream memory operation waits.
};

/// When peers write attached arrays directly, on the links where they can.
enum class Direct { unless_small, never, always };

/// The choices that change a plan's speed or its messages to people, and nothing else. All ranks
/// make the same.
struct PlanConfig {
  /// Taken by each pair that can, in place of its usual route. It must have been started.
  std::optional<Route> route;
  Signalling signalling = Signalling::flags;
  /// Of messages that are copied between device and host memory while they travel.
  std::size_t chunk_bytes = mebibyte;
  Direct direct = Direct::unless_small;
  bool is_redistribution = false;
};

}  // namespace halolink::plan
