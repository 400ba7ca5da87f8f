#pragma once

#include "device/device.hpp"

#include <halolink/op.hpp>

#include <cstddef>
#include <cstdint>
#include <vector>

namespace halolink::plan {

/// What one operation works on.
struct Call {
  /// The arrays, by field. Each is in one of the lists and null in the other.
  std::vector<std::byte*> on_device;
  std::vector<std::byte*> on_host;
  bool any_on_device = false;
  bool any_on_host = false;
  /// Whether all are from `cudaMalloc`, the one kind that every CUDA-aware MPI takes.
  bool all_plain_device = false;
  Op op = Op::sum;
  std::uint32_t signature = 1;  ///< See `signature.hpp`.
  device::Capture capture;
  /// Promises a `finish` on the same stream, with nothing queued in between.
  bool finish_follows = false;
};

}  // namespace halolink::plan
