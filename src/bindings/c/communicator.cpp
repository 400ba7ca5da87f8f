#include "bindings/c/handles.hpp"
#include "bindings/c/values.hpp"

#include <string>

using namespace halolink;
using namespace halolink::c;

int halolink_communicator_create(MPI_Comm mpi_comm, const halolink_options* options,
                                 halolink_communicator** comm) {
  return CREATED(comm, Communicator(mpi_comm, options_of(call, options)));
}

void halolink_communicator_destroy(halolink_communicator* comm) { delete comm; }

int halolink_communicator_rank(const halolink_communicator* comm, int* rank) {
  return GUARDED(ARG(rank) = ARG(comm).value.rank());
}

int halolink_communicator_size(const halolink_communicator* comm, int* size) {
  return GUARDED(ARG(size) = ARG(comm).value.size());
}

int halolink_communicator_device(const halolink_communicator* comm, int* device) {
  return GUARDED(ARG(device) = ARG(comm).value.device().value_or(-1));
}

int halolink_communicator_cuda_awareness(const halolink_communicator* comm, int* aware,
                                         const char** reason) {
  return guarded(__func__, [&](const Call& call) {
    thread_local CudaAwareness kept;
    kept = ARG(comm).value.cuda_awareness();
    ARG(aware) = kept.aware ? 1 : 0;
    if (reason != nullptr) *reason = kept.reason.c_str();
  });
}

int halolink_communicator_route(const halolink_communicator* comm, int peer, int traffic,
                                int* route, const char** passed_over) {
  return guarded(__func__, [&](const Call& call) {
    thread_local std::string kept;
    const RouteChoice choice = ARG(comm).value.route(
        peer, checked_enum_of(call, traffic, Traffic::host, "halolink_traffic"));
    kept.clear();
    for (const PassedOver& other : choice.passed_over) {
      kept += concat(to_string(other.route), ": ", other.reason, "\n");
    }
    ARG(route) = number_of(choice.route);
    if (passed_over != nullptr) *passed_over = kept.c_str();
  });
}

int halolink_allreduce(const halolink_communicator* comm, const void* in, void* out, size_t count,
                       halolink_type type, int op, halolink_stream stream) {
  return GUARDED(detail::Access::Untyped::allreduce(
      ARG(comm).value, in, out, count, element_of(call, type),
      checked_enum_of(call, op, Op::max, "halolink_op"), stream));
}

int halolink_allreduce_is_capturable(const halolink_communicator* comm, int* capturable) {
  return GUARDED(ARG(capturable) = ARG(comm).value.allreduce_is_capturable() ? 1 : 0);
}

int halolink_synchronize(const halolink_communicator* comm, halolink_stream stream) {
  return GUARDED(ARG(comm).value.synchronize(stream));
}
