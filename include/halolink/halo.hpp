#pragma once

#include <halolink/export.h>
#include <halolink/arrays.hpp>
#include <halolink/grid.hpp>
#include <halolink/index_map.hpp>
#include <halolink/layout.hpp>
#include <halolink/memory_use.hpp>
#include <halolink/op.hpp>
#include <halolink/options.hpp>
#include <halolink/route.hpp>
#include <halolink/stream.hpp>

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace halolink {

namespace detail {
struct HaloState;
}

/// Choices for one plan.
struct HaloOptions {
  /// With `device` or `host`, the plan refuses the other kind of array. With `automatic` it accepts
  /// host arrays, and also device arrays if the communicator has a GPU.
  Memory memory = Memory::automatic;
  /// Times the routes and methods on scratch copies of the fields, and keeps the fastest, which
  /// `describe` reports. It may pick a route that cannot be captured. If one rank turns it on, it
  /// is on for all. If it is unset, the communicator's `Options::tune` applies.
  std::optional<bool> tune = std::nullopt;
};

/// What a plan exchanges with one rank.
struct HaloPeer {
  int rank = 0;                   ///< In the communicator of the grid or map.
  Route route = Route::self;      ///< It may be slower than the communicator's route.
  std::size_t send_bytes = 0;     ///< To that rank, in one `exchange`.
  std::size_t receive_bytes = 0;  ///< From it.
};

/// A plan for filling the ghosts of some fields: built once, used many times.
///
/// Its calls are collective. All ranks must make them in the same order, even those of different
/// plans, and a plan runs one operation at a time. A call touches the arrays only after the work
/// already queued on its stream, and a plan's calls run in order even on different streams.
///
/// With device arrays and every peer on `ipc` or `shared`, calls do not wait for the GPU. Without
/// `MPI_THREAD_MULTIPLE`, or beside other threads of the application, every call but `start` does
/// wait until the peers have made the same call. With host arrays, calls return when done.
class HALOLINK_API Halo {
 public:
  /// Collective. Every rank must describe the same fields, in the same order.
  Halo(const Grid& grid, const std::vector<Layout>& fields, const HaloOptions& options = {});
  /// The same for an index map. Either way, the layouts must have been made from that object.
  Halo(const IndexMap& map, const std::vector<Layout>& fields, const HaloOptions& options = {});
  /// No plan yet. Calls throw until one is assigned to it.
  Halo();
  /// Local. Work that is already enqueued still completes.
  ~Halo();

  /// Local. Calls on the plan that was moved from throw.
  Halo(Halo&& other) noexcept;
  Halo& operator=(Halo&& other) noexcept;
  Halo(const Halo&) = delete;
  Halo& operator=(const Halo&) = delete;

  /// Fills the ghosts. Takes one array for each field, and the arrays may change from call to call.
  /// With several boxes, field 0's arrays come first, then field 1's, and so on. Work queued on
  /// `stream` afterwards sees the new ghosts. Ghosts beyond a wall (a non-periodic boundary) are
  /// left alone, unless the layout has a rule for it. Here and below, a container with fewer
  /// elements than its layout's `size()` throws.
  void exchange(const Arrays& arrays, Stream stream = nullptr);

  /// The first half of `exchange`. Until `finish`, work on `stream` may read and write owned cells,
  /// and must leave ghosts alone.
  void start(const Arrays& arrays, Stream stream = nullptr);
  /// The second half, on `start`'s stream. Afterwards no peer needs another call from this rank.
  void finish();
  /// The second half, on another stream.
  void finish(Stream stream);

  /// Promises that these arrays stay allocated until they are detached or the plan is destroyed, so
  /// that `exchange` may write the peers' ghosts directly. It is optional and collective. Call it
  /// once for each set of arrays. Writes are direct only where that is faster: on `ipc`, for memory
  /// from `cudaMalloc` whose size is a multiple of 2 MiB or whose ghosts lie in long rows.
  ///
  /// Afterwards, when one rank exchanges an attached set, all ranks must exchange that same set.
  /// Otherwise the call throws, or the job ends with a message.
  void attach(const Arrays& arrays);
  /// Undoes `attach`. Collective; it waits for the plan's enqueued work. Graphs that captured an
  /// exchange of these arrays must not be launched again.
  void detach(const Arrays& arrays);

  /// The reverse of `exchange`: combines each ghost into the entry that it is a copy of, and leaves
  /// the ghosts unchanged. The order is fixed, so the bits are the same on every run and route.
  /// It takes integers, `float` and `double`, and can sum `std::complex`. A minimum or maximum is
  /// NaN if any of its values is, and counts -0.0 as less than +0.0. Ghosts that a rule for a wall
  /// fills take no part.
  void accumulate(const Arrays& arrays, Op op, Stream stream = nullptr);

  /// A plan that exchanges only some fields. `fields` gives their positions in this plan, and the
  /// order in which the subset takes its arrays. It uses this plan's buffers, and counts as this
  /// plan for the order of calls. It is local, and cheap enough to call for every exchange. The
  /// calls of a subset of no fields do nothing.
  Halo subset(const Integers& fields) const;
  /// The same, exchanging no deeper than `depth`. For grids.
  Halo subset(const Integers& fields, const Ghosts& depth) const;

  /// Whether this rank's calls on device arrays can be captured in a CUDA graph. That needs
  /// `Options::stream_waits`, and `MPI_THREAD_MULTIPLE` unless every peer is on `ipc` or `shared`.
  /// If they cannot be, capturing throws and gives the reason. Local.
  ///
  /// A graph may be launched any number of times, and mixed with ordinary calls. Its launches are
  /// ordered with the plan's other calls, unless the captured call is in or after a conditional
  /// node. The plan's memory stays allocated as long as the graph exists.
  bool capturable() const;

  /// The ranks that this one exchanges with, itself included, in rank order. Local.
  std::vector<HaloPeer> peers() const;
  /// The memory that the plan and its subsets hold. Local.
  MemoryUse memory_use() const;
  /// The peers, routes, regions, bytes, memory and tuning, as lines for a person to read. Local.
  std::string describe() const;

  /// Exchanges scratch arrays whose values are made from global indices. Verifies every ghost, and
  /// that nothing else was written. Collective, and slow. All ranks throw if a value is wrong.
  void self_check();

 private:
  friend struct detail::Access;

  std::unique_ptr<detail::HaloState> state_;
};

}  // namespace halolink
