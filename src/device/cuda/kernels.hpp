#pragma once

#include "device/flagged_copy.hpp"
#include "device/headers.hpp"
#include "device/kernel.hpp"
#include "device/reduction.hpp"

#include <halolink/stream.hpp>

namespace halolink::device::cuda {

/// Loads every kernel into the current context. Left to the first launch, loading could wait for
/// a stream that waits for a peer.
void load_kernels();

void launch(const Kernel& kernel, int multiprocessors, Stream stream);
void launch(const FlaggedCopy& copy, Stream stream);
void launch(const HeaderKernel& kernel, Stream stream);
void launch(const Reduction& reduction, Stream stream);

}  // namespace halolink::device::cuda
