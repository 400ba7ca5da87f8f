#include "core/route.hpp"

#include "core/process_wide.hpp"

#include <cstddef>

namespace halolink {
namespace {

struct Routes {
  /// By the value of `Route`.
  std::vector<const char*> names{"ipc", "gpudirect", "shared", "staged", "self", "nccl"};
  std::vector<Route> selectable{Route::ipc, Route::gpudirect, Route::shared, Route::staged,
                                Route::nccl};
};

}  // namespace

const char* to_string(Route route) {
  const auto index = static_cast<std::size_t>(route);
  return index < process_wide<Routes>().names.size() ? process_wide<Routes>().names[index]
                                                     : "unknown";
}

const std::vector<Route>& selectable_routes() { return process_wide<Routes>().selectable; }

Route add_route(const char* name) {
  process_wide<Routes>().names.push_back(name);
  return process_wide<Routes>().selectable.emplace_back(
      static_cast<Route>(process_wide<Routes>().names.size() - 1));
}

}  // namespace halolink
