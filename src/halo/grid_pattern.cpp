#include "halo/grid_pattern.hpp"

#include "halo/folding.hpp"
#include "halo/overlaps.hpp"

#include <algorithm>
#include <map>
#include <utility>

namespace halolink::halo {
namespace {

/// A receiving box and a sending one. Both ends of a message list its pairs in this order.
using BoxPair = std::pair<std::size_t, std::size_t>;

struct PeerPairs {
  std::vector<BoxPair> out;
  std::vector<BoxPair> in;
};

/// By peer, the pairs of a box of `from` and one of `to` that are within reach, and of which `rank`
/// has one.
std::map<int, PeerPairs> pairs_in_reach(const Decomposition& from, const Decomposition& to,
                                        int rank, const Widths& reach) {
  const auto near = [&](const Decomposition& grid, const Box& box) {
    return box.empty() ? std::vector<std::size_t>() : grid.boxes_touching(grown(box, reach));
  };
  std::map<int, PeerPairs> pairs;
  for (std::size_t own = from.first_box[rank]; own < from.first_box[rank + 1]; ++own) {
    for (const std::size_t other : near(to, from.boxes[own]))
      pairs[to.owner_of(other)].out.emplace_back(other, own);
  }
  for (std::size_t own = to.first_box[rank]; own < to.first_box[rank + 1]; ++own) {
    for (const std::size_t other : near(from, to.boxes[own]))
      pairs[from.owner_of(other)].in.emplace_back(own, other);
  }
  for (auto& [peer, of_peer] : pairs) std::sort(of_peer.out.begin(), of_peer.out.end());
  return pairs;
}

/// A field's arrays on this rank.
struct OwnArrays {
  const Decomposition& grid;
  int rank;
  const Field& field;
  std::size_t first_array;

  /// The points of `zone`, in the array of `box`.
  Region written(const Zone& zone, std::size_t box) const {
    return region(zone, box, zone.points.low, {1, 1, 1, 1});
  }

  Region read(const Overlap& overlap, std::size_t box) const {
    if (overlap.is_constant()) return written(overlap, box);
    Point first{};
    for (int axis = 0; axis < max_axes; ++axis) {
      first[axis] =
          overlap.base[axis] + overlap.step[axis] * overlap.points.low[axis] - overlap.shift[axis];
    }
    return region(overlap, box, first, overlap.step);
  }

