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
    if (const auto found = places_.find(list); found != places_.end()) return found->second;
    if (list->size() > std::numeric_limits<std::uint32_t>::max() - table_.size()) {
      fail("Halo: this rank's index lists have more than 2^32 entries. Use more ranks.");
    }
    const auto place = static_cast<std::uint32_t>(table_.size());
    table_.insert(table_.end(), list->begin(), list->end());
    return places_[list] = place;
  }

  const Selection::List& table() const { return table_; }

 private:
  std::map<std::shared_ptr<const Selection::List>, std::uint32_t> places_;
  Selection::List table_;
};

/// Appends the moves that write `views.front()` from the other views, which have the same counts:
/// a copy of one, or a fold of several. A copy's words are at most `widest_word` bytes.
void add_moves(const std::vector<View>& views, Element element, Lists& lists,
               std::vector<Move>& moves, std::int64_t widest_word = 16);

}  // namespace halolink::plan
