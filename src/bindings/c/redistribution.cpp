#include "bindings/c/plans.hpp"

using namespace halolink;
using namespace halolink::c;

namespace {

void store_array(const Call& call, const FieldArrays& side, std::size_t box, halolink_type* type,
                 std::size_t* size) {
  if (box >= side.sizes.size()) call.refuse("this rank has only ", side.sizes.size(), " boxes.");
  std::tie(ARG(type), ARG(size)) = std::pair(side.type, side.sizes[box]);
}

}  // namespace

int halolink_redistribution_create(const halolink_grid* from_grid,
                                   const halolink_layout* from_layout, const halolink_grid* to_grid,
                                   const halolink_layout* to_layout, int memory,
                                   halolink_redistribution** plan) {
  return guarded_create(__func__, plan, [&](const Call& call) {
    return halolink_redistribution{
        Redistribution(ARG(from_grid).value, ARG(from_layout).value, ARG(to_grid).value,
                       ARG(to_layout).value,
                       checked_enum_of(call, memory, Memory::host, "halolink_memory")),
        arrays_for(*from_layout, from_grid->value.boxes().size()),
        arrays_for(*to_layout, to_grid->value.boxes().size())};
  });
}

void halolink_redistribution_destroy(halolink_redistribution* plan) { delete plan; }

int halolink_redistribution_copy(halolink_redistribution* plan, const void* const* source,
                                 size_t source_count, void* const* target, size_t target_count,
                                 halolink_stream stream) {
  return GUARDED(ARG(plan).value.copy(arrays_of(call, source, source_count),
                                      arrays_of(call, target, target_count), stream));
}

int halolink_redistribution_source(const halolink_redistribution* plan, size_t box,
                                   halolink_type* type, size_t* size) {
  return GUARDED(store_array(call, ARG(plan).source, box, type, size));
}

int halolink_redistribution_target(const halolink_redistribution* plan, size_t box,
                                   halolink_type* type, size_t* size) {
  return GUARDED(store_array(call, ARG(plan).target, box, type, size));
}

int halolink_redistribution_capturable(const halolink_redistribution* plan, int* capturable) {
  return GUARDED(ARG(capturable) = ARG(plan).value.capturable() ? 1 : 0);
}

int halolink_redistribution_peers(const halolink_redistribution* plan,
                                  const halolink_halo_peer** peers, size_t* count) {
  return GUARDED(store_peers(call, ARG(plan).value, peers, count));
}

int halolink_redistribution_memory_use(const halolink_redistribution* plan,
                                       halolink_memory_use* use) {
  return GUARDED(ARG(use) = memory_use_of(ARG(plan).value.memory_use()));
}
