#pragma once

#include "device/tile.hpp"
#include "device/waits.hpp"
#include "plan/links.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace halolink::plan {

/// A list in device memory, for kernels to read.
template <class T>
class Table {
 public:
  Table() = default;
  Table(CommContext& context, const std::vector<T>& items)
      : size_(static_cast<std::uint32_t>(items.size())) {
    if (items.empty()) return;
    const std::size_t bytes = items.size() * sizeof(T);
    memory_ = context.private_memory(true).take(bytes);
    device::copy_and_wait(context.device(), context.settings(), memory_.data, items.data(), bytes);
  }

  T* data() const { return reinterpret_cast<T*>(memory_.data); }
  std::uint32_t size() const { return size_; }
  std::size_t bytes() const { return memory_.bytes; }

 private:
  memory::Span memory_;
  std::uint32_t size_ = 0;
};

/// An operation's moves in the form that kernels run, in device memory.
struct Tiles {
  Tiles() = default;
  Tiles(CommContext& context, const Moves& moves, Table<std::uint32_t> their_lists)
      : lists(std::move(their_lists)), is_flagged(moves.is_flagged) {
    std::vector<End> ends;
    pack = {context, device::cut_into_tiles(moves.pack, moves.is_flagged, ends)};
    // Ghosts share cache lines with the cells that were packed, so unpacking begins with the lines
    // that packing touched last, before they are evicted.
    std::vector<device::Tile> backwards =
        device::cut_into_tiles(moves.unpack, moves.is_flagged, ends);
    std::reverse(backwards.begin(), backwards.end());
    unpack = {context, backwards};
    terms = {context, ends};
  }

  /// Without the lists, which are shared.
  std::size_t bytes() const { return pack.bytes() + unpack.bytes() + terms.bytes(); }

  Table<device::Tile> pack;
  Table<device::Tile> unpack;
  Table<End> terms;
  Table<std::uint32_t> lists;
  bool is_flagged = false;
};

}  // namespace halolink::plan
