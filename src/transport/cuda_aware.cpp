#include "transport/cuda_aware.hpp"

#include "core/error.hpp"
#include "core/text.hpp"

#include <dlfcn.h>
#include <mpi.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <sstream>
#include <string_view>
#include <utility>

namespace halolink::transport {
namespace {

/// One observation, and what follows from it; empty for "cannot tell".
struct Finding {
  std::optional<bool> aware;
  std::string evidence;
};

std::string_view first_line(std::string_view text) { return text.substr(0, text.find('\n')); }

Finding from_query(const char* name, std::optional<bool> answer) {
  if (!answer) return {std::nullopt, concat(name, " failed")};
  return {answer, concat(name, " says ", *answer ? "yes" : "no")};
}

Finding ask_open_mpi_query(const MpiFacts& facts) {
  if (!facts.open_mpi_query) return {std::nullopt, "there is no MPIX_Query_cuda_support to ask"};
  return from_query("MPIX_Query_cuda_support", facts.open_mpi_query());
}

/// In 4.x its query tells only how it was built, and in 5.x it does not ask UCX.
Finding ask_open_mpi(const MpiFacts& facts) {
  Finding query = ask_open_mpi_query(facts);
  if (query.aware != true) return query;
  const open_mpi::Parameters parameters = facts.open_mpi_parameters();
  if (parameters.cuda_support == false) return {false, "opal_cuda_support is off"};
  if (facts.ucx_lacks_cuda && open_mpi::may_choose_ucx(parameters.pml.value_or(""))) {
    return {std::nullopt, query.evidence + ", but the UCX that it has loaded has no CUDA support"};
  }
  return query;
}

Finding ask_mpich_query(const MpiFacts& facts) {
  if (!facts.mpich_query) return {std::nullopt, "there is no MPIX_GPU_query_support to ask"};
  return from_query("MPIX_GPU_query_support", facts.mpich_query());
}

/// For a vendor whose CUDA support is off until `name` is a positive number. Some of them read it
/// with `atoi`, to which `yes` is 0, so a word settles nothing unless it means no.
Finding read_switch(const MpiFacts& facts, const char* name) {
  const std::optional<std::string> value = facts.variable(name);
  if (!value || normalized(*value).empty()) return {false, concat(name, " is not set")};
  const std::string evidence = concat(name, " is '", *value, "'");
  if (const std::optional<int> number = parse_int(*value)) return {*number > 0, evidence};
  if (parse_bool(*value) == false) return {false, evidence};
  return {std::nullopt, evidence + ", which is not a number"};
}

/// The launcher's `-gpu` sets this. Spectrum's `MPIX_Query_cuda_support` is absent or meaningless.
Finding ask_spectrum(const MpiFacts& facts) {
  return read_switch(facts, "OMPI_MCA_pml_pami_enable_cuda");
}

/// With this set and no GPU transport linked, Cray's `MPI_Init` would not have returned.
Finding ask_cray(const MpiFacts& facts) { return read_switch(facts, "MPICH_GPU_SUPPORT_ENABLED"); }

/// Its query tells only how the library was built, so it can refute the variable but not replace
/// it.
Finding ask_mvapich2(const MpiFacts& facts) {
  const Finding built = ask_open_mpi_query(facts);
  return built.aware == false ? built : read_switch(facts, "MV2_USE_CUDA");
}

/// From version 3 it has MPICH's query. The default of its own switch depends on the edition.
Finding ask_mvapich(const MpiFacts& facts) {
  Finding query = ask_mpich_query(facts);
  if (query.aware == false) return query;
  for (const char* name : {"MVP_ENABLE_GPU", "MVP_USE_CUDA"}) {
    if (!normalized(facts.variable(name).value_or("")).empty()) return read_switch(facts, name);
  }
  return query;
}

/// Year and update, from `Intel(R) MPI Library 2021.12 for Linux* OS`.
std::pair<int, int> intel_release(const std::string& version) {
  std::istringstream text(version.substr(std::min(version.find("20"), version.size())));
  text.imbue(std::locale::classic());
  std::pair<int, int> release;
  char dot = 0;
  text >> release.first >> dot >> release.second;
  return release;
}

/// The same switch serves Intel's own GPUs, and in older releases only those.
Finding ask_intel(const MpiFacts& facts) {
  if (intel_release(facts.version) < std::pair(2021, 12)) {
    return {false, "this release is older than 2021.12"};
  }
  const std::string mode = normalized(facts.variable("I_MPI_OFFLOAD_MODE").value_or(""));
  if (!mode.empty() && mode != "auto" && mode != "cuda") {
    return {false, concat("I_MPI_OFFLOAD_MODE is '", mode, "'")};
  }
  Finding offload = read_switch(facts, "I_MPI_OFFLOAD");
  if (offload.aware != true) return offload;
  if (facts.mpich_query) return ask_mpich_query(facts);
  if (mode == "cuda") return offload;
  return {std::nullopt,
          offload.evidence + ", but without I_MPI_OFFLOAD_MODE it tries Level Zero first"};
}

struct Vendor {
  const char* name;
  /// Marks the first line of its version string. Later lines quote paths and configure options.
  const char* mark;
  Finding (*ask)(const MpiFacts&);
  const char* remedy;
};

/// A derivative comes before its parent, whose mark it may carry too.
constexpr std::array vendors{
    Vendor{"Spectrum MPI", "Spectrum MPI", ask_spectrum,
           "Launch with 'mpirun -gpu' or 'jsrun --smpiargs=-gpu'"},
    Vendor{"Open MPI", "Open MPI", ask_open_mpi,
           "Use an Open MPI and a UCX configured --with-cuda, and launch with '--mca "
           "opal_cuda_support 1'"},
    Vendor{"Cray MPICH", "CRAY MPICH", ask_cray,
           "Link with a craype-accel-nvidia module loaded, and set MPICH_GPU_SUPPORT_ENABLED=1"},
    Vendor{"MVAPICH2", "MVAPICH2", ask_mvapich2,
           "Use an MVAPICH2 built with CUDA, and set MV2_USE_CUDA=1"},
    Vendor{"MVAPICH", "MVAPICH", ask_mvapich,
           "Use an MVAPICH built with CUDA, and set MVP_ENABLE_GPU=1"},
    Vendor{"Intel MPI", "Intel(R) MPI", ask_intel,
           "Use Intel MPI 2021.12 or later, and set I_MPI_OFFLOAD=1 and I_MPI_OFFLOAD_MODE=cuda"},
    Vendor{"MPICH", "MPICH", ask_mpich_query,
           "Use an MPICH configured --with-cuda, and set MPIR_CVAR_ENABLE_GPU=1"},
};

/// Null if this process has no such function. The MPI that runs need not be the one built against.
template <class Function>
Function* look_up(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
}

std::string library_version() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING + 1> text{};
  int length = 0;
  const int status = MPI_Get_library_version(text.data(), &length);
  if (status != MPI_SUCCESS) fail("MPI_Get_library_version failed with code ", status, '.');
  return text.data();  // MPIs disagree on whether `length` counts the terminator.
}

}  // namespace

