#pragma once

#include "info/report.hpp"
#include "info/steps.hpp"

#include <halolink/communicator.hpp>

namespace info {

struct TrialOptions {
  double seconds;  ///< Roughly how long the steps on one route go on.
  Capture capture;
};

/// Collective. Sends messages, and runs `Steps` with small and large halos, plainly and from a
/// graph, between ranks that `comm` joins by `route`. It compares every value. All ranks get the
/// same outcome.
Verdict try_route(const halolink::Communicator& comm, Route route, const TrialOptions& options);

}  // namespace info
