#include "transport/mpi/mpi_schedule.hpp"

#include "transport/comm_context.hpp"

#include <algorithm>
#include <cstring>
#include <set>

namespace halolink::transport {
namespace {

/// A message that is too long, from a peer in another call, must be an error that we can explain.
/// MPICH aborts on it, whatever the communicator's handler is, unless the request is persistent.
/// Open MPI over UCX can lose the completion of such a request if another thread is in MPI.
mpi::Request start_receive(void* data, int bytes, int source, int tag, MPI_Comm comm) {
  mpi::Request request;
#ifdef OPEN_MPI
  CHECK_MPI(MPI_Irecv(data, bytes, MPI_BYTE, source, tag, comm, request.handle()));
#else
  CHECK_MPI(MPI_Recv_init(data, bytes, MPI_BYTE, source, tag, comm, request.handle()));
  CHECK_MPI(MPI_Start(request.handle()));
#endif
  return request;
}

}  // namespace

class MpiSchedule::ChunkedMessage final : public Pipeline {
 public:
  ChunkedMessage(CommContext& context, const MessageSpec& spec, Connection& connection)
      : Pipeline(context.copy_engine(), spec.direction,
                 {spec.message.in_array ? nullptr : spec.device_buffer, spec.message.bytes,
                  device::MemoryKind::device, spec.peer},
                 connection.chunk_bytes),
        comm_(context.all().comm()),
        host_memory_(context.private_memory(false)),
        spec_(spec),
        connection_(connection),
        requests_(first_chunk() + chunk_count()) {}

  const MessageSpec& spec() const { return spec_; }
  const memory::Span& on_host() const { return on_host_; }

  /// See `MessageSpec::yields_to_proxy`.
  void yield_to(ChunkedMessage& from_peer) { from_peer_ = &from_peer; }
  void flush() { is_flushed_ = true; }

  void bind(std::byte* data) { data_ = data; }

  void begin(const CallSequence& sequence, CallHeader header) {
    sequence_ = &sequence;
    header_ = header;
    restart();
    if (!spec_.has_trailing_header) start(requests_.front(), &separate_header_, sizeof(CallHeader));
  }

  /// Returns whether it is done. It may be a header alone.
  bool progress() { return advance() && has_ended(requests_.front()); }
  /// Returns whether a copy may still be under way.
  bool stop() { return drop_copies() || is_via_host_; }

  bool is_active() const { return is_active_from(0); }
  bool is_using_array() const { return spec_.message.in_array && is_active_from(first_chunk()); }

  void cancel() {
    for (Request& request : requests_) {
      if (request.is_active && !std::exchange(request.is_cancelled, true)) request.mpi.cancel();
    }
  }

  void settle() {
    for (Request& request : requests_) {
      if (!request.is_active) continue;
      const std::optional<bool> has_moved = request.mpi.test_abandoned();
      request.is_active = !has_moved;
      if (has_moved.value_or(false) && !is_send()) ++connection_.received;
    }
  }

 private:
  struct Request {
    mpi::Request mpi;
    int bytes = 0;
    bool is_active = false;
    bool is_cancelled = false;
  };

  std::size_t first_chunk() const { return spec_.has_trailing_header ? 0 : 1; }
  bool is_active_from(std::size_t first) const {
    return std::any_of(requests_.begin() + static_cast<std::ptrdiff_t>(first), requests_.end(),
                       [](const Request& request) { return request.is_active; });
  }
  bool has_header(const Request& request) const {
    return &request == (spec_.has_trailing_header ? &requests_.back() : &requests_.front());
  }
  void* header_place() {
    if (!spec_.has_trailing_header) return &separate_header_;
    return spec_.buffer.data + spec_.message.bytes;
  }

  /// Returns false while the peer's header has not come.
  bool choose_memory() {
    const bool has_header = from_peer_->has_ended(from_peer_->requests_.front());
    if (!has_header && !is_flushed_) return false;
    is_via_host_ = !has_header || from_peer_->separate_header_.is_from_proxy != 0;
    if (is_via_host_ && on_host_.data == nullptr) on_host_ = host_memory_.take(spec_.message.bytes);
    return true;
  }

  void start(Request& request, void* data, std::size_t bytes) {
    request.bytes = static_cast<int>(bytes);
    if (is_send()) {
      if (has_header(request)) std::memcpy(header_place(), &header_, sizeof(header_));
      CHECK_MPI(MPI_Isend(data, request.bytes, MPI_BYTE, peer(), connection_.send_tag, comm_,
                          request.mpi.handle()));
    } else {
      request.mpi = start_receive(data, request.bytes, peer(), connection_.receive_tag, comm_);
    }
    request.is_active = true;
    ++(is_send() ? connection_.sent : connection_.expected);
  }

  bool has_ended(Request& request) {
    if (!request.is_active) return true;
    if (is_send()) {
      request.is_active = !request.mpi.test();
      return !request.is_active;
    }
    std::optional<std::string> error;
    try {
      const std::optional<int> bytes = request.mpi.test_receive();
      if (!bytes) return false;
      if (*bytes != request.bytes) error = concat("it has ", *bytes, " bytes");
    } catch (const Error& failure) {
      error = cause_of(failure);
    }
    request.is_active = false;
    ++connection_.received;
    if (error) {
      fail("a call of ", sequence_->name, " met another call on rank ", peer(), ": a message of ",
           request.bytes, " bytes was due, but ", *error, ". ", sequence_->rule);
    }
    if (has_header(request)) sequence_->require_same_call(header_, peer(), header_place());
    return true;
  }

