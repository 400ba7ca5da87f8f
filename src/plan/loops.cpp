#include "plan/loops.hpp"

#include "core/element.hpp"
#include "device/transform.hpp"

#include <algorithm>
#include <optional>

namespace halolink::plan {
namespace {

constexpr std::int64_t most_words = std::int64_t{1} << 30;
/// Two memory sectors. With twice as many, a transposition takes 1.4 times as long on an H200.
constexpr std::int64_t transposition_bytes = 64;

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
        next.walks.push_back({stride * indices.step, std::nullopt});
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

/// The loop along which the target is dense, if the source is dense along the innermost, or the
/// reverse, and both loops are long.
std::optional<std::size_t> transposed_loop(const Nest& nest, std::int64_t word) {
  constexpr std::int64_t least_extent = 16;
  const auto is_dense = [&](std::size_t d, std::size_t end) {
    const Loop& loop = nest.loops[d];
    return loop.walks[end].stride == word && loop.extent >= least_extent &&
           std::none_of(loop.walks.begin(), loop.walks.end(),
                        [](const Walk& walk) { return walk.list; });
  };
  for (std::size_t d = 1; d < nest.loops.size() && nest.ends.size() == 2; ++d) {
    if ((is_dense(0, 0) && is_dense(d, 1)) || (is_dense(0, 1) && is_dense(d, 0))) return d;
  }
  return std::nullopt;
}

/// Cuts the innermost loop into short blocks, and runs loop `across` right outside each. Words that
/// are close in the order of the move then fill whole memory sectors at both ends.
void emit_in_blocks(Nest nest, std::size_t across, const Move& model, const Lists& lists,
                    std::vector<Move>& moves) {
  const std::int64_t block = std::max<std::int64_t>(8, transposition_bytes / model.word);
  std::rotate(nest.loops.begin() + 1, nest.loops.begin() + static_cast<std::ptrdiff_t>(across),
              nest.loops.begin() + static_cast<std::ptrdiff_t>(across) + 1);
  Loop blocks = nest.loops.front();
  Nest rest = nest;
  rest.loops.front().extent %= block;
  blocks.extent /= block;
  for (std::size_t e = 0; e < nest.ends.size(); ++e) {
    blocks.walks[e].stride *= block;
    advance(rest.ends[e], blocks.extent * blocks.walks[e].stride);
  }
  nest.loops.front().extent = block;
  nest.loops.insert(nest.loops.begin() + 2, blocks);
  if (blocks.extent > 0) emit(nest, model, lists, moves);
  if (rest.loops.front().extent > 0) emit(rest, model, lists, moves);
}

/// `nest` is over bytes, and `model` has the size of a word.
void emit_words(Nest nest, const Move& model, const Lists& lists, std::vector<Move>& moves) {
  Loop& inner = nest.loops.front();
  inner.extent /= model.word;
  for (Walk& walk : inner.walks) walk.stride = model.word;
  if (inner.extent == 1) nest.loops.erase(nest.loops.begin());
  if (const std::optional<std::size_t> across = transposed_loop(nest, model.word)) {
    emit_in_blocks(std::move(nest), *across, model, lists, moves);
  } else {
    emit(nest, model, lists, moves);
  }
}

bool is_empty(const View& view) {
  return std::any_of(view.dimensions.begin(), view.dimensions.end(),
                     [](const Region::Dimension& along) { return along.indices.count == 0; });
}

}  // namespace

void add_moves(const std::vector<View>& views, Element element, Lists& lists,
               std::vector<Move>& moves, std::int64_t widest_word) {
  if (is_empty(views.front())) return;
  Nest nest = nest_over_bytes(views, static_cast<std::int64_t>(element.size), lists);
  Move model;
  model.word = static_cast<std::uint32_t>(widest_word_for(nest, widest_word));
  if (views.size() > 2) {  // A complex number is summed as two reals.
    model.word = static_cast<std::uint32_t>(scalar_of(element).size);
    model.number = scalar_of(element).kind;
  }
  emit_words(std::move(nest), model, lists, moves);
}

// Each word of an element has values of its own, and so a move of its own.
void add_moves(const std::vector<View>& views, Element element, const Transform& transform,
               Lists& lists, std::vector<Move>& moves) {
  if (is_empty(views.front())) return;
  Move model;
  model.word = static_cast<std::uint32_t>(transformed_word_bytes(element));
  model.number = scalar_of(element).kind;
  model.transform.has_constant = !transform.constant.empty();
  model.transform.minuends = static_cast<std::uint8_t>(transform.minuends.size());
  for (std::size_t offset = 0; offset < element.size; offset += model.word) {
    Selection::List halves;
    const auto add_value = [&](const Transform::Value& value) {
      const std::uint64_t word = device::load_word(value.data() + offset, model.word);
      halves.insert(halves.end(),
                    {static_cast<std::uint32_t>(word), static_cast<std::uint32_t>(word >> 32U)});
    };
    if (model.transform.has_constant) add_value(transform.constant);
    for (const Transform::Value& minuend : transform.minuends) add_value(minuend);
    model.transform.values = lists.place_of_values(halves);
    Nest nest = nest_over_bytes(views, model.word, lists);
    for (End& end : nest.ends) advance(end, static_cast<std::int64_t>(offset));
    emit_words(std::move(nest), model, lists, moves);
  }
}

std::size_t transformed_word_bytes(Element element) {
  return can_fold(element, Op::sum) ? scalar_of(element).size : 1;
}

}  // namespace halolink::plan
