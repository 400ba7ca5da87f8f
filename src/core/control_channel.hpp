#pragma once

#include "core/mpi.hpp"

#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace halolink {

/// What ranks tell each other about their calls. No application data travels in one.
struct ControlMessage {
  enum class Kind : std::uint8_t {
    set_up,   ///< Up or down the tree, at the start of a set-up call.
    closing,  ///< Up or down the tree, to count the messages that are still in flight.
    missing,  ///< Set-up call number `call` is waiting for `rank`.
    probe,    ///< The sender is waiting for the receiver to make `call`.
    left,     ///< The sender makes no call after `call`, for the reason in the text.
    query,    ///< The sender wants to be told when the receiver has made `call`.
    arrived,  ///< The answer to that.
  };

  struct Header {
    Kind kind = Kind::probe;
    /// Of `left`: the sender has dropped the object, so `messages` is its total.
    bool is_final = false;
    /// Of `left`: an exception is unwinding. Of `closing`: a payload may never be received.
    bool has_failed = false;
    /// Of `left`: the text is of a cycle of waits, which the sender is part of.
    bool is_cycle = false;
    /// Of `left`: a message that is still to come lies in freed memory, and must not be received.
    bool withholds = false;
    std::uint8_t hops = 0;  ///< How many times a probe was forwarded.
    int rank = -1;
    std::uint32_t signature = 0;
    std::uint64_t sequence = 0;  ///< See `CallSequence::id`.
    std::uint64_t call = 0;
    std::uint64_t messages = 0;
    std::uint64_t origin = 0;  ///< The wait that a probe came from first.
    std::uint64_t set_up_calls =
        0;  ///< That the sender has begun, if it probes or gives up set-up.
  };

  Header header;
  std::string text;
  int source = -1;  ///< Set on arrival.
};

/// Carries control messages over MPI, in order between each pair. Use it under the progress lock.
class ControlChannel {
 public:
  ControlChannel(std::shared_ptr<const mpi::Comm> comm, int tag)
      : comm_(std::move(comm)), tag_(tag) {}

  const mpi::Comm& comm() const { return *comm_; }

  /// Sends now, or at the next `flush` if this thread may not call MPI.
  void post(int peer, const ControlMessage& message);
  /// Returns whether all that was posted has left.
  bool flush();
  /// The next message that has arrived, from any rank.
  std::optional<ControlMessage> collect();

  /// Messages posted less messages collected, modulo 2^64, without those of the kind `closing`.
  std::uint64_t balance() const { return balance_; }

 private:
  struct Outgoing {
    int peer;
    std::vector<std::byte> bytes;
    std::optional<mpi::Request> request;
  };

  void start(Outgoing& entry);

  std::shared_ptr<const mpi::Comm> comm_;
  int tag_;
  std::list<Outgoing> outgoing_;
  std::uint64_t balance_ = 0;
};

}  // namespace halolink
