#include "bindings/c/handles.hpp"
#include "bindings/c/values.hpp"

using namespace halolink;
using namespace halolink::c;
using Untyped = detail::Access::Untyped;

int halolink_grid_layout(const halolink_grid* grid, halolink_type type, halolink_ghosts ghosts,
                         halolink_layout** layout) {
  return CREATED(layout, halolink_layout{Untyped::layout(ARG(grid).value, element_of(call, type),
                                                         ghosts_of(ghosts)),
                                         type});
}

int halolink_index_map_layout(const halolink_index_map* map, halolink_type type, int64_t components,
                              halolink_layout** layout) {
  return guarded_create(__func__, layout, [&](const Call& call) {
    const Layout dense = Untyped::layout(ARG(map).value, element_of(call, type));
    return halolink_layout{dense.with_components(components, Components::interleaved), type};
  });
}

int halolink_layout_copy(const halolink_layout* original, halolink_layout** layout) {
  return CREATED(layout, ARG(original));
}

void halolink_layout_destroy(halolink_layout* layout) { delete layout; }

int halolink_layout_size(const halolink_layout* layout, size_t* size) {
  return GUARDED(ARG(size) = ARG(layout).value.size());
}

int halolink_layout_size_of(const halolink_layout* layout, int64_t box, size_t* size) {
  return GUARDED(ARG(size) = box == HALOLINK_ONLY_BOX ? ARG(layout).value.size()
                                                      : ARG(layout).value.size(box));
}

int halolink_layout_set_components(halolink_layout* layout, int64_t count, int order) {
  return GUARDED(
      layout->value = ARG(layout).value.with_components(
          count, checked_enum_of(call, order, Components::planar, "halolink_components")));
}

int halolink_layout_set_allocated(halolink_layout* layout, int axes, const int64_t* extents) {
  return GUARDED(layout->value =
                     ARG(layout).value.with_allocated(per_axis(call, axes, extents, "extents")));
}

int halolink_layout_set_first_owned(halolink_layout* layout, int axes, const int64_t* indices) {
  return GUARDED(layout->value =
                     ARG(layout).value.with_first_owned(per_axis(call, axes, indices, "indices")));
}

int halolink_layout_set_last_axis_fastest(halolink_layout* layout) {
  return GUARDED(layout->value = ARG(layout).value.last_axis_fastest());
}

int halolink_layout_set_pitch(halolink_layout* layout, int64_t bytes) {
  return GUARDED(layout->value = ARG(layout).value.with_pitch(bytes));
}

int halolink_layout_set_strides(halolink_layout* layout, int axes, const int64_t* strides,
                                int64_t component_stride) {
  return GUARDED(layout->value = ARG(layout).value.with_strides(
                     per_axis(call, axes, strides, "strides"), component_stride));
}

int halolink_layout_set_shape(halolink_layout* layout, int count, const int64_t* extents,
                              const int64_t* strides) {
  return GUARDED(layout->value =
                     ARG(layout).value.with_shape(per_axis(call, count, extents, "extents"),
                                                  per_axis(call, count, strides, "strides")));
}

int halolink_layout_set_depth(halolink_layout* layout, halolink_ghosts depth) {
  return GUARDED(layout->value = ARG(layout).value.with_depth(ghosts_of(depth)));
}

int halolink_layout_set_faces_only(halolink_layout* layout) {
  return GUARDED(layout->value = ARG(layout).value.faces_only());
}

int halolink_layout_set_components_where(halolink_layout* layout,
                                         int (*wanted)(int component, const int* direction,
                                                       void* context),
                                         void* context) {
  return guarded(__func__, [&](const Call& call) {
    layout->value =
        ARG(layout).value.with_components_where([&](int component, const Direction& direction) {
          return ARG(wanted)(component, direction.data(), context) != 0;
        });
  });
}

int halolink_layout_set_on_nodes(halolink_layout* layout, int axes, const int* flags, int shared) {
  return GUARDED(layout->value = ARG(layout).value.on_nodes(
                     flags_per_axis(call, axes, flags, "flags"),
                     checked_enum_of(call, shared, SharedPlanes::sum, "halolink_shared_planes")));
}

int halolink_layout_set_carrying_wall_ghosts(halolink_layout* layout) {
  return GUARDED(layout->value = ARG(layout).value.carrying_wall_ghosts());
}

int halolink_layout_set_wall(halolink_layout* layout, int axis, int side, const halolink_wall* wall,
                             int component) {
  return guarded(__func__, [&](const Call& call) {
    constexpr int zero = 0;
    const auto& [given_kind, value, given_type, shift] = ARG(wall);
    const auto kind = checked_enum_of(call, given_kind, Wall::Kind::constant, "halolink_wall_kind");
    if (value != nullptr && kind != Wall::Kind::odd && kind != Wall::Kind::constant) {
      call.refuse("a mirror or an edge takes no value.");
    }
    const halolink_type type = given_type != 0 ? given_type : ARG(layout).type;
    const Wall rule = value == nullptr ? Untyped::wall(kind, Element::of<int>(), &zero)
                                       : Untyped::wall(kind, element_of(call, type), value);
    layout->value = ARG(layout).value.with_wall(
        axis, checked_enum_of(call, side, Side::both, "halolink_side"), rule.shifted(shift),
        component == HALOLINK_ALL_COMPONENTS ? std::nullopt : std::optional(component));
  });
}
