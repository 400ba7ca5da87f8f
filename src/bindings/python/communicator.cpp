#include "bindings/python/calls.hpp"
#include "core/settings.hpp"
#include "p2p/states.hpp"

#include <nanobind/stl/map.h>

#include <exception>

namespace halolink::python {
namespace {

/// The address, count, element, peer and tag.
using Message = std::tuple<Address, std::size_t, Element, int, int>;
/// The source, tag and count.
using StatusMembers = std::tuple<int, int, std::size_t>;

template <class Native>
Native native_message(const Message& message) {
  const auto& [address, count, element, peer, tag] = message;
  return {pointer_at(address), count, element, peer, tag};
}

std::optional<StatusMembers> members_of(const std::optional<Status>& status) {
  if (!status) return std::nullopt;
  return StatusMembers{status->source, status->tag, status->count};
}

/// A request that is given up when it is dropped. The garbage collector must not wait for a peer.
struct DroppableRequest {
  explicit DroppableRequest(Request posted) : request(std::move(posted)) {}
  DroppableRequest(DroppableRequest&&) = default;
  ~DroppableRequest() {
    if (!request.pending()) return;
    try {
      const Request abandoned_while_unwinding = std::move(request);
      throw std::exception();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    }
  }

  Request request;
};

std::optional<std::pair<std::size_t, StatusMembers>> wait_for_any(
    const std::vector<Held<DroppableRequest>*>& handles) {
  std::vector<Request> requests(handles.size());
  const auto swap_all = [&] {
    for (std::size_t i = 0; i < handles.size(); ++i) std::swap(requests[i], (*handles[i])->request);
  };
  std::optional<Completion> done;
  swap_all();
  try {
    done = unlocked([&] { return wait_any(requests); });
  } catch (...) {
    swap_all();
    throw;
  }
  swap_all();
  if (!done) return std::nullopt;
  return std::pair(done->index, *members_of(done->status));
}

void bind_request(nb::module_& module) {
  using Self = Held<DroppableRequest>&;
  nb::class_<Held<DroppableRequest>>(module, "Request")
      .def("wait",
           [](Self self) { return members_of(unlocked([&] { return self->request.wait(); })); })
      .def("test",
           [](Self self) { return members_of(unlocked([&] { return self->request.test(); })); })
      .def("pending", [](Self self) { return self->request.pending(); });
  module.def("wait_any", wait_for_any);
}

/// Collective. The lowest rank whose `message` is not empty, and that message.
std::pair<int, nb::bytes> first_message(Held<Communicator>& comm, const std::string& call,
                                        const nb::bytes& message) {
  std::string text(message.c_str(), message.size());
  const int rank = unlocked([&] {
    const std::shared_ptr<CommContext> context = detail::context_of(*comm);
    return context->set_up(call, [&] {
      const int first = context->all().first_rank_with(!text.empty());
      if (first < context->all().size()) text = context->all().broadcast(text, first);
      return first;
    });
  });
  return {rank, nb::bytes(text.data(), text.size())};
}

}  // namespace

void bind_communicator(nb::module_& module) {
  bind_request(module);
  using Self = Held<Communicator>&;
  using In = Untyped::In;
  using Out = Untyped::Out;
  nb::class_<Held<Communicator>>(module, "Communicator")
      .def_static("create",
                  [](MPI_Fint comm, const std::map<std::string, std::string>& options) {
                    mpi::require_running("Communicator");
                    return held([&] {
                      return Communicator(MPI_Comm_f2c(comm), options_from_text(options));
                    });
                  })
      .def("rank", [](Self self) { return self->rank(); })
      .def("size", [](Self self) { return self->size(); })
      .def("device", [](Self self) { return self->device(); })
      .def("cuda_awareness",
           [](Self self) {
             const CudaAwareness found = unlocked([&] { return self->cuda_awareness(); });
             return std::pair(found.aware, found.reason);
           })
      .def("route",
           [](Self self, int peer, Traffic traffic) {
             const RouteChoice choice = unlocked([&] { return self->route(peer, traffic); });
             nb::dict passed_over;
             for (const auto& [route, why] : choice.passed_over)
               passed_over[to_string(route)] = why;
             return std::pair(to_string(choice.route), passed_over);
           })
      .def("first_message", first_message)
      .def("send",
           [](Self self, const Message& out, Address stream) {
             unlocked([&] { Untyped::send(*self, native_message<Out>(out), stream_at(stream)); });
           })
      .def("recv",
           [](Self self, const Message& in, Address stream) {
             return members_of(unlocked(
                 [&] { return Untyped::recv(*self, native_message<In>(in), stream_at(stream)); }));
           })
      .def("sendrecv",
           [](Self self, const Message& out, const Message& in, Address stream) {
             return members_of(unlocked([&] {
               return Untyped::sendrecv(*self, native_message<Out>(out), native_message<In>(in),
                                        stream_at(stream));
             }));
           })
      .def("post",
           [](Self self, bool is_send, const Message& message, Address stream) {
             return held([&] {
               return DroppableRequest(
                   is_send ? Untyped::isend(*self, native_message<Out>(message), stream_at(stream))
                           : Untyped::irecv(*self, native_message<In>(message), stream_at(stream)));
             });
           })
      .def("probe",
           [](Self self, int source, int tag, std::size_t element_size, bool blocks) {
             return members_of(unlocked(
                 [&] { return Untyped::probe(*self, source, tag, element_size, blocks); }));
           })
      .def("allreduce",
           [](Self self, Address array, std::size_t count, Element element, Op op, Address stream) {
             PlanCall::run([&] {
               Untyped::allreduce(*self, pointer_at(array), pointer_at(array), count, element, op,
                                  stream_at(stream));
             });
           })
      .def("allreduce_is_capturable",
           [](Self self) { return unlocked([&] { return self->allreduce_is_capturable(); }); })
      .def("synchronize", [](Self self, Address stream) {
        unlocked([&] { self->synchronize(stream_at(stream)); });
      });
}

}  // namespace halolink::python
