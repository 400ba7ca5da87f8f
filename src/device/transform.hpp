#pragma once

// The arithmetic of walls, for kernels and for the host. Words are held in the low bits of 64, so
// that one piece of code serves every type.

#include "core/move.hpp"
#include "device/portable.hpp"

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace halolink::device {

/// The address is aligned to `width`, which is at most 8.
HALOLINK_PORTABLE std::uint64_t load_word(const std::byte* address, std::uint32_t width) {
  if (width == 8) return *reinterpret_cast<const std::uint64_t*>(address);
  if (width == 4) return *reinterpret_cast<const std::uint32_t*>(address);
  if (width == 2) return *reinterpret_cast<const std::uint16_t*>(address);
  return static_cast<std::uint64_t>(*address);
}

HALOLINK_PORTABLE void store_word(std::byte* address, std::uint32_t width, std::uint64_t word) {
  if (width == 8) {
    *reinterpret_cast<std::uint64_t*>(address) = word;
  } else if (width == 4) {
    *reinterpret_cast<std::uint32_t*>(address) = static_cast<std::uint32_t>(word);
  } else if (width == 2) {
    *reinterpret_cast<std::uint16_t*>(address) = static_cast<std::uint16_t>(word);
  } else {
    *address = static_cast<std::byte>(word);
  }
}

template <class To, class From>
HALOLINK_PORTABLE To bit_cast(From value) {
  To result{};
  std::memcpy(&result, &value, sizeof(result));
  return result;
}

/// Integers wrap.
HALOLINK_PORTABLE std::uint64_t subtract(std::uint64_t a, std::uint64_t b, Element::Kind number,
                                         std::uint32_t width) {
  if (number != Element::Kind::real) return a - b;
  if (width == 8) return bit_cast<std::uint64_t>(bit_cast<double>(a) - bit_cast<double>(b));
  return bit_cast<std::uint32_t>(bit_cast<float>(static_cast<std::uint32_t>(a)) -
                                 bit_cast<float>(static_cast<std::uint32_t>(b)));
}

/// `values` points at the transform's own. `from` is not read if there is a constant.
HALOLINK_PORTABLE void transform_word(std::byte* to, const std::byte* from, std::uint32_t width,
                                      Element::Kind number, const WordTransform& transform,
                                      const std::uint32_t* values) {
  const auto next_value = [&] {
    values += 2;
    return std::uint64_t{values[-1]} << 32U | values[-2];
  };
  std::uint64_t word = transform.has_constant ? next_value() : load_word(from, width);
  HALOLINK_NO_UNROLL
  for (int left = transform.minuends; left > 0; --left)
    word = subtract(next_value(), word, number, width);
  store_word(to, width, word);
}

}  // namespace halolink::device
