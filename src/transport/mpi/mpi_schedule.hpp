#pragma once

#include "transport/channel.hpp"
#include "transport/pipeline.hpp"

#include <map>

namespace halolink::transport {

/// The MPI side of one link.
struct Connection {
  std::size_t chunk_bytes = 0;
  int send_tag = 0;
  int receive_tag = 0;
  std::shared_ptr<void> tag_lease;  ///< Gives `receive_tag` back.
  // MPI messages, over all of the plan's calls:
  std::uint64_t sent = 0;
  std::uint64_t expected = 0;
  std::uint64_t received = 0;
};

/// By peer.
using Connections = std::map<int, Connection>;

/// A schedule with an MPI request for each chunk of each message.
class MpiSchedule final : public Schedule {
 public:
  struct MessageSpec {
    Direction direction;
    int peer;
    Message message;
    memory::Span buffer;
    std::byte* device_buffer;  ///< Null if kernels use `buffer` itself.
    /// The `CallHeader` follows the payload in `buffer`. If not, it is a message of its own, which
    /// travels while the payload is packed.
    bool has_trailing_header;
    /// Of a message in device memory: it waits for the peer's header, and passes through host
    /// memory if that is from a proxy. The message from that peer must be added no later than this
    /// one.
    bool yields_to_proxy;
  };

  MpiSchedule(CommContext& context, Route route, std::shared_ptr<Connections> connections);
  ~MpiSchedule() override;

  /// Receives must come first, so that they are posted first.
  void add(const MessageSpec& spec);
  bool empty() const { return messages_.empty(); }

  bool uses_arrays() const override;
  void bind(std::byte* const* arrays) override;
  void post(const CallSequence& sequence, CallHeader header) override;
  bool progress() override;
  bool has_posted_all() const override;
  void flush() override;
  void list_awaited(std::vector<PeerWait::Awaited>& peers) const override;
  std::size_t chunks_done() const override;
  void stop() override;

  // For a call that was stopped:

  /// Cancels the receives from one peer, or from all, that have not been matched.
  void cancel_receives(std::optional<int> peer);
  /// Takes note of the requests that have ended. Returns whether all have.
  bool settle();
  /// Whether MPI is at work on one of the caller's arrays for that peer.
  bool uses_an_array(int peer) const;
  /// Shares in the buffers, for a caller that must not be the one to free them.
  std::vector<std::shared_ptr<void>> buffers() const;

 private:
  class ChunkedMessage;

  CommContext& context_;
  std::shared_ptr<Connections> connections_;
  std::vector<std::unique_ptr<ChunkedMessage>> messages_;
  bool has_issued_ = false;  ///< In this call.
};

}  // namespace halolink::transport
