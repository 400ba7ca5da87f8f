#pragma once

#include "transport/transport.hpp"

namespace halolink::transport {

/// NCCL's send and receive between nodes, for device plans.
TransportType nccl_type();

}  // namespace halolink::transport
