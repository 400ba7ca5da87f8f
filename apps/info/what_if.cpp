#include "info/what_if.hpp"

#include "core/error.hpp"
#include "core/settings.hpp"
#include "core/text.hpp"
#include "info/versions.hpp"

#include <algorithm>

namespace info {
namespace {

namespace placement = halolink::placement;
using placement::CpuSet;

std::vector<CpuSet> parse_rank_cpus(const std::string& text) {
  std::vector<CpuSet> lists;
  for (const std::string_view list : halolink::split(text, ':')) {
    try {
      lists.push_back(CpuSet::parse(list));
    } catch (const halolink::Error& error) {
      halolink::fail("--rank-cpus is '", text, "'. For rank ", lists.size(), ": ",
                     halolink::cause_of(error));
    }
  }
  return lists;
}

Gpu gpu_at(const placement::GpuLocality& locality) {
  return {std::nullopt,
          {},
          {},
          locality.pci,
          locality.numa_node,
          locality.network_device,
          locality.cpus.indices(),
          locality.adapter_down};
}

}  // namespace

Report imagine(const WhatIf& job) {
  const placement::Topology topology = placement::load_topology(job.topology_file);
  const int gpus = static_cast<int>(topology.gpus.size());
  const std::vector<CpuSet> cpus =
      job.rank_cpus ? parse_rank_cpus(*job.rank_cpus)
                    : std::vector<CpuSet>(job.unbound_ranks.value_or(std::max(gpus, 1)));

  Report report{own_versions(), job.topology_file, {}};
  for (const placement::Assignment& assignment :
       placement::what_if(topology, cpus, halolink::resolve_settings({}).device)) {
    Rank& rank = report.ranks.emplace_back();
    rank.rank = static_cast<int>(report.ranks.size()) - 1;
    rank.cpus = cpus[rank.rank].indices();
    rank.distance = assignment.distance;
    rank.ranks_on_gpu = assignment.ranks_on_device;
    rank.reason = assignment.reason;
    for (int index = 0; index < gpus; ++index) {
      if (index == assignment.ordinal) {
        rank.gpu = gpu_at(topology.gpus[index]);
      } else {
        rank.other_gpus.push_back(gpu_at(topology.gpus[index]));
      }
    }
  }
  return report;
}

}  // namespace info
