#include "info/check.hpp"

#include "core/error.hpp"
#include "info/last_words.hpp"
#include "transport/cuda_aware.hpp"

#include <mpi.h>

#include <optional>

namespace info {
namespace {

namespace hl = halolink;
using hl::concat;

std::string remedy_for(Route route) {
  if (route == Route::self) return "Run again with HALOLINK_LOG=debug to see the failing step.";
  if (route == Route::staged) return "This route needs only plain MPI: test MPI and its network.";
  if (route != Route::gpudirect) {
    return concat("Leave ", to_string(route), " out of HALOLINK_ROUTES, to use the other routes.");
  }
  const hl::transport::MpiAnswer answer = hl::transport::ask_mpi(hl::transport::observe_mpi());
  return concat("MPI was taken to be CUDA-aware, but cannot move device memory (", answer.evidence,
                "). Set HALOLINK_CUDA_AWARE_MPI=off to use the other routes. Or mend MPI: ",
                answer.remedy, ". Over UCX, UCX_TLS must include cuda.");
}

hl::Options options_for(Route route, double timeout_seconds) {
  hl::Options options;
  // Pairs that cannot take the route still need one.
  options.routes = {Route::staged};
  if (route != Route::self) options.routes.insert(options.routes.begin(), route);
  if (route != Route::gpudirect) options.cuda_aware_mpi = hl::Switch::off;
  // The library's own timeout would end the job with no verdict, so it comes second.
  options.timeout = 2 * timeout_seconds + 5;
  return options;
}

Verdict check_route(Route route, const TrialOptions& options, double timeout_seconds,
                    const LastWords& last_words) {
  std::optional<hl::Communicator> comm;
  try {
    comm.emplace(MPI_COMM_WORLD, options_for(route, timeout_seconds));
  } catch (const hl::Error& error) {
    return {route, Outcome::failed, hl::cause_of(error)};  // Set-up fails on all ranks together.
  }
  if (route != Route::self && comm->size() == 1) {
    return {route, Outcome::skipped, "it needs two ranks: start this with mpirun"};
  }
  try {
    Verdict verdict = try_route(*comm, route, options);
    if (verdict.outcome == Outcome::failed) verdict.detail += ". " + remedy_for(route);
    return verdict;
  } catch (const std::exception& error) {
    last_words.speak(concat(hl::message_prefix(), "the route ", to_string(route),
                            " failed: ", hl::cause_of(error), ' ', remedy_for(route), '\n'));
  }
}

}  // namespace

std::vector<Verdict> check_routes(const TrialOptions& options, double timeout_seconds,
                                  const Render& render) {
  std::vector<Verdict> verdicts;
  // A wrong claim of CUDA support kills the job, so nothing may be left to do after `gpudirect`.
  for (const Route route :
       {Route::self, Route::staged, Route::shared, Route::ipc, Route::nccl, Route::gpudirect}) {
    const std::string remedy = remedy_for(route);
    const std::string subject = concat(hl::message_prefix(), "the route ", to_string(route));
    // This stands until the trial returns.
    verdicts.push_back({route, Outcome::failed,
                        "it crashed, hung or was stopped; standard error says which. " + remedy});
    const LastWords last_words(
        {render(verdicts), concat(subject, " crashed. ", remedy, '\n'),
         concat(subject, " did not finish in ", timeout_seconds,
                " s. If the machine is only slow, raise --timeout. Otherwise: ", remedy, '\n')},
        timeout_seconds + options.seconds);
    verdicts.back() = check_route(route, options, timeout_seconds, last_words);
  }
  return verdicts;
}

}  // namespace info
