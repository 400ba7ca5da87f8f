#pragma once

// The narrow interface between the library and a GPU. CUDA implements it, and so does the tests'
// simulated device. Every failure is an `Error`.

#include "core/non_copyable.hpp"
#include "device/flagged_copy.hpp"
#include "device/headers.hpp"
#include "device/kernel.hpp"
#include "device/reduction.hpp"

#include <halolink/stream.hpp>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

struct CUevent_st;
struct CUgraphNode_st;

namespace halolink::device {

using Event = CUevent_st*;

/// Tells one stream capture from all others. Empty stands for none.
using Capture = std::optional<std::uint64_t>;

using GraphNode = CUgraphNode_st*;

/// What the graph of a stream capture is, as far as CUDA reveals.
enum class GraphKind : std::uint8_t {
  top_level,
  body,     ///< Of a conditional node. It may hold no event node.
  unknown,  ///< Either of them.
};

/// Names a device allocation to the other processes of a node.
using IpcHandle = std::array<std::byte, 64>;

/// CUDA backs any allocation of half this size or more with whole pages of this size.
constexpr std::size_t large_page_bytes = std::size_t{2} << 20U;

enum class MemoryKind : std::uint8_t {
  pageable,
  pinned,
  device,
  stream_ordered,  ///< From `cudaMallocAsync`, or otherwise not from plain `cudaMalloc`.
  managed,
};

/// Whether kernels, not host loops, work on memory of this kind.
constexpr bool is_on_device(MemoryKind kind) {
  return kind != MemoryKind::pageable && kind != MemoryKind::pinned;
}

struct PointerInfo {
  MemoryKind kind = MemoryKind::pageable;
  /// The GPU that holds the memory, for the kinds that belong to one.
  std::optional<int> ordinal;
  /// Bytes from the pointer to the end of its allocation, where that is known. For pinned memory,
  /// to the end of the page lock.
  std::optional<std::size_t> bytes_left;
  /// Bytes from the start of its allocation, for the kind `device`.
  std::size_t bytes_before = 0;
  /// For the kind `device`: never the same for two allocations, even if their addresses are.
  std::uint64_t allocation = 0;
};

struct Identity {
  std::string name;
  std::string uuid;  ///< Tells GPUs, and MIG instances, apart across processes.
  std::string pci;   ///< Lower case, as in `0000:44:00.0`.
};

/// How the kernels of one GPU reach the memory of another.
enum class PeerAccess : std::uint8_t {
  absent,
  without_atomics,  ///< Over PCIe.
  native,           ///< Over NVLink.
};

/// One GPU, with a context on it. Thread-safe. Calls other than `enter` and the `noexcept`
/// releases need a `Scope`. Hold what it hands out through `resources.hpp`.
class Device : NonCopyable {
 public:
  virtual ~Device() = default;

  /// What `enter` changed on the calling thread.
  struct ThreadState {
    void* context = nullptr;
    int capture_mode = 0;
  };
  /// Makes this the thread's current device.
  virtual ThreadState enter() = 0;
  virtual void leave(const ThreadState& before) noexcept = 0;

  /// Throws, naming `caller`, if `stream` belongs to another context of this GPU, which a default
  /// stream does while that context is current. Call it outside any `Scope`.
  virtual void require_own_stream(const char* caller, Stream stream) = 0;

  virtual int ordinal() const = 0;
  /// Never the same for two contexts of the process.
  virtual std::uint64_t context_id() const = 0;
  /// Whether processes that share this GPU run side by side (MPS) and not in time slices.
  virtual bool shares_without_slicing() const = 0;

  /// Device memory, aligned to 256 bytes. Freeing may wait for every stream.
  virtual void* allocate(std::size_t bytes) = 0;
  virtual void free(void* memory) noexcept = 0;

  /// What could still be allocated, by all processes together.
  virtual std::size_t free_bytes() = 0;

  /// Page-locks whole pages of host memory. Returns the address by which kernels reach them.
  virtual void* pin(void* memory, std::size_t bytes) = 0;
  virtual void unpin(void* memory) noexcept = 0;

  /// `memory` must be a pointer that `allocate` returned.
  virtual IpcHandle export_memory(void* memory) = 0;
  /// Maps another process's allocation.
  virtual void* open_memory(const IpcHandle& handle) = 0;
  virtual void close_memory(void* memory) noexcept = 0;

