#include "plan/collective.hpp"

#include "core/alarm.hpp"

#include <chrono>
#include <list>
#include <thread>

namespace halolink::plan {
namespace {

using Drains = std::list<std::shared_ptr<transport::Drain>>;

/// Keeps those that have more to do.
void advance(Drains& drains) {
  drains.remove_if([](const auto& drain) { return drain->advance(false); });
}

// The caller may free its arrays once the error reaches it, and MPI cannot cancel a send. So each
// send must first be received, by the peer's call or by its drain. A peer that has failed too needs
// the same of this rank, which therefore stays for a moment even when its own arrays are free.
void wait_for_arrays(PeerMonitor& monitor, Drains& drains, const std::string& failure) {
  constexpr std::chrono::milliseconds time_for_peers{500};
  constexpr std::chrono::seconds time_for_arrays{5};
  const auto start = std::chrono::steady_clock::now();
  for (; !drains.empty(); std::this_thread::yield()) {
    monitor.poll();
    advance(drains);
    std::optional<int> peer;
    for (const auto& drain : drains)
      if (!peer) peer = drain->peer_that_uses_an_array();
    const auto waited = std::chrono::steady_clock::now() - start;
    if (!peer && waited > time_for_peers) return;
    if (!peer || waited < time_for_arrays) continue;
    end_job(concat(failure, " MPI still uses its array for rank ", *peer,
                   ", so the call cannot return. Ending the job."));
  }
}

}  // namespace

void leave_plan(CommContext& context, const Links& links,
                const std::shared_ptr<CallSequence>& sequence, const Exit& exit) {
  PeerMonitor& monitor = context.monitor();
  Drains drains;
  bool uses_arrays = false;
  for (const auto& [route, channel] : links.channels()) {
    std::shared_ptr<transport::Schedule> unfinished;
    for (const auto& schedule : exit.unfinished) {
      if (schedule->route() == route) unfinished = schedule;
    }
    uses_arrays = uses_arrays || (unfinished != nullptr && unfinished->uses_arrays());
    const bool owes_latest_call = unfinished != nullptr && exit.calls_started > 0 &&
                                  (exit.has_failed || !unfinished->has_posted_all());
    const std::shared_ptr<transport::Drain> drain =
        channel->close(sequence, unfinished, exit.has_failed);
    if (drain != nullptr) drains.push_back(drain);

    for (const Link& link : links.all()) {
      if (link.route != route || !monitor.peers_listen()) continue;
      ControlMessage departure =
          sequence->departure_after(exit.calls_started - (owes_latest_call ? 1 : 0), exit.reason);
      departure.header.is_final = true;
      departure.header.has_failed = departure.header.has_failed || exit.has_failed;
      if (drain != nullptr) drain->describe(link.peer, departure.header);
      monitor.channel().post(link.peer, departure);
    }
  }
  if (exit.has_failed && uses_arrays) {
    wait_for_arrays(monitor, drains, concat("a call of ", sequence->name, " ", exit.reason));
  }
  if (mpi::may_call()) advance(drains);
  for (const auto& drain : drains) {
    monitor.add_drain([drain](bool peers_are_closed) { return drain->advance(peers_are_closed); });
  }
}

}  // namespace halolink::plan
