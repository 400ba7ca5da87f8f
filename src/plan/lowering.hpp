#pragma once

// Lays a pattern's messages out, and lists the moves that fill and empty them. Pure.

#include "core/move.hpp"
#include "core/region.hpp"
#include "plan/loops.hpp"
#include "transport/link.hpp"

#include <cstddef>
#include <cstdint>
#include <vector>

namespace halolink::plan {

using transport::InArray;
using transport::Message;
using transport::PeerMessages;

/// One for each of the pattern's peers, but for `own_rank` only if its share is buffered.
std::vector<PeerMessages> messages_of(const Pattern& pattern, int own_rank);

/// Sets `in_array` for those of the two that are a single contiguous range.
void leave_ranges_in_place(const Pattern& pattern, PeerMessages& messages);

/// Where a message lies at even steps, and how far from there at odd ones.
struct DoubleBuffer {
  std::byte* even = nullptr;
  std::int64_t to_odd = 0;
  bool is_flagged = false;  ///< It holds `device::FlaggedWord`s.
};

struct LinkBuffers {
  DoubleBuffer out;
  DoubleBuffer in;
};

/// `places` has an entry for each of `messages`. A share without one is copied along with the
/// packing.
Moves lower(const Pattern& pattern, const std::vector<PeerMessages>& messages,
            const std::vector<LinkBuffers>& places, Lists& lists);

/// Copies whole outgoing messages from `near` to `far`. It rounds them up to whole sectors.
std::vector<Move> forward(const std::vector<PeerMessages>& messages,
                          const std::vector<LinkBuffers>& near,
                          const std::vector<LinkBuffers>& far);

/// Copies each region of the messages as it lies in them: outgoing ones from `near` to `far`, and
/// incoming ones back. A region lies in `near` as if `base` were the array of its field, so a call
/// chooses the fields.
Moves relay(const Pattern& pattern, const std::vector<PeerMessages>& messages,
            const std::byte* base, const std::vector<LinkBuffers>& near,
            const std::vector<LinkBuffers>& far);

}  // namespace halolink::plan
