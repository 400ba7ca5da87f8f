#pragma once

// The simulated device's memory. Callers get addresses in a protected range, so host code or MPI
// that touches one faults. The bytes are mapped a constant distance above, where `reach` points.

#include "device/device.hpp"

#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>

namespace halolink::simulated {

/// The length of the protected range, and the distance from an address in it to its bytes.
constexpr std::size_t address_span = std::size_t{1} << 36;

/// Reserves both ranges for the life of the process.
std::byte* reserve_addresses();

inline std::byte* first_address() {
  static std::byte* const first = reserve_addresses();
  return first;
}

/// Maps a device address to one that the host may touch. Other addresses pass through.
class Reach {
 public:
  template <class T>
  T* operator()(T* pointer) const {
    const auto address = reinterpret_cast<std::uintptr_t>(pointer);
    return address - first_ < address_span ? reinterpret_cast<T*>(address + address_span) : pointer;
  }

 private:
  std::uintptr_t first_ = reinterpret_cast<std::uintptr_t>(first_address());
};

template <class T>
T* reach(T* pointer) {
  return Reach()(pointer);
}

/// Bytes held now, and the most that were held since `Memory::reset_peaks`.
struct Gauge {
  std::size_t live = 0;
  std::size_t peak = 0;
};

struct MemoryUsage {
  Gauge device;
  Gauge pinned;
  std::size_t allocations = 0;  ///< Of device and of pinned memory, ever.
  std::size_t imports = 0;      ///< Other processes' allocations that are open now.
};

/// Every allocation, import and page lock of the process. Thread-safe. Misuse is an `Error`.
class Memory {
 public:
  /// `kind` is one that is on the device. The host may touch only `managed`. New memory holds junk,
  /// a guard page follows it, and freed addresses come back.
  void* allocate(std::size_t bytes, device::MemoryKind kind, int ordinal);
  void free(void* memory);

  /// With `allocated`, the pages stand for that many bytes from `cudaMallocHost`.
  void pin(void* memory, std::size_t bytes, std::optional<std::size_t> allocated = std::nullopt);
  void unpin(void* memory);

  device::IpcHandle export_memory(void* memory) const;
  /// The GPU that holds an exported allocation.
  static int ordinal_of(const device::IpcHandle& handle);
  /// With `loses_stores`, the owner sees nothing that is written through the result.
  void* open(const device::IpcHandle& handle, int ordinal, bool loses_stores = false);
  void close(void* memory);

  device::PointerInfo inspect(const void* pointer) const;
  bool is_host_allocation(const void* pointer) const;
  MemoryUsage usage() const;
  void reset_peaks();

 private:
  /// What an `IpcHandle` holds. Each allocation is an anonymous file, which peers open in /proc.
  struct Source {
    int process;
    int descriptor;
    std::uint64_t inode;
    std::size_t bytes;
    int ordinal;
  };
  struct Region {
    std::size_t bytes;
    device::MemoryKind kind;
    std::optional<int> ordinal;
    Source source;
    bool imported;
    std::optional<std::size_t> allocated_on_host = std::nullopt;
  };
  using Regions = std::map<const std::byte*, Region>;

  std::byte* map(int descriptor, const Region& region, bool loses_stores = false);
  Region unmap(void* memory, bool imported);

  mutable std::mutex mutex_;
  Regions on_device_;
  Regions pinned_;
  MemoryUsage usage_;
};

}  // namespace halolink::simulated
