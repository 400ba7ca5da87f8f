#include "transport/mapped/mapped_transport.hpp"

#include "transport/comm_context.hpp"
#include "transport/mapped/early_sends.hpp"
#include "transport/mapped/mapped_channel.hpp"
#include "transport/peer_access.hpp"

#include <algorithm>
#include <deque>
#include <utility>

namespace halolink::transport {
namespace {

/// Copies each chunk to a slot of this rank's outbox, and tells the receiver which. It is done
/// when every chunk has been read.
class MappedSender final : public Pipeline {
 public:
  /// `outbox` is null if the receiver reads the array itself.
  MappedSender(CommContext& context, const Endpoint& end, std::size_t chunk_bytes, SlotPool* outbox,
               Notify notify)
      : Pipeline(context.copy_engine(), Direction::out, end, chunk_bytes, StagingSizes::most_slots),
        outbox_(outbox),
        notify_(std::move(notify)) {}

  void on_notify(std::uint32_t /*value*/) override { ++chunks_read_; }

 private:
  bool acquire(Chunk& chunk) override {
    if (outbox_ == nullptr) return true;
    if (!outbox_->has_slot_for(peer())) return false;
    take_slot(*outbox_, chunk);
    return true;
  }
  void post(Chunk& chunk) override { notify_(chunk.slot ? chunk.slot->index : 0); }
  bool test(Chunk& chunk) override { return chunk.index < chunks_read_; }

  SlotPool* outbox_;
  Notify notify_;
  std::size_t chunks_read_ = 0;
};

/// Copies each chunk out of the sender's memory, and then tells the sender so.
class MappedReceiver final : public Pipeline {
 public:
  /// `source` is the sender's outbox, or its array.
  MappedReceiver(CommContext& context, const Endpoint& end, std::size_t chunk_bytes,
                 memory::Span source, std::size_t slot_bytes, bool is_on_device, Notify notify)
      : Pipeline(context.copy_engine(), Direction::in, end, chunk_bytes, StagingSizes::most_slots),
        source_(std::move(source)),
        slot_bytes_(slot_bytes),
        notify_(std::move(notify)) {
    if (is_on_device) expect_device_buffers();
  }

  void on_notify(std::uint32_t slot) override { filled_slots_.push_back(slot); }

 private:
  bool acquire(Chunk& chunk) override {
    if (filled_slots_.empty()) return false;
    chunk.buffer = source_.data + filled_slots_.front() * slot_bytes_;
    filled_slots_.pop_front();
    return true;
  }
  void post(Chunk& /*chunk*/) override {}
  bool test(Chunk& /*chunk*/) override { return true; }
  void release(const Chunk& /*chunk*/) override { notify_(0); }

  memory::Span source_;
  std::size_t slot_bytes_;
  Notify notify_;
  std::deque<std::uint32_t> filled_slots_;
};

class MappedTransport final : public Transport {
 public:
  /// Maps the peers' outboxes, which also shows whether the route works.
  MappedTransport(CommContext& context, const TransportType& type) : Transport(context, type) {
    const std::vector<bool> peers = context.router().node_peers(route());
    const bool is_used = std::find(peers.begin(), peers.end(), true) != peers.end();
    outboxes_ = reserve(is_used ? staging_.sizes.outbox_bytes() : 0, context.router().errors());
    if (on_device()) {
      context.router().record_trial(route(),
                                    try_remote_stores(context.node(), context.device(), outboxes_),
                                    context.router().errors());
    }
    staging_.set_outbox(outboxes_.spans[context.node().rank()]);
    early_sends_.emplace(context, on_device(), is_used);
  }

  std::unique_ptr<Channel> open_channel(const ChannelSpec& spec, NodeErrors& errors) override {
    return std::make_unique<MappedChannel>(context(), spec,
                                           reserve(MappedChannel::block_bytes(spec), errors));
  }

  std::unique_ptr<Pipeline> receive(const Endpoint& end, const SourceInfo& source,
                                    RendezvousParams& params, const Notify& notify) override {
    const PeerInfo& sender = context().router().info(end.peer);
    if (params.is_early) {
      return early_sends_->receive(end, outboxes_.spans[sender.rank_in_node], params, notify);
    }
    const std::size_t slot_bytes = sender.slot_bytes(on_device());
    memory::Span from;
    if (on_device()) from = context().pools().find(sender.rank_in_node, source.pooled);
    params.from_pool = from.data != nullptr;
    params.chunk_bytes = params.from_pool ? end.bytes : slot_bytes;
    if (!on_device()) {
      const bool gpu_copies = is_on_device(source.memory) || is_on_device(end.memory);
      params.chunk_bytes = std::min(slot_bytes, overlapping_chunk_bytes(end.bytes, gpu_copies));
    }
    if (!params.from_pool) from = outboxes_.spans[sender.rank_in_node];
    return std::make_unique<MappedReceiver>(context(), end, params.chunk_bytes, std::move(from),
                                            slot_bytes, on_device(), notify);
  }

  std::unique_ptr<Pipeline> send(const Endpoint& end, const RendezvousParams& params,
                                 const Notify& notify) override {
    return std::make_unique<MappedSender>(context(), end, params.chunk_bytes,
                                          params.from_pool ? nullptr : &staging_.outbox, notify);
  }

  Early early_send(const Endpoint& end) const override { return early_sends_->way_for(end); }

  std::unique_ptr<Pipeline> send_early(const Endpoint& end, Early way,
                                       RendezvousParams& params) override {
    return way == Early::buffered ? nullptr : early_sends_->send(end, params);
  }

 private:
  /// Collective over the node.
  memory::NodeBlocks reserve(std::size_t bytes, NodeErrors& errors) {
    memory::NodeBlocks blocks = context().node_heap(on_device()).reserve(bytes);
    context().router().record_trial(route(), blocks.errors, errors);
    return blocks;
  }

  Staging& staging_ = context().staging(on_device());
  memory::NodeBlocks outboxes_;
  std::optional<EarlySends> early_sends_;
};

std::unique_ptr<Transport> open(CommContext& context, const TransportType& type) {
  return std::make_unique<MappedTransport>(context, type);
}

std::string obstacle_to_shared(const Pair& pair) {
  return pair.mine.node == pair.theirs.node ? "" : because(pair.theirs, "is on another node");
}

std::string obstacle_to_ipc(const Pair& pair) {
  if (pair.mine.node != pair.theirs.node) return obstacle_to_shared(pair);
  return obstacle_to_device_buffers(pair);
}

}  // namespace

TransportType ipc_type() {
  return {Route::ipc, {/*peer_mapped=*/true, /*device_buffers=*/true}, obstacle_to_ipc, open};
}

TransportType shared_type() {
  return {Route::shared, {/*peer_mapped=*/true}, obstacle_to_shared, open};
}

}  // namespace halolink::transport
