#include "placement/selection.hpp"

#include "core/group.hpp"
#include "device/device.hpp"
#include "placement/affinity.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <set>

namespace halolink::placement {
namespace {

using Gpus = std::vector<device::Identity>;

/// The rank of a node that reads the topology and decides for all.
constexpr int leader = 0;

std::string host_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  return gethostname(name.data(), name.size() - 1) == 0 ? name.data() : "an unnamed host";
}

Gpus visible_gpus(const Settings& settings) {
  if (settings.memory == Memory::host) return {};
  device::Driver& driver = device::driver();
  Gpus gpus(driver.count());
  if (gpus.empty() && settings.memory == Memory::device) {
    fail("select_device: HALOLINK_MEMORY is device, but there is no GPU: ", driver.absence(),
         ". Use auto to run on host arrays.");
  }
  for (int ordinal = 0; ordinal < driver.count(); ++ordinal) {
    gpus[ordinal] = driver.identify(ordinal);
  }
  return gpus;
}

/// Collective. Some MPIs say of every rank that it shares memory with no other.
Group ranks_of_host(const Group& all) {
  Group node = all.node();
  const bool is_believed = all.any(node.size() > 1 || all.settings().pretend_nodes > 1);
  return is_believed ? std::move(node) : all.split(host_name());
}

/// Collective. Each rank's local rank as the launcher counts, if the node has further ranks of the
/// job. Otherwise it is empty.
std::vector<int> slots_in_job(const Group& node, const Launch& launch) {
  const int size = node.settings().pretend_nodes > 1 ? 0 : launch.local_size.value_or(0);
  const std::vector<int> sizes = node.gather(size);
  std::vector<int> slots = node.gather(launch.local_rank);
  const bool is_sound = std::count(sizes.begin(), sizes.end(), size) == node.size() &&
                        std::set(slots.begin(), slots.end()).size() == slots.size();
  if (!is_sound || size <= node.size()) slots.clear();
  return slots;
}

int highest_load(const std::vector<Assignment>& assignments) {
  int load = 0;
  for (const Assignment& assignment : assignments)
    load = std::max(load, assignment.ranks_on_device);
  return load;
}

Rank describe_this_rank(const Settings& settings, int local_rank, int local_size,
                        const EarlySelection& early) {
  if (early.error) std::rethrow_exception(early.error);
  Rank rank{current_cpus(), visible_gpus(settings), early.gpu};
  if (!rank.fixed_gpu && !rank.gpus.empty()) {
    rank.fixed_gpu = fixed_gpu_for(settings.device, local_rank, local_size,
                                   static_cast<int>(rank.gpus.size()), device::driver().current());
  }
  return rank;
}

/// Collective. Every rank's `list` on the leader, and empty lists on the others.
template <class List>
std::vector<List> gather_on_leader(const Group& node, const List& list) {
  std::vector<List> outgoing(node.size());
  outgoing[leader] = list;
  return node.all_to_all(outgoing);
}

/// Collective. Only the leader's result is complete. It lacks the GPUs' names and the reasons for
/// fixed GPUs, which do not affect the decisions.
std::vector<Rank> gather_ranks(const Group& node, const Rank& mine) {
  struct GpuId {
    std::array<char, 64> uuid, pci;  // Null-terminated. CUDA's have at most 40 characters.
  };
  std::vector<GpuId> my_ids;
  for (const device::Identity& gpu : mine.gpus) {
    GpuId& id = my_ids.emplace_back();
    gpu.uuid.copy(id.uuid.data(), id.uuid.size() - 1);
    gpu.pci.copy(id.pci.data(), id.pci.size() - 1);
  }
  const std::vector<std::vector<GpuId>> ids = gather_on_leader(node, my_ids);
  const std::vector<std::vector<int>> cpus = gather_on_leader(node, mine.cpus.indices());
  const std::vector<int> fixed = node.gather(mine.fixed_gpu ? mine.fixed_gpu->ordinal : -1);

  std::vector<Rank> ranks(node.size());
  for (int rank = 0; rank < node.size(); ++rank) {
    ranks[rank].cpus = CpuSet(cpus[rank]);
    for (const GpuId& id : ids[rank]) {
      ranks[rank].gpus.push_back({{}, id.uuid.data(), id.pci.data()});
    }
    if (fixed[rank] >= 0) ranks[rank].fixed_gpu = FixedGpu{fixed[rank], {}};
  }
  return ranks;
}

/// Collective. Returns this rank's entry of the leader's `decisions`. The others pass none.
Decision scatter_decisions(const Group& node, const std::vector<Decision>& decisions) {
  const auto scatter = [&](auto list_of) {
    std::vector<decltype(list_of(Decision{}))> outgoing(node.size());
    std::transform(decisions.begin(), decisions.end(), outgoing.begin(), list_of);
    return node.all_to_all(outgoing)[leader];
  };
  struct Numbers {
    std::optional<int> ordinal, numa_node;
    int ranks_on_device;
  };
  const Numbers numbers = scatter([](const Decision& one) {
    return std::vector<Numbers>{{one.ordinal, one.numa_node, one.ranks_on_device}};
  })[0];
  const std::string network = scatter([](const Decision& one) { return one.network_device; });
  const CpuSet new_cpus(scatter([](const Decision& one) { return one.new_cpus.indices(); }));
  const std::string reason = scatter([](const Decision& one) { return one.reason; });
  return {numbers.ordinal, numbers.ranks_on_device, numbers.numa_node, network, new_cpus, reason};
}

/// Collective. Only the first rank that has a warning prints it.
void warn_once(const Group& all, const std::string& warning) {
  const std::vector<char> warns = all.gather<char>(warning.empty() ? 0 : 1);
  if (std::find(warns.begin(), warns.end(), 1) - warns.begin() != all.rank()) return;
  const auto nodes = std::count(warns.begin(), warns.end(), 1);
  all.settings().log.warn("on ", host_name(), nodes > 1 ? concat(" and ", nodes - 1, " more") : "",
                          ", ", warning);
}

void bind_near_gpu(const Decision& decision, const Log& log) {
  if (decision.new_cpus.empty()) return;
  if (!bind_to_cpus(decision.new_cpus)) {
    log.warn("the system refused to bind this rank to CPUs ", decision.new_cpus.to_string(),
             ". Bind it with the launcher, and unset HALOLINK_BIND.");
  } else if (decision.numa_node) {
    prefer_numa_node(*decision.numa_node);
  }
}

/// Binds first, so that the context's host memory and threads start out near the GPU.
Placement apply_decision(const Decision& decision, const Gpus& gpus, const Settings& settings) {
  bind_near_gpu(decision, settings.log);
  const CpuSet cpus = current_cpus();
  Placement placement;
  placement.host = host_name();
  placement.cpus = cpus.indices();
  if (!decision.ordinal) {
    placement.reason = why_no_gpu(settings);
    settings.log.info("on ", placement.host, " with no GPU: ", placement.reason);
    return placement;
  }
  device::driver().select(*decision.ordinal);
  const device::Identity& gpu = gpus[*decision.ordinal];
  placement.device = decision.ordinal;
  placement.device_name = gpu.name;
  placement.uuid = gpu.uuid;
  placement.pci = gpu.pci;
  placement.numa_node = decision.numa_node;
  placement.network_device = decision.network_device;
  placement.ranks_on_device = decision.ranks_on_device;
  placement.reason = decision.reason;
  settings.log.info("on ", placement.host, ", CPUs ", cpus.to_string(), ", with GPU ",
                    *placement.device, " at ", gpu.pci, ": ", placement.reason);
  return placement;
}

std::optional<FixedGpu> choose_before_mpi(const Settings& settings) {
  const ProcessInfo rank = query_process(settings);
  // With no local rank, every rank would take the same GPU.
  const bool knows_enough =
      !rank.launch.variable.empty() || settings.device == DeviceChoice(DevicePolicy::keep);
  if (rank.gpus.empty() || !knows_enough) return std::nullopt;
  // The topology affects the choice only for a single rank, so several ranks need not read it.
  const Topology topology = rank.launch.local_size == 1 ? discover_topology() : Topology{};
  const Decision decision = decide_locally(topology, rank, settings.device, Rebind::never);
  return FixedGpu{*decision.ordinal, "picked before MPI_Init: " + decision.reason};
}

}  // namespace

