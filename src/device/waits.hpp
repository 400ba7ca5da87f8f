#pragma once

// Host waits for a GPU. They poll, so that pending requests advance meanwhile.

#include "core/settings.hpp"
#include "device/device.hpp"

#include <cstddef>
#include <functional>

namespace halolink::device {

/// Returns when the work queued on `stream` is done. Needs a `Scope`.
void wait_for_stream(Device& device, const Settings& settings, Stream stream);

/// Waits for work of the application's, which may take any time, and may be graphs that need the
/// proxy.
void synchronize(const Settings& settings, const std::function<bool()>& is_done);

/// Copies on a stream of its own, and returns when done. For set-up.
void copy_and_wait(const DevicePointer& device, const Settings& settings, void* to,
                   const void* from, std::size_t bytes);

}  // namespace halolink::device
