#include "info/survey.hpp"

#include "core/proxy_thread.hpp"
#include "info/gather.hpp"
#include "info/links.hpp"
#include "info/versions.hpp"
#include "p2p/states.hpp"
#include "transport/cuda_aware.hpp"

#include <mpi.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <exception>
#include <utility>

namespace info {
namespace {

namespace hl = halolink;

std::string host_name() {
  std::array<char, MPI_MAX_PROCESSOR_NAME> name{};
  int length = 0;
  MPI_Get_processor_name(name.data(), &length);
  return name.data();
}

/// It leaves out the launcher's own, which include keys.
std::map<std::string, std::string> relevant_variables() {
  std::map<std::string, std::string> found;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string text = *entry;
    for (const char* prefix :
         {"HALOLINK_", "CUDA_", "NCCL_", "UCX_", "FI_", "MPICH_", "MPIR_CVAR_", "MV2_", "MVP_",
          "I_MPI_OFFLOAD", "OMPI_MCA_pml", "OMPI_MCA_btl", "OMPI_MCA_mtl", "OMPI_MCA_opal_cuda"}) {
      const std::size_t equals = text.find('=');
      if (text.rfind(prefix, 0) == 0) found[text.substr(0, equals)] = text.substr(equals + 1);
    }
  }
  return found;
}

void note_placement(Rank& me, const hl::Placement& placement) {
  me.cpus = placement.cpus;
  me.reason = placement.reason;
  if (!placement.device) return;
  me.gpu = Gpu{placement.device,
               placement.device_name,
               placement.uuid,
               placement.pci,
               placement.numa_node,
               placement.network_device,
               {}};
  me.ranks_on_gpu = placement.ranks_on_device;
  hl::device::Driver& driver = hl::device::driver();
  for (int ordinal = 0; ordinal < driver.count(); ++ordinal) {
    if (ordinal == *placement.device) continue;
    const hl::device::Identity identity = driver.identify(ordinal);
    me.other_gpus.push_back({ordinal, identity.name, identity.uuid, identity.pci, {}, {}, {}});
  }
}

/// Collective. Whether set-up worked, which is the same on all ranks.
bool try_to_connect(std::optional<hl::Communicator>& comm, const hl::Options& options, Rank& me) {
  try {
    comm.emplace(MPI_COMM_WORLD, options);
  } catch (const hl::Error& error) {
    const std::string cause = hl::cause_of(error);
    if (std::count(me.errors.begin(), me.errors.end(), cause) == 0) me.errors.push_back(cause);
  }
  return comm.has_value();
}

/// MPI's own answer, for when no communicator could weigh it against the settings.
hl::CudaAwareness answer_of_mpi() {
  return hl::transport::decide_cuda_awareness(hl::transport::ask_mpi(hl::transport::observe_mpi()),
                                              hl::Switch::automatic, std::nullopt, false);
}

/// The reduction needs all that a plan with any peers does.
std::string describe_graphs(const hl::Communicator& comm) {
  if (!comm.device()) return {};
  const hl::reduce::Algorithm& reduction = hl::detail::Access::state(comm)->reducer.algorithm();
  if (const std::string reason = reduction.capture_obstacle(); !reason.empty())
    return "no: " + reason;
  if (!reduction.needs_proxy()) return "yes";
  return "yes, but only with MPI_THREAD_MULTIPLE. If your program calls plain MPI_Init, " +
         hl::ProxyThread::remedy();
}

/// Collective.
void note_links(Rank& me, const hl::Communicator& comm) {
  const std::shared_ptr<hl::transport::CommContext> context = hl::detail::context_of(comm);
  me.node = context->router().info(me.rank).node;  // It differs from the real one on pretend nodes.
  me.graphs = describe_graphs(comm);
  me.time_slices = context->time_slices() && me.ranks_on_gpu > 1;
  for (hl::transport::TrialErrors errors : context->router().errors()) {
    const std::string_view prefix = hl::transport::failed_trial;
    if (me.ipc_fault.empty() && errors[Route::ipc].rfind(prefix, 0) == 0) {
      me.ipc_fault = errors[Route::ipc].substr(prefix.size());
    }
  }

  const std::vector<std::string> uuids = context->node().gather_lists(me.gpu.value_or(Gpu{}).uuid);
  const auto reach = [&](int peer) {
    if (!context->router().on_this_node(peer)) return Reach::other_node;
    const bool shares = me.gpu && uuids[context->router().info(peer).rank_in_node] == me.gpu->uuid;
    return shares ? Reach::same_gpu : Reach::same_node;
  };
  const auto route = [&](int peer, hl::Traffic traffic) { return comm.route(peer, traffic); };
  me.peers = sort_peers(me.rank, comm.size(), {reach, route}, comm.cuda_awareness().reason);
}

/// Collective.
void note_routes(Rank& me, hl::Options options) {
  std::optional<hl::Communicator> comm;
  if (try_to_connect(comm, options, me)) {
    me.cuda_aware = comm->cuda_awareness();
  } else {
    me.cuda_aware = answer_of_mpi();
    // Shows the routes that the job would have once the error's remedy is taken.
    options.cuda_aware_mpi = hl::Switch::off;
    if (!try_to_connect(comm, options, me)) return;
  }
  note_links(me, *comm);
}

/// For the ranks of one node, so that its topology is read once.
void note_distances(std::vector<Rank>& ranks) {
  if (std::none_of(ranks.begin(), ranks.end(), [](const Rank& rank) { return rank.gpu; })) return;
  const hl::placement::Topology topology = hl::placement::discover_topology();
  for (Rank& rank : ranks) {
    if (!rank.gpu) continue;
    const hl::placement::GpuLocality& locality = topology.locality_of(rank.gpu->pci);
    rank.gpu->cpus = locality.cpus.indices();
    rank.gpu->adapter_down = locality.adapter_down;
    rank.distance =
        hl::placement::distance(topology, hl::placement::CpuSet(rank.cpus), rank.gpu->pci);
  }
}

}  // namespace

Job::Job(int& argc, char**& argv, const hl::Options& options) : options_(options) {
  try {
    environment_.emplace(argc, argv, options);
  } catch (const hl::Error& error) {
    if (!hl::mpi::running()) throw;
    placement_error_ = hl::cause_of(error);
  }
}

Job::~Job() {
  // An `Environment` that throws leaves MPI running.
  if (!environment_ && std::uncaught_exceptions() == 0) MPI_Finalize();
}

std::optional<Report> Job::survey() const {
  const hl::mpi::Comm node = hl::mpi::Comm::duplicate(MPI_COMM_WORLD).split_by_node();
  MPI_Comm_set_errhandler(node.get(), MPI_ERRORS_ARE_FATAL);
  Rank me;
  MPI_Comm_rank(MPI_COMM_WORLD, &me.rank);
  MPI_Allreduce(&me.rank, &me.node, 1, MPI_INT, MPI_MIN, node.get());
  me.host = host_name();
  if (environment_) {
    note_placement(me, environment_->placement());
  } else {
    me.reason = "select_device failed";
    me.errors.push_back(placement_error_);
  }
  note_routes(me, options_);

  std::vector<Rank> of_node = gather_on_root(node.get(), {me});
  note_distances(of_node);
  std::vector<Rank> ranks = gather_on_root(MPI_COMM_WORLD, std::move(of_node));
  if (me.rank != 0) return std::nullopt;
  std::sort(ranks.begin(), ranks.end(),
            [](const Rank& a, const Rank& b) { return a.rank < b.rank; });
  return Report{all_versions(), {}, std::move(ranks), relevant_variables()};
}

}  // namespace info
