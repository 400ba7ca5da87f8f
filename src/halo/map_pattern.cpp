#include "halo/map_pattern.hpp"

#include <utility>

namespace halolink::halo {
namespace {

Region region_of(const Selection& entries, int index, const Field& field) {
  Field::Selections selections;
  selections[0] = entries;
  selections[component_dimension] = {0, field.components, nullptr};
  return field.region(index, 0, selections);
}

Fold fold_of(const EntryGroup& group, int index, const Field& field) {
  Fold fold{region_of(group.entries, index, field), {}};
  for (const EntryGroup::Source& source : group.sources) {
    // A peer that sends anything sends one region a field.
    Term& term = fold.terms.emplace_back(Term{source.list, static_cast<std::size_t>(index), {}});
    for (const Region::Dimension& dimension : region_of(source.places, index, field).dimensions) {
      term.within.push_back(dimension.indices);
    }
  }
  return fold;
}

}  // namespace

EntryLists::EntryLists(std::int64_t size, std::vector<PeerEntries> peers)
    : size_(size), peers_(std::move(peers)) {
  std::vector<bool> received(size);
  bool repeats = false;
  for (const PeerEntries& peer : peers_) {
    for (std::int64_t i = 0; i < peer.receive.count; ++i) {
      repeats = repeats || received[peer.receive[i]];
      received[peer.receive[i]] = true;
    }
  }
  for (const PeerEntries& peer : peers_) {
    for (std::int64_t i = 0; i < peer.send.count; ++i) {
      overwrites_sources_ = overwrites_sources_ || received[peer.send[i]];
    }
  }
  if (repeats) winners_ = group(&PeerEntries::receive, true);
}

std::vector<EntryGroup> EntryLists::group(Way way, bool last_only) const {
  std::vector<Selection> lists;
  lists.reserve(peers_.size());
  for (const PeerEntries& peer : peers_) lists.push_back(peer.*way);
  return group_entries(lists, last_only);
}

Pattern EntryLists::regions(const Fields& fields, Way out, Way in,
                            const std::vector<EntryGroup>& folded) const {
  Pattern pattern;
  pattern.overwrites_sources = overwrites_sources_;
  // A fold cannot read through two lists at once, as it would have to without the buffer.
  pattern.buffers_own_share = true;
  for (const PeerEntries& peer : peers_) pattern.peers.push_back({peer.rank, {}, {}});
  for (int index = 0; index < static_cast<int>(fields.size()); ++index) {
    for (std::size_t place = 0; place < peers_.size(); ++place) {
      const PeerEntries& entries = peers_[place];
      PeerRegions& peer = pattern.peers[place];
      if ((entries.*out).count > 0)
        peer.send.push_back(region_of(entries.*out, index, fields[index]));
      if ((entries.*in).count == 0) continue;
      peer.receive.push_back(region_of(entries.*in, index, fields[index]));
      peer.receive.back().folded = !folded.empty();
    }
    for (const EntryGroup& group : folded)
      pattern.folds.push_back(fold_of(group, index, fields[index]));
  }
  return pattern;
}

Pattern EntryLists::exchange(const Fields& fields) const {
  return regions(fields, &PeerEntries::send, &PeerEntries::receive, winners_);
}

Pattern EntryLists::accumulation(const Fields& fields) const {
  std::call_once(copies_made_, [this] { copies_ = group(&PeerEntries::send, false); });
  Pattern pattern = regions(fields, &PeerEntries::receive, &PeerEntries::send, copies_);
  for (Fold& fold : pattern.folds) fold.terms.insert(fold.terms.begin(), Term{});
  return pattern;
}

}  // namespace halolink::halo
