#pragma once

// The application's kernels in the CUDA tests. Every call only enqueues, and may be captured.

#include "graphs/rows.hpp"

#include <halolink/stream.hpp>

#include <cstdint>

namespace halolink::test {

// See `graphs/kernels.hpp` for these three.
void begin_step_on_cuda(const Rows& rows, Holding holding, Stream stream);
void overwrite_owned_on_cuda(const Rows& rows, Stream stream);
void count_wrong_cells_on_cuda(const Rows& rows, Holding holding, Stream stream);

/// Spins for up to 200 microseconds, on about one step in eight. `seed` picks the steps.
void dawdle(const Rows& rows, std::uint64_t seed, Stream stream);

/// Launches a kernel that has never run, so that CUDA must load it. There are only a few dozen.
void launch_unused_kernel(Stream stream);

}  // namespace halolink::test
