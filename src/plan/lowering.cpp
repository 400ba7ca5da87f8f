#include "plan/lowering.hpp"

#include "core/numbers.hpp"
#include "device/flagged_word.hpp"

namespace halolink::plan {
namespace {

constexpr std::int64_t sector_bytes = 32;

View view_of(const Region& region) {
  End start;
  start.field = region.field;
  start.offset = region.origin;
  return {start, region.dimensions};
}

/// The regions as they lie in a message.
std::vector<View> packed_views(const std::vector<Region>& regions, DoubleBuffer message) {
  std::vector<View> views;
  std::int64_t offset = 0;
  for (const Region& region : regions) {
    View& view = views.emplace_back();
    view.start.buffer = message.even + offset;
    view.start.offset = message.to_odd;
    auto stride = static_cast<std::int64_t>(region.element.size);
    for (const Region::Dimension& dimension : region.dimensions) {
      view.dimensions.push_back({{0, dimension.indices.count, nullptr}, stride});
      stride *= dimension.indices.count;
    }
    offset += round_up(region.bytes(), sector_bytes);
  }
  return views;
}

/// `add_moves` for a copy. One of the views may lie in `message`, as if that had no flags.
void add_copy(const View& to, const View& from, Element element, DoubleBuffer message, Lists& lists,
              std::vector<Move>& moves) {
  if (!message.is_flagged) {
    add_moves({to, from}, element, lists, moves);
    return;
  }
  std::vector<Move> added;
  add_moves({to, from}, element, lists, added, 2 * std::int64_t{device::flagged_word_payload});
  for (Move& move : added) {
    for (End* end : {&move.to, &move.from.front()}) {
      if (end->field != End::no_field) continue;
      end->buffer = message.even + device::flagged_stretch * (end->buffer - message.even);
      for (std::int64_t& stride : end->stride) stride *= device::flagged_stretch;
    }
    moves.push_back(move);
  }
}

/// The same for the region that is `sent`, which has the transform, if there is one.
void add_send(const View& to, const Region& sent, DoubleBuffer message, Lists& lists,
              std::vector<Move>& moves) {
  if (sent.transform != nullptr) {
    add_moves({to, view_of(sent)}, sent.element, *sent.transform, lists, moves);
  } else {
    add_copy(to, view_of(sent), sent.element, message, lists, moves);
  }
}

/// `bytes` from `start` on, as whole `unit`s.
View run_of(const End& start, std::int64_t bytes, Element unit) {
  const auto size = static_cast<std::int64_t>(unit.size);
  return {start, {{{0, divide_up(bytes, size), nullptr}, size}}};
}

constexpr Element sector{Element::Kind::opaque, sector_bytes};

/// `view` must be of plain runs.
View part_of(View view, const std::vector<Selection>& within) {
  for (std::size_t d = 0; d < within.size(); ++d) {
    Selection& indices = view.dimensions[d].indices;
    indices = {indices.first + within[d].first, within[d].count, within[d].list};
  }
  return view;
}

Message message_of(const std::vector<Region>& regions) {
  std::int64_t bytes = 0;
  for (const Region& region : regions) bytes = round_up(bytes, sector_bytes) + region.bytes();
  return {static_cast<std::size_t>(bytes), regions.size()};
}

std::optional<InArray> sole_range(const std::vector<Region>& regions) {
  if (regions.size() != 1 || regions.front().folded || regions.front().transform)
    return std::nullopt;
  const std::optional<std::int64_t> offset = regions.front().contiguous_offset();
  if (!offset) return std::nullopt;
  return InArray{regions.front().field, *offset};
}

}  // namespace

std::vector<PeerMessages> messages_of(const Pattern& pattern, int own_rank) {
  std::vector<PeerMessages> messages;
  for (const PeerRegions& peer : pattern.peers) {
    if (peer.rank == own_rank && !pattern.buffers_own_share) continue;
    messages.push_back({peer.rank, message_of(peer.send), message_of(peer.receive), {}});
  }
  return messages;
}

void leave_ranges_in_place(const Pattern& pattern, PeerMessages& messages) {
  if (pattern.overwrites_sources) return;
  const PeerRegions& peer = pattern.with(messages.peer);
  messages.out.in_array = sole_range(peer.send);
  messages.in.in_array = sole_range(peer.receive);
}

Moves lower(const Pattern& pattern, const std::vector<PeerMessages>& messages,
            const std::vector<LinkBuffers>& places, Lists& lists) {
  Moves moves;
  moves.is_flagged = !places.empty() && places.front().in.is_flagged;
  std::vector<std::vector<View>> arrivals;  // By peer: where each received region is read from.
  std::size_t link = 0;
  for (const PeerRegions& peer : pattern.peers) {
    const bool buffered = link < messages.size() && messages[link].peer == peer.rank;
    std::vector<View>& arrived = arrivals.emplace_back();
    const LinkBuffers buffers =
        buffered ? places[link] : LinkBuffers{{}, {nullptr, 0, moves.is_flagged}};
    if (!buffered) {
      for (const Region& region : peer.send) arrived.push_back(view_of(region));
    } else {
      const PeerMessages& both = messages[link];
      if (!both.in.in_array && !both.in.direct) arrived = packed_views(peer.receive, buffers.in);
      const std::vector<View> packed =
          both.out.direct ? both.peer_ghosts : packed_views(peer.send, buffers.out);
      for (std::size_t i = 0; i < packed.size() && !both.out.in_array; ++i) {
        add_send(packed[i], peer.send[i], buffers.out, lists, moves.pack);
      }
      ++link;
    }
    for (std::size_t i = 0; i < arrived.size(); ++i) {
      const Region& region = peer.receive[i];
      if (region.folded) continue;
      if (buffered) {
        add_copy(view_of(region), arrived[i], region.element, buffers.in, lists, moves.unpack);
      } else {
        add_send(view_of(region), peer.send[i], buffers.in, lists, moves.pack);
      }
    }
  }
  for (const Fold& fold : pattern.folds) {
    std::vector<View> views{view_of(fold.target)};
    for (const Term& term : fold.terms) {
      views.push_back(term.peer == Term::target_itself
                          ? view_of(fold.target)
                          : part_of(arrivals[term.peer][term.region], term.within));
    }
    if (fold.target.transform != nullptr) {
      add_moves(views, fold.target.element, *fold.target.transform, lists, moves.unpack);
    } else {
      add_moves(views, fold.target.element, lists, moves.unpack);
    }
  }
  return moves;
}

std::vector<Move> forward(const std::vector<PeerMessages>& messages,
                          const std::vector<LinkBuffers>& near,
                          const std::vector<LinkBuffers>& far) {
  std::vector<Move> moves;
  Lists none;
  for (std::size_t i = 0; i < messages.size(); ++i) {
    const auto whole = [&](DoubleBuffer buffer) {
      return run_of({buffer.even, buffer.to_odd}, static_cast<std::int64_t>(messages[i].out.bytes),
                    sector);
    };
    add_moves({whole(far[i].out), whole(near[i].out)}, sector, none, moves);
  }
  return moves;
}

Moves relay(const Pattern& pattern, const std::vector<PeerMessages>& messages,
            const std::byte* base, const std::vector<LinkBuffers>& near,
            const std::vector<LinkBuffers>& far) {
  Moves moves;
  moves.is_flagged = !far.empty() && far.front().in.is_flagged;
  Lists none;
  const auto add = [&](const std::vector<Region>& regions, DoubleBuffer here, DoubleBuffer there,
                       bool is_outgoing) {
    // Nobody sends the gaps between the regions of a flagged message.
    const Element unit =
        there.is_flagged ? Element{Element::Kind::opaque, device::flagged_word_payload} : sector;
    const std::vector<View> packed = packed_views(regions, there);
    for (std::size_t i = 0; i < regions.size(); ++i) {
      End start = view_of(regions[i]).start;
      start.offset = (here.even - base) + (packed[i].start.buffer - there.even);
      const View in_near = run_of(start, regions[i].bytes(), unit);
      const View in_far = run_of(packed[i].start, regions[i].bytes(), unit);
      is_outgoing ? add_copy(in_far, in_near, unit, there, none, moves.pack)
                  : add_copy(in_near, in_far, unit, there, none, moves.unpack);
    }
  };
  for (std::size_t i = 0; i < messages.size(); ++i) {
    const PeerRegions& peer = pattern.with(messages[i].peer);
    add(peer.send, near[i].out, far[i].out, true);
    add(peer.receive, near[i].in, far[i].in, false);
  }
  return moves;
}

}  // namespace halolink::plan
