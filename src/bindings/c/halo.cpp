#include "bindings/c/plans.hpp"

#include <string>
#include <tuple>
#include <vector>

using namespace halolink;
using namespace halolink::c;

namespace {

std::size_t count_boxes(const Grid& grid) { return grid.boxes().size(); }
std::size_t count_boxes(const IndexMap& /*map*/) { return 1; }

template <class Domain>
halolink_halo plan_for(const Call& call, const Domain& domain, halolink_layout* const* fields,
                       std::size_t count, const halolink_halo_options* options) {
  const halolink_halo_options set = read_sized_struct(call, options);
  HaloOptions chosen;
  if (set.memory != 0)
    chosen.memory = checked_enum_of(call, set.memory, Memory::host, "halolink_memory");
  chosen.tune = flag_of(call, set.tune);
  std::vector<Layout> layouts;
  layouts.reserve(count);
  for (std::size_t i = 0; i < count; ++i) {
    layouts.push_back(call(call.list(fields, count, "fields")[i], "a layout").value);
  }
  halolink_halo halo{Halo(domain, layouts, chosen), {}};
  for (std::size_t i = 0; i < count; ++i) {
    halo.fields.push_back(arrays_for(*fields[i], count_boxes(domain)));
  }
  return halo;
}

}  // namespace

int halolink_halo_create(const halolink_grid* grid, halolink_layout* const* fields, size_t count,
                         const halolink_halo_options* options, halolink_halo** halo) {
  return CREATED(halo, plan_for(call, ARG(grid).value, fields, count, options));
}

int halolink_halo_create_for_map(const halolink_index_map* map, halolink_layout* const* fields,
                                 size_t count, const halolink_halo_options* options,
                                 halolink_halo** halo) {
  return CREATED(halo, plan_for(call, ARG(map).value, fields, count, options));
}

int halolink_halo_subset(const halolink_halo* halo, const int* fields, size_t count,
                         const halolink_ghosts* depth, halolink_halo** subset) {
  return guarded_create(__func__, subset, [&](const Call& call) {
    const halolink_halo& whole = ARG(halo);
    const std::vector<int> indices(call.list(fields, count, "fields"), fields + count);
    halolink_halo part{depth == nullptr ? whole.value.subset(indices)
                                        : whole.value.subset(indices, ghosts_of(*depth)),
                       {}};
    for (const int index : indices) part.fields.push_back(whole.fields[index]);
    return part;
  });
}

void halolink_halo_destroy(halolink_halo* halo) { delete halo; }

int halolink_halo_exchange(halolink_halo* halo, void* const* arrays, size_t count,
                           halolink_stream stream) {
  return GUARDED(ARG(halo).value.exchange(arrays_of(call, arrays, count), stream));
}

int halolink_halo_start(halolink_halo* halo, void* const* arrays, size_t count,
                        halolink_stream stream) {
  return GUARDED(ARG(halo).value.start(arrays_of(call, arrays, count), stream));
}

int halolink_halo_finish(halolink_halo* halo) { return GUARDED(ARG(halo).value.finish()); }

int halolink_halo_finish_on(halolink_halo* halo, halolink_stream stream) {
  return GUARDED(ARG(halo).value.finish(stream));
}

int halolink_halo_accumulate(halolink_halo* halo, void* const* arrays, size_t count, int op,
                             halolink_stream stream) {
  return GUARDED(ARG(halo).value.accumulate(
      arrays_of(call, arrays, count), checked_enum_of(call, op, Op::max, "halolink_op"), stream));
}

int halolink_halo_attach(halolink_halo* halo, void* const* arrays, size_t count) {
  return GUARDED(ARG(halo).value.attach(arrays_of(call, arrays, count)));
}

int halolink_halo_detach(halolink_halo* halo, void* const* arrays, size_t count) {
  return GUARDED(ARG(halo).value.detach(arrays_of(call, arrays, count)));
}

int halolink_halo_self_check(halolink_halo* halo) { return GUARDED(ARG(halo).value.self_check()); }

int halolink_halo_field(const halolink_halo* halo, size_t index, halolink_type* type,
                        size_t* size) {
  return guarded(__func__, [&](const Call& call) {
    const std::vector<FieldArrays>& fields = ARG(halo).fields;
    const std::size_t boxes = fields.empty() ? 0 : fields.front().sizes.size();
    if (index >= fields.size() * boxes) {
      call.refuse("the plan takes only ", fields.size() * boxes, " arrays.");
    }
    const FieldArrays& field = fields[index / boxes];
    std::tie(ARG(type), ARG(size)) = std::pair(field.type, field.sizes[index % boxes]);
  });
}

int halolink_halo_capturable(const halolink_halo* halo, int* capturable) {
  return GUARDED(ARG(capturable) = ARG(halo).value.capturable() ? 1 : 0);
}

int halolink_halo_peers(const halolink_halo* halo, const halolink_halo_peer** peers,
                        size_t* count) {
  return GUARDED(store_peers(call, ARG(halo).value, peers, count));
}

int halolink_halo_memory_use(const halolink_halo* halo, halolink_memory_use* use) {
  return GUARDED(ARG(use) = memory_use_of(ARG(halo).value.memory_use()));
}

int halolink_halo_describe(const halolink_halo* halo, const char** text) {
  return guarded(__func__, [&](const Call& call) {
    thread_local std::string kept;
    kept = ARG(halo).value.describe();
    ARG(text) = kept.c_str();
  });
}
