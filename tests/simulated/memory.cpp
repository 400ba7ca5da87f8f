#include "simulated/memory.hpp"

#include "core/error.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <system_error>
#include <utility>

namespace halolink::simulated {
namespace {

using device::MemoryKind;

/// Enough to catch a reliance on zeroed memory, without touching every page of a large array.
constexpr std::size_t junk_bytes = std::size_t{2} << 20;

std::size_t page_bytes() { return static_cast<std::size_t>(sysconf(_SC_PAGESIZE)); }

std::size_t whole_pages(std::size_t bytes) {
  return (bytes + page_bytes() - 1) / page_bytes() * page_bytes();
}

void check(bool succeeded, const char* call) {
  if (!succeeded) fail("simulated device: ", call, ": ", std::generic_category().message(errno));
}

void* map_protected(void* address, std::size_t bytes, int flags) {
  void* mapped =
      mmap(address, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | flags, -1, 0);
  check(mapped != MAP_FAILED, "mmap");
  return mapped;
}

void map_file(void* address, std::size_t bytes, int descriptor, int sharing = MAP_SHARED) {
  check(mmap(address, bytes, PROT_READ | PROT_WRITE, sharing | MAP_FIXED, descriptor, 0) !=
            MAP_FAILED,
        "mmap");
}

class File {
 public:
  File(int descriptor, const char* call) : descriptor_(descriptor) { check(descriptor >= 0, call); }
  ~File() {
    if (descriptor_ >= 0) ::close(descriptor_);
  }
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  File(File&&) = delete;
  File& operator=(File&&) = delete;

  int descriptor() const { return descriptor_; }
  void keep_open() { descriptor_ = -1; }
  std::uint64_t inode() const {
    struct stat status {};
    check(fstat(descriptor_, &status) == 0, "fstat");
    return status.st_ino;
  }

