#pragma once

#include "core/log.hpp"
#include "transport/choice.hpp"

#include <array>
#include <set>
#include <string>
#include <vector>

namespace halolink::transport {

/// What a communicator knows of its ranks, and the routes to them.
class Router {
 public:
  Router() = default;
  /// `node_ranks` lists the ranks of this node.
  Router(int rank, std::vector<PeerInfo> peers, std::vector<int> node_ranks,
         CudaAwareness awareness, Log log);

  const PeerInfo& info(int rank) const { return peers_[rank]; }
  const std::vector<int>& node_ranks() const { return node_ranks_; }
  bool on_this_node(int rank) const { return peers_[rank].node == peers_[rank_].node; }
  const CudaAwareness& cuda_awareness() const { return awareness_; }

  /// What failed when the communicator was built. A plan adds to a copy of these.
  NodeErrors& errors() { return errors_; }
  Pair pair(int peer, const NodeErrors& errors) const;
  /// By rank within the node: the other ranks that `route` can serve. Adds to `peers`, if given.
  std::vector<bool> node_peers(Route route, std::vector<bool> peers = {}) const;
  /// Adds the failures of a trial, which are by rank within the node and empty for a success, to
  /// `errors`. It warns of the first.
  void record_trial(Route route, const std::vector<std::string>& failures, NodeErrors& errors);

  /// For a route that has failed between all pairs.
  void rule_out(Route route, const std::string& error);

  /// Throws, with the reason against each route, if there is none.
  RouteChoice explain(int peer, Traffic traffic, const NodeErrors& errors) const;

  /// Once the trials are over. Returns the routes in use. Throws if some peer has none.
  std::set<Route> choose_message_routes();
  /// The route of a one-off message. `on_device` says whether both of its arrays are.
  Route message_route(int peer, bool on_device) const {
    return message_routes_[peer][on_device ? 1 : 0];
  }
  void log_routes() const;

 private:
  int rank_ = 0;
  std::vector<PeerInfo> peers_;
  std::vector<int> node_ranks_;
  CudaAwareness awareness_;
  Log log_;
  NodeErrors errors_;
  TrialErrors errors_between_nodes_;
  std::set<Route> has_failed_;
  std::vector<std::array<Route, 2>> message_routes_;
};

}  // namespace halolink::transport
