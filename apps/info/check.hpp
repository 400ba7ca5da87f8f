#pragma once

#include "info/report.hpp"
#include "info/trial.hpp"

#include <functional>
#include <string>
#include <vector>

namespace info {

/// What this rank is to print for some verdicts. Empty on all ranks but one.
using Render = std::function<std::string(const std::vector<Verdict>&)>;

/// Collective over `MPI_COMM_WORLD`. Tries every route, whatever `HALOLINK_ROUTES` allows, and
/// `gpudirect` last. If one crashes, throws on some ranks only, or takes longer than the timeout,
/// this prints the verdicts so far through `render`, names the remedy, and ends the job.
std::vector<Verdict> check_routes(const TrialOptions& options, double timeout_seconds,
                                  const Render& render);

}  // namespace info
