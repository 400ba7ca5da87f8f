#include "core/group.hpp"
#include "halo/agreement.hpp"
#include "halo/exchanger.hpp"
#include "halo/plan_states.hpp"
#include "halo/states.hpp"

#include <halolink/halo.hpp>

#include <utility>

namespace halolink {

namespace {

using detail::Access;
using detail::HaloState;
using halo::Fields;

std::unique_ptr<HaloState> make_state(const std::shared_ptr<const halo::Domain>& domain,
                                      const std::vector<Layout>& layouts,
                                      const HaloOptions& options) {
  const Group& group = domain->context()->all();
  Fields fields;
  std::vector<AgreedValue> values{
      halo::identity_of(*domain, domain->is_grid() ? "the grid" : "the map"),
      {"the number of fields", concat(layouts.size())}};
  group.together([&] {
    if (layouts.empty() || layouts.size() > device::max_fields) {
      fail("Halo: ", layouts.size(), " fields were given. Give 1 to ", device::max_fields, ".");
    }
    halo::require_memory("Halo", *domain, options.memory);
    for (std::size_t index = 0; index < layouts.size(); ++index) {
      const std::string name = concat("field ", index);
      fields.push_back(halo::field_of("Halo", name, domain, layouts[index]));
      halo::add_agreed_elements(fields.back(), name, values);
      if (domain->is_grid()) halo::add_agreed_ghosts(fields.back(), name, domain->axes(), values);
    }
  });
  require_agreement(group, "Halo", values, "Every rank must describe the same fields.");
  halo::agree_on_order(*domain, fields);
  const halo::Tuning tuning = group.any(options.tune.value_or(group.settings().tune))
                                  ? halo::tune(domain, fields, options.memory)
                                  : halo::Tuning{};
  const auto exchanger =
      halo::Exchanger::share(domain, std::move(fields), options.memory, tuning.config);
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
