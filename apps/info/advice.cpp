#include "info/advice.hpp"

#include "core/error.hpp"
#include "info/grouping.hpp"
#include "info/phrases.hpp"

#include <algorithm>
#include <optional>
#include <set>

namespace info {
namespace {

using halolink::concat;

template <class Predicate>
std::vector<int> ranks_where(const Report& report, Predicate holds) {
  std::vector<int> ranks;
  for (const Rank& rank : report.ranks) {
    if (holds(rank)) ranks.push_back(rank.rank);
  }
  return ranks;
}

std::optional<Advice> far_gpu(const Report& report) {
  const std::vector<int> ranks = ranks_where(
      report, [](const Rank& rank) { return rank.gpu && rank.distance == Distance::remote; });
  if (ranks.empty()) return std::nullopt;
  const Rank& first = report.ranks[ranks.front()];
  const std::string beside =
      first.gpu->cpus.empty() ? "" : ", which is beside CPUs " + ranges(first.gpu->cpus);
  return Advice{"far-gpu", ranks,
                concat("The GPU is on another package than some or all of the CPUs, so copies and "
                       "launches cross "
                       "the link between sockets. Rank ",
                       first.rank, " runs on CPUs ", ranges(first.cpus), " and has GPU ",
                       first.gpu->pci, beside, '.'),
                "Bind ranks to the packages in proportion to their GPUs, or start them unbound "
                "under halolink-bind. If HALOLINK_DEVICE is set, unset it."};
}

/// The PCI addresses of the GPUs that some rank of the node sees, and none has.
std::vector<std::string> idle_gpus_of(const Node& node) {
  std::set<std::string> seen;
  for (const Rank* rank : node) {
    if (rank->gpu) seen.insert(rank->gpu->key());
  }
  std::vector<std::string> idle;
  for (const Rank* rank : node) {
    for (const Gpu& gpu : rank->other_gpus) {
      if (seen.insert(gpu.key()).second) idle.push_back(gpu.pci);
    }
  }
  return idle;
}

std::optional<Advice> idle_gpu(const Report& report) {
  std::vector<int> ranks;
  std::size_t gpus = 0;
  std::size_t nodes = 0;
  std::string example;
  bool some_share = false;
  for (const Node& node : nodes_of(report)) {
    const std::vector<std::string> idle = idle_gpus_of(node);
    if (idle.empty()) continue;
    if (nodes++ == 0) {
      const std::string& host = node.front()->host;
      example = first_few(idle) + (host.empty() ? "" : " on " + host);
    }
    gpus += idle.size();
    for (const Rank* rank : node) {
      ranks.push_back(rank->rank);
      some_share = some_share || rank->ranks_on_gpu > 1;
    }
  }
  if (ranks.empty()) return std::nullopt;
  std::sort(ranks.begin(), ranks.end());
  return Advice{"idle-gpu", ranks,
                concat(counted(gpus, "GPU"), gpus == 1 ? " is idle" : " are idle",
                       nodes > 1 ? concat(" on ", nodes, " nodes, such as ") : ": ", example, '.'),
                some_share
                    ? "Other GPUs are shared meanwhile. Unset HALOLINK_DEVICE, and let every "
                      "rank see all of its node's GPUs in CUDA_VISIBLE_DEVICES."
                    : "Start at least as many ranks on a node as it has GPUs."};
}

std::optional<Advice> time_slicing(const Report& report) {
  const std::vector<int> ranks =
      ranks_where(report, [](const Rank& rank) { return rank.time_slices; });
  if (ranks.empty()) return std::nullopt;
  return Advice{"time-slicing", ranks,
                "Ranks share a GPU without MPS, so they take turns on it, and each exchange waits "
                "for a peer's turn.",
                "Start MPS on each node before the job, with 'nvidia-cuda-mps-control -d', or run "
                "one rank a GPU."};
}

std::optional<Advice> ipc_blocked(const Report& report) {
  const std::vector<int> ranks =
      ranks_where(report, [](const Rank& rank) { return !rank.ipc_fault.empty(); });
  if (ranks.empty()) return std::nullopt;
  const Rank& first = report.ranks[ranks.front()];
  const bool confined = first.other_gpus.empty() && first.ranks_on_gpu == 1;
  return Advice{
      "ipc-blocked", ranks,
      concat("CUDA IPC failed within a node, so a slower route serves. On rank ", first.rank, ": ",
             first.ipc_fault),
      confined
          ? "The rank sees only its own GPU, as in a device cgroup for each task. Give the GPUs "
            "to the whole node (Slurm: --gpus-per-node with --gpu-bind=none), and let halolink "
            "pick."
          : "Run a node's ranks in one container and one device cgroup, on whole GPUs for "
            "which 'nvidia-smi topo -p2p r' shows peer access."};
}

std::optional<Advice> adapter_down(const Report& report) {
  std::vector<int> ranks;
  for (const Node& node : nodes_of(report)) {
    for (const Rank* rank : node) {
      const auto shares_adapter = [&](const Rank* other) {
        return other->gpu && other->gpu->pci != rank->gpu->pci &&
               other->gpu->network_device == rank->gpu->network_device;
      };
      if (rank->gpu && !rank->gpu->adapter_down.empty() &&
          std::any_of(node.begin(), node.end(), shares_adapter)) {
        ranks.push_back(rank->rank);
      }
    }
  }
  if (ranks.empty()) return std::nullopt;
  std::sort(ranks.begin(), ranks.end());
  const Rank& first = report.ranks[ranks.front()];
  return Advice{
      "adapter-down", ranks,
      concat("GPUs share a network adapter while another is down. GPU ", first.gpu->pci,
             first.host.empty() ? "" : " on " + first.host, " shares ", first.gpu->network_device,
             ", and ", first.gpu->adapter_down, ", which is at least as near, has no active port."),
      "Check that adapter with 'ibstat', or ask the cluster's staff to."};
}

std::optional<Advice> mpi_not_cuda_aware(const Report& report) {
  const std::vector<int> ranks = ranks_where(report, [](const Rank& rank) {
    return rank.gpu && rank.cuda_aware && !rank.cuda_aware->aware;
  });
  if (ranks.empty()) return std::nullopt;
  const bool one_node = nodes_of(report).size() == 1;
  // The library's reason ends in the remedy for this vendor's MPI.
  return Advice{"mpi-not-cuda-aware", ranks,
                concat("CUDA support in MPI is off, so device arrays reach other nodes through "
                       "host memory.",
                       one_node ? " This job has one node, where ipc does without it." : ""),
                report.ranks[ranks.front()].cuda_aware->reason + '.'};
}

}  // namespace

std::vector<Advice> advise(const Report& report) {
  std::vector<Advice> all;
  for (const auto rule :
       {far_gpu, idle_gpu, time_slicing, ipc_blocked, adapter_down, mpi_not_cuda_aware}) {
    if (const std::optional<Advice> advice = rule(report)) all.push_back(*advice);
  }
  return all;
}

}  // namespace info
