#include "support/mpi_spy.hpp"

#include "core/call_sequence.hpp"
#include "core/group.hpp"
#include "core/progress.hpp"
#include "device/device.hpp"
#include "simulated/memory.hpp"
#include "support/job.hpp"
#include "support/watchdog.hpp"

#include <mpi.h>
#include <unistd.h>

#include <atomic>
#include <cstring>
#include <mutex>
#include <utility>

namespace halolink::test {
namespace {

std::atomic<std::size_t> device_pointers{0};
std::atomic<const void*> long_send{nullptr};
std::atomic<const void*> payload_sent{nullptr};
std::atomic<const void*> payload_received{nullptr};
std::atomic<bool> spoiling{false};
std::atomic<bool> isolating{false};
std::atomic<bool> payloads_block{false};

struct SendCounts {
  std::mutex mutex;
  std::map<int, std::size_t> by_rank;
};

void count_send(int rank) {
  const std::lock_guard lock(process_wide<SendCounts>().mutex);
  ++process_wide<SendCounts>().by_rank[rank];
}

bool is_payload(int count, int tag) {
  return tag >= Group::first_free_tag && count > static_cast<int>(sizeof(CallHeader));
}

void observe_payload(const void* data, int count, int tag, bool is_send) {
  if (!is_payload(count, tag)) return;
  while (payloads_block) pause();
  (is_send ? payload_sent : payload_received) = data;
  if (is_send && spoiling) std::memset(const_cast<void*>(data), 0, 16);
}

template <class T>
T* observe(T* data) {
  if (data != nullptr && is_on_device(device::driver().inspect(data).kind)) ++device_pointers;
  return simulated::reach(data);
}

const void* observe_send(const void* data, int count) {
  if (count > 4096) long_send = data;
  return observe(data);
}

}  // namespace

const void* latest_send_buffer() { return long_send; }

std::size_t device_pointers_given_to_mpi() { return device_pointers; }

const void* latest_payload_send() { return payload_sent; }

const void* latest_payload_receive() { return payload_received; }

std::map<int, std::size_t> take_send_counts() {
  const std::lock_guard lock(process_wide<SendCounts>().mutex);
  return std::exchange(process_wide<SendCounts>().by_rank, {});
}

void isolate_ranks(bool on) { isolating = on; }

void block_payloads() { payloads_block = true; }

void spoil_payloads(bool on) { spoiling = on; }

}  // namespace halolink::test

using halolink::test::observe;
using halolink::test::observe_payload;
using halolink::test::observe_send;

// The parameters have the names that the standard gives them. A call that is not listed here faults
// on simulated device memory.
extern "C" {

int MPI_Isend(const void* buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
              MPI_Request* request) {
  observe_payload(buf, count, tag, true);
  halolink::test::count_send(dest);
  return PMPI_Isend(observe_send(buf, count), count, datatype, dest, tag, comm, request);
}

int MPI_Issend(const void* buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
               MPI_Request* request) {
  return PMPI_Issend(observe_send(buf, count), count, datatype, dest, tag, comm, request);
}

int MPI_Irecv(void* buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
              MPI_Request* request) {
  observe_payload(buf, count, tag, false);
  return PMPI_Irecv(observe(buf), count, datatype, source, tag, comm, request);
}

int MPI_Recv_init(void* buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
                  MPI_Request* request) {
  observe_payload(buf, count, tag, false);
  return PMPI_Recv_init(observe(buf), count, datatype, source, tag, comm, request);
}

int MPI_Imrecv(void* buf, int count, MPI_Datatype datatype, MPI_Message* message,
               MPI_Request* request) {
  return PMPI_Imrecv(observe(buf), count, datatype, message, request);
}

int MPI_Mrecv(void* buf, int count, MPI_Datatype datatype, MPI_Message* message,
              MPI_Status* status) {
  return PMPI_Mrecv(observe(buf), count, datatype, message, status);
}

// MPICH turns its locks off as this begins, so `Environment` must have ended the helper by then.
int MPI_Finalize() {
  if (halolink::test::job().environment_finalizes &&
      halolink::Progress::instance().has_mpi_helper()) {
    halolink::test::end_job("the helper thread is still running in MPI_Finalize");
  }
#ifdef MPICH
  // Some tests finalize behind the back of the `Environment`. With yield_when_idle.cpp, a thread
  // stays in each call of MPI for whole time slices.
  halolink::Progress::instance().end_threads();
#endif
  return PMPI_Finalize();
}

int MPI_Comm_split_type(MPI_Comm comm, int split_type, int key, MPI_Info info, MPI_Comm* newcomm) {
  if (halolink::test::isolating)
    return PMPI_Comm_split(comm, halolink::test::my_rank(), key, newcomm);
  return PMPI_Comm_split_type(comm, split_type, key, info, newcomm);
}

int MPI_Iallgather(const void* /*sendbuf*/, int /*sendcount*/, MPI_Datatype /*sendtype*/,
                   void* /*recvbuf*/, int /*recvcount*/, MPI_Datatype /*recvtype*/,
                   MPI_Comm /*comm*/, MPI_Request* /*request*/) {
  halolink::test::end_job("MPI_Iallgather was called, which may connect every pair of ranks");
}

int MPI_Ialltoall(const void* /*sendbuf*/, int /*sendcount*/, MPI_Datatype /*sendtype*/,
                  void* /*recvbuf*/, int /*recvcount*/, MPI_Datatype /*recvtype*/,
                  MPI_Comm /*comm*/, MPI_Request* /*request*/) {
  halolink::test::end_job("MPI_Ialltoall was called, which connects every pair of ranks");
}

#ifdef OPEN_MPI
// See `start_receive` in mpi_schedule.cpp.
int MPI_Start(MPI_Request* /*request*/) {
  halolink::test::end_job(
      "a persistent request was started, which is not safe beside other threads");
}
#endif

}  // extern "C"