  /// A high-priority stream that does not synchronise with the default stream.
  virtual Stream create_stream() = 0;
  virtual void destroy_stream(Stream stream) noexcept = 0;
  /// Never the same for two streams, even if their handles are.
  virtual std::uint64_t stream_id(Stream stream) = 0;
  /// Whether all work queued on the stream is done.
  virtual bool idle(Stream stream) = 0;
  /// The capture that the stream is in, if its work goes into a graph in place of running.
  virtual Capture capture_of(Stream stream) = 0;
  /// For a stream in a capture: a token that lasts until the graph, and every executable graph made
  /// of it, has been destroyed and has finished running.
  virtual std::weak_ptr<void> graph_lifetime(Stream stream) = 0;

  /// For a stream in a capture.
  virtual GraphKind graph_kind(Stream stream) = 0;
  /// For a stream in the capture of a top-level graph. At each launch, the stream's later work
  /// waits for what was the event's latest record when the graph was launched.
  virtual void wait_at_launch(Stream stream, Event event) = 0;
  /// The reverse: each launch records the event after the stream's work so far. `node` is null, or
  /// what an earlier call for that event returned in this capture, after work that
  /// the stream has followed since.
  virtual GraphNode record_at_launch(Event event, Stream stream, GraphNode node) = 0;

  virtual Event create_event() = 0;
  virtual void destroy_event(Event event) noexcept = 0;
  virtual void record(Event event, Stream stream) = 0;
  /// Whether the work before the latest `record` is done. True if there was none.
  virtual bool reached(Event event) = 0;
  /// Makes the stream wait for the work before the latest `record`.
  virtual void wait(Stream stream, Event event) = 0;

  /// Enqueues a copy between any two kinds of memory. With pageable memory it may block. An end
  /// that begins in pinned memory must stay within that page lock; see `for_each_piece`.
  virtual void copy(void* to, const void* from, std::size_t bytes, Stream stream) = 0;
  virtual void copy_with_flags(const FlaggedCopy& copy, Stream stream) = 0;
  /// Enqueues what `Kernel` describes. Its field pointers are read before this returns.
  virtual void launch(const Kernel& kernel, Stream stream) = 0;
  virtual void reduce(const Reduction& reduction, Stream stream) = 0;
  virtual void run_headers(const HeaderKernel& kernel, Stream stream) = 0;
  /// Makes the stream wait, with no kernel running, until each of the words is non-zero.
  virtual void wait_for_words(const std::vector<std::uint64_t*>& words, Stream stream) = 0;
};

/// The GPUs that this process can see. Only `select` and `open` create a context.
class Driver : NonCopyable {
 public:
  virtual ~Driver() = default;

  /// 0 if there is no GPU, no driver, or no CUDA in this build.
  virtual int count() = 0;
  /// Why `count` is 0.
  virtual std::string absence() = 0;
  virtual Identity identify(int ordinal) = 0;
  /// For two different GPUs.
  virtual PeerAccess peer_access(int from, int to) = 0;
  /// The calling thread's current device.
  virtual int current() = 0;
  /// Keeps the thread's current context, if that is on this GPU.
  virtual void select(int ordinal) = 0;
  /// Works for any address, with or without a GPU.
  virtual PointerInfo inspect(const void* pointer) = 0;
  /// For pinned memory: whether CUDA allocated it. If it was only registered, an array may go on
  /// past the page lock. Slow.
  virtual bool is_host_allocation(const void* pointer) = 0;
  /// Works in the thread's current context if that is on this GPU, or else in the GPU's primary
  /// one. Leaves the thread's current device as it is, and loads the library's kernels.
  virtual std::shared_ptr<Device> open(int ordinal) = 0;
};

/// CUDA's driver, or one without GPUs in a host-only build.
Driver& native_driver();

/// Set by tests, to a driver that outlives every object of the library.
inline std::atomic<Driver*> replacement_driver{nullptr};

inline Driver& driver() {
  Driver* const replacement = replacement_driver;
  return replacement != nullptr ? *replacement : native_driver();
}

}  // namespace halolink::device

namespace halolink {
using DevicePointer = std::shared_ptr<device::Device>;
}  // namespace halolink
