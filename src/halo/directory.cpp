#include "halo/directory.hpp"

#include "core/numbers.hpp"

#include <algorithm>
#include <utility>

namespace halolink::halo {
namespace {

/// An entry of some rank's array.
struct Place {
  int rank;
  std::uint32_t entry;
};

struct Record {
  std::int64_t id;
  Place place;
};

template <class T>
using ByRank = std::vector<std::vector<T>>;

int home_of(std::int64_t id, int ranks) {
  return static_cast<int>(scramble(static_cast<std::uint64_t>(id)) %
                          static_cast<std::uint64_t>(ranks));
}

/// Collective. Sends each id to its home rank, and returns those that came here, sorted.
std::vector<Record> send_home(const Group& group, const std::vector<std::int64_t>& ids,
                              std::size_t first_entry) {
  ByRank<Record> outgoing(group.size());
  group.together([&] {
    for (std::vector<Record>& list : outgoing) list.reserve(ids.size() / group.size() * 9 / 8);
    for (std::size_t i = 0; i < ids.size(); ++i) {
      outgoing[home_of(ids[i], group.size())].push_back(
          {ids[i], {group.rank(), static_cast<std::uint32_t>(first_entry + i)}});
    }
  });
  const ByRank<Record> incoming = group.all_to_all(std::move(outgoing));
  std::size_t total = 0;
  for (const std::vector<Record>& list : incoming) total += list.size();
  std::vector<Record> records;
  group.together([&] {
    records.reserve(total);
    for (const std::vector<Record>& list : incoming)
      records.insert(records.end(), list.begin(), list.end());
    std::sort(records.begin(), records.end(),
              [](const Record& a, const Record& b) { return a.id < b.id; });
  });
  return records;
}

/// What a home tells the holder of a ghost.
struct Answer {
  std::uint32_t ghost_entry;
  Place owner;
};

ByRank<Answer> answer(const std::vector<Record>& owners, const std::vector<Record>& ghosts,
                      int ranks) {
  const auto twice = std::adjacent_find(
      owners.begin(), owners.end(), [](const Record& a, const Record& b) { return a.id == b.id; });
  if (twice != owners.end()) {
    const auto [first, second] = std::minmax(twice[0].place, twice[1].place, [](Place a, Place b) {
      return std::pair(a.rank, a.entry) < std::pair(b.rank, b.entry);
    });
    fail("IndexMap: the id ", twice->id, " is owned by rank ", first.rank, " (entry ", first.entry,
         ") and by rank ", second.rank, " (entry ", second.entry,
         "). Check that the ids are global, and not each rank's own numbering. If both entries ",
         "are the same point, list one of them as a ghost.");
  }
  ByRank<Answer> answers(ranks);
  auto owner = owners.begin();
  for (const Record& ghost : ghosts) {
    while (owner != owners.end() && owner->id < ghost.id) ++owner;
    if (owner == owners.end() || owner->id != ghost.id) {
      fail("IndexMap: rank ", ghost.place.rank, " has a ghost of the id ", ghost.id,
           ", which no rank owns. Check that owned and ghost ids are global, and count from the ",
           "same base. An entry that is a copy of no other is owned, under an id of its own.");
    }
    answers[ghost.place.rank].push_back({ghost.place.entry, owner->place});
  }
  return answers;
}

/// Collective. The owner of each ghost, in storage order.
std::vector<Place> look_up_ghosts(const Group& group, const GlobalIds& ids) {
  ByRank<Answer> answers;
  {
    const std::vector<Record> owners = send_home(group, ids.owned, 0);
    const std::vector<Record> ghosts = send_home(group, ids.ghosts, ids.owned.size());
    group.together([&] { answers = answer(owners, ghosts, group.size()); });
  }
  std::vector<Place> owners;
  group.together([&] { owners.resize(ids.ghosts.size()); });
  for (const std::vector<Answer>& list : group.all_to_all(std::move(answers))) {
    for (const Answer& one : list) owners[one.ghost_entry - ids.owned.size()] = one.owner;
  }
  return owners;
}

}  // namespace

std::vector<PeerEntries> find_owners(const Group& group, const GlobalIds& ids) {
  ByRank<std::uint32_t> received(group.size());
  ByRank<std::uint32_t> wanted(group.size());
  auto entry = static_cast<std::uint32_t>(ids.owned.size());
  std::vector<Place> owners = look_up_ghosts(group, ids);
  group.together([&] {
    for (const Place& owner : std::exchange(owners, {})) {
      received[owner.rank].push_back(entry++);
      wanted[owner.rank].push_back(owner.entry);
    }
  });
  ByRank<std::uint32_t> sent = group.all_to_all(std::move(wanted));
  std::vector<PeerEntries> peers;
  group.together([&] {
    for (int rank = 0; rank < group.size(); ++rank) {
      if (sent[rank].empty() && received[rank].empty()) continue;
      peers.push_back(
          {rank, Selection::of(std::move(sent[rank])), Selection::of(std::move(received[rank]))});
    }
  });
  return peers;
}

}  // namespace halolink::halo
