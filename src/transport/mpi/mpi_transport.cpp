#include "transport/mpi/mpi_transport.hpp"

#include "core/numbers.hpp"
#include "transport/comm_context.hpp"
#include "transport/mpi/mpi_channel.hpp"
#include "transport/mpi/mpi_pipeline.hpp"

#include <algorithm>

namespace halolink::transport {
namespace {

using Buffers = MpiPipeline::Buffers;

class MpiTransport final : public Transport {
 public:
  using Transport::Transport;

  std::unique_ptr<Channel> open_channel(const ChannelSpec& spec, NodeErrors& /*errors*/) override {
    return std::make_unique<MpiChannel>(context(), spec);
  }

  std::unique_ptr<Pipeline> receive(const Endpoint& end, const SourceInfo& source,
                                    RendezvousParams& params, const Notify& /*notify*/) override {
    const bool is_in_place = end.data != nullptr && takes_array(end.memory);
    if (!params.is_early) {
      if (!take_tag(*context().receiver_tags(), params)) return nullptr;
      // If this rank may stop taking chunks, the sender must be able to finish without it.
      params.is_buffered = !takes_array(source.memory) ||
                           !(is_in_place || info(context().all().rank()).has_mpi_helper);
      params.chunk_bytes = chunk_bytes_for(end, source.memory, params.is_buffered);
    }
    const bool fits_inbox = staging_.inbox.has_memory() &&
                            std::min(params.chunk_bytes, end.bytes) <= staging_.sizes.slot_bytes;
    const Buffers staged = fits_inbox ? Buffers::slots : Buffers::heap;
    return std::make_unique<MpiPipeline>(context(), Direction::in, end, params,
                                         is_in_place ? Buffers::array : staged, staging_.inbox);
  }

  std::unique_ptr<Pipeline> send(const Endpoint& end, const RendezvousParams& params,
                                 const Notify& /*notify*/) override {
    const Buffers staged = info(end.peer).has_mpi_helper ? Buffers::slots : Buffers::pieces;
    return sender(end, params, params.is_buffered ? staged : Buffers::array);
  }

  // Either way it is one chunk, and fits a slot whatever the receiver's array is.
  Early early_send(const Endpoint& end) const override {
    if (end.bytes > info(end.peer).slot_bytes(on_device())) return Early::no;
    if (!takes_array(end.memory)) {
      return end.bytes <= overlapping_chunk_bytes(end.bytes, true) ? Early::behind_stream
                                                                   : Early::no;
    }
    // MPI cannot give an array back before the receiver has asked for it.
    return info(end.peer).has_mpi_helper ? Early::if_idle : Early::no;
  }

  std::unique_ptr<Pipeline> send_early(const Endpoint& end, Early way,
                                       RendezvousParams& params) override {
    if (!take_tag(context().sender_tags(), params)) return nullptr;
    params.is_buffered = way != Early::if_idle;
    params.chunk_bytes = way == Early::buffered ? buffered_chunk_bytes(end) : end.bytes;
    if (way != Early::behind_stream) {
      return sender(end, params, params.is_buffered ? Buffers::pieces : Buffers::array);
    }
    // A copy to ordinary memory would wait for the stream.
    const std::optional<SlotPool::Slot> piece = staging_.outbox.take_piece(end.bytes);
    if (piece) return sender(end, params, Buffers::pieces, piece);
    context().sender_tags().give_back(params.tag);
    return nullptr;
  }

  /// Kinds that some MPI mishandles go through slots.
  bool takes_array(device::MemoryKind memory) const override {
    return !is_on_device(memory) || (on_device() && memory == device::MemoryKind::device);
  }

  std::unique_ptr<Pipeline> prepost(const Endpoint& end, RendezvousParams& params) override {
    if (!take_tag(*context().receiver_tags(), params)) return nullptr;
    params.chunk_bytes = most_chunk_bytes();
    return std::make_unique<MpiPipeline>(context(), Direction::in, end, params, Buffers::array,
                                         staging_.inbox);
  }

 private:
  const PeerInfo& info(int rank) const { return context().router().info(rank); }

  static bool take_tag(Tags& tags, RendezvousParams& params) {
    const std::optional<int> tag = tags.take();
    params.tag = tag.value_or(0);
    return tag.has_value();
  }

  std::unique_ptr<Pipeline> sender(const Endpoint& end, const RendezvousParams& params,
                                   Buffers buffers,
                                   const std::optional<SlotPool::Slot>& first_piece = {}) {
    return std::make_unique<MpiPipeline>(context(), Direction::out, end, params, buffers,
                                         staging_.outbox, first_piece);
  }

  std::size_t most_chunk_bytes() const {
    return on_device() ? most_device_chunk_bytes : most_host_chunk_bytes;
  }

  std::size_t chunk_bytes_for(const Endpoint& end, device::MemoryKind source,
                              bool is_buffered) const {
    std::size_t most = is_buffered ? info(end.peer).slot_bytes(on_device()) : most_chunk_bytes();
    if (!takes_array(end.memory)) most = std::min(most, staging_.sizes.slot_bytes);
    if (!on_device() && (is_on_device(source) || is_on_device(end.memory))) {
      most = std::min(most, overlapping_chunk_bytes(end.bytes, true));
    }
    return most;
  }

  std::size_t buffered_chunk_bytes(const Endpoint& end) const {
    constexpr std::size_t most_chunks = 4096;  // Each is a request that MPI must keep.
    const std::size_t slot_bytes =
        std::min(staging_.sizes.slot_bytes, info(end.peer).slot_bytes(on_device()));
    return std::max(slot_bytes, divide_up(end.bytes, most_chunks));
  }

  Staging& staging_ = context().staging(on_device());
};

std::unique_ptr<Transport> open(CommContext& context, const TransportType& type) {
  return std::make_unique<MpiTransport>(context, type);
}

std::string obstacle_to_gpudirect(const Pair& pair) {
  if (std::string obstacle = obstacle_to_device_buffers(pair); !obstacle.empty()) return obstacle;
  for (const PeerInfo* peer : {&pair.mine, &pair.theirs}) {
    if (peer->cuda_aware) continue;
    return "MPI is not taken to be CUDA-aware on rank " + std::to_string(peer->rank) +
           (peer == &pair.mine ? ": " + pair.own_awareness : "");
  }
  // Within a node MPI uses CUDA IPC too, and some MPIs abort if that fails. A list overrules this.
  if (pair.errors.count(Route::ipc) != 0 && !pair.has_list()) {
    return "CUDA IPC does not serve the two ranks, and MPI would use it too";
  }
  return {};
}

}  // namespace

TransportType gpudirect_type() {
  return {Route::gpudirect,
          {/*peer_mapped=*/false, /*device_buffers=*/true, /*host_driven=*/true, /*proxied=*/true},
          obstacle_to_gpudirect,
          open};
}

TransportType staged_type() {
  return {Route::staged,
          {/*peer_mapped=*/false, /*device_buffers=*/false, /*host_driven=*/true, /*proxied=*/true},
          [](const Pair& /*pair*/) { return std::string(); },
          open};
}

}  // namespace halolink::transport
