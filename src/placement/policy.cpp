#include "placement/policy.hpp"

#include "core/error.hpp"
#include "placement/assignment.hpp"

#include <algorithm>
#include <map>
#include <utility>

namespace halolink::placement {
namespace {

/// A GPU's PCI address and UUID, which are the same in every process. Their order breaks ties.
using GpuKey = std::pair<std::string, std::string>;

GpuKey key_of(const device::Identity& gpu) { return {gpu.pci, gpu.uuid}; }

bool is_unbound(const Topology& topology, const CpuSet& cpus) {
  return cpus.empty() || cpus.includes(topology.cpus);
}

/// The mean over the rank's CPUs of 0 in the GPU's NUMA node, 1 in its package and 2 elsewhere,
/// scaled to `max_cost`.
Cost cost_of(const Topology& topology, const CpuSet& cpus, const GpuLocality& locality) {
  if (is_unbound(topology, cpus)) return 0;
  const Cost most = Cost{2} * cpus.size();
  const Cost steps = most - (cpus & locality.cpus).size() - (cpus & locality.package_cpus).size();
  return max_cost * steps / most;
}

/// Numbers the GPUs that any rank sees.
std::map<GpuKey, int> columns_for(const std::vector<Rank>& ranks) {
  std::map<GpuKey, int> columns;
  for (const Rank& rank : ranks)
    for (const device::Identity& gpu : rank.gpus) columns[key_of(gpu)];
  int next = 0;
  for (auto& [key, column] : columns) column = next++;
  return columns;
}

std::vector<Cost> costs_for(const Topology& topology, const Rank& rank,
                            const std::map<GpuKey, int>& columns) {
  std::vector<Cost> costs(columns.size(), forbidden);
  if (rank.fixed_gpu) {
    costs[columns.at(key_of(rank.gpus.at(rank.fixed_gpu->ordinal)))] = 0;
    return costs;
  }
  for (const device::Identity& gpu : rank.gpus) {
    costs[columns.at(key_of(gpu))] = cost_of(topology, rank.cpus, topology.locality_of(gpu.pci));
  }
  return costs;
}

std::string reason_for(const Rank& rank, Distance gpu_distance, bool is_nearest) {
  if (rank.fixed_gpu) return rank.fixed_gpu->reason;
  if (rank.gpus.size() == 1) return "the only GPU that the rank sees";
  if (gpu_distance == Distance::unbound) return "the rank is unbound, so it is spread in PCI order";
  if (gpu_distance == Distance::unknown) {
    return "the topology does not say where the GPU is, so the rank is spread in PCI order";
  }
  const std::string cpus = rank.cpus.empty() ? "any CPU" : "CPUs " + rank.cpus.to_string();
  return concat(
      is_nearest ? "no GPU is nearer to " : "it keeps the loads even, but is farther from ", cpus,
      " (", to_string(gpu_distance), ')');
}

/// The first `ranks % gpus` blocks are one rank longer than the rest.
int block_of(int rank, int ranks, int gpus) {
  const int length = ranks / gpus;
  const int longer = ranks % gpus;
  return rank < longer * (length + 1) ? rank / (length + 1) : (rank - longer) / length;
}

}  // namespace

const char* to_string(Distance distance) {
  switch (distance) {
    case Distance::same_numa_node:
      return "same NUMA node";
    case Distance::same_package:
      return "same package";
    case Distance::remote:
      return "another package";
    case Distance::unbound:
      return "unbound";
    case Distance::unknown:
      break;
  }
  return "unknown";
}

Distance distance(const Topology& topology, const CpuSet& cpus, const std::string& pci) {
  const GpuLocality& locality = topology.locality_of(pci);
  if (!locality.numa_node && (locality.cpus.empty() || locality.cpus == topology.cpus)) {
    return Distance::unknown;
  }
  if (locality.numa_node && locality.cpus.includes(cpus.empty() ? topology.cpus : cpus)) {
    return Distance::same_numa_node;
  }
  if (is_unbound(topology, cpus)) return Distance::unbound;
  return locality.package_cpus.includes(cpus) ? Distance::same_package : Distance::remote;
}

std::optional<FixedGpu> fixed_gpu_for(const DeviceChoice& choice, int local_rank, int local_size,
                                      int gpu_count, int current) {
  if (const auto* list = std::get_if<std::vector<int>>(&choice)) {
    const int ordinal = (*list)[local_rank % list->size()];
    if (ordinal >= gpu_count) {
      fail("HALOLINK_DEVICE gives GPU ", ordinal, " to local rank ", local_rank, ", which sees ",
           gpu_count, ". List ordinals below ", gpu_count, ", or widen CUDA_VISIBLE_DEVICES.");
    }
    return FixedGpu{ordinal, "HALOLINK_DEVICE lists it"};
  }
  switch (std::get<DevicePolicy>(choice)) {
    case DevicePolicy::round_robin:
      return FixedGpu{local_rank % gpu_count, "HALOLINK_DEVICE is round-robin"};
    case DevicePolicy::block:
      return FixedGpu{block_of(local_rank, local_size, gpu_count), "HALOLINK_DEVICE is block"};
    case DevicePolicy::keep:
      return FixedGpu{current, "it was already current, and HALOLINK_DEVICE is keep"};
    case DevicePolicy::nearest:
      break;
  }
  return std::nullopt;
}

std::vector<Assignment> place(const Topology& topology, const std::vector<Rank>& ranks) {
  const std::map<GpuKey, int> columns = columns_for(ranks);
  std::vector<std::vector<Cost>> costs;
  for (const Rank& rank : ranks) {
    if (!rank.gpus.empty()) costs.push_back(costs_for(topology, rank, columns));
  }
  const std::vector<int> chosen = assign(costs);

  std::vector<Assignment> assignments;
  std::size_t row = 0;
  for (const Rank& rank : ranks) {
    Assignment& assignment = assignments.emplace_back();
    if (rank.gpus.empty()) {
      assignment.reason = "the rank sees no GPU";
      continue;
    }
    const int column = chosen[row];
    const auto gpu = std::find_if(rank.gpus.begin(), rank.gpus.end(), [&](const auto& seen) {
      return columns.at(key_of(seen)) == column;
    });
    const Cost least = *std::min_element(costs[row].begin(), costs[row].end());
    assignment.ordinal = static_cast<int>(gpu - rank.gpus.begin());
    assignment.distance = distance(topology, rank.cpus, gpu->pci);
    assignment.ranks_on_device = static_cast<int>(std::count(chosen.begin(), chosen.end(), column));
    assignment.reason = reason_for(rank, assignment.distance, costs[row][column] == least);
    ++row;
  }
  return assignments;
}

std::vector<Assignment> place_among(const Topology& topology, const std::vector<Rank>& ranks,
                                    const std::vector<int>& slots, int local_size) {
  std::vector<Rank> all(local_size, {{}, ranks.front().gpus, {}});
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) all.at(slots[rank]) = ranks[rank];
  const std::vector<Assignment> of_all = place(topology, all);
  std::vector<Assignment> assignments;
  std::map<GpuKey, int> loads;
  const auto load_of = [&](std::size_t rank) -> int& {
    return loads[key_of(ranks[rank].gpus.at(assignments[rank].ordinal.value()))];
  };
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    if (assignments.emplace_back(of_all[slots[rank]]).ordinal) ++load_of(rank);
  }
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    if (assignments[rank].ordinal) assignments[rank].ranks_on_device = load_of(rank);
  }
  return assignments;
}

