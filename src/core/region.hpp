#pragma once

// The input of a plan: for each peer, which parts of which arrays go out and come in.

#include <halolink/element.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

namespace halolink {

/// Some indices along one dimension: a run, or a list.
struct Selection {
  using List = std::vector<std::uint32_t>;

  std::int64_t first = 0;  ///< Of a run.
  std::int64_t count = 0;
  std::shared_ptr<const List> list;
  /// Of a run that is sent: -1 if it goes backwards from `first`, and 0 if it repeats that index.
  std::int64_t step = 1;

  /// A run if `indices` happen to be one.
  static Selection of(List indices);

  std::int64_t operator[](std::int64_t place) const {
    return list ? (*list)[place] : first + place * step;
  }
};

/// Changes elements on their way to ghosts beyond a wall. Each value is the bytes of one element.
struct Transform {
  using Value = std::vector<std::byte>;

  Value constant;               ///< Unless it is empty, it replaces the element.
  std::vector<Value> minuends;  ///< Then the element is subtracted from each of these in turn.
};

/// A box of elements in one of a call's arrays. At most one dimension has a list.
struct Region {
  /// Four axes and the components.
  static constexpr std::size_t most_dimensions = 5;

  struct Dimension {
    Selection indices;
    std::int64_t stride;  ///< In bytes.
  };

  int field = 0;            ///< The place of its array in the call.
  std::int64_t origin = 0;  ///< Bytes before the element whose indices are all 0.
  Element element;
  /// In the order of the message, fastest first. The other end's region has the same counts.
  std::vector<Dimension> dimensions;
  /// Received, but written to the array by folds and not as it stands.
  bool folded = false;
  /// It lands on ghosts that a rule for a wall fills.
  bool crosses_wall = false;
  /// Of a region that is sent, or of the target of a fold. Null leaves the elements as they are.
  std::shared_ptr<const Transform> transform = nullptr;

  std::int64_t bytes() const;
  /// Bytes before its first element, if its elements follow one another in the array.
  std::optional<std::int64_t> contiguous_offset() const;
};

/// This rank's `send[i]` lands in the peer's `receive[i]`.
struct PeerRegions {
  int rank = 0;
  std::vector<Region> send;
  std::vector<Region> receive;
};

/// One operand of a fold: part of a received region, or what the target held before.
struct Term {
  static constexpr int target_itself = -1;

  int peer = target_itself;  ///< Its place in `Pattern::peers`.
  std::size_t region = 0;    ///< Its place in that peer's `receive`.
  /// Places within that region, for each dimension.
  std::vector<Selection> within;
};

/// Sets each element of `target` to its terms, combined from first to last.
struct Fold {
  Region target;
  std::vector<Term> terms;
};

struct Pattern {
  /// In rank order. It may list this rank, and it lists another exactly if that one lists this.
  std::vector<PeerRegions> peers;
  /// Their targets overlap neither each other nor a region that is received as it stands.
  std::vector<Fold> folds;
  /// Whether this rank's own share goes through a buffer like any other. If not, it is copied
  /// straight across, which is right only where nothing that is sent is also written.
  bool buffers_own_share = false;
  /// Whether more than ghosts is written: a shared plane, or something that is also sent.
  bool overwrites_sources = false;

  /// `rank` must be among the peers.
  const PeerRegions& with(int rank) const;
  /// Roughly what it takes on the heap, without the lists, which are shared.
  std::size_t heap_bytes() const;
};

}  // namespace halolink