  bool acquire(Chunk& chunk) override {
    if (from_peer_ != nullptr && chunk.index == 0 && !choose_memory()) return false;
    const std::size_t offset = chunk.index * connection_.chunk_bytes;
    if (is_via_host_) chunk.data = data_ + offset;
    chunk.buffer = (is_via_host_ ? on_host_.data : data_) + offset;
    return true;
  }
  void post(Chunk& chunk) override {
    Request& request = requests_[first_chunk() + chunk.index];
    start(request, chunk.buffer, chunk.bytes + (has_header(request) ? sizeof(CallHeader) : 0));
  }
  bool test(Chunk& chunk) override {
    return (spec_.has_trailing_header || has_ended(requests_.front())) &&
           has_ended(requests_[first_chunk() + chunk.index]);
  }

  MPI_Comm comm_;
  memory::Arenas& host_memory_;
  MessageSpec spec_;
  Connection& connection_;
  CallHeader separate_header_;
  std::vector<Request> requests_;  ///< The header's, if it has one, and then the chunks'.
  const CallSequence* sequence_ = nullptr;
  CallHeader header_;
  std::byte* data_ = spec_.buffer.data;  ///< The buffer, or the array.
  ChunkedMessage* from_peer_ = nullptr;
  memory::Span on_host_;
  bool is_via_host_ = false;
  bool is_flushed_ = false;
};

MpiSchedule::MpiSchedule(CommContext& context, Route route,
                         std::shared_ptr<Connections> connections)
    : Schedule(route), context_(context), connections_(std::move(connections)) {}

MpiSchedule::~MpiSchedule() = default;

void MpiSchedule::add(const MessageSpec& spec) {
  messages_.push_back(
      std::make_unique<ChunkedMessage>(context_, spec, connections_->at(spec.peer)));
  if (!spec.yields_to_proxy) return;
  const auto is_of_peer = [&](const auto& each) { return each->spec().peer == spec.peer; };
  messages_.back()->yield_to(**std::find_if(messages_.begin(), messages_.end(), is_of_peer));
}

bool MpiSchedule::uses_arrays() const {
  return std::any_of(messages_.begin(), messages_.end(),
                     [](const auto& each) { return each->spec().message.in_array.has_value(); });
}

void MpiSchedule::bind(std::byte* const* arrays) {
  for (const auto& each : messages_) {
    if (const auto& at = each->spec().message.in_array) each->bind(arrays[at->field] + at->offset);
  }
}

void MpiSchedule::post(const CallSequence& sequence, CallHeader header) {
  has_issued_ = false;
  for (const auto& each : messages_) each->begin(sequence, header);
}

bool MpiSchedule::progress() {
  if (!std::exchange(has_issued_, true)) {  // Every message is on its way before any is tested.
    for (const auto& each : messages_) each->issue();
  }
  bool is_done = true;
  for (const auto& each : messages_) is_done = each->progress() && is_done;
  return is_done;
}

bool MpiSchedule::has_posted_all() const {
  return std::all_of(messages_.begin(), messages_.end(),
                     [](const auto& each) { return each->has_posted_all(); });
}

void MpiSchedule::flush() {
  for (const auto& each : messages_) each->flush();
}

void MpiSchedule::list_awaited(std::vector<PeerWait::Awaited>& peers) const {
  std::set<int> ranks;
  for (const auto& each : messages_)
    if (each->is_active()) ranks.insert(each->spec().peer);
  for (const int rank : ranks) peers.push_back({rank, connections_->at(rank).expected});
}

std::size_t MpiSchedule::chunks_done() const {
  std::size_t chunks = 0;
  for (const auto& each : messages_) chunks += each->chunks_done();
  return chunks;
}

void MpiSchedule::stop() {
  bool may_be_copying = false;
  for (const auto& each : messages_) may_be_copying = each->stop() || may_be_copying;
  if (may_be_copying) context_.copy_engine().settle();
}

void MpiSchedule::cancel_receives(std::optional<int> peer) {
  for (const auto& each : messages_) {
    const MessageSpec& spec = each->spec();
    if (spec.direction == Direction::in && spec.peer == peer.value_or(spec.peer)) each->cancel();
  }
}

bool MpiSchedule::settle() {
  for (const auto& each : messages_) each->settle();
  return std::none_of(messages_.begin(), messages_.end(),
                      [](const auto& each) { return each->is_active(); });
}

bool MpiSchedule::uses_an_array(int peer) const {
  return std::any_of(messages_.begin(), messages_.end(), [&](const auto& each) {
    return each->spec().peer == peer && each->is_using_array();
  });
}

std::vector<std::shared_ptr<void>> MpiSchedule::buffers() const {
  std::vector<std::shared_ptr<void>> owners;
  for (const auto& each : messages_) {
    owners.insert(owners.end(), {each->spec().buffer.owner, each->on_host().owner});
  }
  return owners;
}

}  // namespace halolink::transport
