#pragma once

// One thread's share of a tile. `reach` maps each address that is touched; kernels pass identity.

#include "device/tile.hpp"
#include "device/transform.hpp"

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace halolink::device {

struct Identically {
  template <class T>
  HALOLINK_PORTABLE T* operator()(T* address) const {
    return address;
  }
};

/// The widest access, up to `word` bytes, that suits both addresses.
HALOLINK_PORTABLE std::uint32_t access_width(const std::byte* from, const std::byte* to,
                                             std::uint32_t word) {
  const auto bits = static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t>(from) |
                                               reinterpret_cast<std::uintptr_t>(to) | word);
  return bits & (~bits + 1);
}

struct alignas(16) Word16 {
  std::uint64_t low;
  std::uint64_t high;
};

/// Calls `action` with a value of the type that has `width` bytes.
template <class Action>
HALOLINK_PORTABLE void with_word_type(std::uint32_t width, Action action) {
  if (width == 8) {
    action(std::uint64_t{});
  } else if (width == 16) {
    action(Word16{});
  } else if (width == 4) {
    action(std::uint32_t{});
  } else if (width == 2) {
    action(std::uint16_t{});
  } else {
    action(std::uint8_t{});
  }
}

/// Calls `action` with a value of the integer or real type that has `width` bytes.
template <class Action>
HALOLINK_PORTABLE void with_number_type(Element::Kind kind, std::uint32_t width, Action action) {
  if (kind == Element::Kind::real) {
    width == sizeof(float) ? action(float{}) : action(double{});
    return;
  }
  with_word_type(width, [&](auto word) {
    if constexpr (std::is_integral_v<decltype(word)>) {
      kind == Element::Kind::signed_integer ? action(std::make_signed_t<decltype(word)>{})
                                            : action(word);
    }
  });
}

/// Integer sums wrap. In a minimum or maximum a NaN wins and -0.0 is less than +0.0, as in IEEE
/// 754's `minimum`, so that the result does not depend on which rank holds which value.
template <class Number>
HALOLINK_PORTABLE Number combine(Op op, Number a, Number b) {
  if constexpr (std::is_floating_point_v<Number>) {
    if (op != Op::sum && std::isnan(b)) return b;  // A NaN in `a` fails each comparison, and stays.
    if (op != Op::sum && a == b) return std::signbit(a) == (op == Op::min) ? a : b;
  }
  if (op == Op::min) return b < a ? b : a;
  if (op == Op::max) return a < b ? b : a;
  if constexpr (std::is_integral_v<Number>) {
    return static_cast<Number>(static_cast<std::uint64_t>(a) + static_cast<std::uint64_t>(b));
  } else {
    return a + b;
  }
}

HALOLINK_PORTABLE void prefetch([[maybe_unused]] const std::byte* address) {
#ifdef __CUDA_ARCH__
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
#endif
}

/// `locate(end, position)` gives a word's offset.
template <class Word, class Locate, class Reach>
HALOLINK_PORTABLE void copy_words(const Tile& tile, std::byte* from, std::byte* to,
                                  std::uint32_t thread, Locate locate, Reach reach) {
  Word values[words_per_thread] = {};
  std::int64_t targets[words_per_thread] = {};
  HALOLINK_UNROLL
  for (std::uint32_t i = 0; i < words_per_thread; ++i) {
    const std::uint32_t word = thread + i * tile_threads;
    if (word < tile.count) {
      const Position position = position_of(tile, tile.first + word);
      values[i] = *reach(reinterpret_cast<Word*>(from + locate(tile.from, position)));
      targets[i] = locate(tile.to, position);
      if (tile.writes_scattered) prefetch(to + targets[i]);
    }
  }
  HALOLINK_UNROLL
  for (std::uint32_t i = 0; i < words_per_thread; ++i) {
    if (thread + i * tile_threads < tile.count) {
      *reach(reinterpret_cast<Word*>(to + targets[i])) = values[i];
    }
  }
}

/// One thread folds all the terms of a word, so their order is fixed and needs no atomics.
template <class Number, class Fields, class Reach>
HALOLINK_PORTABLE void fold_words(const Tile& tile, Fields fields, const Operands& operands,
                                  std::uint32_t step, std::uint32_t thread, Reach reach) {
  for (std::uint32_t word = thread; word < tile.count; word += tile_threads) {
    const Position position = position_of(tile, tile.first + word);
    const auto at = [&](const End& end) {
      return reach(reinterpret_cast<Number*>(
          origin_of(end, fields, step) + listed_offset_of(end, position, operands.lists, reach)));
    };
    Number value = *at(tile.from);
    for (std::uint32_t term = 0; term < tile.term_count; ++term) {
      value = combine(operands.op, value, *at(*reach(operands.terms + tile.first_term + term)));
    }
    *at(tile.to) = value;
  }
}

/// `source` is the end at `from`. A thread takes the same words as in a fold.
template <class Reach>
HALOLINK_PORTABLE void transform_words(const Tile& tile, const End& source, const std::byte* from,
                                       std::byte* to, const Operands& operands,
                                       std::uint32_t thread, Reach reach) {
  HALOLINK_NO_UNROLL
  for (std::uint32_t word = thread; word < tile.count; word += tile_threads) {
    const Position position = position_of(tile, tile.first + word);
    transform_word(reach(to + offset_of(tile.to, position)),
                   reach(from + offset_of(source, position)), tile.word, tile.number,
                   tile.transform, reach(operands.lists + tile.transform.values));
  }
}

template <class Locate, class Reach>
HALOLINK_PORTABLE void copy_tile(const Tile& tile, std::byte* from, std::byte* to,
                                 std::uint32_t thread, Locate locate, Reach reach) {
  // Words are sized for aligned arrays. An array that is not takes them in pieces.
  const std::uint32_t width = access_width(from, to, tile.word);
  for (std::uint32_t piece = 0; piece < tile.word; piece += width) {
    with_word_type(width, [&](auto word) {
      copy_words<decltype(word)>(tile, from + piece, to + piece, thread, locate, reach);
    });
  }
}

/// The most that a kernel's tiles may ask for. Each adds code to the one before it. Copies that
/// read the table of lists include those with a transform.
enum class TileKinds { plain_copies, listed_copies, copies_and_folds };

template <TileKinds Kinds, class Fields, class Reach>
HALOLINK_PORTABLE void run_tile(const Tile& tile, Fields fields, const Operands& operands,
                                std::uint32_t step, std::uint32_t thread, Reach reach) {
  std::byte* from = origin_of(tile.from, fields, step);
  std::byte* to = origin_of(tile.to, fields, step);
  if (from == nullptr || to == nullptr || thread >= tile.count) return;
  if constexpr (Kinds == TileKinds::plain_copies) {
    const auto locate = [](const End& end, const Position& at) { return offset_of(end, at); };
    copy_tile(tile, from, to, thread, locate, reach);
  } else {
    const bool folds = Kinds == TileKinds::copies_and_folds && tile.term_count > 0;
    if (folds) {
      with_number_type(tile.number, tile.word, [&](auto number) {
        fold_words<decltype(number)>(tile, fields, operands, step, thread, reach);
      });
    }
    if (tile.transform.has_constant || tile.transform.minuends > 0) {
      transform_words(tile, folds ? tile.to : tile.from, folds ? to : from, to, operands, thread,
                      reach);
    } else if (!folds) {
      const auto locate = [&](const End& end, const Position& at) {
        return listed_offset_of(end, at, operands.lists, reach);
      };
      copy_tile(tile, from, to, thread, locate, reach);
    }
  }
}

}  // namespace halolink::device
