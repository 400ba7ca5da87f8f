#pragma once

// What the simulated device's streams run.

#include "device/flagged_copy.hpp"
#include "device/headers.hpp"
#include "device/kernel.hpp"
#include "device/reduction.hpp"
#include "simulated/memory.hpp"
#include "simulated/streams.hpp"

#include <cstddef>
#include <cstdint>
#include <vector>

namespace halolink::simulated {

/// Behaves as `cudaMemcpyAsync`. It blocks between host and host, and with pageable memory, except
/// that a small pageable source is read at once, ahead of the work on the stream.
///
/// A capture forbids the pageable copies that block. The others read their source at each launch.
void enqueue_copy(const Memory& memory, Streams& streams, void* to, const void* from,
                  std::size_t bytes, Stream stream);

void enqueue_flagged_copy(const Memory& memory, Streams& streams, const device::FlaggedCopy& copy,
                          Stream stream);

/// A kernel that meets pageable or freed memory breaks the device.
void enqueue_kernel(const Memory& memory, Streams& streams, const device::Kernel& kernel,
                    Stream stream);

void enqueue_headers(const Memory& memory, Streams& streams, const device::HeaderKernel& kernel,
                     Stream stream);

/// In reduction.cpp.
void enqueue_reduction(const Memory& memory, Streams& streams, const device::Reduction& reduction,
                       Stream stream);

/// A stream memory operation, which the body of a `while` node refuses.
void enqueue_wait_for_words(const Memory& memory, Streams& streams,
                            const std::vector<std::uint64_t*>& words, Stream stream);

}  // namespace halolink::simulated
