#pragma once

#include <halolink/export.h>
#include <halolink/arrays.hpp>
#include <halolink/grid.hpp>
#include <halolink/halo.hpp>
#include <halolink/layout.hpp>
#include <halolink/memory_use.hpp>
#include <halolink/options.hpp>
#include <halolink/stream.hpp>

#include <memory>
#include <vector>

namespace halolink {

namespace detail {
struct RedistributionState;
}

/// A plan that copies a field from one split of a grid to another, as for a gather, a scatter, a
/// transposition of pencils or a new balance of the load. Its calls follow the rules of a `Halo`'s,
/// and are ordered with those.
class HALOLINK_API Redistribution {
 public:
  /// Collective. The grids must be of one communicator, and have the same cells. The layouts must
  /// have the same type, components and `on_nodes` axes, and may differ in all else. `memory` is as
  /// in `HaloOptions`.
  Redistribution(const Grid& from_grid, const Layout& from_layout, const Grid& to_grid,
                 const Layout& to_layout, Memory memory = Memory::automatic);
  /// No plan yet. Calls throw until one is assigned to it.
  Redistribution();
  /// Local. Work that is already enqueued still completes.
  ~Redistribution();
  Redistribution(Redistribution&& other) noexcept;
  Redistribution& operator=(Redistribution&& other) noexcept;
  Redistribution(const Redistribution&) = delete;
  Redistribution& operator=(const Redistribution&) = delete;

  /// Copies each owned cell of `source` to the cell of `target` that has the same global index. It
  /// writes no ghost, and no cell that is a hole in the source. Each list has one array for each of
  /// the rank's boxes, and a rank that owns nothing passes null. The source may be on the device
  /// and the target on the host, or the reverse, but they must not overlap. Collective.
  void copy(const ConstArrays& source, const Arrays& target, Stream stream = nullptr);

  /// These are local, and as in `Halo`.
  bool capturable() const;
  std::vector<HaloPeer> peers() const;
  MemoryUse memory_use() const;

 private:
  friend struct detail::Access;

  std::unique_ptr<detail::RedistributionState> state_;
};

}  // namespace halolink
