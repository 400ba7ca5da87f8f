#pragma once

#include "core/group.hpp"
#include "core/node_processes.hpp"
#include "core/peer_monitor.hpp"
#include "core/watchdog.hpp"
#include "device/stream_order.hpp"
#include "memory/reclaimer.hpp"
#include "transport/router.hpp"
#include "transport/tags.hpp"
#include "transport/transport.hpp"

#include <atomic>
#include <map>
#include <memory>
#include <new>
#include <optional>
#include <set>

namespace halolink::transport {

/// The state that a communicator's messages and plans share: its ranks, its GPU, its transports and
/// their memory.
class CommContext {
 public:
  /// Collective. Takes the current GPU, and opens every transport.
  CommContext(MPI_Comm comm, const Options& options);

  /// Collective. Runs the set-up call `call`, such as "Halo", once all ranks are known to be in it.
  template <class Body>
  auto set_up(const std::string& call, Body body) {
    mpi::require_running(call.c_str());
    check_collective_call(*monitor_, settings(), call);
    try {
      return body();
    } catch (const std::bad_alloc&) {
      // Large allocations are made in `Group::together`, which turns their failure into an `Error`.
      end_job(concat(call, ": out of host memory, and the other ranks cannot be told."));
    }
  }

  PeerMonitor& monitor() const { return *monitor_; }
  const Group& all() const { return all_; }
  const Group& node() const { return node_; }
  const Settings& settings() const { return all_.settings(); }
  /// Null without a GPU.
  const DevicePointer& device() const { return device_; }
  /// Whether this rank takes turns on its GPU with others, so that a spinning kernel holds them up.
  bool time_slices() const { return time_slices_; }
  int ranks_on_device() const { return static_cast<int>(ranks_on_device_.size()); }
  bool shares_device_with(int rank) const { return ranks_on_device_.count(rank) != 0; }
  /// Whether any rank asks for it, since the check is collective.
  bool checks_calls() const { return checks_calls_; }

  Router& router() { return router_; }
  const Router& router() const { return router_; }
  Transport& transport(Route route) const { return *transports_.at(route); }

  /// Collective. Starts a route that `starts_on_demand`, once. If that fails it rules the route
  /// out, and returns the error.
  std::string start(Route route);
  bool has_started_a_route() const { return !started_.empty(); }

  /// Memory that the ranks of the node map from each other.
  memory::NodeHeap& node_heap(bool on_device) { return on_device ? *device_heap_ : *host_heap_; }
  /// Memory that no peer maps. Host memory is page-locked if there is a GPU and it allows that.
  memory::Arenas& private_memory(bool on_device) {
    return on_device ? private_device_ : private_host_;
  }
  /// For send and receive.
  Staging& staging(bool on_device) { return on_device ? device_staging_ : host_staging_; }
  /// Collective over the node. A device allocation of its own, which the peers that can will map.
  /// This rank's is empty if it has no such peer, or if that failed.
  memory::NodeBlocks export_once(std::size_t bytes) const;
  /// By rank within the node: the memory of its `PacketRing`. Each pair on a peer-mapped route has
  /// these.
  const std::vector<memory::Span>& packet_rings() const { return packet_rings_; }
  memory::PoolTable& pools() { return pools_; }
  memory::Reclaimer& reclaimer() { return reclaimer_; }

  /// Orders the doorbell rings of all the process's plans within a stream capture. Needs a GPU.
  device::StreamOrder& captured_rings() { return *captured_rings_; }
  device::CopyEngine& copy_engine() { return *copy_engine_; }
  /// Carries the payloads of one-off messages. It may be that of `all`, and must be kept as long.
  const std::shared_ptr<const mpi::Comm>& payload_comm() const { return payload_comm_; }
  /// The MPI tags that this rank picks for payloads that it receives, and that it sends early.
  const std::shared_ptr<Tags>& receiver_tags() const { return receiver_tags_; }
  Tags& sender_tags() { return sender_tags_; }
  /// Numbers the grids and maps alike on all ranks, since they are made in the same order.
  std::uint64_t next_domain() { return domains_++; }
  const std::shared_ptr<Watchdog>& watchdog() const { return watchdog_; }

 private:
  void open_device();
  PeerInfo describe_this_rank(int node, const CudaAwareness& awareness);
  void exchange_peer_info(const CudaAwareness& awareness);
  void compare_gpus();
  void rule_out_peer_access(const std::vector<std::string>& objections);
  std::vector<bool> peers_that_map(bool device_memory) const;
  void share_packet_rings();
  void start_listed_routes();
  void allocate_inbox(bool on_device);
  memory::Span lock_if_possible(std::size_t bytes);

  Group all_;
  PeerMonitor::Owner monitor_;
  Group node_;
  std::shared_ptr<void> node_processes_ = watch_node_processes(node_, all_.rank());
  std::shared_ptr<const mpi::Comm> payload_comm_ = all_.shared_comm();
  DevicePointer device_;
  std::set<int> ranks_on_device_;  ///< Of this node, and with this rank among them.
  bool time_slices_ = false;
  bool checks_calls_ = false;
  Router router_;
  std::atomic<bool> warned_of_page_lock_{false};

  std::optional<memory::NodeHeap> device_heap_;
  std::optional<memory::NodeHeap> host_heap_;
  std::vector<memory::Span> packet_rings_;
  memory::Arenas private_device_;
  memory::Arenas private_host_;
  Staging device_staging_;
  Staging host_staging_;
  std::map<Route, std::unique_ptr<Transport>> transports_;
  std::set<Route> started_;
  std::optional<device::CopyEngine> copy_engine_;
  std::shared_ptr<device::StreamOrder> captured_rings_;
  memory::PoolTable pools_{node_.rank()};
  // MPI promises no tag above 32767. Of those, senders get about the last 1024, and any beyond
  // them.
  static constexpr int first_sender_tag = 32768 - 1024 + 1;
  std::shared_ptr<Tags> receiver_tags_ =
      std::make_shared<Tags>(Group::first_free_tag, first_sender_tag - 1);
  Tags sender_tags_{first_sender_tag, mpi::largest_tag() - 1};
  std::uint64_t domains_ = 0;
  std::shared_ptr<Watchdog> watchdog_ = std::make_shared<Watchdog>(settings());
  memory::Reclaimer reclaimer_{settings()};
};

}  // namespace halolink::transport

namespace halolink {
using transport::CommContext;
}  // namespace halolink
