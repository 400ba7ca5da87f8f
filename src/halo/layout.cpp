// The calls that describe a layout. `resolve.cpp` works out what they add up to.

#include "core/numbers.hpp"
#include "halo/states.hpp"

#include <halolink/layout.hpp>

#include <algorithm>
#include <tuple>
#include <utility>

namespace halolink {
namespace {

using detail::LayoutState;
using State = std::shared_ptr<const LayoutState>;

constexpr std::int64_t most_components = std::int64_t{1} << 24;

template <class Change>
Layout changed(const State& state, Change change) {
  auto copy = std::make_shared<LayoutState>(detail::live(state, "Layout"));
  change(*copy);
  return detail::Access::make<Layout>(std::move(copy));
}

template <class Change>
Layout with_rule(const char* caller, const State& state, Change change) {
  return changed(state, [&](LayoutState& layout) {
    if (!layout.domain->is_grid()) {
      fail(caller, ": this is a layout of an IndexMap, whose lists say what travels. ",
           "Use it on a Grid's.");
    }
    change(layout);
  });
}

std::int64_t at_least(const char* caller, std::int64_t least, std::int64_t value) {
  if (value < least) fail(caller, ": ", value, " was given. Use ", least, " or more.");
  return value;
}

Point one_an_axis(const char* caller, const LayoutState& layout, const Integers& list,
                  std::int64_t least) {
  const int axes = layout.domain->axes();
  if (list.values().size() != static_cast<std::size_t>(axes)) {
    fail(caller, ": ", list.values().size(), " numbers were given for ", axes,
         " axes. Give one an axis.");
  }
  Point point{};
  for (int axis = 0; axis < axes; ++axis)
    point[axis] = at_least(caller, least, list.values()[axis]);
  return point;
}

std::size_t size_of(const State& state, std::optional<Integer> named) {
  const LayoutState& layout = detail::live(state, "Layout");
  const std::optional<std::size_t> box = layout.domain->choose_box("Layout::size", named);
  if (!box) return 0;
  const halo::Field field = detail::resolve(layout, {layout.domain->boxes()[*box]});
  return divide_up(static_cast<std::size_t>(field.arrays.front().bytes), field.element.size);
}

}  // namespace

Layout detail::dense_layout(std::shared_ptr<const halo::Domain> domain, Element element,
                            const halo::Widths& ghosts) {
  auto layout = std::make_shared<LayoutState>();
  layout->domain = std::move(domain);
  layout->element = element;
  layout->ghosts = ghosts;
  layout->rules.depth = ghosts;
  resolve(*layout);  // A size that overflows is reported where it was given.
  return Access::make<Layout>(std::move(layout));
}

std::size_t Layout::size() const { return size_of(state_, std::nullopt); }

std::size_t Layout::size(Integer box) const { return size_of(state_, box); }

Layout Layout::with_components(Integer count, Components order) const {
  return changed(state_, [&](LayoutState& layout) {
    if (count.value < 1 || count.value > most_components) {
      fail("with_components: the count is ", count.value, ". Use 1 to 2^24.");
    }
    if (!layout.rules.wanted.empty() && count.value != layout.components) {
      fail("with_components: components have already been chosen from ", layout.components,
           ". Call this before with_components_where.");
    }
    layout.components = count.value;
    layout.component_order = order;
  });
}

Layout Layout::with_allocated(const Integers& extents) const {
  return changed(state_, [&](LayoutState& layout) {
    layout.allocated = one_an_axis("with_allocated", layout, extents, 0);
    layout.is_shape = false;
  });
}

Layout Layout::with_first_owned(const Integers& indices) const {
  return changed(state_, [&](LayoutState& layout) {
    layout.first_owned = one_an_axis("with_first_owned", layout, indices, 0);
  });
}

Layout Layout::last_axis_fastest() const {
  return changed(state_, [](LayoutState& layout) { layout.last_axis_fastest = true; });
}

Layout Layout::with_pitch(Integer bytes) const {
  return changed(
      state_, [&](LayoutState& layout) { layout.pitch = at_least("with_pitch", 0, bytes.value); });
}

Layout Layout::with_strides(const Integers& strides, Integer component_stride) const {
  return changed(state_, [&](LayoutState& layout) {
    const Point along = one_an_axis("with_strides", layout, strides, 0);
    layout.strides = {along[0], along[1], along[2], along[3],
                      at_least("with_strides", 0, component_stride.value)};
  });
}

Layout Layout::with_shape(const Integers& extents, const Integers& strides) const {
  const auto axes = static_cast<std::size_t>(detail::live(state_, "Layout").domain->axes());
  std::vector<std::int64_t> lengths = extents.values();
  std::vector<std::int64_t> steps = strides.values();
  if (lengths.size() != steps.size() || (lengths.size() != axes && lengths.size() != axes + 1)) {
    fail("with_shape: the array has ", lengths.size(), " extents and ", steps.size(),
         " strides. Give one for each of the ", axes, " axes, and one more if it has components.");
  }
  const std::int64_t components = lengths.size() > axes ? lengths.back() : 1;
  const std::int64_t component_stride = lengths.size() > axes ? steps.back() : 1;
  lengths.resize(axes);
  steps.resize(axes);
  const Layout shaped = with_components(components, Components::interleaved)
                            .with_allocated(lengths)
                            .with_strides(steps, component_stride);
  return changed(shaped.state_, [](LayoutState& layout) { layout.is_shape = true; });
}

Layout Layout::with_depth(const Ghosts& depth) const {
  return with_rule("with_depth", state_, [&](LayoutState& layout) {
    const halo::Widths widths = detail::widths_of(depth, layout.domain->axes());
    for (const auto side : {&halo::Widths::low, &halo::Widths::high}) {
      for (int axis = 0; axis < max_axes; ++axis) {
        if ((widths.*side)[axis] > (layout.ghosts.*side)[axis]) {
          fail("with_depth: the depth is ", (widths.*side)[axis], " on axis ", axis, ", but only ",
               (layout.ghosts.*side)[axis],
               " ghosts are allocated there. Give both the array and its layout wider ghosts.");
        }
      }
    }
    layout.rules.depth = widths;
  });
}

Layout Layout::faces_only() const {
  return with_rule("faces_only", state_,
                   [](LayoutState& layout) { layout.rules.faces_only = true; });
}

Layout Layout::with_components_where(
    const std::function<bool(int, const Direction&)>& wanted) const {
  return with_rule("with_components_where", state_, [&](LayoutState& layout) {
    if (!wanted) fail("with_components_where: the function is empty. Pass one.");
    const Box all = halo::directions(layout.domain->axes());
    layout.rules.wanted.clear();
    for (std::int64_t index = 0; index < all.volume(); ++index) {
      const Point offset = halo::point_at(all, index);
      Direction direction{};
      std::copy(offset.begin(), offset.end(), direction.begin());
      for (int component = 0; component < layout.components; ++component) {
        // Shared planes are no ghosts, and travel whole.
        layout.rules.wanted.push_back(offset == Point{} || wanted(component, direction));
      }
    }
  });
}

Layout Layout::on_nodes(const Integers& axes, SharedPlanes shared) const {
  return with_rule("on_nodes", state_, [&](LayoutState& layout) {
    layout.rules.on_nodes = one_an_axis("on_nodes", layout, axes, 0);
    for (const std::int64_t flag : layout.rules.on_nodes) {
      if (flag > 1) fail("on_nodes: ", flag, " was given. Give true or false for each axis.");
    }
    if (shared == SharedPlanes::sum && !can_fold(layout.element, Op::sum)) {
      fail("on_nodes: ", halo::spell(layout.element),
           " cannot be summed. If all its members have one number type, describe it as components "
           "of that type. Otherwise keep each type in an array of its own.");
    }
    layout.rules.shared = shared;
  });
}

Layout Layout::carrying_wall_ghosts() const {
  return with_rule("carrying_wall_ghosts", state_,
                   [](LayoutState& layout) { layout.rules.carries_wall_ghosts = true; });
}

// All that depends on the grid or the field is checked in `resolve`, and so fails on all ranks.
Layout Layout::with_wall(int axis, Side side, const Wall& wall,
                         std::optional<int> component) const {
  return with_rule("with_wall", state_, [&](LayoutState& layout) {
    if (axis < 0 || axis >= layout.domain->axes()) {
      fail("with_wall: there is no axis ", axis, ". Use 0 to ", layout.domain->axes() - 1, ".");
    }
    const auto& given = detail::Access::state(wall);
    std::vector<halo::WallRule>& rules = layout.rules.walls;
    for (const bool is_high : {false, true}) {
      if (side == (is_high ? Side::low : Side::high)) continue;
      const auto is_replaced = [&](const halo::WallRule& rule) {
        return rule.axis == axis && rule.is_high == is_high &&
               (!component || rule.component == component);
      };
      rules.erase(std::remove_if(rules.begin(), rules.end(), is_replaced), rules.end());
      rules.push_back(
          {axis, is_high, component, given.kind, given.shift, given.element, given.value});
    }
    // Ranks may name the walls in any order.
    std::stable_sort(rules.begin(), rules.end(), [](const auto& a, const auto& b) {
      return std::tie(a.axis, a.is_high, a.component) < std::tie(b.axis, b.is_high, b.component);
    });
  });
}

}  // namespace halolink
