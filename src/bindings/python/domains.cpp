// Grids, index maps and their layouts.

#include "bindings/python/calls.hpp"
#include "halo/states.hpp"

#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/function.h>

namespace halolink::python {
namespace {

using Numbers = std::vector<std::int64_t>;
/// For each axis, the widths below and above, or the first cell and the one after the last.
using Pairs = std::vector<std::pair<std::int64_t, std::int64_t>>;
using IndexList = nb::ndarray<const std::int64_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

Integers integers_of(const IndexList& list) { return Integers::copy_of(list.data(), list.size()); }

Box box_of(const Pairs& ranges) {
  Box box;
  for (std::size_t axis = 0; axis < std::min<std::size_t>(ranges.size(), max_axes); ++axis) {
    std::tie(box.low[axis], box.high[axis]) = ranges[axis];
  }
  return box;
}

Pairs ranges_of(const Box& box, int axes) {
  Pairs ranges;
  for (int axis = 0; axis < axes; ++axis) ranges.emplace_back(box.low[axis], box.high[axis]);
  return ranges;
}

Ghosts ghosts_of(const Pairs& widths) {
  Ghosts ghosts(0);
  int axis = 0;
  for (const auto& [low, high] : widths) {
    ghosts = ghosts.low(axis, low).high(axis, high);
    ++axis;
  }
  return ghosts;
}

void bind_layout(nb::module_& module) {
  using Self = Held<Layout>&;
  using Wanted = std::function<bool(int, const Direction&)>;
  nb::class_<Ghosts>(module, "Ghosts").def_static("of", ghosts_of);
  nb::class_<Held<Layout>>(module, "Layout")
      .def("with_components",
           [](Self self, std::int64_t count, bool is_planar) {
             return Held(self->with_components(
                 count, is_planar ? Components::planar : Components::interleaved));
           })
      .def("last_axis_fastest", [](Self self) { return Held(self->last_axis_fastest()); })
      .def("with_strides",
           [](Self self, const Numbers& strides, std::int64_t component_stride) {
             return Held(self->with_strides(strides, component_stride));
           })
      .def("with_depth",
           [](Self self, const Ghosts& depth) { return Held(self->with_depth(depth)); })
      .def("faces_only", [](Self self) { return Held(self->faces_only()); })
      .def("carrying_wall_ghosts", [](Self self) { return Held(self->carrying_wall_ghosts()); })
      .def(
          "with_components_where",
          [](Self self, const Wanted& wanted) { return Held(self->with_components_where(wanted)); })
      .def("on_nodes", [](Self self, const Numbers& axes,
                          SharedPlanes shared) { return Held(self->on_nodes(axes, shared)); })
      .def("with_wall", [](Self self, int axis, Side side, Wall::Kind kind, Element element,
                           const nb::bytes& value, std::int64_t shift, const Numbers& component) {
        const Wall wall = Untyped::wall(kind, element, value.data()).shifted(shift);
        return Held(self->with_wall(
            axis, side, wall, component.empty() ? std::nullopt : std::optional<int>(component[0])));
      });
}

void bind_grid(nb::module_& module) {
  using Self = Held<Grid>&;
  using Comm = Held<Communicator>&;
  nb::class_<Held<Grid>>(module, "Grid")
      .def_static(
          "split",
          [](Comm comm, const Numbers& cells, const Numbers& periodic, const Numbers& blocks) {
            return held([&] { return Grid(*comm, cells, periodic, {blocks}); });
          })
      .def_static(
          "adopt",
          [](Comm comm, const Numbers& offset, const Numbers& extent, const Numbers& periodic) {
            return held([&] { return Grid::adopt(*comm, offset, extent, periodic); });
          })
      .def_static("adopt_cartesian",
                  [](Comm comm, const Numbers& extent) {
                    return held([&] { return Grid::adopt_cartesian(*comm, extent); });
                  })
      .def_static("adopt_boxes",
                  [](Comm comm, const Numbers& cells, const std::vector<Pairs>& ranges,
                     const Numbers& periodic) {
                    std::vector<Box> boxes(ranges.size());
                    std::transform(ranges.begin(), ranges.end(), boxes.begin(), box_of);
                    return held([&] { return Grid::adopt_boxes(*comm, cells, boxes, periodic); });
                  })
      .def("axes",
           [](Self self) {
             const halo::Decomposition& grid = detail::Access::state(*self)->decomposition;
             std::vector<std::pair<std::int64_t, bool>> axes(grid.axes);
             for (int i = 0; i < grid.axes; ++i) axes[i] = {grid.cells[i], grid.periodic[i]};
             return axes;
           })
      .def("boxes",
           [](Self self) {
             std::vector<Pairs> boxes;
             for (const Box& box : self->boxes()) boxes.push_back(ranges_of(box, self->axes()));
             return boxes;
           })
      .def("beyond_wall",
           [](Self self, int axis, Side side, const Ghosts& ghosts, std::int64_t box) {
             return ranges_of(self->beyond_wall(axis, side, ghosts, box), self->axes());
           })
      .def("layout", [](Self self, Element element, const Ghosts& ghosts) {
        return Held(Untyped::layout(*self, element, ghosts));
      });
}

void bind_index_map(nb::module_& module) {
  using Self = Held<IndexMap>&;
  using Comm = Held<Communicator>&;
  using Lists = std::vector<std::tuple<int, IndexList, IndexList>>;
  nb::class_<Held<IndexMap>>(module, "IndexMap")
      .def_static(
          "create",
          [](Comm comm, const IndexList& owned, const IndexList& ghosts) {
            return held([&] { return IndexMap(*comm, integers_of(owned), integers_of(ghosts)); });
          })
      .def_static("adopt",
                  [](Comm comm, std::int64_t size, const Lists& lists) {
                    std::vector<Neighbour> neighbours;
                    for (const auto& [rank, send, receive] : lists) {
                      neighbours.push_back({rank, Entries(send.data(), send.size()),
                                            Entries(receive.data(), receive.size())});
                    }
                    return held([&] { return IndexMap::adopt(*comm, size, neighbours); });
                  })
      .def("size", [](Self self) { return self->size(); })
      .def("owners",
           [](Self self) {
             const std::vector<int> owners = self->owners();
             return nb::bytearray(owners.data(), owners.size() * sizeof(int));
           })
      .def("layout", [](Self self, Element element, const Ghosts& /*none*/) {
        return Held(Untyped::layout(*self, element));
      });
}

}  // namespace

void bind_domains(nb::module_& module) {
  bind_layout(module);
  bind_grid(module);
  bind_index_map(module);
}

}  // namespace halolink::python