MpiFacts observe_mpi() {
  MpiFacts facts;
  facts.version = library_version();
  if (auto* const query = look_up<int()>("MPIX_Query_cuda_support")) {
    facts.open_mpi_query = [query] { return query() == 1; };
  }
  if (auto* const query = look_up<int(int, int*)>("MPIX_GPU_query_support")) {
    facts.mpich_query = [query]() -> std::optional<bool> {
      constexpr int cuda = 0;  // MPIX_GPU_SUPPORT_CUDA, which only MPICH's own header defines.
      int supported = 0;
      if (query(cuda, &supported) != MPI_SUCCESS) return std::nullopt;
      return supported != 0;
    };
  }
  facts.open_mpi_parameters = open_mpi::read_parameters;
  facts.ucx_lacks_cuda = open_mpi::has_loaded("libuct.") && !open_mpi::has_loaded("libuct_cuda.");
  facts.variable = [](const char* name) -> std::optional<std::string> {
    if (const char* const value = std::getenv(name)) return value;
    return std::nullopt;
  };
  return facts;
}

MpiAnswer ask_mpi(const MpiFacts& facts) {
  const std::string_view title = first_line(facts.version);
  for (const Vendor& vendor : vendors) {
    if (title.find(vendor.mark) == std::string_view::npos) continue;
    const Finding finding = vendor.ask(facts);
    return {finding.aware, concat(vendor.name, ": ", finding.evidence), vendor.remedy};
  }
  return {std::nullopt, concat("halolink knows no way to ask '", title, "'"),
          "See this MPI's manual for how its CUDA support is switched on"};
}

Switch built_cuda_awareness() { return Switch::HALOLINK_BUILT_CUDA_AWARE_MPI; }

CudaAwareness decide_cuda_awareness(const MpiAnswer& answer, Switch build,
                                    std::optional<Switch> setting, bool has_gpu) {
  if (setting == Switch::on) {
    return {true,
            concat("HALOLINK_CUDA_AWARE_MPI is on, whatever MPI says (", answer.evidence, ")")};
  }
  if (setting == Switch::off) {
    return {false, "HALOLINK_CUDA_AWARE_MPI is off. Set it to auto to ask MPI"};
  }
  const Switch choice = setting.value_or(build);
  if (choice == Switch::off) {
    return {false,
            "halolink was built with CUDA_AWARE_MPI=OFF. Set HALOLINK_CUDA_AWARE_MPI=auto to ask "
            "MPI"};
  }

  if (!answer.aware) {
    const std::string doubt = concat("cannot tell if MPI is CUDA-aware (", answer.evidence, ")");
    if (choice == Switch::on) {
      return {true, doubt + ", and halolink was built with CUDA_AWARE_MPI=ON"};
    }
    return {false, concat(doubt, ". ", answer.remedy,
                          ". If you know that it is, set HALOLINK_CUDA_AWARE_MPI=on")};
  }
  if (*answer.aware) return {true, concat("MPI is CUDA-aware (", answer.evidence, ")")};

  const std::string refusal =
      concat("MPI is not CUDA-aware (", answer.evidence, "). ", answer.remedy);
  if (choice == Switch::on && has_gpu) {
    fail("This library was built with CUDA_AWARE_MPI=ON, but ", refusal,
         ". Or set HALOLINK_CUDA_AWARE_MPI to off, to use the other routes, or to on, to overrule "
         "MPI.");
  }
  return {false, refusal};
}

}  // namespace halolink::transport
