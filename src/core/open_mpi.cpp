#include "core/open_mpi.hpp"

#include "core/text.hpp"

#include <dlfcn.h>
#include <link.h>
#include <mpi.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <vector>

namespace halolink::open_mpi {
namespace {

/// The bytes of a control variable, followed by zeros.
std::optional<std::vector<char>> read_variable(const char* name) {
  int index = 0;
  int count = 0;
  MPI_T_cvar_handle handle = MPI_T_CVAR_HANDLE_NULL;
  if (MPI_T_cvar_get_index(name, &index) != MPI_SUCCESS ||
      MPI_T_cvar_handle_alloc(index, nullptr, &handle, &count) != MPI_SUCCESS) {
    return std::nullopt;
  }
  std::vector<char> bytes((count + 1) * sizeof(std::uint64_t));
  const int code = MPI_T_cvar_read(handle, bytes.data());
  MPI_T_cvar_handle_free(&handle);
  return code == MPI_SUCCESS ? std::optional(bytes) : std::nullopt;
}

Parameters ask_for_parameters() {
  // Open MPI takes the level that MPI_T is asked for as its own from then on.
  int level = MPI_THREAD_SINGLE;
  if (MPI_Query_thread(&level) != MPI_SUCCESS || MPI_T_init_thread(level, &level) != MPI_SUCCESS) {
    return {};
  }
  Parameters parameters;
  if (const auto bytes = read_variable("opal_cuda_support")) {
    parameters.cuda_support =
        std::any_of(bytes->begin(), bytes->end(), [](char byte) { return byte != 0; });
  }
  if (const auto bytes = read_variable("pml")) parameters.pml = bytes->data();
  MPI_T_finalize();
  return parameters;
}

/// Open MPI 5 links UCX, and Open MPI 4 has a plug-in that does. That stays loaded.
void* find_in_ucx(const char* symbol) {
  if (void* const linked = dlsym(RTLD_DEFAULT, symbol)) return linked;
  Dl_info library{};
  if (dladdr(dlsym(RTLD_DEFAULT, "ompi_mpi_init"), &library) == 0) return nullptr;
  const std::filesystem::path folder = std::filesystem::path(library.dli_fname).parent_path();
  for (const char* plug_ins : {"openmpi", "openmpi3", "openmpi/lib/openmpi3"}) {
    const std::filesystem::path file = folder / plug_ins / "mca_pml_ucx.so";
    if (void* const plug_in = dlopen(file.c_str(), RTLD_LAZY)) return dlsym(plug_in, symbol);
  }
  return nullptr;
}

}  // namespace

Parameters read_parameters() {
  static const Parameters parameters = ask_for_parameters();
  return parameters;
}

bool may_choose_ucx(std::string_view pml) {
  if (pml.empty()) return true;
  const bool excludes = pml.front() == '^';
  const auto names = split(pml.substr(excludes ? 1 : 0), ',');
  return (std::find(names.begin(), names.end(), "ucx") != names.end()) != excludes;
}

bool has_loaded(std::string_view name) {
  const auto is_wanted = [](dl_phdr_info* library, std::size_t /*size*/, void* wanted) {
    const std::string file = std::filesystem::path(library->dlpi_name).filename();
    return file.rfind(*static_cast<std::string_view*>(wanted), 0) == 0 ? 1 : 0;
  };
  return dl_iterate_phdr(is_wanted, &name) != 0;
}

bool loses_ucx_with_threads() {
  const char* const pml = std::getenv("OMPI_MCA_pml");
  if (dlsym(RTLD_DEFAULT, "ompi_mpi_init") == nullptr ||
      !may_choose_ucx(pml == nullptr ? "" : pml)) {
    return false;
  }
  // From UCX's binary interface: `ucp_lib_attr_t`, and `UCS_THREAD_MODE_MULTI`.
  struct Attributes {
    std::uint64_t field_mask = 1;
    int max_thread_level = 0;
  };
  constexpr int multi = 2;
  auto* const query = reinterpret_cast<int (*)(Attributes*)>(find_in_ucx("ucp_lib_query"));
  Attributes attributes;
  return query != nullptr && query(&attributes) == 0 && attributes.max_thread_level < multi;
}

}  // namespace halolink::open_mpi