 private:
  int descriptor_;
};

void raise(Gauge& gauge, std::size_t bytes) {
  gauge.live += bytes;
  gauge.peak = std::max(gauge.peak, gauge.live);
}

}  // namespace

std::byte* reserve_addresses() {
  return static_cast<std::byte*>(map_protected(nullptr, 2 * address_span, 0));
}

void* Memory::allocate(std::size_t bytes, MemoryKind kind, int ordinal) {
  if (bytes == 0) return nullptr;
  if (bytes >= address_span) fail("simulated device: out of memory for ", bytes, " bytes");
  File file(memfd_create("simulated-device", MFD_CLOEXEC), "memfd_create");
  check(ftruncate(file.descriptor(), static_cast<off_t>(bytes)) == 0, "ftruncate");
  const Source source{getpid(), file.descriptor(), file.inode(), bytes, ordinal};

  const std::lock_guard lock(mutex_);
  std::byte* memory = map(file.descriptor(), {bytes, kind, ordinal, source, false});
  file.keep_open();
  std::memset(reach(memory), 0xA5, std::min(bytes, junk_bytes));
  raise(usage_.device, bytes);
  ++usage_.allocations;
  return memory;
}

void Memory::free(void* memory) {
  if (memory == nullptr) return;
  const std::lock_guard lock(mutex_);
  const Region region = unmap(memory, false);
  ::close(region.source.descriptor);
  usage_.device.live -= region.bytes;
}

void Memory::pin(void* memory, std::size_t bytes, std::optional<std::size_t> allocated) {
  const auto* first = static_cast<const std::byte*>(memory);
  if (bytes == 0 || (reinterpret_cast<std::uintptr_t>(first) | bytes) % page_bytes() != 0) {
    fail("simulated device: pin: ", bytes, " bytes at ", memory, " are not whole pages");
  }
  if (reach(memory) != memory) fail("simulated device: pin: ", memory, " is device memory");

  const std::lock_guard lock(mutex_);
  const auto after = pinned_.lower_bound(first + bytes);
  if (after != pinned_.begin()) {
    const auto& [start, region] = *std::prev(after);
    if (start + region.bytes > first) fail("simulated device: pin: ", memory, " is already pinned");
  }
  pinned_.emplace(first, Region{bytes, MemoryKind::pinned, std::nullopt, {}, false, allocated});
  raise(usage_.pinned, bytes);
  ++usage_.allocations;
}

void Memory::unpin(void* memory) {
  const std::lock_guard lock(mutex_);
  const auto found = pinned_.find(static_cast<const std::byte*>(memory));
  if (found == pinned_.end()) fail("simulated device: unpin: ", memory, " was not pinned");
  usage_.pinned.live -= found->second.bytes;
  pinned_.erase(found);
}

device::IpcHandle Memory::export_memory(void* memory) const {
  const std::lock_guard lock(mutex_);
  const auto found = on_device_.find(static_cast<const std::byte*>(memory));
  if (found == on_device_.end() || found->second.imported ||
      found->second.kind != MemoryKind::device) {
    fail("simulated device: export_memory: ", memory, " is not the base of a plain allocation");
  }
  device::IpcHandle handle{};
  static_assert(sizeof(Source) <= sizeof(handle));
  std::memcpy(handle.data(), &found->second.source, sizeof(Source));
  return handle;
}

int Memory::ordinal_of(const device::IpcHandle& handle) {
  Source source{};
  std::memcpy(&source, handle.data(), sizeof(source));
  return source.ordinal;
}

void* Memory::open(const device::IpcHandle& handle, int ordinal, bool loses_stores) {
  Source source{};
  std::memcpy(&source, handle.data(), sizeof(source));
  if (source.process == getpid()) fail("simulated device: open_memory: the handle is our own");
  const std::string path = concat("/proc/", source.process, "/fd/", source.descriptor);
  const File file(::open(path.c_str(), O_RDWR | O_CLOEXEC), "open_memory");
  if (file.inode() != source.inode) fail("simulated device: open_memory: its owner has freed it");

  const std::lock_guard lock(mutex_);
  for (const auto& [start, region] : on_device_) {
    if (region.source.inode == source.inode) fail("simulated device: open_memory: already open");
  }
  void* memory = map(file.descriptor(), {source.bytes, MemoryKind::device, ordinal, source, true},
                     loses_stores);
  ++usage_.imports;
  return memory;
}

void Memory::close(void* memory) {
  const std::lock_guard lock(mutex_);
  unmap(memory, true);
  --usage_.imports;
}

device::PointerInfo Memory::inspect(const void* pointer) const {
  const auto* address = static_cast<const std::byte*>(pointer);
  const std::lock_guard lock(mutex_);
  const Regions& regions = reach(pointer) == pointer ? pinned_ : on_device_;
  const auto after = regions.upper_bound(address);
  if (after == regions.begin()) return {};
  const auto& [start, region] = *std::prev(after);
  const auto offset = static_cast<std::size_t>(address - start);
  const std::size_t bytes = region.allocated_on_host.value_or(region.bytes);
  if (offset >= bytes) return {};
  return {region.kind, region.ordinal, bytes - offset, offset, region.source.inode};
}

bool Memory::is_host_allocation(const void* pointer) const {
  const std::lock_guard lock(mutex_);
  const auto after = pinned_.upper_bound(static_cast<const std::byte*>(pointer));
  return after != pinned_.begin() && std::prev(after)->second.allocated_on_host;
}

MemoryUsage Memory::usage() const {
  const std::lock_guard lock(mutex_);
  return usage_;
}

void Memory::reset_peaks() {
  const std::lock_guard lock(mutex_);
  usage_.device.peak = usage_.device.live;
  usage_.pinned.peak = usage_.pinned.live;
}

/// Takes the lowest free addresses that leave a guard page on each side.
std::byte* Memory::map(int descriptor, const Region& region, bool loses_stores) {
  const std::size_t room = whole_pages(region.bytes) + page_bytes();
  std::size_t offset = page_bytes();
  for (const auto& [start, taken] : on_device_) {
    const auto taken_offset = static_cast<std::size_t>(start - first_address());
    if (offset + room <= taken_offset) break;
    offset = taken_offset + whole_pages(taken.bytes) + page_bytes();
  }
  if (offset + room > address_span) {
    fail("simulated device: out of memory for ", region.bytes, " bytes");
  }
  std::byte* memory = first_address() + offset;
  map_file(reach(memory), region.bytes, descriptor, loses_stores ? MAP_PRIVATE : MAP_SHARED);
  if (region.kind == MemoryKind::managed) map_file(memory, region.bytes, descriptor);
  on_device_.emplace(memory, region);
  return memory;
}

Memory::Region Memory::unmap(void* memory, bool imported) {
  const auto found = on_device_.find(static_cast<const std::byte*>(memory));
  if (found == on_device_.end() || found->second.imported != imported) {
    fail("simulated device: ", memory, " is not an ", imported ? "import" : "allocation");
  }
  const Region region = found->second;
  on_device_.erase(found);
  map_protected(reach(memory), region.bytes, MAP_FIXED);
  map_protected(memory, region.bytes, MAP_FIXED);
  return region;
}

}  // namespace halolink::simulated
