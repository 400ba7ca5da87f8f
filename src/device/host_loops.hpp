#pragma once

#include "core/move.hpp"

#include <halolink/op.hpp>

#include <cstddef>
#include <cstdint>
#include <vector>

namespace halolink::device {

/// Does on the calling thread, for host memory, what a kernel does with the same moves' tiles.
class HostLoops {
 public:
  HostLoops() = default;
  explicit HostLoops(std::vector<Move> moves);

  void run(std::byte* const* fields, const std::uint32_t* lists, Op op, std::uint32_t step) const;

  /// Roughly what it takes on the heap.
  std::size_t heap_bytes() const {
    return moves_.size() * (sizeof(Move) + sizeof(End)) + slabs_.capacity() * sizeof(Slab);
  }

  /// Some rows of one plane of a move.
  struct Slab {
    std::uint32_t move;
    std::uint32_t first_row;
    std::uint32_t rows;
    std::uint32_t k;
    std::uint32_t l;
  };

 private:
  std::vector<Move> moves_;
  /// In address order, so that both ends of a row are handled while its lines are in the cache.
  std::vector<Slab> slabs_;
};

struct HostMoves {
  HostMoves() = default;
  explicit HostMoves(const Moves& moves) : pack(moves.pack), unpack(moves.unpack) {}

  HostLoops pack;
  HostLoops unpack;
};

}  // namespace halolink::device
