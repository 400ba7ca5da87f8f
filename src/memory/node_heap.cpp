#include "memory/node_heap.hpp"

#include "core/numbers.hpp"
#include "device/deferred_free_list.hpp"
#include "device/waits.hpp"

#include <cstring>
#include <utility>

namespace halolink::memory {
namespace {

std::uint32_t* word_of(const Span& count) { return reinterpret_cast<std::uint32_t*>(count.data); }

/// CUDA requires that every importer closes an allocation before its owner frees it, yet
/// destructors here are local. So the importers are counted in a page that they share, which
/// `count` maps, and `memory` is freed once that count is 0.
Span keep_for_importers(Span memory, Span count) {
  memory.owner = {
      memory.data,
      [owner = std::move(memory.owner), count = std::move(count)](void* /*data*/) mutable {
        device::DeferredFreeList::instance().add(std::move(owner), [count = std::move(count)] {
          return __atomic_load_n(word_of(count), __ATOMIC_ACQUIRE) == 0;
        });
      }};
  return memory;
}

/// Opens a peer's allocation, which that peer must hold until this has returned.
Span import_memory(const DevicePointer& device, const device::IpcHandle& handle, std::size_t bytes,
                   Span count) {
  std::shared_ptr<std::byte> mapping = device::open_memory(device, handle);
  std::byte* data = mapping.get();
  __atomic_fetch_add(word_of(count), 1, __ATOMIC_RELAXED);
  auto close = [mapping = std::move(mapping), count = std::move(count)](void* /*data*/) mutable {
    device::release_when_safe([mapping = std::move(mapping), count = std::move(count)]() mutable {
      mapping.reset();
      __atomic_fetch_sub(word_of(count), 1, __ATOMIC_RELEASE);
    });
  };
  return {data, data, bytes, std::shared_ptr<void>(data, std::move(close))};
}

}  // namespace

NodeHeap::NodeHeap(const Group& node, bool on_device, DevicePointer device, std::vector<bool> peers)
    : node_(node),
      on_device_(on_device),
      device_(std::move(device)),
      peers_(std::move(peers)),
      needs_names_(!can_open_descriptors(node)),
      arenas_([this](std::size_t bytes) { return make_arena(bytes); }),
      mappings_(node.size()) {}

void NodeHeap::copy_token(void* to, const void* from) const {
  if (!on_device_) {
    std::memcpy(to, from, sizeof(MemoryHandle::token));
  } else {
    device::copy_and_wait(device_, node_.settings(), to, from, sizeof(MemoryHandle::token));
  }
}

Span NodeHeap::make_arena(std::size_t bytes) {
  MemoryHandle handle{random_token(), bytes};
  Span arena;
  if (!on_device_) {
    handle.locator = newest_object_.emplace(handle.token, bytes, needs_names_).locator();
    arena = counted(map_shared(device_, handle.locator, bytes), &MemoryUse::host);
  } else {
    newest_object_ = SharedObject::for_signals(handle.token, sizeof(std::uint32_t), needs_names_);
    handle.locator = newest_object_->locator();
    arena = keep_for_importers(allocate_on_device(device_, bytes),
                               map_shared(nullptr, handle.locator, 1));
    const device::Scope scope(device_.get());
    handle.ipc = device_->export_memory(arena.data);
  }
  copy_token(arena.data, &handle.token);
  newest_ = handle;
  return arena;
}

NodeHeap::Mapping NodeHeap::map_arena(const MemoryHandle& handle) const {
  Mapping mapping;
  mapping.is_kept = handle.is_kept;
  try {
    Span span = !on_device_ ? map_shared(device_, handle.locator, handle.bytes)
                            : import_memory(device_, handle.ipc, handle.bytes,
                                            map_shared(nullptr, handle.locator, 1));
    std::uint64_t seen = 0;
    copy_token(&seen, span.data);
    if (seen == handle.token) {
      mapping.owner = mapping.hold = std::move(span.owner);
      mapping.span = std::move(span);
    } else {
      mapping.error = "the peer's memory was mapped, but reads back wrongly.";
    }
  } catch (const Error& error) {
    mapping.error = cause_of(error);
    if (on_device_) {
      mapping.error +=
          " The GPUs need peer access, and IPC does not cross device cgroups, PID namespaces or "
          "MIG instances. Under Slurm, use --gpu-bind=none.";
    }
  }
  return mapping;
}

// An arena can be mapped only while it is new. So one that a peer has unmapped takes no further
// block, and the rest must stay mapped until the blocks are known.
void NodeHeap::hold_mappings() {
  std::vector<std::vector<std::uint64_t>> closed(node_.size());
  bool any_closed = false;
  for (int peer = 0; peer < node_.size(); ++peer) {
    for (auto entry = mappings_[peer].begin(); entry != mappings_[peer].end();) {
      Mapping& mapping = entry->second;
      mapping.hold = mapping.owner.lock();
      if (mapping.hold != nullptr || mapping.is_kept) {
        ++entry;
        continue;
      }
      closed[peer].push_back(entry->first);
      any_closed = true;
      entry = mappings_[peer].erase(entry);
    }
  }
  if (!node_.any(any_closed)) return;
  for (const std::vector<std::uint64_t>& arenas : node_.all_to_all(closed)) {
    for (const std::uint64_t arena : arenas) arenas_.seal(arena);
  }
}

void NodeHeap::release_mappings() {
  for (auto& of_peer : mappings_) {
    for (auto& [arena, mapping] : of_peer)
      if (!mapping.is_kept) mapping.hold.reset();
  }
}

NodeBlocks NodeHeap::reserve(std::size_t bytes) {
  hold_mappings();
  NodeBlocks result{std::vector<Span>(node_.size()), {}, {}};
  std::vector<std::string> errors(node_.size());
  BlockInfo mine;
  try {
    if (bytes > 0) {
      const Block block = arenas_.take_block(bytes);
      result.spans[node_.rank()] = block.span;
      result.lease = block.lease;
      newest_.is_kept = block.arena_is_kept;
      mine = {std::exchange(newest_, {}), block.arena, block.offset, bytes};
    }
  } catch (const Error& error) {
    errors.assign(node_.size(), cause_of(error));
  }

  const std::vector<BlockInfo> blocks = node_.gather(mine);
  for (int peer = 0; peer < node_.size(); ++peer) {
    const BlockInfo& theirs = blocks[peer];
    if (!peers_[peer] || theirs.bytes == 0) continue;
    if (theirs.new_arena.bytes > 0) mappings_[peer][theirs.arena] = map_arena(theirs.new_arena);
    const Mapping& mapping = mappings_[peer].at(theirs.arena);
    if (mapping.error.empty()) {
      result.spans[peer] = mapping.span.from(theirs.offset);
      result.spans[peer].bytes = theirs.bytes;
      result.spans[peer].owner = mapping.hold;
    } else if (errors[peer].empty()) {
      errors[peer] = mapping.error;
    }
  }

  // Agreeing also shows that the peers have all mapped the new arena.
  result.errors = agree_on(node_, errors);
  newest_object_.reset();
  release_mappings();
  return result;
}

NodeBlocks NodeHeap::share_signals(std::size_t bytes, const DevicePointer& writer) const {
  NodeBlocks result{std::vector<Span>(node_.size()), {}, {}};
  std::vector<std::string> errors(node_.size());
  std::optional<SharedObject> object;
  std::optional<SharedObject::Locator> mine;
  try {
    if (bytes > 0) {
      object = SharedObject::for_signals(random_token(), bytes, needs_names_);
      result.spans[node_.rank()] = map_shared(writer, object->locator(), bytes);
      mine = object->locator();
    }
  } catch (const Error& error) {
    errors.assign(node_.size(), cause_of(error));
  }

  const std::vector<SharedObject::Locator> all =
      node_.gather(mine.value_or(SharedObject::Locator{}));
  for (int peer = 0; peer < node_.size(); ++peer) {
    try {
      if (mine && peers_[peer] && all[peer].process != 0) {
        result.spans[peer] = map_shared(nullptr, all[peer], bytes);
      }
    } catch (const Error& error) {
      errors[peer] = cause_of(error);
    }
  }
  result.errors = agree_on(node_, errors);
  for (int peer = 0; peer < node_.size(); ++peer) {
    if (!result.errors[peer].empty()) result.spans[peer] = {};
  }
  return result;
}

std::vector<std::string> agree_on(const Group& node, const std::vector<std::string>& errors) {
  if (!node.any(errors != std::vector<std::string>(errors.size()))) return errors;
  std::vector<std::string> agreed = node.all_to_all(errors);
  for (int peer = 0; peer < node.size(); ++peer) {
    const bool mine_wins = agreed[peer].empty() || node.rank() < peer;
    if (!errors[peer].empty() && mine_wins) agreed[peer] = errors[peer];
  }
  return agreed;
}

}  // namespace halolink::memory
