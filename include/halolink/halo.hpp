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
  /// `device` and `host` refuse the other kind of array. `automatic` is a device plan if the
  /// communicator has a GPU, and that plan serves host arrays through a bounce buffer.
  Memory memory = Memory::automatic;
  /// Times the routes and methods on scratch copies of the fields, and keeps the fastest, which
  /// `describe` reports. It may pick a route that cannot be captured. On one rank, it is on for
  /// all. Unset, it follows the communicator's `Options::tune`.
  std::optional<bool> tune = std::nullopt;
};

/// What a plan exchanges with one rank.
struct HaloPeer {
  int rank = 0;                   ///< In the communicator of the grid or map.
  Route route = Route::self;      ///< This plan's, which may be slower than the communicator's.
  std::size_t send_bytes = 0;     ///< To that rank, in one `exchange`.
  std::size_t receive_bytes = 0;  ///< From it.
};

/// A plan for filling the ghosts of some fields: built once, used many times.
///
/// Its calls are collective: all ranks issue them in the same order, across plans, with one
/// operation in flight a plan. A call touches the arrays only after the work already queued on its
/// stream, and a plan orders its own calls across streams. On device arrays, with every peer on
/// `ipc` or `shared`, calls do not wait for the GPU. Below `MPI_THREAD_MULTIPLE`, all but `start`
/// do wait for the neighbours' hosts, to keep MPI moving. On host arrays calls return when done.
class HALOLINK_API Halo {
 public:
  /// Collective. Every rank must describe the same fields, in the same order.
  Halo(const Grid& grid, const std::vector<Layout>& fields, const HaloOptions& options = {});
  /// The same for an index map. Either way, the layouts must have been made from that object.
  Halo(const IndexMap& map, const std::vector<Layout>& fields, const HaloOptions& options = {});
  /// Local. Work that is already enqueued still completes.
  ~Halo();

  /// Local. Calls on the plan that was moved from throw.
  Halo(Halo&& other) noexcept;
  Halo& operator=(Halo&& other) noexcept;
  Halo(const Halo&) = delete;
  Halo& operator=(const Halo&) = delete;

  /// Fills the ghosts of one array a field. The arrays may change from call to call. Work queued
  /// on `stream` afterwards sees the new ghosts. Ghosts beyond a wall are left alone. A container
  /// with fewer elements than its layout's `size()` throws, in this call and in those below.
  void exchange(const Arrays& arrays, Stream stream = nullptr);

  /// The first half of `exchange`. Until `finish`, work on `stream` may read and write owned cells,
  /// and must leave ghosts alone.
  void start(const Arrays& arrays, Stream stream = nullptr);
  /// The second half, on `start`'s stream. Afterwards no peer needs another call from this rank.
  void finish();
  /// The second half, on another stream.
  void finish(Stream stream);

  /// Promises that these arrays stay allocated until they are detached or the plan goes, so that
  /// `exchange` may write peers' ghosts directly, with no buffer. Optional and collective, once for
  /// each set of arrays. It has effect where that is faster: on `ipc`, for `cudaMalloc` memory
  /// that is a multiple of 2 MiB, or whose ghosts lie in long rows.
  ///
  /// From then on, an `exchange` of such a set on one rank must meet an `exchange` of the same set
  /// on all. If it does not, the call throws, or the job ends with a message.
  void attach(const Arrays& arrays);
  /// Undoes `attach`. Collective; it waits for the plan's enqueued work. Graphs that captured an
  /// exchange of these arrays must not be launched again.
  void detach(const Arrays& arrays);

  /// The reverse of `exchange`: folds each ghost into the entry that it is a copy of, and leaves
  /// the ghosts as they were. The order is fixed, so the bits are the same on every run and route.
  /// It takes integers, `float` and `double`, and sums of `std::complex`. A minimum or maximum is
  /// NaN if any of its values is, and counts -0.0 as less than +0.0.
  void accumulate(const Arrays& arrays, Op op, Stream stream = nullptr);

  /// A plan for some of the fields, given by their places in this plan and taking its arrays in the
  /// order given. Only their bytes travel. It shares this plan's buffers, and counts as the same
  /// plan for the order of calls. Local, and cheap enough to write in each call.
  Halo subset(const Integers& fields) const;
  /// The same, exchanging no deeper than `depth`. For grids.
  Halo subset(const Integers& fields, const Ghosts& depth) const;

  /// Whether this rank's calls on device arrays can be captured in a CUDA graph: every peer is on
  /// `ipc` or `shared`, and streams may wait. If not, capturing throws, with the reason. Local.
  ///
  /// A graph replays any number of times, and mixes with plain calls. Its launches are ordered
  /// with the plan's other calls, except for calls in or after a conditional node. The plan's
  /// storage lasts as long as the graph.
  bool capturable() const;

  /// The ranks that this one exchanges with, itself included, in rank order. Local.
  std::vector<HaloPeer> peers() const;
  /// What the plan and its subsets take from the communicator's arenas. Local.
  MemoryUse memory_use() const;
  /// The peers, routes, regions, bytes, memory and tuning, as lines for a person to read. Local.
  std::string describe() const;

  /// Exchanges scratch arrays that hold global indices, and verifies every ghost and that nothing
  /// else was written. Collective, and slow. If one is wrong it throws on all ranks, naming it.
  void self_check();

 private:
  friend struct detail::Access;
  Halo();

  std::unique_ptr<detail::HaloState> state_;
};

}  // namespace halolink
