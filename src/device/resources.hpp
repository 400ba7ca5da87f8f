#pragma once

// Owners for what a `Device` hands out.

#include "core/non_copyable.hpp"
#include "device/device.hpp"

#include <cstddef>
#include <functional>
#include <memory>
#include <type_traits>

namespace halolink::device {

/// Makes a device current for a block, and then restores what was. Does nothing for null.
class Scope : NonCopyable {
 public:
  explicit Scope(Device* device) : outer_(innermost) {
    if (device == nullptr || device == innermost) return;
    before_ = device->enter();
    entered_ = innermost = device;
  }
  ~Scope() {
    if (entered_ != nullptr) entered_->leave(before_);
    innermost = outer_;
  }

 private:
  /// Makes a scope within another of the same device free.
  static inline thread_local Device* innermost = nullptr;

  Device* outer_;
  Device* entered_ = nullptr;
  Device::ThreadState before_;
};

/// Runs `release` now, or from the `DeferredFreeList` if an exception is unwinding. Releasing
/// memory can wait for a stream that waits for a peer, and a rank that is failing must not block.
void release_when_safe(std::function<void()> release) noexcept;

template <class T>
using Owned = std::unique_ptr<T, std::function<void(T*)>>;

using OwnedMemory = Owned<std::byte>;
using OwnedStream = Owned<std::remove_pointer_t<Stream>>;
using OwnedEvent = Owned<std::remove_pointer_t<Event>>;
using SharedEvent = std::shared_ptr<std::remove_pointer_t<Event>>;

// Each result keeps its device alive. None of these needs a `Scope`.
OwnedMemory allocate(const DevicePointer& device, std::size_t bytes);
OwnedMemory open_memory(const DevicePointer& device, const IpcHandle& handle);
OwnedStream make_stream(const DevicePointer& device);
OwnedEvent make_event(const DevicePointer& device);

/// Page-locks `pages` for as long as the result lives, and keeps them alive for that long. The
/// result points to the address by which kernels reach them.
OwnedMemory pin(const DevicePointer& device, const std::shared_ptr<std::byte>& pages,
                std::size_t bytes);

}  // namespace halolink::device
