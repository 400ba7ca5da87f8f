#pragma once

#include "core/log.hpp"

#include <halolink/options.hpp>

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace halolink {

/// `Options` with the environment and the defaults filled in, and every value checked.
struct Settings {
  std::optional<Switch> cuda_aware_mpi;  ///< Empty leaves it to the build.
  std::vector<Route> routes;             ///< Without repeats. Empty allows all, in the usual order.
  bool stream_waits = true;
  std::optional<double> timeout;  ///< Seconds, positive and finite.
  bool check_calls = false;
  bool tune = false;
  Log log;
  std::size_t staging = std::size_t{64} << 20;
  Memory memory = Memory::automatic;
  int pretend_nodes = 1;
  DeviceChoice device = DevicePolicy::nearest;  ///< A list is not empty, and has no negatives.
  bool bind = false;
  Switch early_device = Switch::automatic;
};

/// Local. Throws for a bad value, and warns once a process of each unknown `HALOLINK_*` variable.
Settings resolve_settings(const Options& options);

/// From the names of fields, and values as their variables would spell them. Throws for a bad one.
Options options_from_text(const std::map<std::string, std::string>& fields);

}  // namespace halolink
