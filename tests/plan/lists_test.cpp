// How plans move index lists and ranges, and what they hold for it.

#include "support/hold.hpp"
#include "support/mpi_spy.hpp"
#include "support/routes.hpp"
#include "support/wiring.hpp"

#include <optional>

namespace halolink::test {
namespace {

/// Sends the first half of an array of doubles to the next rank's second half.
Wiring ring_of_ranges(std::int64_t count) {
  return Wiring::ring(2 * count, run_of(0, count), run_of(count, count));
}

void check_ranges_reach_mpi(const Communicator& comm, Memory memory, MemoryKind kind) {
  constexpr std::int64_t count = 5000;
  const Wiring wiring = ring_of_ranges(count);
  const IndexMap map = wiring.adopt(comm);
  Halo halo(map, {map.layout<double>()}, {memory});
  std::vector<WiredArray> arrays = {{wiring, {}, 0, kind}, {wiring, {}, 1, kind}};
  for (int step = 0; step < 4; ++step) {
    CAPTURE(step);
    WiredArray& values = arrays[step % 2];
    const auto* data = static_cast<const double*>(values.array().data);
    values.load(step);
    halo.exchange({values.array()});
    backend().synchronize(nullptr);
    CHECK(latest_payload_send() == data);
    CHECK(latest_payload_receive() == data + count);
    CHECK(values.errors(step) == 0);
    if (step > 0) CHECK(arrays[1 - step % 2].errors(step - 1) == 0);
  }
}

}  // namespace

TEST_CASE("A million indices a neighbour are filled", "[map]") {
  constexpr std::int64_t count = 1'000'000;
  Wiring wiring{Indices(rank_count()), {}};
  wiring.sizes.front() = wiring.sizes.back() = 2 * count;
  wiring.cables = {{0, last_rank(), shuffled_run_of(0, count), shuffled_run_of(count, count)}};
  const Shape shape{ElementType::of<std::uint32_t>()};
  WiredArray values(wiring, shape);
  with_each(single_routes(), [&](const Communicator& comm) {
    const IndexMap map = wiring.adopt(comm);
    Halo halo(map, {shape.layout(map)});
    values.load(1);
    halo.exchange({values.array()});
    backend().synchronize(nullptr);
    CHECK(values.errors(1) == 0);
  });
}

TEST_CASE("A range of a host plan reaches MPI unpacked", "[map][peers]") {
  with_each({forced(Route::staged)}, [](const Communicator& comm) {
    check_ranges_reach_mpi(comm, Memory::host, MemoryKind::pageable);
  });
}

TEST_CASE("A range of a device plan reaches MPI unpacked on gpudirect", "[map][device][peers]") {
  if (!job().cuda_aware_mpi) return;
  with_each({forced(Route::gpudirect)}, [](const Communicator& comm) {
    check_ranges_reach_mpi(comm, Memory::device, MemoryKind::device);
  });
}

TEST_CASE("Ranges that overlap shift the values from before the exchange", "[map]") {
  constexpr std::int64_t count = 20'000;
  const Wiring wiring = Wiring::ring(count + 1, run_of(0, count), run_of(1, count));
  with_each(single_routes(), [&](const Communicator& comm) {
    const IndexMap map = wiring.adopt(comm);
    const WiredArray values(wiring, {});
    Halo(map, {map.layout<double>()}).exchange({values.array()});
    backend().synchronize(nullptr);
    CHECK(values.errors(0) == 0);
  });
}

TEST_CASE("A range may be overwritten as soon as start has returned", "[map]") {
  constexpr std::size_t bytes = 160 * kib;
  const SharedStream stream = new_stream();
  with_each(single_routes(), [&](const Communicator& comm) {
    const IndexMap map = ring_of_ranges(bytes / sizeof(double)).adopt(comm);
    Halo halo(map, {map.layout<double>()});
    const Block array(2 * bytes, pattern_for(my_rank()));
    halo.start({array.data<double>()}, stream.get());
    backend().fill(array.data(), bytes, pattern_for(-1), stream.get());
    halo.finish();
    CHECK(backend().mismatches(array.data() + bytes, bytes, pattern_for(previous_rank()),
                               stream.get()) == 0);
  });
}

TEST_CASE("Ranges are a send and a receive in stream order", "[map][device]") {
  constexpr std::size_t bytes = 8 * kib;
  constexpr int steps = 3;
  const SharedStream stream = new_stream();
  with_each(all_mixes(), [&](const Communicator& comm, const RouteMix& mix) {
    const IndexMap map = ring_of_ranges(bytes / sizeof(double)).adopt(comm);
    Halo halo(map, {map.layout<double>()});
    const Block array(2 * bytes);
    const Block received(steps * bytes);
    std::optional<Hold> hold;
    if (mix.only_enqueues()) hold.emplace(stream.get());
    for (int step = 0; step < steps; ++step) {
      if (step % rank_count() == my_rank()) delay(stream.get(), 2);
      backend().fill(array.data(), 2 * bytes, pattern_for(my_rank(), step), stream.get());
      halo.exchange({array.data<double>()}, stream.get());
      backend().copy(received.data() + step * bytes, array.data() + bytes, bytes, stream.get());
    }
    if (hold) {
      CHECK(hold->holding());
      hold->release();
    }
    for (int step = 0; step < steps; ++step) {
      CHECK(backend().mismatches(received.data() + step * bytes, bytes,
                                 pattern_for(previous_rank(), step), stream.get()) == 0);
    }
  });
}

TEST_CASE("A map's plan holds at most three times its ghost bytes", "[map]") {
  constexpr std::int64_t count = 50'000;
  constexpr std::size_t ghost_bytes = count * sizeof(double);
  // Its links are two-way on two ranks, and one-way on more.
  const Wiring wiring = Wiring::ring(2 * count, shuffled_run_of(0, count), run_of(count, count));
  with_each(single_routes(), [&](const Communicator& comm) {
    const IndexMap map = wiring.adopt(comm);
    const MemoryUse use = Halo(map, {map.layout<double>()}).memory_use();
    CHECK(use.device + use.host >= ghost_bytes);
    CHECK(use.device <= 3 * ghost_bytes);
    CHECK(use.host <= 3 * ghost_bytes);
  });
}

}  // namespace halolink::test
