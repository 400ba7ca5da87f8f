// Hidden tests of reductions and proxies on a GPU, in which the library must end the job. ctest
// looks for the message.

#include "endings/scene.hpp"
#include "support/mpi_spy.hpp"

namespace halolink::test {

TEST_CASE("sabotage: other-reduction", "[.][peers]") {
  const Scene scene(1);
  scene.reduce(my_rank() == 0 ? Op::sum : Op::min);
  scene.stop();
}

TEST_CASE("sabotage: other-reduction-proxied", "[.][peers]") {
  const Scene scene(2);
  scene.replay([&] { scene.reduce(my_rank() == 0 ? Op::sum : Op::min); }, 1);
  scene.stop();
}

TEST_CASE("sabotage: other-exchange-proxied", "[.][peers]") {
  Scene scene(2);
  const auto accumulate = [&] {
    scene.halo->accumulate({scene.field->array()}, Op::sum, scene.stream.get());
  };
  scene.replay([&] { my_rank() == 0 ? scene.exchange() : accumulate(); }, 1);
  scene.stop();
}

TEST_CASE("sabotage: reduction-meets-exchange", "[.][peers]") {
  Scene scene(1);
  for (const int turn : {0, 1}) turn == my_rank() ? scene.reduce() : scene.exchange();
  scene.stop();
}

TEST_CASE("sabotage: stuck-reduction", "[.][peers]") {
  const Scene scene(1, 2);
  if (my_rank() == 0) scene.reduce();
  scene.stop();
}

TEST_CASE("sabotage: stuck-proxy", "[.][peers]") {
  Scene scene(2, 2);
  scene.exchange();
  scene.replay([&] { scene.exchange(); }, 3 - my_rank());
  scene.stop();
}

TEST_CASE("sabotage: proxy-blocked-in-mpi", "[.][peers]") {
  Scene scene(2);
  if (my_rank() == 0) block_payloads();
  scene.replay([&] { scene.exchange(); }, 1);
  scene.stop();
}

TEST_CASE("sabotage: graph-beside-own-request", "[.][peers]") {
  Scene scene(1, 2);
  if (my_rank() == 0) scene.replay([&] { scene.exchange(); }, 1);
  scene.stop();
}

TEST_CASE("sabotage: proxy-peer-drops", "[.][peers]") {
  Scene scene(2);
  scene.replay([&] { scene.exchange(); }, 3 - my_rank());
  backend().synchronize(scene.stream.get());
  if (my_rank() == 1) scene.halo.reset();
  scene.stop();
}

TEST_CASE("sabotage: proxy-peer-finalizes", "[.][peers]") {
  Scene scene(2);
  launch_alone(scene, [&] { scene.reduce(); });
}

TEST_CASE("sabotage: reduction-peer-finalizes", "[.][peers]") {
  Scene scene(1);
  launch_alone(scene, [&] { scene.reduce(); });
}

TEST_CASE("sabotage: plain-call-outlasts-proxy", "[.][peers]") {
  Scene scene(2);
  const Replay replay(capture(scene.stream.get(), [&] { scene.exchange(); }));
  replay.launch(scene.stream.get(), 2);
  if (my_rank() == 1) MPI_Finalize();
  if (my_rank() == 0) scene.exchange();
  scene.stop();
}

TEST_CASE("sabotage: launch-after-finalize", "[.][peers]") {
  Scene scene(2);
  const Replay replay(capture(scene.stream.get(), [&] { scene.exchange(); }));
  // `MPI_Finalize` serves these first.
  delay(scene.stream.get(), 200);
  replay.launch(scene.stream.get(), 2);
  MPI_Finalize();
  backend().synchronize(scene.stream.get());
  if (scene.field->errors(0) != 0) _exit(EXIT_FAILURE);
  if (my_rank() == 1) _exit(EXIT_SUCCESS);  // MPICH does not end a rank that has finalized.
  replay.launch(scene.stream.get());
  scene.stop();
}

}  // namespace halolink::test
