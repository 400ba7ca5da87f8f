#pragma once

#include "common/executor.hpp"

#include <halolink/communicator.hpp>

#include <functional>

namespace cg {

/// Whether `loop_in_graph` is built. It needs CUDA 12.4.
bool has_graph_loops();

/// Runs what `enqueue` queues on the executor's stream, again and again, until it leaves 0 in
/// `*goes_on`, which is in device memory. The loop is the `while` node of a CUDA graph, so the host
/// launches it once and then only waits.
void loop_in_graph(const halolink::Communicator& comm, const app::Executor& executor,
                   const int* goes_on, const std::function<void()>& enqueue);

}  // namespace cg
