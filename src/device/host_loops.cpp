#include "device/host_loops.hpp"

#include "core/numbers.hpp"
#include "device/run_tile.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace halolink::device {
namespace {

/// Below this, a loop over a row's words beats a call of `memcpy`.
constexpr std::size_t long_row_bytes = 128;

/// Few enough that the lines and pages of one slab are still cached for the next.
constexpr std::uint32_t slab_words = 1024;

using Slab = HostLoops::Slab;

/// One end of a plane of words, along dimensions 0 and 1. It is passed by value, because the
/// compiler must assume that a store of bytes changes whatever lies in memory.
struct Plane {
  std::byte* origin;
  std::int64_t word_stride;
  std::int64_t row_stride;
  const std::uint32_t* words;  ///< The list of dimension 0, if it has one.
  const std::uint32_t* rows;

  std::byte* row(std::uint32_t j) const {
    return origin + (rows != nullptr ? rows[j] : j) * row_stride;
  }
  std::int64_t word(std::uint32_t i) const {
    return (words != nullptr ? words[i] : i) * word_stride;
  }
};

struct Call {
  std::byte* const* fields;
  const std::uint32_t* lists;
  std::uint32_t step;

  /// Its row 0 is the slab's first.
  Plane plane(const End& end, const Slab& slab) const {
    const std::uint32_t* list = end.listed_dimension == End::no_list ? nullptr : lists + end.list;
    const bool rows_are_listed = end.listed_dimension == 1;
    const Position position{{0, rows_are_listed ? 0 : slab.first_row, slab.k, slab.l}};
    const std::int64_t offset = end.listed_dimension < 2
                                    ? offset_of(end, position)
                                    : listed_offset_of(end, position, lists, Identically{});
    return {origin_of(end, fields, step) + offset, end.stride[0], end.stride[1],
            end.listed_dimension == 0 ? list : nullptr,
            rows_are_listed ? list + slab.first_row : nullptr};
  }
};

/// `count` pieces of a size that the compiler turns into a few vector moves.
template <std::size_t Bytes>
void copy_strided(const std::byte* from, std::int64_t from_stride, std::byte* to,
                  std::int64_t to_stride, std::uint32_t count) {
  for (std::int64_t i = 0; i < count; ++i) {
    std::memcpy(to + i * to_stride, from + i * from_stride, Bytes);
  }
}

template <std::size_t Word>
void copy_row(const std::byte* source, Plane from, std::byte* target, Plane to,
              std::uint32_t words) {
  if (from.words != nullptr || to.words != nullptr) {
    for (std::uint32_t i = 0; i < words; ++i) {
      std::memcpy(target + to.word(i), source + from.word(i), Word);
    }
  } else if (from.word_stride != Word || to.word_stride != Word) {
    copy_strided<Word>(source, from.word_stride, target, to.word_stride, words);
  } else if (words * Word >= long_row_bytes) {
    std::memcpy(target, source, words * Word);
  } else {
    for (std::size_t at = 0; at < words * Word; at += Word)
      std::memcpy(target + at, source + at, Word);
  }
}

template <std::size_t Word>
void copy_plane(Plane from, Plane to, std::uint32_t words, std::uint32_t rows) {
  const auto is_plain = [](const Plane& end) {
    return end.words == nullptr && end.rows == nullptr && end.word_stride == Word;
  };
  if ((words == 2 || words == 3) && is_plain(from) && is_plain(to)) {
    (words == 2 ? copy_strided<2 * Word> : copy_strided<3 * Word>)(from.origin, from.row_stride,
                                                                   to.origin, to.row_stride, rows);
    return;
  }
  for (std::uint32_t j = 0; j < rows; ++j) copy_row<Word>(from.row(j), from, to.row(j), to, words);
}

template <class Number>
void fold_plane(const std::vector<Plane>& terms, Plane to, std::uint32_t words, std::uint32_t rows,
                Op op) {
  for (std::uint32_t j = 0; j < rows; ++j) {
    for (std::uint32_t i = 0; i < words; ++i) {
      const auto at = [&](const Plane& plane) {
        return reinterpret_cast<Number*>(plane.row(j) + plane.word(i));
      };
      Number value = *at(terms.front());
      for (std::size_t term = 1; term < terms.size(); ++term) {
        value = combine(op, value, *at(terms[term]));
      }
      *at(to) = value;
    }
  }
}

void transform_plane(const Move& move, Plane from, Plane to, std::uint32_t rows,
                     const std::uint32_t* lists) {
  for (std::uint32_t j = 0; j < rows; ++j) {
    for (std::uint32_t i = 0; i < move.extent[0]; ++i) {
      transform_word(to.row(j) + to.word(i), from.row(j) + from.word(i), move.word, move.number,
                     move.transform, lists + move.transform.values);
    }
  }
}

void run_slab(const Move& move, const Slab& slab, const Call& call, Op op) {
  const Plane to = call.plane(move.to, slab);
  const Plane from = call.plane(move.from.front(), slab);
  const bool folds = move.from.size() > 1;
  if (folds) {
    thread_local std::vector<Plane> terms;  // Kept, so that an operation allocates nothing.
    terms.clear();
    for (const End& end : move.from) terms.push_back(call.plane(end, slab));
    with_number_type(move.number, move.word, [&](auto number) {
      fold_plane<decltype(number)>(terms, to, move.extent[0], slab.rows, op);
    });
  }
  if (has_transform(move)) {
    transform_plane(move, folds ? to : from, to, slab.rows, call.lists);
  } else if (!folds) {
    with_word_type(move.word, [&](auto word) {
      copy_plane<sizeof(word)>(from, to, move.extent[0], slab.rows);
    });
  }
}

}  // namespace

HostLoops::HostLoops(std::vector<Move> moves) : moves_(std::move(moves)) {
  for (std::uint32_t index = 0; index < moves_.size(); ++index) {
    const auto& [words, rows, planes, blocks] = moves_[index].extent;
    const std::uint32_t most_rows = divide_up(slab_words, words);
    for (std::uint32_t plane = 0; plane < planes * blocks; ++plane) {
      for (std::uint32_t row = 0; row < rows; row += most_rows) {
        slabs_.push_back(
            {index, row, std::min(most_rows, rows - row), plane % planes, plane / planes});
      }
    }
  }
  const auto place = [&](const Slab& slab) {
    const End& array = array_end(moves_[slab.move]);
    return std::pair(array.field,
                     array.offset + offset_of(array, {{0, slab.first_row, slab.k, slab.l}}));
  };
  std::stable_sort(slabs_.begin(), slabs_.end(),
                   [&](const Slab& a, const Slab& b) { return place(a) < place(b); });
}

void HostLoops::run(std::byte* const* fields, const std::uint32_t* lists, Op op,
                    std::uint32_t step) const {
  const Call call{fields, lists, step};
  for (const Slab& slab : slabs_) {
    const Move& move = moves_[slab.move];
    if (origin_of(move.from.front(), fields, step) != nullptr &&
        origin_of(move.to, fields, step) != nullptr) {
      run_slab(move, slab, call, op);
    }
  }
}

}  // namespace halolink::device
