#pragma once

#include "support/graphs.hpp"

#include <cuda_runtime_api.h>

#include <functional>

namespace halolink::test {

constexpr bool cuda_has_loops = CUDART_VERSION >= 12040;

/// See `Graphs::capture_loop`. Throws unless `cuda_has_loops`.
Graph capture_cuda_loop(cudaStream_t stream, unsigned* turns, unsigned count,
                        const std::function<void()>& work);

}  // namespace halolink::test
