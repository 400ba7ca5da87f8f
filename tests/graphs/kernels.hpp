#pragma once

// The application's kernels in the graph tests. Every call only enqueues, and may be captured.

#include "graphs/rows.hpp"

#include <halolink/stream.hpp>

namespace halolink::test {

/// Begins the next step, and writes all cells.
void begin_step(const Rows& rows, Holding holding, Stream stream);
/// Gives the owned cells what `Holding::overwritten` expects.
void overwrite_owned(const Rows& rows, Stream stream);
/// Adds to the tally.
void count_wrong_cells(const Rows& rows, Holding holding, Stream stream);

}  // namespace halolink::test