ProcessInfo query_process(const Settings& settings) {
  ProcessInfo rank{read_launch(), current_cpus(), visible_gpus(settings)};
  if (!rank.gpus.empty()) rank.current_gpu = device::driver().current();
  return rank;
}

std::string why_no_gpu(const Settings& settings) {
  return settings.memory == Memory::host ? "HALOLINK_MEMORY is host" : device::driver().absence();
}

EarlySelection select_before_mpi(const Options& options) {
  EarlySelection early;
  try {
    const Settings settings = resolve_settings(options);
    if (settings.memory == Memory::host || settings.early_device == Switch::off) return early;
    if (device::driver().count() == 1) {
      device::driver().select(0);
    } else if (settings.early_device == Switch::on) {
      early.gpu = choose_before_mpi(settings);
      if (early.gpu) device::driver().select(early.gpu->ordinal);
    }
  } catch (const Error&) {
    early.error = std::current_exception();
  }
  return early;
}

Placement select_collectively(MPI_Comm comm, const Options& options, const EarlySelection& early) {
  const Group all = Group::join(comm, options, "select_device");
  const Group node = ranks_of_host(all);

  Launch launch;
  Rank mine;
  all.together([&] {
    mine = describe_this_rank(all.settings(), node.rank(), node.size(), early);
    launch = read_launch();
  });
  const std::vector<Rank> ranks = gather_ranks(node, mine);
  // The node's other ranks may be choosing too, on a communicator of their own.
  const std::vector<int> slots = slots_in_job(node, launch);
  Rank mine_in_job;
  all.together([&] {
    if (slots.empty()) return;
    mine_in_job = describe_this_rank(all.settings(), launch.local_rank, *launch.local_size, early);
  });
  const std::vector<Rank> ranks_in_job = slots.empty() ? ranks : gather_ranks(node, mine_in_job);
  const std::vector<char> wants_binding = node.gather<char>(all.settings().bind ? 1 : 0);

  std::vector<Decision> decisions;
  std::string warning;
  all.together([&] {
    if (node.rank() != leader) return;
    const bool any_gpu = std::any_of(ranks.begin(), ranks.end(),
                                     [](const Rank& rank) { return !rank.gpus.empty(); });
    const Topology topology = any_gpu ? discover_topology() : Topology{};
    std::vector<CpuSet> bindable(ranks.size());
    for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
      if (wants_binding[rank] != 0) bindable[rank] = bindable_cpus(topology, ranks[rank].cpus);
    }
    std::vector<Assignment> assignments = place(topology, ranks);
    if (!slots.empty()) {
      // They may instead use no GPU, so these ranks never share more for their sake.
      auto among = place_among(topology, ranks_in_job, slots, *launch.local_size);
      if (highest_load(among) <= highest_load(assignments)) assignments = std::move(among);
    }
    decisions = decide(topology, ranks, assignments, bindable);
    warning = idle_gpu_warning(topology, ranks, assignments);
  });
  Decision decision = scatter_decisions(node, decisions);
  if (mine.fixed_gpu) decision.reason = mine.fixed_gpu->reason;  // The leader lacks it.

  Placement placement;
  all.together([&] { placement = apply_decision(decision, mine.gpus, all.settings()); });
  placement.local_rank = node.rank();
  placement.local_size = node.size();
  warn_once(all, warning);
  return placement;
}

}  // namespace halolink::placement

namespace halolink {

Placement select_device(MPI_Comm comm, const Options& options) {
  return placement::select_collectively(comm, options, {});
}

Placement select_device(const Options& options) {
  using namespace placement;
  const Settings settings = resolve_settings(options);
  const ProcessInfo rank = query_process(settings);
  const Topology topology = rank.gpus.empty() ? Topology{} : discover_topology();
  const Rebind rebind = settings.bind ? Rebind::if_unbound : Rebind::never;
  Placement result =
      apply_decision(decide_locally(topology, rank, settings.device, rebind), rank.gpus, settings);
  result.local_rank = rank.launch.local_rank;
  result.local_size = rank.launch.local_size.value_or(0);
  return result;
}

}  // namespace halolink
