#include "transport/nccl/nccl_transport.hpp"

#include "device/waits.hpp"
#include "transport/nccl/communicator.hpp"

#include <optional>

namespace halolink::transport {
namespace {

class NcclChannel final : public Channel {
 public:
  /// `nccl` is empty only if there is no link.
  NcclChannel(CommContext& context, const ChannelSpec& spec, std::optional<nccl::Communicator> nccl)
      : Channel(context, spec), nccl_(std::move(nccl)) {}

  void allocate() override {
    for (Link* link : links()) {
      link->outbox.even = take_buffer(true, link->out_capacity);
      link->inbox.even = take_buffer(true, link->in_capacity);
    }
  }

  void connect(Link& /*link*/, const LinkAddress& /*peer*/) override {}

  // The header goes first, so that it arrives even if the two ends disagree about the payload.
  void enqueue(const std::vector<PeerMessages>& messages, const device::Headers& headers,
               Stream stream) override {
    std::vector<nccl::Operation> operations;
    const auto add = [&](bool is_send, const Link& link, void* data, std::size_t bytes) {
      operations.push_back({is_send, link.peer, static_cast<std::byte*>(data), bytes});
    };
    for (const Link* link : links()) {
      const PeerMessages& both = messages[link->index];
      add(true, *link, &headers.record->own, sizeof(std::uint64_t));
      add(false, *link, headers.received + link->header_index, sizeof(std::uint64_t));
      add(true, *link, link->outbox_for(both).even.mapped, both.out.bytes);
      add(false, *link, link->inbox_for(both).even.mapped, both.in.bytes);
    }
    if (!operations.empty()) nccl_.value().enqueue(operations, stream);
  }

  void check() const override {
    if (!links().empty()) nccl_.value().check();
  }

 private:
  std::optional<nccl::Communicator> nccl_;
};

class NcclTransport final : public Transport {
 public:
  using Transport::Transport;

  void start() override { nccl_ = nccl::Communicator::join(context()); }

  std::unique_ptr<Channel> open_channel(const ChannelSpec& spec, NodeErrors& /*errors*/) override {
    return std::make_unique<NcclChannel>(context(), spec,
                                         spec.links.empty() ? std::nullopt : nccl_);
  }

 private:
  std::optional<nccl::Communicator> nccl_;
};

std::unique_ptr<Transport> open(CommContext& context, const TransportType& type) {
  return std::make_unique<NcclTransport>(context, type);
}

std::string obstacle_to_nccl(const Pair& pair) {
  if (pair.mine.node == pair.theirs.node) return because(pair.theirs, "is on this node");
  for (const PeerInfo* peer : {&pair.mine, &pair.theirs}) {
    if (!peer->stream_waits) return because(*peer, "has HALOLINK_STREAM_WAITS off");
  }
  return obstacle_to_device_buffers(pair);
}

}  // namespace

TransportType nccl_type() {
  Capabilities capabilities;
  capabilities.device_buffers = capabilities.stream_ordered = true;
  return {Route::nccl, capabilities, obstacle_to_nccl, open, /*starts_on_demand=*/true};
}

}  // namespace halolink::transport
