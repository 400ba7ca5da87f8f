#pragma once

// Converts between C's values and the library's. C's enumerators, except those of
// `halolink_switch`, are the library's plus 1.

#include "bindings/c/guard.hpp"

#include <halolink/element.hpp>
#include <halolink/ghosts.hpp>
#include <halolink/index_map.hpp>
#include <halolink/integers.hpp>
#include <halolink/memory_use.hpp>
#include <halolink/options.hpp>

#include <algorithm>
#include <cstring>
#include <optional>
#include <vector>

namespace halolink::c {

/// It does not check the range, so the library must refuse a value that names no enumerator.
template <class Enum>
Enum enum_of(int value) {
  return static_cast<Enum>(static_cast<int>(static_cast<unsigned>(value) - 1));
}

template <class Enum>
int number_of(Enum value) {
  return static_cast<int>(value) + 1;
}

/// Refuses a value that is not one of the enumerators up to `last`.
template <class Enum>
Enum checked_enum_of(const Call& call, int value, Enum last, const char* enumeration) {
  if (value < 1 || value > number_of(last)) call.refuse(value, " is no ", enumeration, ".");
  return enum_of<Enum>(value);
}

/// Copies a struct that begins with its size, from a program older or newer than the library.
template <class Struct>
Struct read_sized_struct(const Call& call, const Struct* given) {
  constexpr std::size_t largest = 4096;
  Struct known{};
  if (given == nullptr) return known;
  if (given->size < sizeof(given->size) || given->size > largest) {
    call.refuse("the options' `size` is ", given->size, ". Start them from their _INIT macro.");
  }
  const auto* bytes = reinterpret_cast<const unsigned char*>(given);
  const std::size_t common = std::min(given->size, sizeof(known));
  if (std::any_of(bytes + common, bytes + given->size, [](auto byte) { return byte != 0; })) {
    call.refuse("the options set a member that this halolink lacks. Link a newer one.");
  }
  std::memcpy(&known, given, common);
  return known;
}

/// A list with an entry for each axis. The library checks the number of axes itself.
template <class T>
Integers per_axis(const Call& call, int axes, const T* values, const char* name) {
  constexpr int sanity_limit = 64;
  if (axes < 0 || axes > sanity_limit)
    call.refuse("`axes` is ", axes, ". Give 1 to ", max_axes, ".");
  return std::vector<T>(call.list(values, axes, name), values + axes);
}

/// The same for flags, of which any but 0 is true.
Integers flags_per_axis(const Call& call, int axes, const int* flags, const char* name);
Entries listed_entries(Integers list);
Element element_of(const Call& call, halolink_type type);
Ghosts ghosts_of(const halolink_ghosts& widths);
inline halolink_memory_use memory_use_of(MemoryUse held) { return {held.device, held.host}; }
/// Empty for `HALOLINK_ONLY_BOX`.
inline std::optional<Integer> box_index_of(std::int64_t index) {
  return index == HALOLINK_ONLY_BOX ? std::nullopt : std::optional<Integer>(index);
}
/// A `halolink_switch` for a setting that is only on or off.
std::optional<bool> flag_of(const Call& call, int value);
Options options_of(const Call& call, const halolink_options* given);

}  // namespace halolink::c
