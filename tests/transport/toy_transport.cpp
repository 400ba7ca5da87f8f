// A transport that is written to be short, not fast. It shares no code with the library's own: it
// copies every message to memory of its own, and hands that to plain MPI.

#include "transport/toy_transport.hpp"
#include "core/progress.hpp"

#include "core/process_wide.hpp"
#include "core/route.hpp"
#include "transport/comm_context.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <list>

namespace halolink::test {
namespace {

using namespace transport;

/// For memory that MPI may still use, after a call that was not finished.
void keep_until_exit(std::shared_ptr<void> memory) {
  process_wide<std::list<std::shared_ptr<void>>>().push_back(std::move(memory));
}

/// One link. Its tags are never given back.
struct ToyPeer {
  int rank = 0;
  int send_tag = 0;
  int receive_tag = 0;
  std::uint64_t sent = 0;
  std::uint64_t received = 0;
};

/// A `CallHeader` and a payload, on their way.
struct ToyMessage {
  std::vector<std::byte> bytes;
  mpi::Request request;
};

/// Null if no message has come.
std::shared_ptr<ToyMessage> start_receiving(ToyPeer& peer, MPI_Comm comm) {
  std::optional<mpi::Arrival> arrival = mpi::Arrival::probe(peer.rank, peer.receive_tag, comm);
  if (!arrival) return nullptr;
  auto message = std::make_shared<ToyMessage>();
  message->request = arrival->start_receiving(message->bytes);
  ++peer.received;
  return message;
}

class ToySchedule final : public Schedule {
 public:
  ToySchedule(Route route, MPI_Comm comm) : Schedule(route), comm_(comm) {}

  void add(bool is_send, std::shared_ptr<ToyPeer> peer, memory::Span buffer, std::size_t bytes) {
    if (bytes > 0) transfers_.push_back({is_send, std::move(peer), std::move(buffer), bytes});
  }
  bool empty() const { return transfers_.empty(); }

  void post(const CallSequence& sequence, CallHeader header) override {
    sequence_ = &sequence;
    header_ = header;
    has_sent_ = false;
    for (Transfer& transfer : transfers_) transfer.is_done = false;
  }

  bool progress() override {
    for (Transfer& transfer : transfers_) {
      if (transfer.is_send && !has_sent_) send(transfer);
    }
    has_sent_ = true;
    for (Transfer& transfer : transfers_) {
      if (!transfer.is_done) advance(transfer);
    }
    return chunks_done() == transfers_.size();
  }

  bool has_posted_all() const override { return has_sent_; }

  void list_awaited(std::vector<PeerWait::Awaited>& peers) const override {
    for (const Transfer& transfer : transfers_) {
      if (!transfer.is_done) peers.push_back({transfer.peer->rank});
    }
  }

  std::size_t chunks_done() const override {
    return std::count_if(transfers_.begin(), transfers_.end(),
                         [](const Transfer& transfer) { return transfer.is_done; });
  }

  void stop() override {
    for (Transfer& transfer : transfers_) keep_until_exit(std::move(transfer.message));
  }

 private:
  struct Transfer {
    bool is_send;
    std::shared_ptr<ToyPeer> peer;
    memory::Span buffer;
    std::size_t bytes;
    std::shared_ptr<ToyMessage> message = nullptr;
    bool is_done = true;
  };

  void send(Transfer& transfer) {
    transfer.message = std::make_shared<ToyMessage>();
    std::vector<std::byte>& bytes = transfer.message->bytes;
    bytes.resize(sizeof(header_) + transfer.bytes);
    std::memcpy(bytes.data(), &header_, sizeof(header_));
    std::memcpy(bytes.data() + sizeof(header_), transfer.buffer.data, transfer.bytes);
    CHECK_MPI(MPI_Isend(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, transfer.peer->rank,
                        transfer.peer->send_tag, comm_, transfer.message->request.handle()));
    ++transfer.peer->sent;
  }

  void advance(Transfer& transfer) {
    if (transfer.message == nullptr) transfer.message = start_receiving(*transfer.peer, comm_);
    if (transfer.message == nullptr || !transfer.message->request.test()) return;
    const std::vector<std::byte> bytes = std::move(std::exchange(transfer.message, {})->bytes);
    transfer.is_done = true;
    if (transfer.is_send) return;
    sequence_->require_same_call(header_, transfer.peer->rank, bytes.data());
    std::memcpy(transfer.buffer.data, bytes.data() + sizeof(header_), transfer.bytes);
  }

  MPI_Comm comm_;
  std::vector<Transfer> transfers_;
  const CallSequence* sequence_ = nullptr;
  CallHeader header_;
  bool has_sent_ = false;
};

using ToyPeers = std::map<int, std::shared_ptr<ToyPeer>>;

/// Receives, and forgets, whatever the peers send until they too have left.
class ToyDrain final : public Drain {
 public:
  ToyDrain(std::shared_ptr<const mpi::Comm> comm, std::shared_ptr<CallSequence> sequence,
           ToyPeers peers)
      : comm_(std::move(comm)), sequence_(std::move(sequence)), peers_(std::move(peers)) {}

