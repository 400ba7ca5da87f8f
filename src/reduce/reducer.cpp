#include "reduce/reducer.hpp"

#include "core/element.hpp"
#include "core/numbers.hpp"
#include "device/array_check.hpp"
#include "device/trace.hpp"
#include "plan/signature.hpp"

#include <algorithm>
#include <functional>

namespace halolink::reduce {
namespace {

std::unique_ptr<Algorithm> choose_algorithm(CommContext& context) {
  std::unique_ptr<Algorithm> direct = make_direct(context);
  return direct != nullptr ? std::move(direct) : make_hierarchical(context);
}

void require_reducible(const Reducer::Call& call) {
  require_op("allreduce", call.op);
  if (!can_fold(call.element, call.op)) {
    fail("allreduce: the arrays hold ", spell(call.element), ", which has no ",
         plan::name_of(call.op), ". If it is a struct of like numbers, pass it as those.");
  }
}

/// Returns whether the array is on the device.
bool check_array(const char* name, const void* data, std::size_t bytes, std::size_t width,
                 const device::Device* device) {
  if (data == nullptr) fail("allreduce: the ", name, " array is null, but the count is not 0.");
  if (reinterpret_cast<std::uintptr_t>(data) % width != 0) {
    fail("allreduce: the ", name, " array is not aligned to ", width,
         " bytes, as numbers must be.");
  }
  const device::PointerInfo info = device::driver().inspect(data);
  if (const auto fault = device::fault_of_array(data, info, bytes, device)) {
    fail("allreduce: the ", name, " array ", *fault);
  }
  return device::is_on_device(info.kind);
}

}  // namespace

// The context outlives the algorithm's retirement, so this share in it owns nothing.
Reducer::Reducer(CommContext& context)
    : context_(context),
      algorithm_(choose_algorithm(context).release(), {{std::shared_ptr<void>(), &context}}) {}

Chunk Reducer::describe(const Call& call, std::size_t bytes, Stream stream) const {
  device::Device* device = context_.device().get();
  const Element number = scalar_of(call.element);
  Chunk chunk;
  chunk.in = static_cast<const std::byte*>(call.in);
  chunk.out = static_cast<std::byte*>(call.out);
  chunk.arithmetic = {number.kind, static_cast<std::uint32_t>(number.size), call.op};
  const std::uint64_t type = call.element.size << 8U | static_cast<unsigned>(call.element.kind);
  chunk.signature = plan::signature_of_reduction(call.op, scramble(call.count) + type);
  // A call without values is compared with the peers' calls all the same.
  chunk.in_is_on_device = chunk.out_is_on_device = device != nullptr;
  if (bytes > 0) {
    chunk.in_is_on_device = check_array("input", call.in, bytes, number.size, device);
    chunk.out_is_on_device = call.in == call.out
                                 ? chunk.in_is_on_device
                                 : check_array("output", call.out, bytes, number.size, device);
  }
  const std::less<> before;
  if (call.in != call.out && before(chunk.in, chunk.out + bytes) &&
      before(chunk.out, chunk.in + bytes)) {
    fail("allreduce: the two arrays overlap. Pass the same array twice, or separate ones.");
  }
  chunk.capture = device == nullptr ? std::nullopt : device->capture_of(stream);
  if (!chunk.capture) return chunk;
  const std::string obstacle = chunk.in_is_on_device && chunk.out_is_on_device
                                   ? algorithm_->capture_obstacle()
                                   : "the host reads and writes host arrays";
  if (obstacle.empty()) return chunk;
  fail("allreduce: the stream is being captured, but a graph cannot replay this call: ", obstacle,
       ". Split the graph here, and make this call between the launches, each time.");
}

void Reducer::run(const Call& call, Stream stream) {
  const device::Trace trace("halolink: allreduce");
  mpi::require_running("allreduce");
  if (is_broken_) {
    fail("allreduce: an earlier call failed half-way, so the ranks are out of step. ",
         "Build a new Communicator.");
  }
  device::Device* device = context_.device().get();
  if (device != nullptr) device->require_own_stream("allreduce", stream);
  const device::Scope scope(device);
  require_reducible(call);
  std::size_t left = checked_bytes("allreduce", call.count, call.element.size);
  Chunk chunk = describe(call, left, stream);
  if (context_.checks_calls()) {
    context_.set_up(concat("allreduce with ", plan::name_of(call.op), " of ", call.count, " of ",
                           spell(call.element)),
                    [] {});
  }
  Progress::instance().poll();
  try {
    do {
      chunk.bytes =
          static_cast<std::uint32_t>(std::min<std::size_t>(left, algorithm_->chunk_bytes()));
      algorithm_->run(chunk, stream);
      chunk.in += chunk.bytes;
      chunk.out += chunk.bytes;
      left -= chunk.bytes;
    } while (left > 0);
  } catch (const std::exception& error) {
    // Captured work has not run, so a failure there leaves the ranks in step.
    is_broken_ = !chunk.capture;
    if (is_broken_) algorithm_->abandon(cause_of(error));
    throw;
  }
}

}  // namespace halolink::reduce
