#include "transport/mpi/mpi_channel.hpp"

#include "core/progress.hpp"
#include "transport/comm_context.hpp"
#include "transport/mpi/mpi_drain.hpp"

namespace halolink::transport {

void MpiChannel::allocate() {
  for (Link* link : links()) {
    take_buffers(*link);
    Connection& connection = (*connections_)[link->peer];
    connection.chunk_bytes = in_device_memory() ? most_device_chunk_bytes : most_host_chunk_bytes;
    if (!in_device_memory() && (spec().is_device_plan || link->peer_is_on_device)) {
      connection.chunk_bytes = spec().chunk_bytes;
    }
    take_tag(connection);
    link->address = {connection.receive_tag};
  }
}

void MpiChannel::take_buffers(Link& link) {
  const std::size_t header_bytes = in_device_memory() ? 0 : sizeof(CallHeader);
  link.outbox.even = take_buffer(in_device_memory(), link.out_capacity + header_bytes);
  link.inbox.even = take_buffer(in_device_memory(), link.in_capacity + header_bytes);
  // Kernels cannot reach host memory that could not be page-locked.
  const bool is_unlocked = link.outbox.even.mapped == nullptr || link.inbox.even.mapped == nullptr;
  if (spec().is_device_plan && !in_device_memory() && (is_large(link) || is_unlocked)) {
    link.device_inbox = take_buffer(true, link.capacity());
    link.device_outbox = take_buffer(true, link.capacity());
  }
}

void MpiChannel::take_tag(Connection& connection) {
  const ProgressLock lock;
  const std::optional<int> tag = context().receiver_tags()->take();
  if (!tag) fail("Halo: the live plans have used up MPI's tags. Drop some of them.");
  connection.receive_tag = *tag;
  connection.tag_lease = {nullptr, [tags = context().receiver_tags(), tag](void* /*unused*/) {
                            const ProgressLock return_lock;
                            tags->give_back(*tag);
                          }};
}

void MpiChannel::connect(Link& link, const LinkAddress& peer) {
  connections_->at(link.peer).send_tag = static_cast<int>(peer.front());
}

// A header of its own costs a second message. That is worth it only to spare a large copy, which
// needs a message of a single region. Both ends know the size and the number of regions.
bool MpiChannel::has_trailing_header(const Message& message) const {
  return !in_device_memory() && (message.bytes <= 16 * kibibyte || message.regions > 1);
}

bool MpiChannel::may_use_array(const Message& message) const {
  return in_device_memory() == spec().is_device_plan && !has_trailing_header(message);
}

bool MpiChannel::may_be_proxy(int rank) const {
  return in_device_memory() && context().router().info(rank).may_have_proxy;
}

// MPI gets no device memory from a proxy. Its own copy could be queued behind the kernel that
// waits. Nor may the other end use any, since over CUDA IPC either end may be the one that copies.
void MpiChannel::allocate_for_proxy() {
  for (Link* link : links()) {
    if (link->proxy_inbox.even.data != nullptr) continue;
    const auto on_host = [&](const Buffers& usual, std::size_t capacity) {
      return in_device_memory() ? Buffers{take_buffer(false, capacity)} : usual;
    };
    link->proxy_outbox = on_host(link->outbox, link->out_capacity);
    link->proxy_inbox = on_host(link->inbox, link->in_capacity);
  }
}

std::shared_ptr<Schedule> MpiChannel::make_schedule(const std::vector<PeerMessages>& messages,
                                                    Runner runner) {
  auto schedule = std::make_shared<MpiSchedule>(context(), spec().route, connections_);
  for (const Direction direction : {Direction::in, Direction::out}) {
    const bool is_send = direction == Direction::out;
    for (const Link* link : links()) {
      const PeerMessages& both = messages[link->index];
      const Message& message = is_send ? both.out : both.in;
      // Where a plain call may have to yield to a proxy, both ends send a header.
      const bool has_headers = both.out.bytes + both.in.bytes > 0 &&
                               (may_be_proxy(link->peer) || may_be_proxy(context().all().rank()));
      if (message.bytes == 0 && !has_headers) continue;
      const Buffers& buffers =
          is_send ? link->outbox_for(both, runner) : link->inbox_for(both, runner);
      const memory::Span& on_device = is_send ? link->device_outbox : link->device_inbox;
      schedule->add({direction, link->peer, message, buffers.even,
                     runner == Runner::proxy ? nullptr : on_device.data,
                     has_trailing_header(message),
                     runner == Runner::caller && may_be_proxy(link->peer)});
    }
  }
  return schedule->empty() ? nullptr : schedule;
}

std::shared_ptr<Drain> MpiChannel::close(const std::shared_ptr<CallSequence>& sequence,
                                         const std::shared_ptr<Schedule>& unfinished,
                                         bool has_failed) {
  if (links().empty()) return nullptr;
  auto requests = std::static_pointer_cast<MpiSchedule>(unfinished);
  if (has_failed && requests != nullptr) requests->cancel_receives(std::nullopt);
  return std::make_shared<MpiDrain>(context().all().shared_comm(), sequence, connections_,
                                    std::move(requests));
}

}  // namespace halolink::transport
