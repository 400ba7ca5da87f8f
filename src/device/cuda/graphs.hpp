#pragma once

// What the library does to the graph that a stream is being captured into. See `Device`.

#include "device/device.hpp"

#include <memory>

namespace halolink::device::cuda {

std::weak_ptr<void> graph_lifetime(Stream stream);
GraphKind graph_kind(Stream stream);
GraphNode record_at_launch(Event event, Stream stream, GraphNode node);

}  // namespace halolink::device::cuda
