#include "plan/attachment.hpp"

#include "core/numbers.hpp"
#include "plan/wait_policy.hpp"

#include <algorithm>
#include <array>

namespace halolink::plan {
namespace {

/// For less than this a rank, the second signal costs more than the buffers do.
constexpr std::size_t least_direct_bytes = 256 * kibibyte;

/// One region of ghosts, as the peer that fills it needs to know it.
struct Target {
  device::IpcHandle allocation;
  std::int64_t offset;  ///< Of the first element, within the allocation.
  std::array<std::int64_t, Region::most_dimensions> stride;
};

struct Exported {
  device::IpcHandle allocation;
  std::int64_t offset;
  /// CUDA maps an allocation to a peer in large pages only if it is a whole number of them.
  bool in_large_pages;
};

/// IPC takes only the start of an allocation from `cudaMalloc`.
std::optional<Exported> export_array(device::Device& device, std::byte* array) {
  const device::PointerInfo info = device::driver().inspect(array);
  if (info.kind != device::MemoryKind::device) return std::nullopt;
  try {
    return Exported{
        device.export_memory(array - info.bytes_before),
        static_cast<std::int64_t>(info.bytes_before),
        (info.bytes_before + info.bytes_left.value_or(0)) % device::large_page_bytes == 0};
  } catch (const Error&) {
    return std::nullopt;
  }
}

/// Through small pages, scattered writes are several times slower than local ones, and between GPUs
/// each is a packet of its own. Short rows are then better packed, sent whole, and scattered by
/// their owner.
bool are_fast_to_write(const std::vector<Region>& regions,
                       const std::vector<std::optional<Exported>>& arrays, bool may_scatter) {
  constexpr std::int64_t long_row_bytes = 256;
  std::int64_t balance = 0;
  for (const Region& region : regions) {
    auto row = static_cast<std::int64_t>(region.element.size);
    for (const auto& [indices, stride] : region.dimensions)
      if (stride == row) row *= indices.count;
    const std::optional<Exported>& array = arrays[region.field];
    const bool is_fast = row >= long_row_bytes || (may_scatter && array && array->in_large_pages);
    balance += is_fast ? region.bytes() : -8 * region.bytes();
  }
  return balance > 0;
}

/// Empty unless all of the regions can be written from outside.
std::vector<Target> targets_of(const std::vector<Region>& regions,
                               const std::vector<std::optional<Exported>>& arrays) {
  std::vector<Target> targets;
  for (const Region& region : regions) {
    const std::optional<Exported>& array = arrays[region.field];
    if (!array || region.folded) return {};
    Target& target =
        targets.emplace_back(Target{array->allocation, array->offset + region.origin, {}});
    for (std::size_t d = 0; d < region.dimensions.size(); ++d) {
      const auto& [indices, stride] = region.dimensions[d];
      if (indices.list) return {};
      target.offset += indices.first * stride;
      target.stride.at(d) = stride;
    }
  }
  return targets;
}

View view_of(const Target& target, std::byte* allocation, const Region& source) {
  View view;
  view.start.buffer = allocation + target.offset;
  for (std::size_t d = 0; d < source.dimensions.size(); ++d) {
    view.dimensions.push_back(
        {{0, source.dimensions[d].indices.count, nullptr}, target.stride.at(d)});
  }
  return view;
}

/// Collective. Every rank with a doorbell must take the extra step, so all decide together.
bool all_can_signal_twice(const CommContext& context, const Links& links, bool on_device) {
  const bool can = links.doorbells(Side::host).empty() ||
                   (on_device && WaitPolicy(context, links).allows_two_waits());
  return !context.all().any(!can);
}

}  // namespace

std::shared_ptr<std::byte> ArrayMapper::open(const DevicePointer& device,
                                             const device::IpcHandle& handle) {
  std::shared_ptr<std::byte> mapping = open_[handle].lock();
  if (mapping == nullptr) open_[handle] = mapping = device::open_memory(device, handle);
  return mapping;
}

std::optional<DirectExchange> ArrayMapper::attach(CommContext& context, const Links& links,
                                                  const Pattern& pattern,
                                                  const std::vector<std::byte*>& arrays,
                                                  bool on_device) {
  const Direct wish = links.config().direct;
  if (wish == Direct::never || !all_can_signal_twice(context, links, on_device))
    return std::nullopt;
  const Group& group = context.all();
  DirectExchange result{messages_of(pattern, group.rank()), {}};

  std::map<int, std::vector<Target>> own_targets;
  std::map<int, std::vector<char>> accepted;
  for (const Link& link : links.all()) {
    own_targets[link.peer] = {};
    accepted[link.peer] = {};
  }
  group.together([&] {
    // A peer must not write what this rank still has to read.
    if (!on_device || pattern.overwrites_sources) return;
    std::vector<std::optional<Exported>> exported;
    exported.reserve(arrays.size());
    for (std::byte* array : arrays) exported.push_back(export_array(*context.device(), array));
    for (const Link& link : links.all()) {
      const std::vector<Region>& ghosts = pattern.with(link.peer).receive;
      const bool may_scatter = wish == Direct::always || context.shares_device_with(link.peer);
      if (link.maps_device_memory() && are_fast_to_write(ghosts, exported, may_scatter)) {
        own_targets[link.peer] = targets_of(ghosts, exported);
      }
    }
  });

  const std::map<int, std::vector<Target>> peer_targets = group.swap_with(own_targets);
  // The host packs host arrays, and cannot reach a peer's device memory.
  const bool all_on_device = std::count(arrays.begin(), arrays.end(), nullptr) == 0;
  for (PeerMessages& messages : result.messages) {
    if (!all_on_device) break;
    const std::vector<Target>& targets = peer_targets.at(messages.peer);
    try {
      for (std::size_t i = 0; i < targets.size(); ++i) {
        result.mappings.push_back(open(context.device(), targets[i].allocation));
        messages.peer_ghosts.push_back(view_of(targets[i], result.mappings.back().get(),
                                               pattern.with(messages.peer).send.at(i)));
      }
      messages.out.direct = !targets.empty();
    } catch (const Error& error) {
      messages.peer_ghosts.clear();
      context.settings().log.warn(
          "attach: the arrays of rank ", messages.peer,
          " cannot be mapped, so they keep their buffers: ", cause_of(error));
    }
    if (messages.out.direct) accepted[messages.peer] = {1};
  }

  const std::map<int, std::vector<char>> written_by = group.swap_with(accepted);
  std::size_t direct_bytes = 0;
  for (PeerMessages& messages : result.messages) {
    messages.in.direct = !written_by.at(messages.peer).empty();
    if (messages.in.direct) direct_bytes += messages.in.bytes;
  }
  const std::size_t least = wish == Direct::always ? 1 : least_direct_bytes;
  if (!group.any(direct_bytes >= least)) return std::nullopt;
  return result;
}

}  // namespace halolink::plan
