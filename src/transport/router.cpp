#include "transport/router.hpp"

#include <map>
#include <utility>

namespace halolink::transport {

Router::Router(int rank, std::vector<PeerInfo> peers, std::vector<int> node_ranks,
               CudaAwareness awareness, Log log)
    : rank_(rank),
      peers_(std::move(peers)),
      node_ranks_(std::move(node_ranks)),
      awareness_(std::move(awareness)),
      log_(log),
      errors_(node_ranks_.size()) {}

Pair Router::pair(int peer, const NodeErrors& errors) const {
  return {info(rank_), info(peer),
          on_this_node(peer) ? errors[info(peer).rank_in_node] : errors_between_nodes_,
          awareness_.reason};
}

std::vector<bool> Router::node_peers(Route route, std::vector<bool> peers) const {
  peers.resize(node_ranks_.size());
  for (const int peer : node_ranks_) {
    if (peer != rank_ && can_use(route, pair(peer, errors_))) peers[info(peer).rank_in_node] = true;
  }
  return peers;
}

void Router::record_trial(Route route, const std::vector<std::string>& failures,
                          NodeErrors& errors) {
  for (std::size_t local = 0; local < node_ranks_.size(); ++local) {
    const int peer = node_ranks_[local];
    if (failures[local].empty() || peer == rank_ || !can_use(route, pair(peer, errors))) continue;
    errors[local][route] = failed_trial + failures[local];
    // The lower rank of the pair gives the warning.
    if (has_failed_.insert(route).second && peer > rank_) {
      log_.warn("the route ", to_string(route), " to rank ", peer,
                " failed, so a slower one serves: ", failures[local]);
    }
  }
}

void Router::rule_out(Route route, const std::string& error) {
  errors_between_nodes_[route] = failed_trial + error;
  for (TrialErrors& of_peer : errors_) of_peer[route] = failed_trial + error;
}

RouteChoice Router::explain(int peer, Traffic traffic, const NodeErrors& errors) const {
  const std::optional<Route> route = choose(traffic, pair(peer, errors));
  std::vector<PassedOver> better = passed_over(traffic, pair(peer, errors), route);
  if (route) return {*route, std::move(better)};
  std::string reasons;
  for (const PassedOver& other : better) {
    reasons += concat("\n  ", to_string(other.route), ": ", other.reason);
  }
  fail("no route leads from rank ", rank_, " to rank ", peer,
       ". Allow staged in HALOLINK_ROUTES at both ends.", reasons);
}

std::set<Route> Router::choose_message_routes() {
  std::set<Route> used;
  message_routes_.reserve(peers_.size());
  for (const PeerInfo& peer : peers_) {
    const std::optional<Route> route = choose(Traffic::send, pair(peer.rank, errors_));
    if (!route) explain(peer.rank, Traffic::halo, errors_);  // It has every route to explain.
    const Route host_route = *choose(Traffic::host, pair(peer.rank, errors_));
    message_routes_.push_back({host_route, *route});
    if (peer.rank != rank_) used.insert({host_route, *route});
  }
  return used;
}

void Router::log_routes() const {
  if (!log_.shows(LogLevel::info)) return;
  log_.info("CUDA-aware MPI: ", awareness_.aware ? "yes: " : "no: ", awareness_.reason);
  std::map<std::pair<Route, Route>, std::vector<int>> peers_by_routes;
  for (const PeerInfo& peer : peers_) {
    if (peer.rank == rank_) continue;
    const Route halo = *choose(Traffic::halo, pair(peer.rank, errors_));
    peers_by_routes[{message_route(peer.rank, true), halo}].push_back(peer.rank);
  }
  for (const auto& [routes, peers] : peers_by_routes) {
    log_.info("sends take ", to_string(routes.first), " and halos ", to_string(routes.second),
              " to rank ", peers.front(),
              peers.size() > 1 ? concat(" and ", peers.size() - 1, " more") : "");
  }
}

}  // namespace halolink::transport
