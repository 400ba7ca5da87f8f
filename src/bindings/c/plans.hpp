#pragma once

// What the calls of halos and of redistributions have in common.

#include "bindings/c/handles.hpp"
#include "bindings/c/values.hpp"

#include <tuple>
#include <vector>

namespace halolink::c {

/// Call it once the plan is built, since that reports a bad layout on all ranks together.
inline FieldArrays arrays_for(const halolink_layout& layout, std::size_t boxes) {
  FieldArrays field{layout.type, std::vector<std::size_t>(boxes)};
  for (std::size_t box = 0; box < boxes; ++box) field.sizes[box] = layout.value.size(box);
  return field;
}

/// Valid until the thread's next call for such pointers. It is kept, so that no call allocates.
template <class Pointer>
const std::vector<Pointer>& arrays_of(const Call& call, const Pointer* arrays, std::size_t count) {
  thread_local std::vector<Pointer> kept;
  kept.assign(call.list(arrays, count, "arrays"), arrays + count);
  return kept;
}

template <class Plan>
void store_peers(const Call& call, const Plan& plan, const halolink_halo_peer** peers,
                 std::size_t* count) {
  thread_local std::vector<halolink_halo_peer> kept;
  kept.clear();
  for (const HaloPeer& peer : plan.peers()) {
    kept.push_back({peer.rank, number_of(peer.route), peer.send_bytes, peer.receive_bytes});
  }
  std::tie(ARG(peers), ARG(count)) = std::pair(kept.data(), kept.size());
}

}  // namespace halolink::c
