#pragma once

#include "core/mpi.hpp"
#include "transport/mpi/mpi_schedule.hpp"

#include <list>
#include <set>

namespace halolink::transport {

/// A peer that leaves a plan says how many messages it sent. Once as many have been received, and
/// thrown away, the link's tag may serve another plan.
class MpiDrain final : public Drain {
 public:
  /// `unfinished` may be null.
  MpiDrain(std::shared_ptr<const mpi::Comm> comm, std::shared_ptr<const CallSequence> sequence,
           std::shared_ptr<Connections> connections, std::shared_ptr<MpiSchedule> unfinished);

  bool advance(bool peers_are_closed) override;
  void describe(int peer, ControlMessage::Header& departure) const override;
  std::optional<int> peer_that_uses_an_array() const override;

 private:
  struct Discarded {
    std::vector<std::byte> bytes;
    mpi::Request request;
  };

  /// Returns whether no further message can come.
  bool discard_from(int peer, std::uint64_t sent);

  std::shared_ptr<const mpi::Comm> comm_;
  std::shared_ptr<const CallSequence> sequence_;
  std::shared_ptr<Connections> connections_;
  std::shared_ptr<MpiSchedule> unfinished_;
  std::list<int> open_peers_;
  /// Peers that must never receive a send from the caller's array. They are known to have left
  /// before this call, and so have posted no receive for it.
  std::set<int> withheld_;
  std::list<Discarded> discarded_;
};

}  // namespace halolink::transport
