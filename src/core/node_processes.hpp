#pragma once

#include "core/group.hpp"

#include <memory>
#include <optional>

namespace halolink {

/// Some launchers, such as Slurm by default, let a job's other ranks run on when one has died. Its
/// peers on the node would then wait for it in shared memory, where MPI sees nothing.
///
/// Collective over `node`. While the result lives, `find_dead_rank` looks at the processes of that
/// node. `rank` is this one's name in messages.
[[nodiscard]] std::shared_ptr<void> watch_node_processes(const Group& node, int rank);

/// A rank of this node whose process has ended. Any thread may ask. No rank ends before all have
/// begun `MPI_Finalize`, so it is empty from then on.
std::optional<int> find_dead_rank();

}  // namespace halolink
