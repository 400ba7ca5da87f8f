#pragma once

#include "device/kernel.hpp"
#include "plan/lowering.hpp"
#include "plan/plan_config.hpp"
#include "transport/comm_context.hpp"

#include <halolink/memory_use.hpp>

#include <map>
#include <memory>
#include <vector>

namespace halolink::plan {

using transport::Link;
using transport::Runner;
using Schedules = std::vector<std::shared_ptr<transport::Schedule>>;

/// Who will use an address: host code, or kernels.
enum class Side { host, kernel };

constexpr const char* no_page_lock =
    "host memory cannot be page-locked, and a kernel must reach it.";

/// Private host memory that kernels can reach. It throws `error` if the memory cannot be
/// page-locked.
memory::Span take_pinned(CommContext& context, std::size_t bytes, const char* error = no_page_lock);

/// A plan's link to each of its peers, and the channels that serve them. A link to this very rank
/// has no channel, and one buffer for both directions.
class Links {
 public:
  using Channels = std::map<Route, std::unique_ptr<transport::Channel>>;

  /// Collective. A route whose memory cannot be had gives way to the next. A rank lists a peer
  /// exactly if the peer lists it. `suits_flags` is this rank's vote for `carry_flags`.
  Links(CommContext& context, const std::vector<PeerMessages>& widest, bool on_device,
        const PlanConfig& config, bool suits_flags = false);

  const PlanConfig& config() const { return config_; }
  /// In the order of the messages.
  const std::vector<Link>& all() const { return links_; }
  const Channels& channels() const { return channels_; }

  /// Whether the link's channel can work on this message where it lies in an array.
  bool may_use_array(const Link& link, const Message& message) const;
  /// Empty if the host has nothing to do for these messages.
  Schedules make_schedules(const std::vector<PeerMessages>& messages,
                           Runner runner = Runner::caller) const;
  std::vector<LinkBuffers> buffers(Side side, const std::vector<PeerMessages>& messages,
                                   Runner runner = Runner::caller) const;
  /// Whether messages may be flagged. It is alike on all ranks that have a link.
  bool carry_flags() const { return carry_flags_; }
  /// Whether the host must drive the messages of some link.
  bool any_is_host_driven() const;
  bool any_is_stream_ordered() const;
  /// Local. It must come before any use of `Runner::proxy`.
  void allocate_for_proxy();
  /// Of the links that have one.
  std::vector<device::Doorbell> doorbells(Side side) const;
  /// See `transport::Channel::Resources`.
  memory::Span device_doorbells() const;

  /// The `Heartbeats::Record` of this rank, or of a peer. Empty if it is out of reach.
  const memory::Span& heartbeat() const { return own_heartbeat_; }
  memory::Span heartbeat(const Link& link) const;
  /// Whether every link with a doorbell has both heartbeats, by which a watchdog sees a GPU wait.
  bool are_watched() const;

  MemoryUse memory_use() const;
  /// Of the blocks that peers write to or read. They are the caller's afterwards.
  std::vector<std::shared_ptr<void>> release_leases();

 private:
  bool choose_routes(const transport::NodeErrors& errors);
  transport::NodeErrors open_channels(bool on_device);
  void reserve_heartbeats();
  void connect();

  CommContext& context_;
  PlanConfig config_;
  std::vector<Link> links_;
  bool carry_flags_ = false;
  Channels channels_;
  memory::NodeBlocks heartbeats_;
  memory::Span own_heartbeat_;
  MemoryUse own_memory_;  ///< What no channel holds.
};

}  // namespace halolink::plan
