// halolink-info on the simulated GPU. INFO_TEST_TROUBLE names what goes wrong:
//
//   crash     MPI reads device memory as if it were host memory, on rank 1 alone
//   hang      MPI never returns from a call on device memory
//   corrupt   MPI sends other bytes than those in device memory
//   cgroup    each rank sees a GPU of its own, and cannot map a peer's memory
//   stale     after a while, MPI sends what it sent before in place of a small halo
//   slicing   there is no MPS
//
// Otherwise MPI is CUDA-aware, though it does not say so.

#include "info/command.hpp"
#include "simulated/driver.hpp"
#include "simulated/nccl.hpp"

#include <mpi.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <string_view>
#include <vector>

namespace {

namespace hl = halolink;

bool trouble_is(std::string_view name) {
  const char* trouble = std::getenv("INFO_TEST_TROUBLE");
  return trouble != nullptr && name == trouble;
}

bool is_rank_1() {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank == 1;
}

/// What MPI makes of an array that it is to send.
const void* outgoing(const void* data, int count) {
  if (data == nullptr || !is_on_device(hl::device::driver().inspect(data).kind)) return data;
  if (trouble_is("crash") && is_rank_1())
    static_cast<void>(*static_cast<const volatile char*>(data));
  while (trouble_is("hang")) pause();
  if (trouble_is("corrupt")) {
    static const std::vector<char> zeros(std::size_t{32} << 20);
    return zeros.data();
  }
  if (trouble_is("stale") && count == 64) {
    static std::array<char, 64> cached;
    static int sends = 0;
    if (++sends % 20 != 0) std::memcpy(cached.data(), hl::simulated::reach(data), cached.size());
    return cached.data();
  }
  return hl::simulated::reach(data);
}

hl::simulated::Hardware hardware() {
  hl::simulated::Hardware hardware;
  hardware.side_by_side = !trouble_is("slicing");
  if (trouble_is("cgroup")) {
    hardware.gpus.front().uuid += std::to_string(getpid());
    hardware.fault = {"open_memory", 0, true};
  }
  return hardware;
}

}  // namespace

extern "C" {

int MPI_Isend(const void* buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
              MPI_Request* request) {
  return PMPI_Isend(outgoing(buf, count), count, datatype, dest, tag, comm, request);
}

int MPI_Issend(const void* buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
               MPI_Request* request) {
  return PMPI_Issend(outgoing(buf, count), count, datatype, dest, tag, comm, request);
}

int MPI_Irecv(void* buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
              MPI_Request* request) {
  return PMPI_Irecv(hl::simulated::reach(buf), count, datatype, source, tag, comm, request);
}

int MPI_Recv_init(void* buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
                  MPI_Request* request) {
  return PMPI_Recv_init(hl::simulated::reach(buf), count, datatype, source, tag, comm, request);
}

}  // extern "C"

int main(int argc, char** argv) {
  // Never destroyed: it must outlive the library's own statics.
  static auto* const driver = new hl::simulated::Driver;
  driver->configure(hardware());
  hl::device::replacement_driver = driver;
  hl::transport::nccl::replacement_library = &hl::simulated::nccl_on(*driver);
  return info::run(argc, argv, [](hl::Stream stream, const info::Work& work) -> info::Work {
    hl::simulated::Streams& streams = driver->streams();
    streams.begin_capture(stream);
    work();
    const auto graph = streams.instantiate(streams.end_capture(stream));
    return [&streams, graph, stream] { streams.launch(*graph, stream); };
  });
}
