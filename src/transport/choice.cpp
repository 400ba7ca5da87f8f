#include "transport/choice.hpp"

#include "transport/transport.hpp"

#include <algorithm>

namespace halolink::transport {
namespace {

using Order = std::vector<Route>;

std::size_t position(const Order& order, Route route) {
  return std::find(order.begin(), order.end(), route) - order.begin();
}

bool allows(const PeerInfo& peer, Route route) {
  const auto* end = peer.listed.begin() + peer.listed_count;
  return peer.listed_count == 0 || std::find(peer.listed.begin(), end, route) != end;
}

/// The rank whose order of routes counts.
const PeerInfo& lower(const Pair& pair) {
  return pair.mine.rank < pair.theirs.rank ? pair.mine : pair.theirs;
}

Order preference(Traffic traffic, const Pair& pair) {
  const Order& usual = usual_order(traffic);
  const PeerInfo& decider = lower(pair);
  if (decider.listed_count == 0) return usual;
  Order order;
  std::copy_if(decider.listed.begin(), decider.listed.begin() + decider.listed_count,
               std::back_inserter(order),
               [&](Route route) { return position(usual, route) < usual.size(); });
  return order;
}

/// Empty if the route can serve.
std::string obstacle_to(Route route, const Pair& pair) {
  for (const PeerInfo* peer : {&pair.mine, &pair.theirs}) {
    if (!allows(*peer, route)) return "HALOLINK_ROUTES on " + because(*peer, "leaves it out");
  }
  std::string obstacle = type_of(route).unreachable(pair);
  const auto error = pair.errors.find(route);
  if (!obstacle.empty() || error == pair.errors.end()) return obstacle;
  return error->second;
}

}  // namespace

bool can_use(Route route, const Pair& pair) { return obstacle_to(route, pair).empty(); }

std::optional<Route> choose(Traffic traffic, const Pair& pair, std::optional<Route> favourite) {
  if (pair.mine.rank == pair.theirs.rank) return Route::self;
  Order order = preference(traffic, pair);
  std::stable_partition(order.begin(), order.end(),
                        [&](Route route) { return route == favourite; });
  for (const Route route : order)
    if (can_use(route, pair)) return route;
  // The settings may allow only routes that cannot carry this traffic, though the pair has one.
  if (traffic == Traffic::host || (traffic == Traffic::send && choose(Traffic::halo, pair))) {
    return fallback_route();
  }
  return std::nullopt;
}

std::vector<PassedOver> passed_over(Traffic traffic, const Pair& pair,
                                    std::optional<Route> chosen) {
  std::vector<PassedOver> better;
  if (pair.mine.rank == pair.theirs.rank) return better;
  const Order& usual = usual_order(traffic);
  const Order preferred = preference(traffic, pair);
  for (const Route route : usual) {
    if (chosen && position(usual, route) >= position(usual, *chosen) &&
        position(preferred, route) >= position(preferred, *chosen)) {
      continue;
    }
    std::string reason = obstacle_to(route, pair);
    if (reason.empty()) reason = "HALOLINK_ROUTES on " + because(lower(pair), "prefers another");
    better.push_back({route, std::move(reason)});
  }
  return better;
}

}  // namespace halolink::transport
