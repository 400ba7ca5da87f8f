#pragma once

// Turns views of arrays and messages into as few moves, of words as wide, as they allow. Pure.

#include "core/error.hpp"
#include "core/move.hpp"

#include <cstdint>
#include <limits>
#include <map>
#include <memory>
#include <vector>

namespace halolink::plan {

/// All index lists of a plan in one table. Fields, subsets and both directions share each list.
/// The table only grows, so a place in it stays valid.
class Lists {
 public:
  /// Where `list` begins in the table.
  std::uint32_t place_of(const std::shared_ptr<const Selection::List>& list) {
    return find_or_append(lists_, list, *list);
  }
  /// The same for the values of a `WordTransform`.
  std::uint32_t place_of_values(const Selection::List& halves) {
    return find_or_append(values_, halves, halves);
  }

  const Selection::List& table() const { return table_; }

 private:
  template <class Key>
  std::uint32_t find_or_append(std::map<Key, std::uint32_t>& places, const Key& key,
                               const Selection::List& list) {
    if (const auto found = places.find(key); found != places.end()) return found->second;
    if (list.size() > std::numeric_limits<std::uint32_t>::max() - table_.size()) {
      fail("Halo: this rank's index lists have more than 2^32 entries. Use more ranks.");
    }
    const auto place = static_cast<std::uint32_t>(table_.size());
    table_.insert(table_.end(), list.begin(), list.end());
    return places[key] = place;
  }

  std::map<std::shared_ptr<const Selection::List>, std::uint32_t> lists_;
  std::map<Selection::List, std::uint32_t> values_;
  Selection::List table_;
};

/// Appends the moves that write `views.front()` from the other views, which have the same counts:
/// a copy of one, or a fold of several. A copy's words are at most `widest_word` bytes.
void add_moves(const std::vector<View>& views, Element element, Lists& lists,
               std::vector<Move>& moves, std::int64_t widest_word = 16);

/// The same with a transform. The arrays must be aligned to `transformed_word_bytes`.
void add_moves(const std::vector<View>& views, Element element, const Transform& transform,
               Lists& lists, std::vector<Move>& moves);

/// An element is transformed in words of this size: as its numbers, or else byte by byte.
std::size_t transformed_word_bytes(Element element);

}  // namespace halolink::plan
