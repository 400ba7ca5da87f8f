#pragma once

// Lays a pattern's messages out, and lists the moves that fill and empty them. Pure.

#include "core/move.hpp"
#include "core/region.hpp"
#include "plan/lists.hpp"
#include "plan/loops.hpp"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

namespace halolink::plan {

/// Where a message lies whole in an array, so that MPI can work on it there.
struct InArray {
  int field;
  std::int64_t offset;
};

/// One way of a link. A message is its regions one after another, each dense and starting on a
/// memory sector.
struct Message {
  std::size_t bytes = 0;
  /// If set, the message is neither packed nor unpacked.
  std::optional<InArray> in_array;
  /// The sender writes it straight into the receiver's ghosts.
  bool direct = false;
};

/// The messages for one peer.
struct Demand {
  int peer = 0;
  Message out;
  Message in;
  std::vector<View> peer_ghosts;  ///< By region, if `out` is direct.
};

/// One for each of the pattern's peers, but for `own_rank` only if its share is buffered.
std::vector<Demand> demands_of(const Pattern& pattern, int own_rank);

/// Sets `in_array` for the demand's messages that are a single contiguous range.
void leave_ranges_in_place(const Pattern& pattern, Demand& demand);

/// Where a message lies at even steps, and how far from there at odd ones.
struct Mailbox {
  std::byte* even = nullptr;
  std::int64_t to_odd = 0;
};

struct Mailboxes {
  Mailbox out;
  Mailbox in;
};

/// `places` has an entry for each demand. A share without a demand is copied along with the
/// packing.
Moves lower(const Pattern& pattern, const std::vector<Demand>& demands,
            const std::vector<Mailboxes>& places, Lists& lists);

/// Copies whole messages: outgoing ones from `near` to `far`, and incoming ones back. It rounds
/// them up to whole sectors.
Moves relay(const std::vector<Demand>& demands, const std::vector<Mailboxes>& near,
            const std::vector<Mailboxes>& far);

}  // namespace halolink::plan
