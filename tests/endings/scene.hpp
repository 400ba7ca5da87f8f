#pragma once

// A plan and a reduction, for hidden tests in which the library must end the job.

#include "graphs/graph.hpp"
#include "support/field.hpp"
#include "support/routes.hpp"

#include <unistd.h>

#include <cstdlib>
#include <optional>

namespace halolink::test {

/// Rank 1 never ends by itself, so the message is always rank 0's or the library's.
struct Scene {
  explicit Scene(int nodes, std::optional<double> timeout = std::nullopt)
      : Scene(on_nodes(nodes), timeout) {}
  explicit Scene(const RouteMix& mix, std::optional<double> timeout = std::nullopt) {
    Options options = mix.options();
    options.timeout = timeout;
    comm.emplace(MPI_COMM_WORLD, options);
    domain.emplace(small_domain(*comm));
    field.emplace(domain->field<double>(1));
    halo.emplace(domain->grid(), std::vector{field->layout()});
  }

  void exchange() { halo->exchange({field->array()}, stream.get()); }
  void reduce(Op op = Op::sum) const {
    comm->allreduce(value.data<double>(), value.data<double>(), 1, op, stream.get());
  }
  void replay(const std::function<void()>& work, int launches) const {
    Replay(capture(stream.get(), work)).launch(stream.get(), launches);
  }

  /// The stream must never get this far, since later work could use wrong values.
  [[noreturn]] void stop() const {
    backend().synchronize(stream.get());
    while (my_rank() == 1) pause();
    // The job fails in any case, so this must keep the library's message from being written.
    _exit(EXIT_FAILURE);
  }

  SharedStream stream = new_stream();
  Block value{Bytes(sizeof(double))};
  std::optional<Communicator> comm;
  std::optional<Domain> domain;
  std::optional<Field> field;
  std::optional<Halo> halo;
};

/// Rank 0 launches once more than rank 1, which then calls `MPI_Finalize` with everything alive.
inline void launch_alone(Scene& scene, const std::function<void()>& work) {
  const Replay replay(capture(scene.stream.get(), work));
  replay.launch(scene.stream.get(), 3 - my_rank());
  if (my_rank() == 1) MPI_Finalize();
  scene.stop();
}

}  // namespace halolink::test
