#include "plan/loops.hpp"

#include "core/element.hpp"

#include <algorithm>
#include <optional>

namespace halolink::plan {
namespace {

constexpr std::int64_t most_words = std::int64_t{1} << 30;

/// How one end goes along one loop.
struct Walk {
  std::int64_t stride;
  std::optional<std::uint32_t> list;
};

struct Loop {
  std::int64_t extent;
  std::vector<Walk> walks;  ///< By end.
};

/// Loops, innermost first, over some ends, the target first.
struct Nest {
  std::vector<End> ends;
  std::vector<Loop> loops;
};

void advance(End& end, std::int64_t bytes) {
  if (end.field == End::no_field) {
    end.buffer += bytes;
  } else {
    end.offset += bytes;
  }
}

bool continues(const Loop& inner, const Loop& outer) {
  return std::equal(inner.walks.begin(), inner.walks.end(), outer.walks.begin(),
                    [&](const Walk& a, const Walk& b) {
                      return !a.list && !b.list && b.stride == inner.extent * a.stride;
                    });
}

/// The innermost loop is over bytes. Loops that continue one another at all ends become one.
Nest nest_over_bytes(const std::vector<View>& views, std::int64_t element_size, Lists& lists) {
  Nest nest{{}, {{element_size, std::vector<Walk>(views.size(), {1, std::nullopt})}}};
  for (const View& view : views) nest.ends.push_back(view.start);
  for (std::size_t d = 0; d < views.front().dimensions.size(); ++d) {
    Loop next{views.front().dimensions[d].indices.count, {}};
    for (std::size_t e = 0; e < views.size(); ++e) {
      const auto& [indices, stride] = views[e].dimensions[d];
      if (indices.list) {
        next.walks.push_back({stride, lists.place_of(indices.list)});
      } else {
        next.walks.push_back({stride, std::nullopt});
        advance(nest.ends[e], indices.first * stride);
      }
    }
    if (next.extent == 1) continue;  // A list is never that short.
    if (continues(nest.loops.back(), next)) {
      nest.loops.back().extent *= next.extent;
    } else {
      nest.loops.push_back(next);
    }
  }
  return nest;
}

/// The largest power of two that divides every length and offset.
std::int64_t widest_word_for(const Nest& nest, std::int64_t widest_word) {
  std::int64_t bits = widest_word | nest.loops.front().extent;
  for (const End& end : nest.ends) {
    bits |= end.offset | static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(end.buffer));
  }
  for (std::size_t d = 1; d < nest.loops.size(); ++d) {
    for (const Walk& walk : nest.loops[d].walks) bits |= walk.stride;
  }
  return bits & -bits;
}

Move to_move(Nest nest, Move move) {
  for (std::size_t d = 0; d < nest.loops.size(); ++d) {
    move.extent[d] = static_cast<std::uint32_t>(nest.loops[d].extent);
    for (std::size_t e = 0; e < nest.ends.size(); ++e) {
      const Walk& walk = nest.loops[d].walks[e];
      nest.ends[e].stride[d] = walk.stride;
      if (!walk.list) continue;
      nest.ends[e].listed_dimension = static_cast<std::int16_t>(d);
      nest.ends[e].list = *walk.list;
    }
  }
  move.to = nest.ends.front();
  move.from.assign(nest.ends.begin() + 1, nest.ends.end());
  return move;
}

/// Emits one move like `model`, or several if the loops are too many or too long for one.
void emit(const Nest& nest, const Move& model, const Lists& lists, std::vector<Move>& moves) {
  std::int64_t words = 1;
  for (const Loop& loop : nest.loops) words *= loop.extent;
  if (nest.loops.size() <= move_dimensions && words <= most_words) {
    moves.push_back(to_move(nest, model));
    return;
  }
  const Loop& outer = nest.loops.back();
  const std::int64_t step = nest.loops.size() > move_dimensions
                                ? 1
                                : std::max<std::int64_t>(1, most_words / (words / outer.extent));
  for (std::int64_t first = 0; first < outer.extent; first += step) {
    Nest part = nest;
    part.loops.back().extent = std::min(step, outer.extent - first);
    for (std::size_t e = 0; e < part.ends.size(); ++e) {
      Walk& walk = part.loops.back().walks[e];
      if (walk.list && step > 1) {
        *walk.list += static_cast<std::uint32_t>(first);
      } else {
        advance(part.ends[e],
                walk.stride * (walk.list ? lists.table()[*walk.list + first] : first));
      }
    }
    if (step == 1) part.loops.pop_back();
    emit(part, model, lists, moves);
  }
}

}  // namespace

void add_moves(const std::vector<View>& views, Element element, Lists& lists,
               std::vector<Move>& moves, std::int64_t widest_word) {
  for (const Region::Dimension& dimension : views.front().dimensions) {
    if (dimension.indices.count == 0) return;
  }
  const auto size = static_cast<std::int64_t>(element.size);
  Nest nest = nest_over_bytes(views, size, lists);

  Move model;
  std::int64_t word = widest_word_for(nest, widest_word);
  if (views.size() > 2) {  // A complex number is summed as two reals.
    word = static_cast<std::int64_t>(scalar_of(element).size);
    model.number = scalar_of(element).kind;
  }
  model.word = static_cast<std::uint32_t>(word);
  Loop& inner = nest.loops.front();
  inner.extent /= word;
  for (Walk& walk : inner.walks) walk.stride = word;
  if (inner.extent == 1) nest.loops.erase(nest.loops.begin());
  emit(nest, model, lists, moves);
}

}  // namespace halolink::plan
