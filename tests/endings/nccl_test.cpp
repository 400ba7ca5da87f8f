// Hidden tests of the route `nccl`, in which the library must end the job. ctest looks for the
// message.

#include "simulated/nccl.hpp"
#include "endings/scene.hpp"
#include "support/errors.hpp"

namespace halolink::test {

TEST_CASE("sabotage: nccl-other-call", "[.][peers]") {
  Scene scene(nccl_mixes().at(0));
  const auto accumulate = [&] {
    scene.halo->accumulate({scene.field->array()}, Op::sum, scene.stream.get());
  };
  scene.replay([&] { my_rank() == 0 ? scene.exchange() : accumulate(); }, 1);
  scene.stop();
}

TEST_CASE("sabotage: nccl-other-length", "[.][peers]") {
  Scene scene(nccl_mixes().at(0));
  const Field deep = scene.domain->field<double>(2);
  Halo halo(scene.domain->grid(), {deep.layout()});
  halo.subset({0}, Ghosts(1 + my_rank())).exchange({deep.array()}, scene.stream.get());
  scene.stop();
}

TEST_CASE("sabotage: nccl-other-plan", "[.][peers]") {
  Scene scene(nccl_mixes().at(0));
  Halo twin(scene.domain->grid(), {scene.field->layout()});
  Halo& mine = my_rank() == 0 ? twin : *scene.halo;
  scene.replay([&] { mine.exchange({scene.field->array()}, scene.stream.get()); }, 1);
  scene.stop();
}

TEST_CASE("sabotage: nccl-meets-set-up", "[.][peers]") {
  Scene scene(nccl_mixes().at(0));
  if (my_rank() == 0) scene.exchange();
  error_of([&] { small_domain(*scene.comm); });
  scene.stop();
}

TEST_CASE("sabotage: nccl-stuck", "[.][peers]") {
  Scene scene(nccl_mixes().at(0), 2);
  scene.exchange();
  scene.replay([&] { scene.exchange(); }, 3 - my_rank());
  scene.stop();
}

TEST_CASE("sabotage: nccl-peer-drops", "[.][peers]") {
  Scene scene(nccl_mixes().at(0));
  scene.replay([&] { scene.exchange(); }, 3 - my_rank());
  if (my_rank() == 1) scene.halo.reset();
  scene.stop();
}

TEST_CASE("sabotage: nccl-synchronize-alone", "[.][peers]") {
  Scene scene(nccl_mixes().at(0));
  scene.replay([&] { scene.exchange(); }, 3 - my_rank());
  scene.comm->synchronize(scene.stream.get());
  scene.halo.reset();
  scene.stop();
}

TEST_CASE("sabotage: nccl-peer-finalizes", "[.][peers]") {
  Scene scene(nccl_mixes().at(0));
  launch_alone(scene, [&] { scene.exchange(); });
}

TEST_CASE("sabotage: nccl-plain-call-alone", "[.][peers]") {
  Scene scene(nccl_mixes().at(0));
  my_rank() == 0 ? scene.exchange() : scene.halo.reset();
  scene.stop();
}

TEST_CASE("sabotage: nccl-fails", "[.][peers]") {
  Scene scene(nccl_mixes().at(0));
  simulated::fail_in_nccl("ncclCommGetAsyncError");
  if (my_rank() == 0) scene.exchange();
  scene.stop();
}

}  // namespace halolink::test
