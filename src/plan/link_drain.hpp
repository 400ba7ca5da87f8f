#pragma once

#include "core/call_sequence.hpp"
#include "core/mpi.hpp"
#include "plan/letters.hpp"

#include <cstddef>
#include <list>
#include <memory>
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

 private:
  struct OpenLink {
    std::size_t index;
    int peer;
    int tag;
    std::shared_ptr<void> tag_lease;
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
  std::list<Stray> strays_;
};

}  // namespace halolink::plan
