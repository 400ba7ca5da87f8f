#pragma once

#include "core/group.hpp"
#include "core/non_copyable.hpp"
#include "device/resources.hpp"
#include "memory/arenas.hpp"
#include "memory/shared_object.hpp"

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace halolink::memory {

/// A block for each rank of a node, as one of them sees it. Vectors are by rank within the node.
struct NodeBlocks {
  std::vector<Span> spans;  ///< This rank's own too. Empty where none could be mapped.
  /// Why a pair cannot reach each other's blocks; empty if it can. Both ends have the same text.
  std::vector<std::string> errors;
  std::shared_ptr<void> lease;  ///< Of this rank's own block. See `Block`.
};

/// Collective. Gives both ends of each pair the same error, if either has one.
std::vector<std::string> agree_on(const Group& node, const std::vector<std::string>& errors);

/// Memory that the ranks of a node map from each other, either on the device or on the host.
class NodeHeap : NonCopyable {
 public:
  /// Collective. `peers` flags, by rank within the node, which peers to map; both ends must agree.
  NodeHeap(const Group& node, bool on_device, DevicePointer device, std::vector<bool> peers);
  ~NodeHeap() = default;

  /// Collective. Takes an uninitialised block, or none for 0 bytes, and maps the peers' blocks.
  /// A failure to allocate or map is an error in the result, not an exception.
  NodeBlocks reserve(std::size_t bytes);
  /// Collective. The same for a little zeroed host memory, outside the arenas. `bytes` is 0, or the
  /// same on all ranks. Each rank's own is page-locked for `writer`, unless that is null. Both
  /// ends of a pair get each other's, or neither does.
  NodeBlocks share_signals(std::size_t bytes, const DevicePointer& writer) const;

 private:
  /// What peers need in order to map an arena.
  struct MemoryHandle {
    std::uint64_t token = 0;  ///< Also the arena's first word while it is new, to prove a mapping.
    std::size_t bytes = 0;
    device::IpcHandle ipc{};
    SharedObject::Locator locator{};  ///< Of the arena, or of a device arena's count of importers.
    bool is_kept = false;
  };
  struct BlockInfo {
    MemoryHandle new_arena;  ///< Of 0 bytes if the block is in an older one.
    std::uint64_t arena = 0;
    std::size_t offset = 0;
    std::size_t bytes = 0;
  };
  /// It lasts as long as its arena does if that is kept, and otherwise as long as some span of it.
  struct Mapping {
    Span span;  ///< Without an owner.
    std::weak_ptr<void> owner;
    std::shared_ptr<void> hold;
    bool is_kept = false;
    std::string error;
  };

  void hold_mappings();
  void release_mappings();
  Span make_arena(std::size_t bytes);
  Mapping map_arena(const MemoryHandle& handle) const;
  void copy_token(void* to, const void* from) const;

  const Group& node_;
  bool on_device_;
  DevicePointer device_;
  std::vector<bool> peers_;
  bool needs_names_;
  Arenas arenas_;
  MemoryHandle newest_;
  std::optional<SharedObject> newest_object_;
  /// By rank within the node, then by arena.
  std::vector<std::map<std::uint64_t, Mapping>> mappings_;
};

}  // namespace halolink::memory