  bool advance(bool peers_are_closed) override {
    bool is_done = true;
    for (const auto& [rank, peer] : peers_) {
      while (auto message = start_receiving(*peer, comm_->get())) incoming_.push_back(message);
      const auto found = sequence_->departures.find(rank);
      const bool is_final =
          found != sequence_->departures.end() && found->second.message.header.is_final;
      is_done = is_done && (is_final ? peer->received == found->second.message.header.messages
                                     : peers_are_closed);
    }
    incoming_.remove_if([](const auto& message) { return message->request.test(); });
    return is_done && incoming_.empty();
  }
  void describe(int peer, ControlMessage::Header& departure) const override {
    departure.messages = peers_.at(peer)->sent;
  }
  std::optional<int> peer_that_uses_an_array() const override { return std::nullopt; }

 private:
  std::shared_ptr<const mpi::Comm> comm_;
  std::shared_ptr<CallSequence> sequence_;
  ToyPeers peers_;
  std::list<std::shared_ptr<ToyMessage>> incoming_;
};

class ToyChannel final : public Channel {
 public:
  using Channel::Channel;

  void allocate() override {
    for (Link* link : links()) {
      link->outbox.even = take_buffer(false, link->out_capacity);
      link->inbox.even = take_buffer(false, link->in_capacity);
      const ProgressLock lock;
      const int tag = context().receiver_tags()->take().value();
      peers_[link->peer] = std::make_shared<ToyPeer>(ToyPeer{link->peer, 0, tag});
      link->address = {tag};
    }
  }

  void connect(Link& link, const LinkAddress& peer) override {
    peers_.at(link.peer)->send_tag = static_cast<int>(peer.front());
  }

  std::shared_ptr<Schedule> make_schedule(const std::vector<PeerMessages>& messages,
                                          transport::Runner /*runner*/) override {
    auto schedule = std::make_shared<ToySchedule>(spec().route, context().all().comm());
    for (const Link* link : links()) {
      const PeerMessages& both = messages[link->index];
      schedule->add(true, peers_.at(link->peer), link->outbox_for(both).even, both.out.bytes);
      schedule->add(false, peers_.at(link->peer), link->inbox_for(both).even, both.in.bytes);
    }
    return schedule->empty() ? nullptr : schedule;
  }

  std::shared_ptr<Drain> close(const std::shared_ptr<CallSequence>& sequence,
                               const std::shared_ptr<Schedule>& /*unfinished*/,
                               bool /*has_failed*/) override {
    return std::make_shared<ToyDrain>(context().all().shared_comm(), sequence, peers_);
  }

 private:
  ToyPeers peers_;
};

/// Either end of a one-off message, through two buffers in turn.
class ToyPipeline final : public Pipeline {
 public:
  ToyPipeline(CommContext& context, transport::Direction direction, const Endpoint& end,
              const RendezvousParams& params)
      : Pipeline(context.copy_engine(), direction, end, params.chunk_bytes, depth),
        context_(context),
        params_(params),
        buffers_(context.private_memory(false).take(depth * params.chunk_bytes)) {}

  ~ToyPipeline() override {
    if (chunks_done() < chunk_count()) keep_until_exit(buffers_.owner);
  }

 private:
  static constexpr std::size_t depth = 2;

  bool acquire(Chunk& chunk) override {
    chunk.buffer = buffers_.data + chunk.index % depth * params_.chunk_bytes;
    return true;
  }

  void post(Chunk& chunk) override {
    const auto count = static_cast<int>(chunk.bytes);
    MPI_Comm comm = context_.all().comm();
    MPI_Request* request = requests_.at(chunk.index % depth).handle();
    if (is_send()) {
      CHECK_MPI(MPI_Isend(chunk.buffer, count, MPI_BYTE, peer(), params_.tag, comm, request));
    } else {
      CHECK_MPI(MPI_Irecv(chunk.buffer, count, MPI_BYTE, peer(), params_.tag, comm, request));
    }
  }

  bool test(Chunk& chunk) override { return requests_.at(chunk.index % depth).test(); }

  void release(const Chunk& chunk) override {
    const bool is_last = chunk.index + 1 == chunk_count();
    if (is_last && !is_send()) context_.receiver_tags()->give_back(params_.tag);
  }

  CommContext& context_;
  RendezvousParams params_;
  memory::Span buffers_;
  std::array<mpi::Request, depth> requests_;
};

class ToyTransport final : public Transport {
 public:
  using Transport::Transport;

  std::unique_ptr<Channel> open_channel(const ChannelSpec& spec, NodeErrors& /*errors*/) override {
    return std::make_unique<ToyChannel>(context(), spec);
  }

  std::unique_ptr<Pipeline> receive(const Endpoint& end, const SourceInfo& /*source*/,
                                    RendezvousParams& params, const Notify& /*notify*/) override {
    constexpr std::size_t odd_size = 250'001;  // No element type divides it.
    params.tag = context().receiver_tags()->take().value();
    params.chunk_bytes = std::min(end.bytes, odd_size);
    return std::make_unique<ToyPipeline>(context(), transport::Direction::in, end, params);
  }

  std::unique_ptr<Pipeline> send(const Endpoint& end, const RendezvousParams& params,
                                 const Notify& /*notify*/) override {
    return std::make_unique<ToyPipeline>(context(), transport::Direction::out, end, params);
  }
};

}  // namespace

Route register_toy_transport() {
  TransportType type{add_route("toy"), {}, nullptr, nullptr};
  type.capabilities.host_driven = true;
  type.unreachable = [](const Pair& /*pair*/) { return std::string(); };
  type.open = [](CommContext& context, const TransportType& own) -> std::unique_ptr<Transport> {
    return std::make_unique<ToyTransport>(context, own);
  };
  register_transport(type);
  return type.route;
}

}  // namespace halolink::test
