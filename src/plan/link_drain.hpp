#pragma once

#include "core/call_sequence.hpp"
#include "core/mpi.hpp"
#include "plan/letters.hpp"

#include <cstddef>
#include <list>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

namespace halolink::plan {

/// The links over MPI of a plan that this rank has left. A peer that leaves says how many messages
/// it sent. Once as many have been received, and thrown away, the link's tag may serve another
/// plan. Use it under the progress lock.
class LinkDrain {
 public:
  /// Takes the links' tags. `unfinished` may be null.
  LinkDrain(std::shared_ptr<const mpi::Comm> comm, std::shared_ptr<const CallSequence> sequence,
            Links& links, std::vector<MessageCounts> counts, std::shared_ptr<Letters> unfinished);

  /// See `PeerMonitor::Drain`.
  bool advance(bool peers_are_closed);

  /// Whether that link has a send from the caller's array that the peer must never receive. That is
  /// so if the peer is known to have left before this call, and so has posted no receive for it.
  bool withholds(std::size_t link) const;
  /// A peer for which MPI may still read or write one of the caller's arrays.
  std::optional<int> peer_that_uses_an_array() const;

 private:
  struct OpenLink {
    std::size_t index;
    int peer;
    int tag;
    std::shared_ptr<void> tag_lease;
    bool is_withheld;
  };
  struct Stray {
    std::vector<std::byte> bytes;
    mpi::Request request;
  };

  /// Returns whether no further message can come.
  bool drain(const OpenLink& link, std::uint64_t sent);

  std::shared_ptr<const mpi::Comm> comm_;
  std::shared_ptr<const CallSequence> sequence_;
  std::vector<MessageCounts> counts_;
  std::shared_ptr<Letters> unfinished_;
  std::list<OpenLink> open_;
  std::vector<std::pair<std::size_t, int>> arrays_in_use_;  ///< Links and their peers.
  std::list<Stray> strays_;
};

}  // namespace halolink::plan
