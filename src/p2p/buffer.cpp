#include "core/element.hpp"
#include "core/non_copyable.hpp"
#include "device/array_check.hpp"
#include "device/kept_stream.hpp"
#include "device/waits.hpp"
#include "p2p/pool_state.hpp"
#include "p2p/states.hpp"

#include <halolink/buffer.hpp>

#include <cstring>
#include <optional>
#include <utility>

namespace halolink::detail {

struct Storage::State : NonCopyable {
  explicit State(std::shared_ptr<CommContext> its_context) : context(std::move(its_context)) {}
  ~State() {
    extent.reset();
    if (pool != nullptr && memory.data != nullptr)
      pool->give_back(memory.data, memory.bytes, stream);
  }

  std::shared_ptr<CommContext> context;
  memory::Span memory;
  std::shared_ptr<PoolState> pool;
  device::KeptStream stream;
  std::optional<device::KnownExtent> extent;
};

Storage::Storage() noexcept = default;
Storage::~Storage() = default;
Storage::Storage(Storage&& other) noexcept = default;
Storage& Storage::operator=(Storage&& other) noexcept = default;

Storage::Storage(const Communicator& comm, std::size_t count, std::size_t element_size, bool pinned)
    : state_(std::make_unique<State>(context_of(comm))) {
  const std::size_t size = checked_bytes("Buffer", count, element_size);
  if (size == 0) return;
  const DevicePointer& device = state_->context->device();
  state_->memory = device != nullptr && !pinned ? memory::allocate_on_device(device, size)
                                                : memory::allocate_on_host(device, size);
  state_->extent.emplace(state_->memory.data, size);
}

Storage::Storage(const Pool& pool, std::size_t count, std::size_t element_size, Stream stream)
    : state_(std::make_unique<State>(live(Access::state(pool), "Pool").context())) {
  const std::size_t size = checked_bytes("Buffer", count, element_size);
  if (size == 0) return;
  state_->pool = Access::state(pool);
  state_->stream = stream;
  state_->memory.data = state_->pool->take(size, stream);
  state_->memory.bytes = size;
  state_->extent.emplace(state_->memory.data, size);
}

void Storage::set_stream(Stream stream) noexcept {
  if (state_ != nullptr) state_->stream = stream;
}

void* Storage::data() const noexcept { return state_ == nullptr ? nullptr : state_->memory.data; }

std::size_t Storage::bytes() const noexcept { return state_ == nullptr ? 0 : state_->memory.bytes; }

bool Storage::on_device() const noexcept {
  return state_ != nullptr && state_->context->device() != nullptr;
}

void Storage::copy(void* to, const void* from, Stream stream) const {
  if (bytes() == 0) return;
  if (to == nullptr || from == nullptr) {
    fail("Buffer: the other array of a copy is null. Pass one of ", bytes(), " bytes.");
  }
  for (const void* end : {static_cast<const void*>(to), from}) {
    const device::PointerInfo array = device::driver().inspect(end);
    if (const auto fault = device::too_short(end, array, bytes())) {
      fail("Buffer: the other array of a copy ", *fault);
    }
  }
  if (!on_device()) {
    std::memmove(to, from, bytes());
    return;
  }
  device::Device& device = *state_->context->device();
  device.require_own_stream("Buffer", stream);
  const device::Scope scope(&device);
  // A copy with pageable memory would block for the stream, and starve pending requests.
  device::wait_for_stream(device, state_->context->settings(), stream);
  device::for_each_piece(to, from, bytes(), [&](std::size_t offset, std::size_t piece) {
    device.copy(static_cast<std::byte*>(to) + offset, static_cast<const std::byte*>(from) + offset,
                piece, stream);
  });
  device::wait_for_stream(device, state_->context->settings(), stream);
}

}  // namespace halolink::detail
