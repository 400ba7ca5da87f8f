#include "halo/states.hpp"
#include "p2p/states.hpp"

#include <halolink/index_map.hpp>

#include <algorithm>
#include <limits>
#include <utility>

namespace halolink {
namespace {

using detail::MapState;
using halo::PeerEntries;

constexpr const char* adopting = "IndexMap::adopt";
constexpr const char* how_entries_count =
    "The size includes the ghosts, and the first entry is 0, or in Fortran `index_base`.";

/// Lists on the GPU have 32-bit indices, which halves their traffic.
void check_count(const char* caller, const char* what, std::int64_t count) {
  if (count < 0 || count > std::numeric_limits<std::uint32_t>::max()) {
    fail(caller, ": ", what, " has ", count, " entries. Use 0 to 2^32 - 1.");
  }
}

Selection select(const Entries& entries, const char* way, int rank, std::int64_t size) {
  const auto& [list, first, count] = detail::Access::state(entries);
  const std::vector<std::int64_t>& indices = list.values();
  if (indices.empty()) {
    if (count < 0 || (count > 0 && (first < 0 || count > size - first))) {
      fail(adopting, ": the range to ", way, " rank ", rank, " has ", count, " entries from ",
           first, ", but the array has ", size, ". ", how_entries_count);
    }
    return {first, count, nullptr};
  }
  check_count(adopting, "a list", static_cast<std::int64_t>(indices.size()));
  for (const std::int64_t index : indices) {
    if (index < 0 || index >= size) {
      fail(adopting, ": the list to ", way, " rank ", rank, " names entry ", index,
           ", but the array has ", size, ". ", how_entries_count);
    }
  }
  return Selection::of({indices.begin(), indices.end()});
}

std::vector<PeerEntries> check_neighbours(const std::vector<Neighbour>& neighbours,
                                          std::int64_t size, int ranks) {
  check_count(adopting, "the array", size);
  std::vector<PeerEntries> peers;
  for (const auto& [rank, send, receive] : neighbours) {
    if (rank == MPI_PROC_NULL) continue;
    if (rank < 0 || rank >= ranks)
      fail(adopting, ": there is no rank ", rank, ". Use 0 to ", ranks - 1, ".");
    const PeerEntries peer{rank, select(send, "send to", rank, size),
                           select(receive, "receive from", rank, size)};
    if (peer.send.count > 0 || peer.receive.count > 0) peers.push_back(peer);
  }
  std::sort(peers.begin(), peers.end(),
            [](const PeerEntries& a, const PeerEntries& b) { return a.rank < b.rank; });
  const auto twice = std::adjacent_find(
      peers.begin(), peers.end(),
      [](const PeerEntries& a, const PeerEntries& b) { return a.rank == b.rank; });
  if (twice != peers.end()) {
    fail(adopting, ": rank ", twice->rank,
         " is listed twice, so it is unclear which lists pair up. ",
         "Join them into one, so that the i-th entry sent lands in the i-th received. Where both ",
         "sides of a periodic axis are one rank, join the receive lists in the opposite order to ",
         "the send lists.");
  }
  return peers;
}

/// Collective.
void require_matching_counts(const Group& group, const std::vector<PeerEntries>& peers) {
  std::vector<std::vector<std::int64_t>> sent(group.size());
  std::vector<std::int64_t> expected(group.size());
  for (const PeerEntries& peer : peers) {
    sent[peer.rank] = {peer.send.count};
    expected[peer.rank] = peer.receive.count;
  }
  const std::vector<std::vector<std::int64_t>> coming = group.all_to_all(std::move(sent));
  group.together([&] {
    for (int rank = 0; rank < group.size(); ++rank) {
      const std::int64_t count = coming[rank].empty() ? 0 : coming[rank].front();
      if (count == expected[rank]) continue;
      fail(adopting, ": rank ", rank, " sends ", count, " entries to rank ", group.rank(),
           ", which receives ", expected[rank],
           " from it. The two lists must name the same points, in the same order.");
    }
  });
}

}  // namespace

IndexMap::IndexMap(const Communicator& comm, const Integers& owned, const Integers& ghosts) {
  const std::shared_ptr<CommContext> context = detail::context_of(comm);
  context->set_up("IndexMap", [&] {
    std::int64_t size = 0;
    halo::GlobalIds ids;
    context->all().together([&] {
      size = static_cast<std::int64_t>(owned.values().size() + ghosts.values().size());
      check_count("IndexMap", "the array", size);
      ids = {owned.values(), ghosts.values()};
    });
    std::vector<PeerEntries> peers = halo::find_owners(context->all(), ids);
    context->all().together([&] {
      state_ = std::make_shared<MapState>(context, size, std::move(peers), std::move(ids));
    });
  });
}

IndexMap IndexMap::adopt(const Communicator& comm, Integer size,
                         const std::vector<Neighbour>& neighbours) {
  const std::shared_ptr<CommContext> context = detail::context_of(comm);
  const Group& group = context->all();
  return context->set_up(adopting, [&] {
    std::vector<PeerEntries> peers;
    group.together([&] { peers = check_neighbours(neighbours, size.value, group.size()); });
    require_matching_counts(group, peers);
    IndexMap map;
    group.together([&] {
      map.state_ = std::make_shared<MapState>(context, size.value, std::move(peers), std::nullopt);
    });
    return map;
  });
}

std::size_t IndexMap::size() const { return detail::live(state_, "IndexMap").lists.size(); }

std::vector<int> IndexMap::owners() const {
  const MapState& map = detail::live(state_, "IndexMap");
  std::vector<int> ranks(map.lists.size(), map.rank());
  for (const PeerEntries& peer : map.lists.peers()) {
    for (std::int64_t i = 0; i < peer.receive.count; ++i) ranks[peer.receive[i]] = peer.rank;
  }
  return ranks;
}

Layout IndexMap::dense_layout(Element element) const {
  detail::live(state_, "IndexMap");
  return detail::dense_layout(state_, element, {});
}

}  // namespace halolink
