#include "placement/launcher.hpp"

#include "core/error.hpp"
#include "core/text.hpp"

#include <array>
#include <cstdlib>

namespace halolink::placement {
namespace {

/// More ranks than any node holds. It limits the time that `decide_locally` can take.
constexpr int max_local_size = 1 << 14;

std::string value_of(const char* variable) {
  const char* const value = std::getenv(variable);
  return value == nullptr ? "" : normalized(value);
}

std::optional<int> number_in(const char* variable) { return parse_int(value_of(variable)); }

/// Slurm counts for all nodes at once: `4(x2),3` is four tasks on each of two nodes, then three.
std::optional<int> slurm_local_size() {
  const std::string counts = value_of("SLURM_STEP_TASKS_PER_NODE");
  int node = number_in("SLURM_NODEID").value_or(-1);
  if (node < 0) return std::nullopt;
  for (const std::string_view run : split(counts, ',')) {
    const std::size_t bracket = run.find("(x");
    std::optional<int> nodes = 1;
    if (bracket != std::string_view::npos) {
      nodes = parse_int(split(run.substr(bracket + 2), ')').front());
    }
    if (!nodes || *nodes < 1) return std::nullopt;
    if (node < *nodes) return parse_int(run.substr(0, bracket));
    node -= *nodes;
  }
  return std::nullopt;
}

/// Slurm's plug-in for Cray sets PALS's rank, but PMI's size.
std::optional<int> pals_local_size() {
  const std::optional<int> size = number_in("PALS_LOCAL_SIZE");
  return size ? size : number_in("PMI_LOCAL_SIZE");
}

/// Flux counts only the whole job.
std::optional<int> flux_local_size() {
  return number_in("FLUX_JOB_NNODES") == 1 ? number_in("FLUX_JOB_SIZE") : std::nullopt;
}

struct Launcher {
  const char* local_rank;
  std::optional<int> (*local_size)();
};

/// Innermost first: under `mpirun` in a Slurm job, every rank inherits the same `SLURM_LOCALID`.
constexpr std::array<Launcher, 7> launchers{{
    {"OMPI_COMM_WORLD_LOCAL_RANK", [] { return number_in("OMPI_COMM_WORLD_LOCAL_SIZE"); }},
    {"MV2_COMM_WORLD_LOCAL_RANK", [] { return number_in("MV2_COMM_WORLD_LOCAL_SIZE"); }},
    {"MPI_LOCALRANKID", [] { return number_in("MPI_LOCALNRANKS"); }},
    {"PALS_LOCAL_RANKID", pals_local_size},
    {"FLUX_TASK_LOCAL_ID", flux_local_size},
    {"JSM_NAMESPACE_LOCAL_RANK", [] { return number_in("JSM_NAMESPACE_LOCAL_SIZE"); }},
    {"SLURM_LOCALID", slurm_local_size},
}};

}  // namespace

Launch read_launch() {
  for (const Launcher& launcher : launchers) {
    const std::string text = value_of(launcher.local_rank);
    if (text.empty()) continue;
    const std::optional<int> rank = parse_int(text);
    if (!rank || *rank < 0) {
      fail(launcher.local_rank, " is '", text,
           "', which is no local rank. Leave it to the launcher, or use a whole number from 0 up.");
    }
    const std::optional<int> size = launcher.local_size();
    const bool is_valid = size && *size > *rank && *size <= max_local_size;
    return {*rank, is_valid ? size : std::nullopt, launcher.local_rank};
  }
  return {};
}

}  // namespace halolink::placement