std::vector<Assignment> what_if(const Topology& topology, const std::vector<CpuSet>& rank_cpus,
                                const DeviceChoice& choice) {
  std::vector<device::Identity> gpus;
  gpus.reserve(topology.gpus.size());
  for (const GpuLocality& locality : topology.gpus) gpus.push_back({{}, {}, locality.pci});

  const auto size = static_cast<int>(rank_cpus.size());
  std::vector<Rank> ranks(size);
  for (int rank = 0; rank < size; ++rank) {
    for (const int cpu : rank_cpus[rank].indices()) {
      if (topology.cpus.contains(cpu)) continue;
      fail("CPU ", cpu, " of rank ", rank, " is not in the topology. Use OS indices from ",
           topology.cpus.to_string(), '.');
    }
    ranks[rank] = {rank_cpus[rank], gpus, {}};
    if (gpus.empty()) continue;
    ranks[rank].fixed_gpu = fixed_gpu_for(choice, rank, size, static_cast<int>(gpus.size()), 0);
  }
  return place(topology, ranks);
}

std::string idle_gpu_warning(const Topology& topology, const std::vector<Rank>& ranks,
                             const std::vector<Assignment>& assignments) {
  const auto fullest = std::max_element(
      assignments.begin(), assignments.end(),
      [](auto& one, auto& other) { return one.ranks_on_device < other.ranks_on_device; });
  if (fullest == assignments.end() || fullest->ranks_on_device < 2) return {};
  const Rank& sharer = ranks[fullest - assignments.begin()];
  const std::string& shared = sharer.gpus[*fullest->ordinal].pci;
  const auto warning = [&](const std::string& idle, const char* remedy) {
    return concat(fullest->ranks_on_device, " ranks share the GPU at ", shared,
                  " while the one at ", idle, " is idle. ", remedy);
  };

  std::map<GpuKey, int> idle = columns_for(ranks);
  std::vector<std::string> busy_addresses;
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    if (!assignments[rank].ordinal) continue;
    const device::Identity& gpu = ranks[rank].gpus[*assignments[rank].ordinal];
    idle.erase(key_of(gpu));
    busy_addresses.push_back(gpu.pci);
  }
  for (const device::Identity& gpu : sharer.gpus) {
    if (idle.count(key_of(gpu)) == 0) continue;
    return warning(gpu.pci, "Set HALOLINK_DEVICE to nearest, and let select_device choose.");
  }

  constexpr const char* make_visible =
      "If the job may use it, let every rank see it: widen CUDA_VISIBLE_DEVICES, or ask the "
      "scheduler for more GPUs.";
  if (!idle.empty()) return warning(idle.begin()->first.first, make_visible);
  // In a virtual machine CUDA and the topology can give one GPU different addresses.
  if (topology.locality_of(shared).pci.empty()) return {};
  for (const GpuLocality& locality : topology.gpus) {
    if (std::count(busy_addresses.begin(), busy_addresses.end(), locality.pci) == 0) {
      return warning(locality.pci, make_visible);
    }
  }
  return {};
}

}  // namespace halolink::placement
