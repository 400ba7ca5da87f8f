// Send and receive touch an array only after the work already queued on their stream.

#include "p2p/states.hpp"
#include "support/hold.hpp"
#include "support/routes.hpp"
#include "transport/transport.hpp"

namespace halolink::test {
namespace {

constexpr Pattern stale{42};

bool sender() { return my_rank() == 0; }
bool receiver() { return my_rank() == last_rank(); }

/// Rank 0 sends `out`, behind a kernel that waits and then fills it.
void check_send_waits(const Communicator& comm, Block& out, Block& in, Stream stream,
                      int milliseconds) {
  Request sending;
  if (receiver()) in.fill(stale);
  if (sender()) {
    out.fill(stale);
    delay(stream, milliseconds);
    backend().fill(out.data(), out.size(), pattern_for(7), stream);
    sending = comm.isend(out.data(), out.size(), last_rank(), 0, stream);
  }
  if (receiver()) {
    comm.recv(in.data(), in.size(), 0, 0, job().side_stream.get());
    CHECK(in.mismatches(pattern_for(7)) == 0);
  }
  sending.wait();
}

/// The last rank receives into `in`, behind a kernel that waits and then fills it.
void check_receive_waits(const Communicator& comm, const Block& out, Block& in, Stream stream) {
  Request sending;
  if (sender())
    sending = comm.isend(out.data(), out.size(), last_rank(), 0, job().side_stream.get());
  if (receiver()) {
    delay(stream, 10);
    backend().fill(in.data(), in.size(), stale, stream);
    comm.recv(in.data(), in.size(), 0, 0, stream);
    backend().synchronize(stream);
    CHECK(in.mismatches(pattern_for(1)) == 0);
  }
  sending.wait();
}

}  // namespace

TEST_CASE("Send and receive wait for a slow kernel on each kind of stream", "[device]") {
  const StreamKind kind =
      GENERATE(StreamKind::legacy_default, StreamKind::per_thread, StreamKind::non_blocking);
  CAPTURE(kind);
  const SharedStream stream = backend().make_stream(kind);
  Block out(256 * kib);
  Block in(256 * kib);
  with_each(single_routes(), [&](const Communicator& comm) {
    check_send_waits(comm, out, in, stream.get(), 50);
    out.fill(pattern_for(1));
    check_receive_waits(comm, out, in, stream.get());
  });
}

TEST_CASE("Pinned arrays wait for the stream too, however small", "[device]") {
  const std::size_t bytes = GENERATE(std::size_t{8}, 256 * kib);
  CAPTURE(bytes);
  const SharedStream stream = new_stream();
  Block out(bytes, MemoryKind::pinned);
  Block in(bytes, MemoryKind::pinned);
  with_each({forced(Route::shared), forced(Route::staged)}, [&](const Communicator& comm) {
    check_send_waits(comm, out, in, stream.get(), 10);
    out.fill(pattern_for(1));
    check_receive_waits(comm, out, in, stream.get());
  });
}

TEST_CASE("A thousand staged receives are each seen at once by a kernel", "[device][peers]") {
  constexpr std::size_t rounds = 1000;
  const Block out(4 * kib + 8 * rounds, pattern_for(0));
  const Block in(4 * kib);
  const SharedStream stream = new_stream();
  with_each({forced(Route::staged)}, [&](const Communicator& comm) {
    std::size_t stale_bytes = 0;
    for (std::size_t round = 0; round < rounds; ++round) {
      if (sender()) comm.send(out.data() + 8 * round, in.size(), last_rank(), 0, stream.get());
      if (receiver()) {
        comm.recv(in.data(), in.size(), 0, 0, stream.get());
        stale_bytes += in.mismatches(pattern_for(0).after(round));
      }
    }
    if (receiver()) CHECK(stale_bytes == 0);
  });
}

TEST_CASE("isend and irecv return while their stream is busy", "[device]") {
  const SharedStream stream = new_stream();
  const Block out(256 * kib, pattern_for(0));
  Block in(256 * kib);
  with_each(single_routes(), [&](const Communicator& comm) {
    if (!sender() && !receiver()) return;
    // Without a helper thread, nobody could give the payload to MPI after the call.
    if (sender() && !has_helper_thread() &&
        transport::is_host_driven(comm.route(last_rank()).route)) {
      return comm.send(out.data(), out.size(), last_rank(), 0, stream.get());
    }
    in.fill(stale);
    Hold hold(stream.get());
    std::vector<Request> requests;
    if (sender())
      requests.push_back(comm.isend(out.data(), out.size(), last_rank(), 0, stream.get()));
    if (receiver()) requests.push_back(comm.irecv(in.data(), in.size(), 0, 0, stream.get()));
    for (Request& request : requests) CHECK_FALSE(request.test());
    CHECK(hold.holding());
    hold.release();
    wait_all(requests);
    if (receiver()) CHECK(in.mismatches(pattern_for(0)) == 0);
  });
}

TEST_CASE("Receives behind a busy stream take one MPI tag each", "[device][peers][liveness]") {
  constexpr int count = 35;  // A few more than are polled every time.
  if (job().toy_route) return;
  const Communicator comm(MPI_COMM_WORLD, options_for({Route::staged}));
  const SharedStream stream = new_stream();
  const Block block(count * 4 * kib, pattern_for(my_rank()), MemoryKind::pinned);
  std::vector<Request> requests;
  const auto next_tag = [&] {
    const ProgressLock lock;
    return detail::context_of(comm)->receiver_tags()->take().value_or(0);
  };
  if (receiver()) {
    const int first_tag = next_tag() + 1;
    Hold hold(stream.get());
    for (int tag = 0; tag < count; ++tag) {
      requests.push_back(comm.irecv(block.data() + tag * 4 * kib, 4 * kib, 0, tag, stream.get()));
    }
    hold.release();
    backend().synchronize(stream.get());
    CHECK_FALSE(requests[0].test());
    CHECK(next_tag() <= first_tag + count);
  }
  barrier();
  for (int tag = 0; tag < count && sender(); ++tag) {
    comm.send(block.data() + tag * 4 * kib, 4 * kib, last_rank(), tag);
  }
  wait_all(requests);
  if (receiver()) CHECK(block.mismatches(pattern_for(0)) == 0);
}

TEST_CASE("Send and receive wait for no stream but their own", "[simulated]") {
  const simulated::ScopedHardware separate_queues(simulation(), with_separate_queues());
  const SharedStream unrelated = new_stream();
  const Block out(256 * kib, pattern_for(my_rank()));
  Block in(256 * kib);
  with_each(single_routes(), [&](const Communicator& comm) {
    in.fill(stale);
    const Hold hold(unrelated.get());
    comm.sendrecv(out.data(), out.size(), next_rank(), 0, in.data(), in.size(), previous_rank(), 0);
    CHECK(hold.holding());
    CHECK(in.mismatches(pattern_for(previous_rank())) == 0);
  });
}

}  // namespace halolink::test
