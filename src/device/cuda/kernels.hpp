#pragma once

#include "device/flagged_copy.hpp"
#include "device/headers.hpp"
#include "device/kernel.hpp"
#include "device/reduction.hpp"

#include <halolink/stream.hpp>

namespace halolink::device::cuda {

/// What launches must know of a GPU, and of the code that was compiled for it.
struct LoadedKernels {
  int blocks_in_wave = 0;  ///< That run at once.
  int flagged_blocks_in_wave = 0;
  /// A launch may overlap the end of the stream's previous kernel, which saves microseconds.
  bool start_early = false;
};

/// Loads every kernel into the current context. Left to the first launch, loading could wait for
/// a stream that waits for a peer.
LoadedKernels load_kernels(int multiprocessors);

struct Target {
  Stream stream;
  LoadedKernels kernels;
};

void launch(const Kernel& kernel, const Target& target);
void launch(const FlaggedCopy& copy, Stream stream);
void launch(const HeaderKernel& kernel, Stream stream);
void launch(const Reduction& reduction, const Target& target);

}  // namespace halolink::device::cuda
