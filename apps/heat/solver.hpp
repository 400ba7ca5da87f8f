#pragma once

#include "common/box.hpp"
#include "common/executor.hpp"
#include "common/graph.hpp"
#include "heat/physics.hpp"

#include <halolink/halolink.hpp>

#include <cstdint>
#include <vector>

namespace heat {

/// For comparing temperatures exactly.
std::uint64_t bits_of(double value);

/// How the steps are queued. All give the same bits.
enum class Mode {
  blocking,  ///< The exchange, and then the stencil.
  overlap,   ///< The interior is computed while the halo travels.
  graph,     ///< The same, replayed from a CUDA graph. The plan must be capturable.
};

/// Explicit 3-D diffusion on a grid that is periodic along axes 0 and 1, between cold walls along
/// axis 2. Cells are named by global index, and the result does not depend on how they are split.
class Solver {
 public:
  /// Even, so that a launch leaves the two arrays in the roles in which it found them.
  static constexpr int steps_a_graph = 10;

  /// Splits `cells` over `comm`, and queues the initial state. Collective.
  Solver(const halolink::Communicator& comm, const app::Cell& cells);

  /// Queues the initial state again.
  void restart();
  /// Queues `steps` time steps. Collective.
  void advance(Mode mode, int steps, double time_step);

  /// For timing: each queues one part of a step `count` times, and changes no temperature.
  void repeat_stencil(int count);
  void repeat_exchange(int count);

  const app::Executor& executor() const { return executor_; }
  const halolink::Halo& halo() const { return halo_; }

  /// The temperatures in `region` on rank 0, axis 0 fastest, and nothing elsewhere. Collective.
  std::vector<double> gather(const app::Box& region) const;
  /// A hash of this rank's cells. The sum over the ranks does not depend on the split.
  std::uint64_t checksum() const;

 private:
  void run_blocking(int steps);
  void run_overlap(int steps);
  void run_graph(int steps);
  /// `cells` is a box, or a list of them.
  template <class Cells>
  void diffuse(const Cells& cells) {
    apply_stencil(executor_, cells, {now_.data(), stored_}, next_.data(), time_step_);
  }

  halolink::Communicator comm_;
  app::Executor executor_;
  halolink::Grid grid_;
  halolink::Layout layout_;
  halolink::Halo halo_;
  halolink::Buffer<double> now_;
  halolink::Buffer<double> next_;
  double time_step_ = 0;

  app::Cell cells_;
  app::Box owned_;
  app::Box stored_;                 ///< With the ghosts.
  app::Box interior_;               ///< Owned cells whose stencil reads no ghost.
  std::vector<app::Box> boundary_;  ///< The other owned cells.

  app::Graph graph_;
  // The arguments that the graph has baked in:
  const double* captured_now_ = nullptr;
  double captured_time_step_ = 0;
};

}  // namespace heat
