#pragma once

#include "device/flagged_copy.hpp"
#include "device/headers.hpp"
#include "device/kernel.hpp"
#include "device/reduction.hpp"

#include <halolink/stream.hpp>

namespace halolink::device::cuda {

/// Loads every kernel into the current context. Left to the first launch, loading could wait for
/// a stream that waits for a peer. Returns whether they were compiled to be able to start early.
bool load_kernels();

struct Target {
  Stream stream;
  int multiprocessors;
  /// The launch overlaps the end of the stream's previous kernel, which saves microseconds.
  bool starts_early;
};

void launch(const Kernel& kernel, const Target& target);
void launch(const FlaggedCopy& copy, Stream stream);
void launch(const HeaderKernel& kernel, Stream stream);
void launch(const Reduction& reduction, const Target& target);

}  // namespace halolink::device::cuda
