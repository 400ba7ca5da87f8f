#include "halo/agreement.hpp"

#include "core/numbers.hpp"
#include "halo/states.hpp"

#include <array>

namespace halolink::halo {
namespace {

const char* kind_of(const Domain& domain) { return domain.is_grid() ? "grid" : "map"; }

}  // namespace

void require_memory(const char* caller, const Domain& domain, Memory memory) {
  if (memory != Memory::device || domain.context()->device() != nullptr) return;
  fail(caller, ": the option `memory` is `device`, but the communicator has no GPU. ",
       "Use `automatic` to run on host arrays.");
}

Field field_of(const char* caller, const std::string& name,
               const std::shared_ptr<const Domain>& domain, const Layout& layout) {
  const detail::LayoutState& state = detail::live(detail::Access::state(layout), "Layout");
  if (state.domain != domain) {
    fail(caller, ": the layout of ", name, " is of another grid or map. Make it from this ",
         kind_of(*domain), ".");
  }
  try {
    return detail::resolve(state);
  } catch (const Error& error) {
    fail(caller, ": ", name, ": ", cause_of(error));
  }
}

AgreedValue identity_of(const Domain& domain, const std::string& name) {
  return {name + ", by order of making,", concat(kind_of(domain), " ", domain.number())};
}

void add_agreed_elements(const Field& field, const std::string& name,
                         std::vector<AgreedValue>& values) {
  values.push_back({"the element type of " + name, spell(field.element)});
  values.push_back({"the number of components of " + name, concat(field.components)});
}

void add_agreed_nodes(const Field& field, const std::string& name, int axes,
                      std::vector<AgreedValue>& values) {
  constexpr std::array shared{"leave", "from_upper", "from_lower", "sum"};
  values.push_back(
      {"on_nodes of " + name, concat(spell(field.rules.on_nodes, axes), " with ",
                                     shared.at(static_cast<std::size_t>(field.rules.shared)))});
}

void add_agreed_ghosts(const Field& field, const std::string& name, int axes,
                       std::vector<AgreedValue>& values) {
  const auto require = [&](const std::string& what, const auto& value) {
    values.push_back({concat(what, " of ", name), concat(value)});
  };
  const Rules& rules = field.rules;
  for (int axis = 0; axis < axes; ++axis) {
    require(concat("the ghost width below axis ", axis), rules.depth.low[axis]);
    require(concat("the ghost width above axis ", axis), rules.depth.high[axis]);
  }
  add_agreed_nodes(field, name, axes, values);
  require("faces_only", rules.faces_only ? "on" : "off");
  require("carrying_wall_ghosts", rules.carries_wall_ghosts ? "on" : "off");
  require("the list of walls", spell(rules.walls));
  std::uint64_t choice = 0;
  for (const bool wanted : rules.wanted) choice = scramble(choice + (wanted ? 1 : 2));
  require("the choice of components, as a hash,", concat(std::hex, choice));
}

void agree_on_order(const Domain& domain, Fields& fields) {
  const Group& group = domain.context()->all();
  const int first = group.first_rank_with(!domain.owns_nothing()) % group.size();
  std::vector<int> orders;
  for (const Field& field : fields)
    orders.insert(orders.end(), field.order.begin(), field.order.end());
  orders = group.broadcast(orders, first);
  auto next = orders.begin();
  for (Field& field : fields)
    for (int& dimension : field.order) dimension = *next++;
}

}  // namespace halolink::halo