  Region region(const Zone& zone, std::size_t box, const Point& first, const Point& step) const {
    Field::Selections selections;
    for (int axis = 0; axis < max_axes; ++axis) {
      selections[axis] = {first[axis] - grid.boxes[box].low[axis], zone.points.extent(axis),
                          nullptr, step[axis]};
    }
    selections[component_dimension] = {zone.first_component, zone.components, nullptr};
    Region result = field.region(first_array, box - grid.first_box[rank], selections);
    result.crosses_wall = zone.crosses_wall;
    return result;
  }
};

/// A holder of shared points, and where its box begins as the receiver sees it.
struct Holder {
  Point corner;
  int peer;
  std::size_t region;
};

/// What is summed onto one box: onto one of its zones beyond a wall, or onto all the rest.
struct Sum {
  std::vector<Holder> holders;
  std::shared_ptr<const Transform> transform;
};
using Sums = std::map<std::pair<std::size_t, std::optional<std::size_t>>, Sum>;

/// Every holder of a point sees the same boxes around it, and so sums them in the same order.
void add_sums(const OwnArrays& own, Sums sums, Pattern& pattern) {
  for (auto& [key, sum] : sums) {
    const Box& box = own.grid.boxes[key.first];
    Zone all{supplied_points(own.grid, box, box, own.field.rules).front()};
    all.components = own.field.components;
    const Region itself = own.written(all, key.first);
    if (!key.second) sum.holders.push_back({box.low, Term::target_itself, 0});
    std::stable_sort(sum.holders.begin(), sum.holders.end(),
                     [](const Holder& a, const Holder& b) { return a.corner < b.corner; });
    std::vector<Contribution> contributions;
    for (const auto& [corner, peer, region] : sum.holders) {
      const bool is_own = peer == Term::target_itself;
      contributions.push_back(
          {is_own ? &itself : &pattern.peers[peer].receive[region], peer, region});
    }
    std::size_t fold = pattern.folds.size();
    fold_boxes(contributions, pattern.folds);
    for (; fold < pattern.folds.size(); ++fold)
      pattern.folds[fold].target.transform = sum.transform;
  }
}

/// `pairs` has an entry for each peer of the pattern.
void add_field(const OwnArrays& own, const std::map<int, PeerPairs>& pairs, Pattern& pattern) {
  const Rules& rules = own.field.rules;
  const auto is_summed = [&](const Zone& zone) { return rules.sums() && !zone.is_constant(); };
  Sums sums;
  for (int place = 0; place < static_cast<int>(pattern.peers.size()); ++place) {
    PeerRegions& peer = pattern.peers[place];
    for (const auto& [receiver, sender] : pairs.at(peer.rank).out) {
      for (const Overlap& overlap : overlaps(own.grid, sender, receiver, own.field)) {
        peer.send.push_back(own.read(overlap, sender));
        if (!is_summed(overlap)) peer.send.back().transform = overlap.transform;
      }
    }
    for (const auto& [receiver, sender] : pairs.at(peer.rank).in) {
      for (const Overlap& overlap : overlaps(own.grid, sender, receiver, own.field)) {
        peer.receive.push_back(own.written(overlap, receiver));
        if (!is_summed(overlap)) continue;
        peer.receive.back().folded = true;
        Sum& sum =
            sums[{receiver, overlap.crosses_wall ? std::optional(overlap.zone) : std::nullopt}];
        sum.transform = overlap.transform;
        sum.holders.push_back(
            {shifted(own.grid.boxes[sender], overlap.shift).low, place, peer.receive.size() - 1});
      }
    }
  }
  if (rules.writes_shared_planes()) pattern.overwrites_sources = true;
  if (rules.sums()) pattern.buffers_own_share = true;
  add_sums(own, std::move(sums), pattern);
}

/// Keeps the peers of `whole`, and those with anything to exchange.
void drop_idle_peers(Pattern& pattern, const Pattern& whole) {
  std::vector<PeerRegions> kept;
  std::vector<int> new_place;
  auto needed = whole.peers.begin();
  for (PeerRegions& peer : pattern.peers) {
    new_place.push_back(static_cast<int>(kept.size()));
    const bool is_needed = needed != whole.peers.end() && needed->rank == peer.rank;
    if (is_needed) ++needed;
    if (is_needed || !peer.send.empty() || !peer.receive.empty()) kept.push_back(std::move(peer));
  }
  pattern.peers = std::move(kept);
  for (Fold& fold : pattern.folds) {
    for (Term& term : fold.terms)
      if (term.peer != Term::target_itself) term.peer = new_place[term.peer];
  }
}

}  // namespace

Pattern grid_exchange(const Decomposition& grid, int rank, const Fields& fields,
                      const Pattern& whole) {
  std::map<int, PeerPairs> pairs = pairs_in_reach(grid, grid, rank, reach_of(grid, fields));
  for (const PeerRegions& peer : whole.peers) pairs.try_emplace(peer.rank);
  Pattern pattern;
  pattern.buffers_own_share = whole.buffers_own_share;
  for (const auto& [peer, of_peer] : pairs) pattern.peers.push_back({peer, {}, {}});
  std::size_t first_array = 0;
  for (const Field& field : fields) {
    add_field({grid, rank, field, first_array}, pairs, pattern);
    first_array += field.arrays.size();
  }
  drop_idle_peers(pattern, whole);
  return pattern;
}

Pattern grid_redistribution(const Decomposition& from, const Field& source, const Decomposition& to,
                            const Field& target, int rank) {
  // Points go by their index, so the last node of a periodic axis is not the first.
  Decomposition senders = from;
  Decomposition receivers = to;
  senders.periodic = receivers.periodic = {};
  Rules rules;
  rules.on_nodes = source.rules.on_nodes;
  rules.shared = source.rules.shared == SharedPlanes::from_lower ? SharedPlanes::from_lower
                                                                 : SharedPlanes::from_upper;
  const auto add = [&](const std::vector<BoxPair>& pairs, bool sends,
                       std::vector<Region>& regions) {
    const OwnArrays own = sends ? OwnArrays{from, rank, source, 0}
                                : OwnArrays{to, rank, target, source.arrays.size()};
    for (const auto& [receiver, sender] : pairs) {
      for (const Box& supplied : supplied_points(senders, from.boxes[sender], {}, rules)) {
        Zone zone{intersection(supplied, points_of(to.boxes[receiver], rules))};
        zone.components = source.components;
        if (!zone.points.empty()) regions.push_back(own.written(zone, sends ? sender : receiver));
      }
    }
  };
  Pattern pattern;
  for (const auto& [rank_of_peer, pairs] :
       pairs_in_reach(senders, receivers, rank, {rules.on_nodes, rules.on_nodes})) {
    PeerRegions& peer = pattern.peers.emplace_back(PeerRegions{rank_of_peer, {}, {}});
    add(pairs.out, true, peer.send);
    add(pairs.in, false, peer.receive);
  }
  drop_idle_peers(pattern, {});
  return pattern;
}

Pattern grid_accumulation(const Pattern& exchange) {
  Pattern pattern = exchange;
  std::map<int, std::vector<Contribution>> by_array;
  for (int place = 0; place < static_cast<int>(pattern.peers.size()); ++place) {
    PeerRegions& peer = pattern.peers[place];
    for (std::vector<Region>* regions : {&peer.send, &peer.receive}) {
      regions->erase(std::remove_if(regions->begin(), regions->end(),
                                    [](const Region& region) { return region.crosses_wall; }),
                     regions->end());
    }
    peer.send.swap(peer.receive);
    for (std::size_t i = 0; i < peer.receive.size(); ++i) {
      peer.receive[i].folded = true;
      by_array[peer.receive[i].field].push_back({&peer.receive[i], place, i});
    }
  }
  for (const auto& [array, contributions] : by_array) fold_boxes(contributions, pattern.folds);
  for (Fold& fold : pattern.folds) fold.terms.insert(fold.terms.begin(), Term{});
  return pattern;
}

}  // namespace halolink::halo
