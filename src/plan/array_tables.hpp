#pragma once

#include "plan/call_order.hpp"
#include "plan/device_tables.hpp"

#include <algorithm>
#include <cstddef>
#include <functional>
#include <list>
#include <utility>
#include <vector>

namespace halolink::plan {

/// The addresses of a call's arrays in device memory, for calls with too many for a kernel's
/// parameters. Programs come back to the same few sets of arrays, so the latest are remembered.
class ArrayTables {
 public:
  using Arrays = std::vector<std::byte*>;
  struct Entry {
    Arrays arrays;
    Table<std::byte*> table;
    Graphs graphs;  ///< Those that read it.
  };

  /// `await_work` returns when the plan's enqueued work is over.
  ArrayTables(CommContext& context, std::function<void()> await_work)
      : context_(context), await_work_(std::move(await_work)) {}

  /// Null if there are few arrays. The latest two results stay valid.
  Entry* find(const Arrays& arrays) {
    if (arrays.size() <= device::max_fields) return nullptr;
    const auto found = std::find_if(entries_.begin(), entries_.end(),
                                    [&](const Entry& entry) { return entry.arrays == arrays; });
    if (found != entries_.end()) {
      entries_.splice(entries_.begin(), entries_, found);
    } else {
      forget_oldest();
      entries_.push_front({arrays, {context_, arrays}, {}});
    }
    return &entries_.front();
  }

  std::size_t device_bytes() const {
    std::size_t bytes = 0;
    for (const Entry& entry : entries_) bytes += entry.table.bytes();
    return bytes;
  }

 private:
  static constexpr std::ptrdiff_t most_remembered = 64;

  // Half go at once, since that takes a wait for the work that may read them.
  void forget_oldest() {
    const auto is_free = [](const Entry& entry) { return !entry.graphs.any(); };
    if (std::count_if(entries_.begin(), entries_.end(), is_free) < most_remembered) return;
    await_work_();
    std::ptrdiff_t kept = 0;
    entries_.remove_if(
        [&](const Entry& entry) { return is_free(entry) && ++kept > most_remembered / 2; });
  }

  CommContext& context_;
  std::function<void()> await_work_;
  std::list<Entry> entries_;  ///< The latest first.
};

}  // namespace halolink::plan
