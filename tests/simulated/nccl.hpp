#pragma once

#include "simulated/driver.hpp"
#include "transport/nccl/library.hpp"

#include <optional>
#include <string>

namespace halolink::simulated {

/// Stands in for NCCL on `driver`, over local sockets. As with NCCL, a group is one kernel that
/// waits for its peers, the groups of a communicator run in call order, and a message has no
/// envelope, so ends that disagree about its length hang or get the wrong bytes. The first group
/// with a peer blocks until the peer has made its own.
const transport::nccl::Library& nccl_on(Driver& driver);

/// While `call` is set, that function of NCCL's fails on this rank, as in "ncclCommInitRank".
void fail_in_nccl(std::optional<std::string> call);

}  // namespace halolink::simulated
