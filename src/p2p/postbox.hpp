#pragma once

#include "core/group.hpp"
#include "core/peer_monitor.hpp"
#include "p2p/notice.hpp"
#include "p2p/operation.hpp"

#include <cstddef>
#include <list>
#include <memory>
#include <optional>
#include <vector>

namespace halolink::p2p {

/// Carries notices over MPI, in order between each pair. Use it under the progress lock.
class Postbox {
 public:
  /// `monitor` counts the notices, by which it knows when the last has arrived.
  Postbox(const Group& group, PeerMonitor& monitor) : group_(group), monitor_(monitor) {}
  ~Postbox();
  Postbox(const Postbox&) = delete;
  Postbox& operator=(const Postbox&) = delete;
  Postbox(Postbox&&) = delete;
  Postbox& operator=(Postbox&&) = delete;

  /// Sends to `author`'s peer, and counts in its `unsent_notices` until MPI is done. A `whole`
  /// takes its payload from `author`'s array.
  void post(const std::shared_ptr<Operation>& author, const Notice& notice);

  /// The next notice that has arrived, from any rank.
  std::optional<Envelope> collect();

  /// Returns whether any notice has still to leave.
  bool push();

 private:
  struct Outgoing {
    std::shared_ptr<Operation> author;
    std::vector<std::byte> bytes;
    mpi::Request request;
  };

  const Group& group_;
  PeerMonitor& monitor_;
  std::list<Outgoing> outgoing_;
};

}  // namespace halolink::p2p
