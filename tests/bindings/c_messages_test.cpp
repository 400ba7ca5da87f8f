// The C interface: errors, options, messages and memory.

#include "bindings/c_support.hpp"
#include "support/block.hpp"

#include <array>
#include <cstddef>
#include <thread>

namespace halolink::test {

TEST_CASE("C: an error is a code, and a text that belongs to the thread", "[c]") {
  const auto comm = c_communicator();
  int rank = -1;
  CHECK_THAT(failure(halolink_communicator_rank(nullptr, &rank)),
             mentions("halolink_communicator_rank", "`comm` is null", "[2]"));
  CHECK(rank == -1);
  CHECK_THAT(failure(halolink_send(comm.get(), &rank, 1, HALOLINK_REAL(3), 0, 0, nullptr)),
             mentions("no halolink_type", "[2]"));
  auto* request = reinterpret_cast<halolink_request*>(&rank);
  CHECK_THAT(failure(halolink_isend(comm.get(), &rank, 1, HALOLINK_INT, 99, 0, nullptr, &request)),
             mentions("no rank 99", "[1]"));
  CHECK(request == nullptr);

  std::string elsewhere = "unset";
  std::thread([&] { elsewhere = halolink_last_error(); }).join();
  CHECK(elsewhere.empty());
  CHECK(ask<int>(halolink_communicator_rank, comm.get()) == my_rank());
  CHECK(ask<int>(halolink_communicator_size, comm.get()) == rank_count());
  CHECK_THAT(halolink_last_error(), mentions("no rank 99"));
}

TEST_CASE("C: a message of another number type is refused, but passes for bytes", "[c]") {
  const auto comm = c_communicator();
  const double out = 1.5;
  double in = 0;
  const auto receive_as = [&](std::size_t count, halolink_type type) {
    return halolink_sendrecv(comm.get(), &out, 1, HALOLINK_DOUBLE, next_rank(), 0, &in, count, type,
                             previous_rank(), 0, nullptr, nullptr);
  };
  CHECK_THAT(failure(receive_as(2, HALOLINK_FLOAT)),
             mentions("holds double", "holds float", "[1]"));
  CHECK(in == 0);
  CHECK_OK(receive_as(8, HALOLINK_BYTE));
  CHECK(in == out);
}

TEST_CASE("C: allreduce", "[c][reduce]") {
  const auto comm = c_communicator();
  const std::array<int, 2> in{my_rank(), -my_rank()};
  std::array<int, 2> out{};
  const auto reduce = [&](halolink_type type, int op) {
    return halolink_allreduce(comm.get(), in.data(), out.data(), 2, type, op, nullptr);
  };
  CHECK_THAT(failure(reduce(HALOLINK_INT, 0)), mentions("halolink_op", "[2]"));
  CHECK_THAT(failure(reduce(HALOLINK_BYTE, HALOLINK_MAX)), mentions("has no max", "[1]"));
  CHECK_OK(reduce(HALOLINK_INT, HALOLINK_MAX));
  CHECK(out == std::array{last_rank(), 0});
  CHECK(halolink_synchronize(comm.get(), nullptr) == HALOLINK_SUCCESS);
  CHECK(halolink_synchronize(nullptr, nullptr) != HALOLINK_SUCCESS);
  CHECK(ask<int>(halolink_allreduce_is_capturable, comm.get()) == (backend().has_device() ? 1 : 0));
}

TEST_CASE("C: options of an older or a newer program are read as far as they go", "[c][peers]") {
  const int staged = HALOLINK_ROUTE_STAGED;
  struct Newer {
    halolink_options options = c_options();
    std::int64_t later = 0;
  } newer;
  newer.options.routes = &staged;
  newer.options.route_count = 1;
  const auto route_with = [&](std::size_t size) {
    newer.options.size = size;
    int route = 0;
    const char* passed_over = nullptr;
    CHECK_OK(halolink_communicator_route(c_communicator(newer.options).get(), next_rank(),
                                         HALOLINK_TRAFFIC_HOST, &route, &passed_over));
    return concat(halolink_route_name(route), " after ", passed_over).substr(0, 21);
  };
  CHECK(route_with(sizeof(Newer)) == "staged after shared: ");

  halolink_communicator* comm = nullptr;
  const auto create = [&] {
    return failure(halolink_communicator_create(MPI_COMM_WORLD, &newer.options, &comm));
  };
  newer.later = 1;
  CHECK_THAT(create(), mentions("a member that this halolink lacks"));
  newer.options.size = 0;
  CHECK_THAT(create(), mentions("_INIT"));
  newer.options.size = sizeof(halolink_options);
  newer.options.pretend_nodes = my_rank() == 0 ? -4 : 0;
  CHECK_THAT(create(), mentions(blame(0), "pretend_nodes is '-4'"));
  CHECK(route_with(offsetof(halolink_options, device)) == "staged after shared: ");
}

TEST_CASE("C: placement and awareness read back", "[c]") {
  const halolink_options options = c_options();
  const auto* placement =
      ask<const halolink_placement*>(halolink_select_device, MPI_COMM_WORLD, &options);
  CHECK(placement->local_rank == my_rank());
  CHECK(placement->local_size == rank_count());
  CHECK((placement->device >= 0) == backend().has_device());
  const auto environment =
      own(halolink_environment_destroy, halolink_environment_create, nullptr, nullptr, &options);
  CHECK(ask<const halolink_placement*>(halolink_environment_placement, environment.get())->host ==
        std::string(placement->host));

  const auto comm = c_communicator();
  CHECK(ask<int>(halolink_communicator_device, comm.get()) == placement->device);
  int aware = -1;
  const std::string reason =
      ask<const char*>(halolink_communicator_cuda_awareness, comm.get(), &aware);
  CHECK(aware == 0);
  CHECK(reason.find("is off") != std::string::npos);

  halolink_options with_true = c_options();
  with_true.cuda_aware_mpi = 1;
  CHECK_OK(halolink_communicator_cuda_awareness(c_communicator(with_true).get(), &aware, nullptr));
  CHECK(aware == 1);
}

TEST_CASE("C: messages count in elements, and requests are freed as they end", "[c]") {
  const auto comm = c_communicator();
  const Block out(800, pattern_for(my_rank()));
  Block in(1600, pattern_for(99));
  const auto isend = [&](int tag) {
    return ask<halolink_request*>(halolink_isend, comm.get(), out.data(), 100, HALOLINK_DOUBLE,
                                  next_rank(), tag, nullptr);
  };
  const auto irecv = [&](std::size_t capacity, int tag) {
    return ask<halolink_request*>(halolink_irecv, comm.get(), in.data(), capacity,
                                  HALOLINK_OPAQUE(4), MPI_ANY_SOURCE, tag, nullptr);
  };
  const auto has_arrived = [&] {
    const std::size_t wrong = in.mismatches(pattern_for(previous_rank()), 0, 800, pattern_for(99));
    in.fill(pattern_for(99));
    return wrong == 0;
  };

  std::array<halolink_request*, 2> requests{irecv(400, 1), nullptr};
  int done = -1;
  CHECK_OK(halolink_test(requests.data(), &done, nullptr));
  CHECK((done == 0 && requests[0] != nullptr));
  CHECK_OK(halolink_iprobe(comm.get(), HALOLINK_BYTE, MPI_ANY_SOURCE, 2, &done, nullptr));
  CHECK(done == 0);
  barrier();
  requests[1] = isend(1);
  std::array<halolink_status, 2> statuses{};
  CHECK_OK(halolink_wait_all(requests.data(), 2, statuses.data()));
  CHECK((statuses[0].source == previous_rank() && statuses[0].tag == 1));
  CHECK((statuses[0].count == 200 && statuses[1].count == 100));
  CHECK((requests[0] == nullptr && requests[1] == nullptr && has_arrived()));

  requests[1] = isend(2);
  CHECK(ask<halolink_status>(halolink_probe, comm.get(), HALOLINK_BYTE, MPI_ANY_SOURCE, 2).count ==
        800);
  CHECK_OK(halolink_recv(comm.get(), in.data(), 100, HALOLINK_DOUBLE, previous_rank(), 2, nullptr,
                         nullptr));
  for (const std::size_t expected : {1, 2}) {
    std::size_t index = 0;
    CHECK_OK(halolink_wait_any(requests.data(), 2, &index, nullptr));
    CHECK(index == expected);
  }
  CHECK(has_arrived());

  requests = {irecv(10, 3), isend(3)};
  CHECK_THAT(failure(halolink_wait(requests.data(), nullptr)), mentions("room for 10"));
  CHECK(requests[0] == nullptr);
  CHECK_OK(halolink_wait(&requests[1], nullptr));
  CHECK(ask<halolink_status>(halolink_sendrecv, comm.get(), out.data(), 800, HALOLINK_BYTE,
                             next_rank(), 4, in.data(), 200, HALOLINK_DOUBLE, previous_rank(), 4,
                             nullptr)
            .count == 100);
  CHECK(has_arrived());
}

TEST_CASE("C: buffers hold what is copied in, and outlive their pool", "[c]") {
  const auto comm = c_communicator();
  auto pool = own(halolink_pool_destroy, halolink_pool_create, comm.get(), "1 mb");
  const std::array buffers{
      own(halolink_buffer_destroy, halolink_buffer_create, comm.get(), 3, HALOLINK_INT),
      own(halolink_buffer_destroy, halolink_buffer_create_pinned, comm.get(), 3, HALOLINK_INT),
      own(halolink_buffer_destroy, halolink_buffer_create_pooled, pool.get(), 3, HALOLINK_INT,
          nullptr)};
  CHECK(ask<std::size_t>(halolink_pool_size, pool.get()) == mib);
  CHECK(ask<std::size_t>(halolink_pool_in_use, pool.get()) == 256);
  const auto use = ask<halolink_memory_use>(halolink_process_memory_use);
  CHECK((backend().has_device() ? use.device : use.host) >= mib);
  pool.reset();
  for (const auto& buffer : buffers) {
    const std::array<int, 3> values{7, 8, 9};
    std::array<int, 3> back{};
    CHECK_OK(halolink_buffer_set_stream(buffer.get(), nullptr));
    CHECK_OK(halolink_buffer_copy_from(buffer.get(), values.data(), nullptr));
    CHECK_OK(halolink_buffer_copy_to(buffer.get(), back.data(), nullptr));
    CHECK(back == values);
    CHECK(ask<std::size_t>(halolink_buffer_size, buffer.get()) == 3);
    const bool on_device = backend().has_device() && buffer != buffers[1];
    CHECK((ask<int>(halolink_buffer_on_device, buffer.get()) != 0) == on_device);
    CHECK(is_on_device(
              device::driver().inspect(ask<void*>(halolink_buffer_data, buffer.get())).kind) ==
          on_device);
  }
}

}  // namespace halolink::test
