#pragma once

#include "core/non_copyable.hpp"
#include "device/headers.hpp"
#include "device/resources.hpp"
#include "plan/call_tracker.hpp"

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace halolink::plan {

/// Runs a device plan's messages on the routes that are `stream_ordered`, between two kernels that
/// write and compare their headers. Such work cannot be called off once it is enqueued, so a call
/// that can never complete ends the job. Needs a `device::Scope`.
class StreamTransfers : NonCopyable {
 public:
  /// Local. `links` and `tracker` must outlive it.
  StreamTransfers(CommContext& context, const Links& links, CallTracker& tracker);

  /// Collective with the peers. Sends headers alone, so that no later call has to connect.
  void connect();
  /// For a call outside a capture that may block. The work that `enqueue` queues waits for the
  /// peers, and could hold up copies that the host has yet to queue, which the peers may need
  /// first. So this waits until there are no such copies, or until the peers have made the call.
  void yield_to_host_driven_work();
  /// Follows the packing on `stream`.
  void enqueue(const std::vector<PeerMessages>& messages, std::uint32_t signature,
               device::Capture capture, Stream stream);
  /// For the latest call outside a capture. It keeps MPI moving until every peer has made the call.
  void await_peers();

  std::size_t host_bytes() const { return memory_.bytes; }

 private:
  class View;

  void enqueue_messages(const std::vector<PeerMessages>& messages, Stream stream) const;
  std::optional<std::string> check_gpu();

  CommContext& context_;
  const Links& links_;
  CallTracker& tracker_;
  memory::Span memory_;
  device::Headers for_kernels_;
  device::OwnedEvent begun_;  ///< Follows the first kernel of the latest call outside a capture.
  std::shared_ptr<View> view_;

  // The watchdog's:
  std::uint64_t call_at_last_check_ = 0;
  std::optional<std::string> mismatch_at_last_check_;
  std::shared_ptr<Watchdog> watchdog_;
  Watchdog::Watch watch_;
};

}  // namespace halolink::plan
