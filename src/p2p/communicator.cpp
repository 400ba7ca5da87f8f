#include "core/element.hpp"
#include "device/array_check.hpp"
#include "device/trace.hpp"
#include "device/waits.hpp"
#include "p2p/states.hpp"

#include <halolink/communicator.hpp>

#include <functional>

namespace halolink {
namespace {

using detail::CommunicatorState;
using p2p::Operation;
using State = std::shared_ptr<CommunicatorState>;

CommContext& context_in(const State& state) { return detail::live(state, "Communicator").context; }

void check_address(const char* caller, const CommContext& context, int peer, int tag,
                   bool takes_wildcards) {
  mpi::require_running(caller);
  const int size = context.all().size();
  if ((peer < 0 || peer >= size) && peer != MPI_PROC_NULL &&
      !(takes_wildcards && peer == MPI_ANY_SOURCE)) {
    fail(caller, ": there is no rank ", peer, ". Use 0 to ", size - 1,
         takes_wildcards ? ", MPI_ANY_SOURCE" : "",
         " or, where no message is meant, MPI_PROC_NULL.");
  }
  if (tag < 0 && !(takes_wildcards && tag == MPI_ANY_TAG)) {
    fail(caller, ": the tag is ", tag, ". Use 0 or more", takes_wildcards ? ", or MPI_ANY_TAG" : "",
         ".");
  }
}

/// For a `device::Scope`, once `stream` is known to be that device's.
device::Device* device_for(const char* caller, const State& state, Stream stream) {
  device::Device* device = context_in(state).device().get();
  if (device != nullptr) device->require_own_stream(caller, stream);
  return device;
}

/// Checks every argument, and posts nothing. Needs a `device::Scope`.
template <class Message>
std::shared_ptr<Operation> prepare(bool is_send, const CommContext& context, const Message& message,
                                   Stream stream, bool blocks) {
  const char* caller = is_send ? "send" : "recv";
  check_address(caller, context, message.peer, message.tag, !is_send);
  auto operation = std::make_shared<Operation>();
  operation->is_send = is_send;
  operation->is_blocking = blocks;
  operation->end.peer = message.peer;
  operation->element_size = message.element.size;
  operation->element_kind = message.element.kind;
  if (message.peer == MPI_PROC_NULL) {
    operation->tag = MPI_ANY_TAG;
    operation->stage = Operation::Stage::ended;
    return operation;
  }
  operation->tag = message.tag;

  const std::size_t bytes = checked_bytes(caller, message.count, message.element.size);
  device::Device* device = context.device().get();
  if (device != nullptr && device->capture_of(stream)) {
    fail(caller, ": the stream is being captured, and a graph cannot replay a one-off message. ",
         "Use a Halo, or split the graph here and make this call between the launches, each time.");
  }
  if (bytes == 0) return operation;
  if (message.data == nullptr) {
    fail(caller, ": the array is null, but the count is ", message.count,
         ". Pass an array of that many elements.");
  }
  const device::PointerInfo array = device::driver().inspect(message.data);
  if (const auto fault = device::fault_of_array(message.data, array, bytes, device)) {
    fail(caller, ": the array ", *fault);
  }
  // A send only reads through the pointer.
  operation->end.data = const_cast<std::byte*>(static_cast<const std::byte*>(message.data));
  operation->end.bytes = bytes;
  operation->end.memory = array.kind;
  return operation;
}

/// Needs a `device::Scope`.
Request post(const State& state, const std::shared_ptr<Operation>& operation, Stream stream) {
  const device::Trace trace(operation->is_send ? "halolink: post send" : "halolink: post receive");
  auto request = std::make_unique<detail::RequestState>(detail::RequestState{state, operation});
  Progress& progress = Progress::instance();
  {
    const ProgressLock lock;
    if (operation->stage != Operation::Stage::ended) state->engine->post(operation, stream);
    // The wait that follows a blocking call polls by itself.
    if (!operation->is_blocking) progress.poll();
    if (p2p::MessageEngine::is_in_motion(*operation)) {
      return detail::Access::make<Request>(std::move(request));
    }
  }
  auto posted = detail::Access::make<Request>(std::move(request));
  progress.wait_until(
      state->context.settings(), [&] { return p2p::MessageEngine::is_in_motion(*operation); },
      [&] {
        return concat("isend to rank ", operation->end.peer, " with tag ", operation->tag,
                      " is waiting for earlier work on its stream, or for a free MPI tag");
      });
  return posted;
}

}  // namespace

Communicator::Communicator(MPI_Comm comm, const Options& options)
    : state_(new CommunicatorState(comm, options), [](CommunicatorState* dropped) {
        plan::Collective::destroy_owner(dropped, dropped->reducer.algorithm());
      }) {}

int Communicator::rank() const { return context_in(state_).all().rank(); }
int Communicator::size() const { return context_in(state_).all().size(); }

std::optional<int> Communicator::device() const {
  const DevicePointer& device = context_in(state_).device();
  return device == nullptr ? std::nullopt : std::optional(device->ordinal());
}

CudaAwareness Communicator::cuda_awareness() const {
  return context_in(state_).router().cuda_awareness();
}

RouteChoice Communicator::route(int peer, Traffic traffic) const {
  if (peer < 0 || peer >= size()) {
    fail("route: there is no rank ", peer, ". Use 0 to ", size() - 1, ".");
  }
  transport::Router& router = state_->context.router();
  return router.explain(peer, traffic, router.errors());
}

bool Communicator::allreduce_is_capturable() const {
  return detail::live(state_, "Communicator").reducer.algorithm().capture_obstacle().empty();
}

void Communicator::synchronize(Stream stream) const {
  const CommContext& context = context_in(state_);
  device::Device* device = context.device().get();
  if (device == nullptr && stream == nullptr) return;
  if (device == nullptr) {
    fail(
        "synchronize: a stream was given, but the communicator has no GPU. Change the option "
        "`memory`, or use cudaStreamSynchronize.");
  }
  device->require_own_stream("synchronize", stream);
  const device::Scope scope(device);
  if (device->capture_of(stream)) {
    fail("synchronize: the stream is being captured. Call it after the graph's launch.");
  }
  device::synchronize(context.settings(), [&] { return device->idle(stream); });
}

void Communicator::reduce(const void* in, void* out, std::size_t count, Element element, Op op,
                          Stream stream) const {
  detail::live(state_, "Communicator").reducer.run({in, out, count, element, op}, stream);
}

Request Communicator::post_send(const Message<const void*>& message, Stream stream,
                                bool blocks) const {
  const device::Scope scope(device_for("send", state_, stream));
  return post(state_, prepare(true, state_->context, message, stream, blocks), stream);
}

Request Communicator::post_receive(const Message<void*>& message, Stream stream,
                                   bool blocks) const {
  const device::Scope scope(device_for("recv", state_, stream));
  return post(state_, prepare(false, state_->context, message, stream, blocks), stream);
}

Status Communicator::send_and_receive(const Message<const void*>& out, const Message<void*>& in,
                                      Stream stream) const {
  const device::Scope scope(device_for("sendrecv", state_, stream));
  const auto send = prepare(true, state_->context, out, stream, true);
  const auto receive = prepare(false, state_->context, in, stream, true);
  const std::less<> before;
  if (before(send->end.data, receive->end.data + receive->end.bytes) &&
      before(receive->end.data, send->end.data + send->end.bytes)) {
    fail("sendrecv: the two arrays overlap. Receive into another array.");
  }
  std::vector<Request> requests;
  requests.reserve(2);
  requests.push_back(post(state_, receive, stream));
  requests.push_back(post(state_, send, stream));
  return wait_all(requests).front();
}

std::optional<Status> Communicator::find_message(int source, int tag, std::size_t element_size,
                                                 bool block) const {
  const CommContext& context = context_in(state_);
  check_address("probe", context, source, tag, true);
  if (source == MPI_PROC_NULL) return Status{};
  std::optional<Status> status;
  p2p::MessageEngine::WaitStart since;
  Progress::instance().wait_until(
      context.settings(),
      [&] {
        if (const p2p::Envelope* envelope = state_->engine->peek(source, tag)) {
          status = {
              envelope->source, envelope->packet.tag,
              p2p::count_elements("probe", envelope->source, envelope->packet.bytes, element_size)};
        }
        return status || !block;
      },
      [&] {
        return concat("probe is waiting for ", p2p::name_source(source), " to send with ",
                      p2p::name_tag(tag));
      },
      [&] {
        Interruption::fail_if_due();
        const auto departure = state_->engine->find_departure(source, since, true);
        if (departure && state_->engine->peek(source, tag) == nullptr) {
          fail("probe is waiting for ", *departure);
        }
        return state_->engine->chunks_moved(source);
      });
  return status;
}

}  // namespace halolink
