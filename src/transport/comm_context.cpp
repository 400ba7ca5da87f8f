#include "transport/comm_context.hpp"

#include "core/progress.hpp"
#include "core/proxy_thread.hpp"
#include "device/deferred_free_list.hpp"
#include "transport/cuda_aware.hpp"
#include "transport/packet_ring.hpp"
#include "transport/peer_access.hpp"
#include "transport/transport.hpp"

#include <algorithm>
#include <mutex>
#include <utility>

namespace halolink::transport {
namespace {

// Freeing may wait for a graph, which needs the proxy. What is freed last may be a communicator
// that only a graph was keeping.
void end_threads() {
  device::DeferredFreeList& deferred = device::DeferredFreeList::instance();
  deferred.stop();
  ProxyThread::instance().finish();
  deferred.free_ready_unless_streams_wait();  // Only `close_all` can see that a wait is hopeless.
}

void close_communicators() {
  PeerMonitor::close_all();
  device::DeferredFreeList::instance().free_ready();  // The peers have closed their mappings.
}

PeerMonitor::Owner open_monitor(const Group& group) {
  Progress::instance().start({end_threads, close_communicators});
  return PeerMonitor::open(group);
}

/// One for each context, which all its communicators share.
std::shared_ptr<device::StreamOrder> captured_rings_of(const DevicePointer& device) {
  static std::mutex mutex;
  auto& orders = process_wide<std::map<std::uint64_t, std::weak_ptr<device::StreamOrder>>>();
  const std::lock_guard lock(mutex);
  std::weak_ptr<device::StreamOrder>& known = orders[device->context_id()];
  std::shared_ptr<device::StreamOrder> order = known.lock();
  if (order == nullptr) known = order = std::make_shared<device::StreamOrder>(device);
  return order;
}

}  // namespace

CommContext::CommContext(MPI_Comm comm, const Options& options)
    : all_(Group::join(comm, options, "Communicator")),
      monitor_(open_monitor(all_)),
      node_(all_.node()),
      private_device_(
          [this](std::size_t bytes) { return memory::allocate_on_device(device_, bytes); }),
      private_host_([this](std::size_t bytes) { return lock_if_possible(bytes); }) {
  reclaimer_.reclaim(node_);
  CudaAwareness awareness;
  all_.together([&] {
    open_device();
    awareness = decide_cuda_awareness(ask_mpi(observe_mpi()), built_cuda_awareness(),
                                      settings().cuda_aware_mpi, device_ != nullptr);
    copy_engine_.emplace(device_);
    if (device_ != nullptr) captured_rings_ = captured_rings_of(device_);
  });
  exchange_peer_info(awareness);
  compare_gpus();
  device_heap_.emplace(node_, true, device_, peers_that_map(true));
  host_heap_.emplace(node_, false, device_, peers_that_map(false));
  share_packet_rings();
  for (const TransportType& type : transport_types()) {
    transports_[type.route] = type.open(*this, type);
  }
  start_listed_routes();
  bool uses_mpi = false;
  all_.together([&] {
    for (const Route route : router_.choose_message_routes()) {
      const Capabilities& capabilities = type_of(route).capabilities;
      uses_mpi = uses_mpi || capabilities.host_driven;
      // Only device arrays are staged on a route that is not peer-mapped.
      if (!capabilities.peer_mapped && device_ != nullptr) {
        allocate_inbox(capabilities.device_buffers);
      }
    }
  });
  // A rank without a helper gives MPI any number of payloads before they are asked for. On the same
  // communicator, MPI would search through them for each packet.
  if (all_.any(uses_mpi && !router_.info(all_.rank()).has_mpi_helper)) {
    payload_comm_ = std::make_shared<const mpi::Comm>(mpi::Comm::duplicate(all_.comm()));
  }
  router_.log_routes();
}

std::string CommContext::start(Route route) {
  if (!type_of(route).starts_on_demand || !started_.insert(route).second) return {};
  try {
    transport(route).start();
    return {};
  } catch (const Error& error) {
    router_.rule_out(route, cause_of(error));
    return cause_of(error);
  }
}

void CommContext::start_listed_routes() {
  for (const TransportType& type : transport_types()) {
    const auto lists = [&](const PeerInfo& peer) {
      return std::count(peer.listed.begin(), peer.listed.begin() + peer.listed_count, type.route) >
             0;
    };
    bool is_listed = false;
    bool is_wanted = false;
    for (int rank = 0; type.starts_on_demand && rank < all_.size(); ++rank) {
      const Pair pair = router_.pair(rank, router_.errors());
      is_listed = is_listed || lists(pair.theirs);
      is_wanted = is_wanted || (rank != all_.rank() && can_use(type.route, pair));
    }
    if (!is_listed || !all_.any(is_wanted)) continue;
    if (const std::string error = start(type.route); !error.empty() && all_.rank() == 0) {
      settings().log.warn("the route ", to_string(type.route), " failed to start: ", error);
    }
  }
}

void CommContext::open_device() {
  if (settings().memory == Memory::host) return;
  device::Driver& driver = device::driver();
  if (driver.count() > 0) {
    device_ = driver.open(driver.current());
  } else if (settings().memory == Memory::device) {
    fail("Communicator: HALOLINK_MEMORY is device, but there is no GPU: ", driver.absence(),
         ". Use auto to run on host arrays.");
  }
}

PeerInfo CommContext::describe_this_rank(int node, const CudaAwareness& awareness) {
  PeerInfo mine{all_.rank(),
                node,
                node_.rank(),
                node_.size(),
                device_ != nullptr,
                awareness.aware,
                settings().check_calls,
                Progress::instance().has_idle_mpi_helper(),
                Progress::instance().has_mpi_helper(),
                settings().stream_waits};
  for (const Route route : settings().routes) mine.listed.at(mine.listed_count++) = route;
  // It is judged by a rank like this one, as far away as any is.
  PeerInfo like = mine;
  ++like.rank;
  if (node_.size() < all_.size()) ++like.node;
  const std::optional<Route> route = choose(Traffic::send, {mine, like, {}, awareness.reason});
  const Capabilities capabilities = route ? type_of(*route).capabilities : Capabilities{};
  device_staging_.sizes = StagingSizes::on_device(
      settings().staging, capabilities.device_buffers && !capabilities.peer_mapped);
  host_staging_.sizes = StagingSizes::on_host(settings().staging, mine.has_device, node_.size());
  mine.device_slot_bytes = device_staging_.sizes.slot_bytes;
  mine.host_slot_bytes = host_staging_.sizes.slot_bytes;
  return mine;
}

void CommContext::exchange_peer_info(const CudaAwareness& awareness) {
  std::vector<int> node_ranks = node_.gather(all_.rank());
  {
    // Within a node, telling a rank of a departure opens no network connection.
    const ProgressLock lock;
    for (const int rank : node_ranks) monitor_->contact(rank);
  }
  std::vector<PeerInfo> peers = all_.gather(describe_this_rank(node_ranks.front(), awareness));
  checks_calls_ =
      std::any_of(peers.begin(), peers.end(), [](const auto& peer) { return peer.checks_calls; });
  router_ = {all_.rank(), std::move(peers), std::move(node_ranks), awareness, settings().log};
}

void CommContext::compare_gpus() {
  std::string uuid;
  all_.together([&] {
    if (device_ != nullptr) uuid = device::driver().identify(device_->ordinal()).uuid;
  });
  const std::vector<std::string> uuids = node_.gather_lists(uuid);
  for (std::size_t local = 0; local < uuids.size(); ++local)
    if (uuids[local] == uuid) ranks_on_device_.insert(router_.node_ranks()[local]);
  // Pretend nodes hide ranks that do share the GPU.
  const bool shares = ranks_on_device() > 1 || settings().pretend_nodes > 1;
  time_slices_ = device_ != nullptr && shares && !device_->shares_without_slicing();
  rule_out_peer_access(objections_to_peer_access(node_, device_, uuids));
}

// A pair that has listed its routes is left to the trial.
void CommContext::rule_out_peer_access(const std::vector<std::string>& objections) {
  for (const TransportType& type : transport_types()) {
    if (!type.capabilities.peer_mapped || !type.capabilities.device_buffers) continue;
    for (std::size_t local = 0; local < objections.size(); ++local) {
      const Pair pair = router_.pair(router_.node_ranks()[local], router_.errors());
      if (objections[local].empty() || pair.has_list()) continue;
      router_.errors()[local][type.route] = objections[local];
    }
  }
}

// Any pair on a peer-mapped route maps host memory, since plans keep their heartbeats there.
std::vector<bool> CommContext::peers_that_map(bool device_memory) const {
  std::vector<bool> peers(node_.size());
  for (const TransportType& type : transport_types()) {
    if (type.capabilities.peer_mapped && (type.capabilities.device_buffers || !device_memory)) {
      peers = router_.node_peers(type.route, std::move(peers));
    }
  }
  return peers;
}

memory::NodeBlocks CommContext::export_once(std::size_t bytes) const {
  const std::vector<bool> peers = peers_that_map(true);
  const bool any = std::find(peers.begin(), peers.end(), true) != peers.end();
  return memory::NodeHeap(node_, true, device_, peers).reserve(any ? bytes : 0);
}

// Without a ring, a message on a peer-mapped route would stall while either end is outside
// halolink.
void CommContext::share_packet_rings() {
  const std::vector<bool> peers = peers_that_map(false);
  const bool any = std::find(peers.begin(), peers.end(), true) != peers.end();
  memory::NodeBlocks rings = host_heap_->share_signals(any ? PacketRing::bytes : 0, nullptr);
  for (const TransportType& type : transport_types()) {
    if (type.capabilities.peer_mapped) {
      router_.record_trial(type.route, rings.errors, router_.errors());
    }
  }
  packet_rings_ = std::move(rings.spans);
}

// It also makes the outbox, unless a peer-mapped route has. MPI may export a device buffer by IPC
// itself, so these slots get an allocation of their own.
void CommContext::allocate_inbox(bool on_device) {
  Staging& slots = staging(on_device);
  if (slots.inbox.has_memory()) return;
  const StagingSizes& sizes = slots.sizes;
  const bool has_outbox = slots.outbox.has_memory();
  const std::size_t bytes = sizes.inbox_bytes() + (has_outbox ? 0 : sizes.outbox_bytes());
  if (bytes == 0) return;
  const memory::Span span =
      on_device ? memory::allocate_on_device(device_, bytes) : lock_if_possible(bytes);
  slots.inbox = {span, sizes.slot_bytes, sizes.inbox_slots};
  if (!has_outbox) slots.set_outbox(span.from(sizes.inbox_bytes()));
}

// Copies work without the page lock too, though they are slower and may block.
memory::Span CommContext::lock_if_possible(std::size_t bytes) {
  try {
    return memory::allocate_on_host(device_, bytes);
  } catch (const Error& error) {
    memory::Span unlocked = memory::allocate_on_host(nullptr, bytes);
    if (!warned_of_page_lock_.exchange(true)) {
      settings().log.warn("host memory cannot be page-locked, which slows the route staged: ",
                          cause_of(error));
    }
    return unlocked;
  }
}

}  // namespace halolink::transport
