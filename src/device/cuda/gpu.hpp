#pragma once

#include "device/device.hpp"

#include <memory>

namespace halolink::device::cuda {

/// See `Driver::open`.
std::shared_ptr<Device> open_gpu(int ordinal);

}  // namespace halolink::device::cuda
