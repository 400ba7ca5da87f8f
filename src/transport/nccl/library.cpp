#include "transport/nccl/library.hpp"

#include "core/error.hpp"

#include <dlfcn.h>

#include <string>

namespace halolink::transport::nccl {
namespace {

// It is never unloaded, since NCCL leaves threads running.
Library load() {
  void* const handle = dlopen("libnccl.so.2", RTLD_NOW);
  if (handle == nullptr) fail("NCCL cannot be loaded: ", dlerror());
  const auto find = [handle](auto*& function, const char* name) {
    function = reinterpret_cast<decltype(+function)>(dlsym(handle, name));
    if (function == nullptr) fail("this NCCL has no ", name, ". Use NCCL 2.13 or later.");
  };
  Library loaded{};
  find(loaded.get_error_string, "ncclGetErrorString");
  find(loaded.get_last_error, "ncclGetLastError");
  find(loaded.get_unique_id, "ncclGetUniqueId");
  find(loaded.comm_init_rank, "ncclCommInitRank");
  find(loaded.comm_get_async_error, "ncclCommGetAsyncError");
  find(loaded.group_start, "ncclGroupStart");
  find(loaded.group_end, "ncclGroupEnd");
  find(loaded.send, "ncclSend");
  find(loaded.recv, "ncclRecv");
  return loaded;
}

}  // namespace

void Library::check(int result, const char* call) const {
  if (result == 0) return;
  const std::string detail = get_last_error(nullptr);
  fail(call, " failed: ", get_error_string(result), detail.empty() ? "" : ": " + detail);
}

const Library& library() {
  if (const Library* replacement = replacement_library) return *replacement;
  static const Library loaded = load();
  return loaded;
}

}  // namespace halolink::transport::nccl
