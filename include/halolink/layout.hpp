#pragma once

#include <halolink/export.h>
#include <halolink/box.hpp>
#include <halolink/ghosts.hpp>
#include <halolink/integers.hpp>
#include <halolink/wall.hpp>

#include <array>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>

namespace halolink {

namespace detail {
struct LayoutState;
}

/// Where the components of a cell lie.
enum class Components {
  interleaved,  ///< Side by side: the component is the fastest index.
  planar,       ///< Each in a whole array of its own: the component is the slowest index.
};

/// What an exchange does with the values of a staggered array that neighbouring ranks both hold.
/// Except with `leave` it writes them, so treat them as ghosts between `start` and `finish`.
enum class SharedPlanes {
  leave,       ///< Each rank keeps its own value.
  from_upper,  ///< Every copy takes the value of the rank that owns the cell above.
  from_lower,  ///< Every copy takes the value of the rank that owns the cell below.
  sum,         ///< Every copy, ghosts included, becomes the sum over the ranks, with the same bits.
};

/// Where ghosts lie along each axis: -1 below the owned cells, 1 above them, 0 level with them.
using Direction = std::array<int, max_axes>;

/// How one field lies in this rank's memory, and which of its ghosts an exchange fills. It is an
/// immutable value that holds no array. `Grid::layout` or `IndexMap::layout` makes a dense one, and
/// each call here returns a changed copy:
///
///     grid.layout<float>(2).with_components(5, Components::planar).with_depth(1).faces_only()
///
/// All calls are local. If they contradict each other, `size` or `Halo`'s constructor throws.
class HALOLINK_API Layout {
 public:
  /// No layout yet. Calls throw until one is assigned to it.
  Layout() = default;

  /// Elements to allocate. It throws on a rank with several boxes.
  std::size_t size() const;
  /// The same for one of `Grid::boxes()`, each of which has an array of its own.
  std::size_t size(Integer box) const;

  // Where the elements lie. Ranks may differ in all of these but the number of components.
  // A map's array counts as one axis without ghosts.

  /// Each cell has `count` values, from 1 to 2^24. Call it before `with_components_where`.
  [[nodiscard]] Layout with_components(Integer count, Components order) const;
  /// Elements allocated along each axis, if there are more than the owned cells and the ghosts.
  [[nodiscard]] Layout with_allocated(const Integers& extents) const;
  /// The array index of the first owned cell along each axis. By default the low ghost width.
  [[nodiscard]] Layout with_first_owned(const Integers& indices) const;
  /// The last index varies fastest, as in C's `a[x][y][z]`. By default the first does.
  [[nodiscard]] Layout last_axis_fastest() const;
  /// Bytes from one row along the fastest axis to the next, as `cudaMallocPitch` gives them.
  [[nodiscard]] Layout with_pitch(Integer bytes) const;
  /// Elements between neighbours along each axis, and between the components of a cell. These
  /// replace what the allocated extents, the orders and the pitch would give.
  [[nodiscard]] Layout with_strides(const Integers& strides, Integer component_stride = 1) const;
  /// The extents and strides of an array, in elements, with those of the components last if it has
  /// any. Unless `with_first_owned` is given too, the extents must be just those of the owned
  /// values and the ghosts. `Grid::layout_of` reads them from a view.
  [[nodiscard]] Layout with_shape(const Integers& extents, const Integers& strides) const;

  // Which ghosts of a grid are filled. All ranks must agree on these.

  /// The number of ghost layers to fill. The default, and the maximum, is all that are allocated.
  [[nodiscard]] Layout with_depth(const Ghosts& depth) const;
  /// Leaves the ghosts of edges and corners alone.
  [[nodiscard]] Layout faces_only() const;
  /// Fills a component of the ghosts in a direction only if `wanted` returns true. `wanted` is
  /// called before this returns, for the components that the layout has so far.
  [[nodiscard]] Layout with_components_where(
      const std::function<bool(int component, const Direction& direction)>& wanted) const;
  /// A staggered array: along the flagged axes, values lie between the cells. There a rank holds
  /// `extent + 1` values besides its ghosts, and shares the first and last with its neighbours.
  [[nodiscard]] Layout on_nodes(const Integers& axes,
                                SharedPlanes shared = SharedPlanes::leave) const;
  /// Also fills the corners where a wall meets a neighbour, from that neighbour's ghosts beyond the
  /// wall, as exchanging one axis after another does. Each rank must first set the wall ghosts that
  /// face its own cells.
  [[nodiscard]] Layout carrying_wall_ghosts() const;
  /// Fills the ghosts beyond a wall by this rule, for all components or for one. A later call wins.
  /// Corners come out as if axis 0 were filled first, then axis 1, and so on. Ghosts beyond a wall
  /// without a rule are left alone, corners included.
  [[nodiscard]] Layout with_wall(int axis, Side side, const Wall& wall,
                                 std::optional<int> component = std::nullopt) const;

 private:
  friend struct detail::Access;

  std::shared_ptr<const detail::LayoutState> state_;
};

}  // namespace halolink
