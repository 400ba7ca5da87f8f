#include "halo/agreement.hpp"
#include "halo/exchanger.hpp"
#include "halo/grid_pattern.hpp"
#include "halo/plan_states.hpp"
#include "halo/states.hpp"

#include <halolink/redistribution.hpp>

#include <algorithm>
#include <array>
#include <utility>

namespace halolink {

namespace {

using detail::RedistributionState;

constexpr std::array side_names{"the source", "the target"};

void require_one_grid(const detail::GridState& from, const detail::GridState& to) {
  if (from.context() != to.context()) {
    fail("Redistribution: the grids are of different Communicators. Build both on one.");
  }
  const auto cells = [](const detail::GridState& grid) {
    return halo::spell(grid.decomposition.cells, grid.axes());
  };
  if (cells(from) != cells(to)) {
    fail("Redistribution: the grids have different sizes: the source has ", cells(from),
         " cells, and the target ", cells(to), ". Give two splits of the same cells.");
  }
}

void require_one_field(const halo::Field& source, const halo::Field& target, int axes) {
  const auto require = [](const char* what, const auto& of_source, const auto& of_target) {
    if (of_source == of_target) return;
    fail("Redistribution: ", what, " is ", of_source, " in the source, but ", of_target,
         " in the target. The layouts must be of the same values.");
  };
  require("the element type", spell(source.element), spell(target.element));
  require("the number of components", source.components, target.components);
  require("on_nodes", halo::spell(source.rules.on_nodes, axes),
          halo::spell(target.rules.on_nodes, axes));
}

template <class List, class Read>
void take_side(RedistributionState& state, std::size_t side, const List& list, Read read) {
  const std::vector<halo::ArrayLayout>& layouts = state.exchanger->whole()->fields[side].arrays;
  const bool owns_nothing = std::none_of(layouts.begin(), layouts.end(),
                                         [](const auto& layout) { return layout.is_used; });
  if (list.size() != layouts.size() && (!owns_nothing || list.size() > 1)) {
    fail("copy: ", list.size(), " arrays were given for ", side_names.at(side),
         ", of which this rank has ", layouts.size(), " boxes. Pass one array a box.");
  }
  for (std::size_t box = 0; box < layouts.size(); ++box) {
    const Array& array = state.arrays.emplace_back(box < list.size() ? read(list[box]) : nullptr);
    const auto first = reinterpret_cast<std::uintptr_t>(array.data);
    if (layouts[box].is_used && first != 0) {
      state.ranges.push_back({first, first + layouts[box].bytes_in_use, side});
    }
  }
}

void require_separate(std::vector<RedistributionState::Range>& ranges) {
  std::sort(ranges.begin(), ranges.end(),
            [](const auto& a, const auto& b) { return a.first < b.first; });
  std::array<std::uintptr_t, 2> end_of_side{};
  for (const auto& [first, end, side] : ranges) {
    if (first < end_of_side.at(1 - side)) {
      fail("copy: the source and the target overlap in memory. Pass separate arrays, each as long ",
           "as its layout.");
    }
    end_of_side.at(side) = std::max(end_of_side.at(side), end);
  }
}

}  // namespace

Redistribution::Redistribution(const Grid& from_grid, const Layout& from_layout,
                               const Grid& to_grid, const Layout& to_layout, Memory memory) {
  constexpr const char* caller = "Redistribution";
  const auto& from = detail::Access::state(from_grid);
  const auto& to = detail::Access::state(to_grid);
  CommContext& context = *detail::live(from, "Grid").context();
  context.set_up(caller, [&] {
    halo::Fields fields;
    std::vector<AgreedValue> values;
    context.all().together([&] {
      require_one_grid(*from, detail::live(to, "Grid"));
      halo::require_memory(caller, *from, memory);
      fields = {halo::field_of(caller, side_names[0], from, from_layout),
                halo::field_of(caller, side_names[1], to, to_layout)};
      require_one_field(fields[0], fields[1], from->axes());
      values = {halo::identity_of(*from, "the grid of the source"),
                halo::identity_of(*to, "the grid of the target")};
      halo::add_agreed_elements(fields[0], side_names[0], values);
      halo::add_agreed_nodes(fields[0], side_names[0], from->axes(), values);
    });
    require_agreement(context.all(), caller, values, "Every rank must describe the same copy.");
    // Messages are in the source's order, so a peer is written in long rows, and transposes them.
    halo::agree_on_order(*from, fields);
    fields[1].order = fields[0].order;
    plan::PlanConfig config;
    config.is_redistribution = true;
    const auto make_pattern = [&](const halo::Fields& both) {
      return halo::grid_redistribution(from->decomposition, both[0], to->decomposition, both[1],
                                       from->rank());
    };
    state_ = std::make_unique<RedistributionState>(RedistributionState{
        halo::Exchanger::share(from, std::move(fields), memory, config, make_pattern)});
  });
}

Redistribution::Redistribution() = default;
Redistribution::~Redistribution() = default;
Redistribution::Redistribution(Redistribution&& other) noexcept = default;
Redistribution& Redistribution::operator=(Redistribution&& other) noexcept = default;

void Redistribution::copy(const ConstArrays& source, const Arrays& target, Stream stream) {
  RedistributionState& state = detail::live(state_, "Redistribution");
  state.arrays.clear();
  state.ranges.clear();
  take_side(state, 0, source, [](const ConstArray& item) { return item.array; });
  take_side(state, 1, target, [](const Array& item) { return item; });
  require_separate(state.ranges);
  state.exchanger->copy(state.arrays, stream);
}

bool Redistribution::capturable() const {
  return detail::live(state_, "Redistribution").exchanger->plan().capture_obstacle().empty();
}

std::vector<HaloPeer> Redistribution::peers() const {
  const halo::Exchanger& exchanger = *detail::live(state_, "Redistribution").exchanger;
  return halo::peers_of(exchanger, *exchanger.whole());
}

MemoryUse Redistribution::memory_use() const {
  return detail::live(state_, "Redistribution").exchanger->plan().memory_use();
}

}  // namespace halolink
