#include "support/mpi_spy.hpp"

#include "core/progress.hpp"
#include "device/device.hpp"
#include "simulated/memory.hpp"
#include "support/job.hpp"
#include "support/watchdog.hpp"

#include <mpi.h>
#include <unistd.h>

#include <atomic>
#include <cstring>
#include <map>
#include <mutex>

namespace halolink::test {
namespace {

std::atomic<std::size_t> device_pointers{0};
std::atomic<const void*> long_send{nullptr};
std::atomic<const void*> persistent_send{nullptr};
std::atomic<const void*> persistent_receive{nullptr};
std::atomic<bool> spoiling{false};
std::atomic<bool> starts_block{false};

/// The buffers of the persistent sends that were made while `spoiling` was on.
std::map<MPI_Request, const void*> spoilt_sends;

std::mutex persistent_mutex;
/// By persistent request: whether its buffer is on the device.
std::map<MPI_Request, bool> persistent_on_device;
std::atomic<std::size_t> device_transfers{0};

void note_persistent(MPI_Request request, const void* data) {
  const bool on_device = is_on_device(device::driver().inspect(data).kind);
  const std::lock_guard lock(persistent_mutex);
  persistent_on_device[request] = on_device;
}

void note_start(MPI_Request request) {
  const std::lock_guard lock(persistent_mutex);
  if (persistent_on_device[request]) ++device_transfers;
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

std::size_t device_transfers_started() { return device_transfers; }

const void* latest_persistent_send() { return persistent_send; }

const void* latest_persistent_receive() { return persistent_receive; }

void block_in_mpi_start() { starts_block = true; }

void spoil_persistent_sends(bool on) {
  spoiling = on;
  spoilt_sends.clear();
}

}  // namespace halolink::test

using halolink::test::observe;
using halolink::test::observe_send;

// The parameters have the names that the standard gives them. A call that is not listed here faults
// on simulated device memory.
extern "C" {

int MPI_Isend(const void* buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
              MPI_Request* request) {
  return PMPI_Isend(observe_send(buf, count), count, datatype, dest, tag, comm, request);
}

int MPI_Issend(const void* buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
               MPI_Request* request) {
  return PMPI_Issend(observe_send(buf, count), count, datatype, dest, tag, comm, request);
}

int MPI_Irecv(void* buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
              MPI_Request* request) {
  return PMPI_Irecv(observe(buf), count, datatype, source, tag, comm, request);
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

int MPI_Send_init(const void* buf, int count, MPI_Datatype datatype, int dest, int tag,
                  MPI_Comm comm, MPI_Request* request) {
  halolink::test::persistent_send = buf;
  const int code = PMPI_Send_init(observe(buf), count, datatype, dest, tag, comm, request);
  halolink::test::note_persistent(*request, buf);
  if (halolink::test::spoiling) halolink::test::spoilt_sends[*request] = buf;
  return code;
}

int MPI_Start(MPI_Request* request) {
  while (halolink::test::starts_block) pause();
  if (halolink::test::spoiling && halolink::test::spoilt_sends.count(*request) != 0) {
    std::memset(const_cast<void*>(halolink::test::spoilt_sends[*request]), 0, 16);
  }
  halolink::test::note_start(*request);
  return PMPI_Start(request);
}

int MPI_Recv_init(void* buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
                  MPI_Request* request) {
  halolink::test::persistent_receive = buf;
  const int code = PMPI_Recv_init(observe(buf), count, datatype, source, tag, comm, request);
  halolink::test::note_persistent(*request, buf);
  return code;
}

}  // extern "C"
