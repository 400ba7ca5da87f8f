// A program that finishes with MPI's sends and receives finishes with halolink's. Rank 0 sends to
// rank 1, while one of them waits in a barrier of plain MPI for the other.

#include "core/progress.hpp"
#include "support/block.hpp"
#include "support/errors.hpp"
#include "support/mpi_spy.hpp"
#include "support/routes.hpp"

#include <halolink/memory_use.hpp>

#include <chrono>
#include <thread>
#include <utility>

namespace halolink::test {
namespace {

constexpr Pattern never_written{42};

enum class Call { blocking, wait, test, wait_any };

/// Each route alone, and the pairs of which only one needs MPI. A message of `many_chunks` does not
/// fit their staging memory.
std::vector<RouteMix> liveness_mixes() {
  if (job().toy_route && !has_helper_thread()) return {};
  std::vector<RouteMix> mixes = cramped_routes();
  if (!job().toy_route && job().cuda_aware_mpi) {
    mixes.push_back(
        RouteMix{"gpudirect and shared", {{Route::gpudirect, Route::shared}}}.with_staging(64 *
                                                                                           kib));
  }
  return mixes;
}
constexpr std::size_t many_chunks = 100 * kib;

/// The kinds of memory at the two ends, for each way in which MPI can be given them.
std::vector<std::pair<MemoryKind, MemoryKind>> pairs_of_kinds() {
  constexpr MemoryKind host = MemoryKind::pageable;
  constexpr MemoryKind device = MemoryKind::device;
  if (!backend().has_device()) return {{host, host}};
  return {{host, host},
          {device, device},
          {host, device},
          {device, host},
          {device, MemoryKind::stream_ordered}};
}

void complete(Request request, Call call) {
  std::vector<Request> requests;
  requests.push_back(std::move(request));
  if (call == Call::wait_any) wait_any(requests);
  while (call == Call::test && !requests[0].test()) std::this_thread::yield();
  requests[0].wait();
}

void send_by(Call call, const Communicator& comm, const Block& block, int tag = 3) {
  if (call == Call::blocking) return comm.send(block.data(), block.size(), 1, tag);
  complete(comm.isend(block.data(), block.size(), 1, tag), call);
}

/// Calls `scenario(comm, block, call)` for many kinds of message. The block is the sender's or
/// the receiver's, and must hold the sender's values afterwards.
template <class Scenario>
void for_each_message(Scenario scenario) {
  int round = 0;
  with_each(liveness_mixes(), [&](const Communicator& comm) {
    for (const auto& [from, to] : pairs_of_kinds()) {
      for (const std::size_t bytes : {std::size_t{8}, 3 * kib, many_chunks}) {
        ++round;
        const auto call = static_cast<Call>(round % 4);
        const bool busy = round / 4 % 2 == 0;
        INFO(bytes << " bytes, " << name_of(from) << " to " << name_of(to) << ", round " << round);
        const Block block(bytes, my_rank() == 0 ? pattern_for(round) : never_written,
                          my_rank() == 0 ? from : to);
        if (busy) delay(nullptr, 2);
        scenario(comm, block, call);
        if (my_rank() < 2) CHECK(block.mismatches(pattern_for(round)) == 0);
      }
    }
  });
}

}  // namespace

TEST_CASE("A receive completes while the sender is in plain MPI", "[peers][liveness]") {
  for_each_message([](const Communicator& comm, const Block& block, Call call) {
    Request sending;
    if (my_rank() == 0) sending = comm.isend(block.data(), block.size(), 1, 3);
    if (my_rank() == 1 && call == Call::blocking) {
      comm.recv(block.data(), block.size(), 0, 3);
    } else if (my_rank() == 1) {
      complete(comm.irecv(block.data(), block.size(), 0, 3), call);
    }
    barrier();
    sending.wait();
  });
}

TEST_CASE("A send completes while the receiver is in plain MPI", "[peers][liveness]") {
  const bool receive_is_first = GENERATE(true, false);
  const int tag = receive_is_first ? 3 : MPI_ANY_TAG;
  CAPTURE(receive_is_first);
  for_each_message([&](const Communicator& comm, const Block& block, Call call) {
    Request request;
    if (my_rank() == 0 && !receive_is_first) request = comm.isend(block.data(), block.size(), 1, 3);
    if (!receive_is_first) barrier();
    if (my_rank() == 1) request = comm.irecv(block.data(), block.size(), 0, tag);
    if (receive_is_first) barrier();
    if (my_rank() == 0 && receive_is_first) send_by(call, comm, block);
    if (my_rank() == 0) complete(std::exchange(request, {}), call);
    barrier();
    request.wait();
  });
}

TEST_CASE("Sends complete into wildcard receives, and those behind them", "[peers][liveness]") {
  with_each(liveness_mixes(), [](const Communicator& comm) {
    std::vector<Block> blocks;
    std::vector<Request> requests;
    for (int index = 0; index < 4; ++index) {
      const Block& block =
          blocks.emplace_back(many_chunks, my_rank() == 0 ? pattern_for(index) : never_written);
      const int source = index == 1 ? MPI_ANY_SOURCE : 0;
      if (my_rank() == 1) requests.push_back(comm.irecv(block.data(), block.size(), source, 3));
    }
    barrier();
    for (int index = 0; index < 4 && my_rank() == 0; ++index) {
      send_by(static_cast<Call>(index), comm, blocks[index]);
      blocks[index].fill(never_written);
    }
    barrier();
    wait_all(requests);
    for (int index = 0; index < 4 && my_rank() == 1; ++index) {
      CHECK(blocks[index].mismatches(pattern_for(index)) == 0);
    }
  });
}

TEST_CASE("A send that does not fit completes while the receiver is in plain MPI",
          "[peers][liveness]") {
  const Block block(many_chunks, my_rank() == 0 ? pattern_for(0) : never_written);
  with_each(liveness_mixes(), [&](const Communicator& comm) {
    for (const Call call : {Call::blocking, Call::wait}) {
      Request receiving;
      if (my_rank() == 1) receiving = comm.irecv(block.data(), block.size() - 1, 0, 3);
      barrier();
      if (my_rank() == 0) send_by(call, comm, block);
      barrier();
      if (my_rank() != 1) continue;
      CHECK_THAT(error_of([&] { receiving.wait(); }), mentions("room for", block.size() - 1));
      CHECK(block.mismatches(never_written) == 0);
    }
  });
}

TEST_CASE("An isend moves while its rank is in plain MPI, after the helper has gone idle",
          "[peers][liveness]") {
  const Communicator comm(MPI_COMM_WORLD, options_for({Route::staged}));
  const Block small(8 * kib, pattern_for(0), MemoryKind::pageable);
  const Block large(4 * mib, my_rank() == 0 ? pattern_for(0) : never_written, MemoryKind::pageable);
  Request request;
  if (my_rank() == 0) {
    comm.send(small.data(), small.size(), 1, 1);  // It may complete from a copy, and stay open.
    std::this_thread::sleep_for(std::chrono::milliseconds(400));
    request = comm.isend(large.data(), large.size(), 1, 2);
  }
  barrier();
  if (my_rank() == 1) comm.recv(large.data(), large.size(), 0, 2);
  barrier();
  if (my_rank() == 1) comm.recv(small.data(), small.size(), 0, 1);
  if (my_rank() == 0) request.wait();
  if (my_rank() == 1) CHECK(large.mismatches(pattern_for(0)) == 0);
}

TEST_CASE("Receivers that are in plain MPI hold up no other", "[four][liveness]") {
  const Block block(4 * many_chunks, my_rank() == 0 ? pattern_for(0) : never_written);
  with_each(liveness_mixes(), [&](const Communicator& comm) {
    std::vector<Request> requests;
    for (const int idle : {1, 2}) {
      if (my_rank() == 0) requests.push_back(comm.isend(block.data(), block.size(), idle, 0));
      if (my_rank() != idle) continue;
      comm.probe(0, 0);
      requests.push_back(comm.irecv(block.data(), block.size(), 0, 0));
    }
    barrier();
    if (my_rank() == 0) comm.send(block.data(), block.size(), 3, 0);
    if (my_rank() == 3) comm.recv(block.data(), block.size(), 0, 0);
    barrier();
    wait_all(requests);
    if (my_rank() < 4) CHECK(block.mismatches(pattern_for(0)) == 0);
  });
}

TEST_CASE("A send that has completed arrives after its communicator is gone", "[peers][liveness]") {
  for (const RouteMix& mix : liveness_mixes()) {
    INFO(mix.name);
    Block block(many_chunks, my_rank() == 0 ? pattern_for(0) : never_written);
    Request receiving;
    {
      const Communicator comm(MPI_COMM_WORLD, mix.options());
      if (my_rank() == 1) receiving = comm.irecv(block.data(), block.size(), MPI_ANY_SOURCE, 3);
      if (my_rank() == 0) send_by(Call::blocking, comm, block);
    }
    if (my_rank() == 0) block.fill(never_written);
    barrier();
    receiving.wait();
    if (my_rank() == 1) CHECK(block.mismatches(pattern_for(0)) == 0);
    barrier();
  }
}

TEST_CASE("A host receive from a device array that is sent late completes the send",
          "[device][peers][liveness]") {
  const Block block(many_chunks, my_rank() == 0 ? pattern_for(0) : never_written,
                    my_rank() == 0 ? MemoryKind::device : MemoryKind::pageable);
  with_each(liveness_mixes(), [&](const Communicator& comm) {
    Request request;
    {
      // The helper then reads the request to send together with the packets that follow it.
      const ProgressLock keeps_the_helper_out;
      if (my_rank() == 1) request = comm.irecv(block.data(), block.size(), 0, 3);
      barrier();
      delay(nullptr, 2);
      if (my_rank() == 0) request = comm.isend(block.data(), block.size(), 1, 3);
      barrier();
    }
    if (my_rank() == 0) request.wait();
    barrier();
    request.wait();
    if (my_rank() == 1) CHECK(block.mismatches(pattern_for(0)) == 0);
  });
}

// The standard calls this unsafe, but with every MPI it works for small messages.
TEST_CASE("Small sends complete before any receive is posted", "[liveness]") {
  const bool meets_in_mpi = GENERATE(false, true);
  CAPTURE(meets_in_mpi);
  with_each(liveness_mixes(), [&](const Communicator& comm) {
    std::vector<Block> blocks;
    blocks.emplace_back(8, pattern_for(my_rank()));
    blocks.emplace_back(64 * kib, pattern_for(my_rank()));
    blocks.emplace_back(3 * kib, pattern_for(my_rank()), MemoryKind::pageable);
    for (Block& block : blocks) {
      comm.send(block.data(), block.size(), next_rank(), 0);
      block.fill(never_written);
    }
    if (meets_in_mpi) barrier();
    for (const Block& block : blocks) {
      CHECK(comm.recv(block.data(), block.size(), previous_rank(), 0).count == block.size());
      CHECK(block.mismatches(pattern_for(previous_rank())) == 0);
    }
  });
}

TEST_CASE("More small sends than a ring holds complete before any receive", "[peers][liveness]") {
  constexpr int messages = 600;
  with_each({forced(Route::shared), forced(Route::staged)}, [](const Communicator& comm) {
    std::vector<int> values(256);
    for (int index = 0; index < messages && my_rank() == 0; ++index) {
      values.back() = index;
      comm.send(values.data(), values.size(), 1, 0);
    }
    barrier();
    int wrong = 0;
    for (int index = 0; index < messages && my_rank() == 1; ++index) {
      comm.recv(values.data(), values.size(), 0, 0);
      wrong += values.back() == index ? 0 : 1;
    }
    CHECK(wrong == 0);
  });
}

TEST_CASE("A send with no receive does not complete, so a sender cannot run ahead",
          "[peers][liveness]") {
  const Block block(many_chunks, pattern_for(0));
  for (const RouteMix& mix : liveness_mixes()) {
    INFO(mix.name);
    const Communicator comm(MPI_COMM_WORLD, mix.options());
    Request request;
    if (my_rank() == 1) request = comm.irecv(block.data(), block.size(), 0, 4);
    barrier();
    if (my_rank() == 0) {
      request = comm.isend(block.data(), block.size(), 1, 3);
      bool is_complete = false;
      for (int test = 0; test < 20; ++test) {
        is_complete = is_complete || request.test();
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
      }
      CHECK_FALSE(is_complete);
      send_by(Call::blocking, comm, block, 4);
    }
    barrier();
    if (my_rank() == 1) {
      request.wait();
      comm.recv(block.data(), block.size(), 0, 3);
    }
    request.wait();
    barrier();
  }
}

TEST_CASE("A send goes from its array into a receive that was posted first", "[peers][liveness]") {
  const std::size_t bytes = GENERATE(100 * kib, 9 * mib);
  const Block block(20 * mib, my_rank() == 0 ? pattern_for(0) : never_written,
                    MemoryKind::pageable);
  const Communicator comm(MPI_COMM_WORLD, options_for({Route::staged}));
  Request request;
  int word = 0;
  if (my_rank() == 1) {
    request = comm.irecv(block.data(), block.size(), 0, 3);
    comm.send(&word, 1, 0, 0);
  } else if (my_rank() == 0) {
    comm.recv(&word, 1, 1, 0);
    const std::size_t held = memory_use().host;
    request = comm.isend(block.data(), bytes, 1, 3);
    CHECK(memory_use().host <= held);
    request.wait();
    CHECK(latest_send_buffer() == block.data() + (bytes - 1) / (8 * mib) * 8 * mib);
  }
  barrier();
  if (my_rank() != 1) return;
  CHECK(request.wait().count == bytes);
  CHECK(block.mismatches(pattern_for(0), 0, bytes, never_written) == 0);
}

}  // namespace halolink::test
