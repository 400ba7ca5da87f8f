#pragma once

#include <halolink/export.h>
#include <halolink/box.hpp>
#include <halolink/communicator.hpp>
#include <halolink/element.hpp>
#include <halolink/ghosts.hpp>
#include <halolink/integers.hpp>
#include <halolink/layout.hpp>
#include <halolink/view.hpp>

#include <cstdint>
#include <memory>
#include <optional>
#include <type_traits>
#include <vector>

namespace halolink {

namespace detail {
struct GridState;
}

/// Choices for the automatic split.
struct GridOptions {
  /// The number of boxes along each axis. The library chooses where it is 0, or if this is empty.
  Integers blocks;
};

/// A structured grid of 1 to 4 axes, of which each rank owns a box, or several. Copies refer to the
/// same object. If ranks disagree, or one rank's input is wrong, set-up throws on every rank.
class HALOLINK_API Grid {
 public:
  /// No grid yet. Calls throw until one is assigned to it.
  Grid() = default;

  /// Splits `cells` among the ranks with the smallest surface between them, and keeps neighbouring
  /// boxes on the same node. Collective.
  Grid(const Communicator& comm, const Integers& cells, const Integers& periodic,
       const GridOptions& options = {});

  /// Keeps the application's own split: each rank gives the box that it owns. Collective.
  static Grid adopt(const Communicator& comm, const Integers& offset, const Integers& extent,
                    const Integers& periodic);

  /// `adopt` for a communicator that was built on an MPI Cartesian one, which supplies the offsets
  /// and the periodic axes. MPI's dimension d is axis d. Collective.
  static Grid adopt_cartesian(const Communicator& comm, const Integers& extent);

  /// Each rank gives the boxes that it owns, in global indices. It may have none. Cells that are in
  /// no box are holes, and ghosts that face them are left alone. Each box has an array of its own
  /// for each field. Collective.
  static Grid adopt_boxes(const Communicator& comm, const Integers& cells,
                          const std::vector<Box>& boxes, const Integers& periodic);

  /// The number of axes. This call and those below are local, and throw for an invalid axis.
  int axes() const;
  /// Cells of the whole grid along `axis`.
  std::int64_t cells(int axis) const;
  /// This rank's boxes, in global indices. There is one unless the grid is from `adopt_boxes`.
  const std::vector<Box>& boxes() const;
  /// Cells that this rank owns along `axis`. This and the next throw if it has several boxes.
  std::int64_t extent(int axis) const;
  /// The global index of the first of them.
  std::int64_t offset(int axis) const;

  // These count from the first cell of `box`, which may be left out unless the rank has several.

  /// The owned cells whose stencil of this radius reads no ghost. It may be empty.
  Box interior(const Ghosts& radius, std::optional<Integer> box = std::nullopt) const;
  /// The other owned cells, as boxes that do not overlap and are not empty.
  std::vector<Box> boundary(const Ghosts& radius, std::optional<Integer> box = std::nullopt) const;
  /// Those of the `ghosts` that lie beyond the low or the high wall of `axis`, corners included,
  /// for a rule of your own. It is empty if the ghosts reach no such wall.
  Box beyond_wall(int axis, Side side, const Ghosts& ghosts,
                  std::optional<Integer> box = std::nullopt) const;

  /// Describes a dense array of the owned cells with `ghosts` around them, in which the index along
  /// axis 0 varies fastest. An exchange fills the ghosts on faces, edges and corners. Local.
  template <class T>
  Layout layout(const Ghosts& ghosts) const {
    return dense_layout(Element::of<T>(), ghosts);
  }
  /// Describes the array of a `std::mdspan`, a view of Kokkos, or anything else with `extent(i)`,
  /// `stride(i)` and a `rank`. Its first index is along axis 0. If it has one index more than the
  /// grid has axes, the last is the component. Local.
  template <class View>
  Layout layout_of(const View& view, const Ghosts& ghosts) const {
    std::vector<std::int64_t> extents;
    std::vector<std::int64_t> strides;
    for (int index = 0; index < detail::rank_of(view, detail::Preferred()); ++index) {
      extents.push_back(static_cast<std::int64_t>(view.extent(index)));
      strides.push_back(static_cast<std::int64_t>(view.stride(index)));
    }
    using T = std::remove_pointer_t<decltype(detail::data_of(view, detail::Preferred()))>;
    return layout<std::remove_cv_t<T>>(ghosts).with_shape(extents, strides);
  }

 private:
  friend struct detail::Access;
  Layout dense_layout(Element element, const Ghosts& ghosts) const;

  std::shared_ptr<const detail::GridState> state_;
};

}  // namespace halolink
