#include "info/partners.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace info {

std::vector<int> partners_of(int rank, const std::vector<Seat>& seats) {
  std::map<int, std::vector<int>> by_node;
  for (int other = 0; other < static_cast<int>(seats.size()); ++other)
    by_node[seats[other].node].push_back(other);
  std::vector<const std::vector<int>*> nodes;
  nodes.reserve(by_node.size());
  for (const auto& [name, ranks] : by_node) nodes.push_back(&ranks);
  const std::vector<int>& own = by_node.at(seats[rank].node);
  const std::size_t place = std::find(own.begin(), own.end(), rank) - own.begin();
  const std::size_t node = std::find(nodes.begin(), nodes.end(), &own) - nodes.begin();

  std::set<int> partners{own[(place + 1) % own.size()], own[(place + own.size() - 1) % own.size()]};
  for (const int other : own)
    if (seats[rank].gpu == rank && seats[other].gpu == other) partners.insert(other);
  for (std::size_t hop = 1; hop < nodes.size(); hop *= 2) {
    for (const std::size_t shift : {hop, nodes.size() - hop}) {
      const std::vector<int>& other = *nodes[(node + shift) % nodes.size()];
      if (place < other.size()) partners.insert(other[place]);
    }
  }
  partners.erase(rank);
  return {partners.begin(), partners.end()};
}

}  // namespace info
