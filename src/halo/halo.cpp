#include "core/group.hpp"
#include "halo/exchanger.hpp"
#include "halo/states.hpp"

#include <halolink/halo.hpp>

#include <utility>

namespace halolink {

struct detail::HaloState {
  std::shared_ptr<halo::Exchanger> exchanger;
  std::shared_ptr<halo::Subset> part;
  std::string tuning_report;
};

namespace {

using detail::Access;
using detail::HaloState;
using halo::Field;
using halo::Fields;

/// What all ranks must say alike of one field.
void add_agreed_values(const Field& field, std::size_t index, const halo::Domain& domain,
                       std::vector<AgreedValue>& values) {
  const auto require = [&](const std::string& what, const auto& value) {
    values.push_back({concat(what, " of field ", index), concat(value)});
  };
  require("the element type", halo::spell(field.element));
  require("the number of components", field.components);
  if (!domain.is_grid()) return;
  const halo::Rules& rules = field.rules;
  for (int axis = 0; axis < domain.axes(); ++axis) {
    require(concat("the ghost width below axis ", axis), rules.depth.low[axis]);
    require(concat("the ghost width above axis ", axis), rules.depth.high[axis]);
  }
  constexpr std::array shared{"leave", "from_upper", "from_lower", "sum"};
  require("on_nodes", concat(halo::spell(rules.on_nodes, domain.axes()), " with ",
                             shared.at(static_cast<std::size_t>(rules.shared))));
  require("faces_only", rules.faces_only ? "on" : "off");
  require("carrying_wall_ghosts", rules.carries_wall_ghosts ? "on" : "off");
  std::uint64_t choice = 0;
  for (const bool wanted : rules.wanted) choice = scramble(choice + (wanted ? 1 : 2));
  require("the choice of components, as a hash,", concat(std::hex, choice));
}

/// Collective. Messages take their order of dimensions from the first rank that owns anything.
void agree_on_order(const halo::Domain& domain, Fields& fields) {
  const Group& group = domain.context()->all();
  const int first = group.first_rank_with(!domain.owned().empty()) % group.size();
  std::vector<int> orders;
  for (const Field& field : fields)
    orders.insert(orders.end(), field.order.begin(), field.order.end());
  orders = group.broadcast(orders, first);
  auto next = orders.begin();
  for (Field& field : fields)
    for (int& dimension : field.order) dimension = *next++;
}

std::unique_ptr<HaloState> make_state(const std::shared_ptr<const halo::Domain>& domain,
                                      const std::vector<Layout>& layouts,
                                      const HaloOptions& options) {
  const Group& group = domain->context()->all();
  const char* kind = domain->is_grid() ? "grid" : "map";
  Fields fields;
  std::vector<AgreedValue> values{
      {concat("the ", kind, ", by order of making,"), concat(kind, " ", domain->number())},
      {"the number of fields", concat(layouts.size())}};
  group.together([&] {
    if (layouts.empty() || layouts.size() > device::max_fields) {
      fail("Halo: ", layouts.size(), " fields were given. Give 1 to ", device::max_fields, ".");
    }
    if (options.memory == Memory::device && domain->context()->device() == nullptr) {
      fail("Halo: the option `memory` is `device`, but the communicator has no GPU. ",
           "Use `automatic` to run on host arrays.");
    }
    for (std::size_t index = 0; index < layouts.size(); ++index) {
      const detail::LayoutState& layout = detail::live(Access::state(layouts[index]), "Layout");
      if (layout.domain != domain) {
        fail("Halo: the layout of field ", index, " is of another grid or map. Make it from this ",
             kind, ".");
      }
      try {
        fields.push_back(detail::resolve(layout));
      } catch (const Error& error) {
        fail("Halo: field ", index, ": ", cause_of(error));
      }
      add_agreed_values(fields.back(), index, *domain, values);
    }
  });
  require_agreement(group, "Halo", values, "Every rank must describe the same fields.");
  agree_on_order(*domain, fields);
  const halo::Tuning tuning = group.any(options.tune.value_or(group.settings().tune))
                                  ? halo::tune(domain, fields, options.memory)
                                  : halo::Tuning{};
  const std::shared_ptr<halo::Exchanger> exchanger(
      new halo::Exchanger(domain, std::move(fields), options.memory, tuning.config),
      [](halo::Exchanger* dropped) { plan::Collective::destroy_owner(dropped, dropped->plan()); });
  return std::make_unique<HaloState>(HaloState{exchanger, exchanger->whole(), tuning.report});
}

template <class Object>
std::unique_ptr<HaloState> set_up(const Object& object, const char* type,
                                  const std::vector<Layout>& layouts, const HaloOptions& options) {
  return detail::live(Access::state(object), type).context()->set_up("Halo", [&] {
    return make_state(Access::state(object), layouts, options);
  });
}

Halo subset_of(const HaloState& parent, const Integers& fields,
               const std::optional<halo::Widths>& depth) {
  return Access::make<Halo>(std::make_unique<HaloState>(
      HaloState{parent.exchanger, parent.exchanger->subset(*parent.part, fields, depth), {}}));
}

}  // namespace

Halo::Halo(const Grid& grid, const std::vector<Layout>& fields, const HaloOptions& options)
    : state_(set_up(grid, "Grid", fields, options)) {}

Halo::Halo(const IndexMap& map, const std::vector<Layout>& fields, const HaloOptions& options)
    : state_(set_up(map, "IndexMap", fields, options)) {}

Halo::Halo() = default;
Halo::~Halo() = default;
Halo::Halo(Halo&& other) noexcept = default;
Halo& Halo::operator=(Halo&& other) noexcept = default;

void Halo::exchange(const Arrays& arrays, Stream stream) {
  const HaloState& state = detail::live(state_, "Halo");
  state.exchanger->exchange(*state.part, arrays, stream);
}

void Halo::start(const Arrays& arrays, Stream stream) {
  const HaloState& state = detail::live(state_, "Halo");
  state.exchanger->start(state.part, arrays, stream);
}

void Halo::finish() { detail::live(state_, "Halo").exchanger->finish(std::nullopt); }

void Halo::finish(Stream stream) { detail::live(state_, "Halo").exchanger->finish(stream); }

void Halo::attach(const Arrays& arrays) {
  const HaloState& state = detail::live(state_, "Halo");
  state.exchanger->attach(*state.part, arrays);
}

void Halo::detach(const Arrays& arrays) {
  const HaloState& state = detail::live(state_, "Halo");
  state.exchanger->detach(*state.part, arrays);
}

void Halo::accumulate(const Arrays& arrays, Op op, Stream stream) {
  const HaloState& state = detail::live(state_, "Halo");
  state.exchanger->accumulate(*state.part, arrays, op, stream);
}

Halo Halo::subset(const Integers& fields) const {
  return subset_of(detail::live(state_, "Halo"), fields, std::nullopt);
}

Halo Halo::subset(const Integers& fields, const Ghosts& depth) const {
  const HaloState& halo = detail::live(state_, "Halo");
  const halo::Domain& domain = halo.exchanger->domain();
  if (!domain.is_grid()) fail("subset: an IndexMap's ghosts have no depth. Give only the fields.");
  return subset_of(halo, fields, detail::widths_of(depth, domain.axes()));
}

bool Halo::capturable() const {
  return detail::live(state_, "Halo").exchanger->plan().capture_obstacle().empty();
}

std::vector<HaloPeer> Halo::peers() const {
  const HaloState& state = detail::live(state_, "Halo");
  return halo::peers_of(*state.exchanger, *state.part);
}

MemoryUse Halo::memory_use() const {
  return detail::live(state_, "Halo").exchanger->plan().memory_use();
}

std::string Halo::describe() const {
  const HaloState& state = detail::live(state_, "Halo");
  return halo::describe(*state.exchanger, *state.part) + state.tuning_report;
}

void Halo::self_check() {
  const HaloState& state = detail::live(state_, "Halo");
  state.exchanger->domain().context()->set_up(
      concat("self_check of ", state.exchanger->plan().name()),
      [&] { halo::self_check(*state.exchanger, *state.part); });
}

}  // namespace halolink
