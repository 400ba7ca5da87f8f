#pragma once

// The part of NCCL 2's binary interface that the route needs. It is declared here and loaded at run
// time, so that neither building nor running halolink needs NCCL.

#include <halolink/stream.hpp>

#include <array>
#include <atomic>
#include <cstddef>

namespace halolink::transport::nccl {

struct UniqueId {
  std::array<char, 128> bytes;
};
using Comm = void*;
/// `ncclInt8`.
constexpr int byte_type = 0;

/// Each `int` that they return is 0 for success.
struct Library {
  const char* (*get_error_string)(int result);
  const char* (*get_last_error)(Comm comm);
  int (*get_unique_id)(UniqueId* id);
  int (*comm_init_rank)(Comm* comm, int ranks, UniqueId id, int rank);
  int (*comm_get_async_error)(Comm comm, int* result);
  int (*group_start)();
  int (*group_end)();
  int (*send)(const void* data, std::size_t count, int type, int peer, Comm comm, Stream stream);
  int (*recv)(void* data, std::size_t count, int type, int peer, Comm comm, Stream stream);

  /// Throws, naming `call`, unless `result` is 0.
  void check(int result, const char* call) const;
};

/// Set by tests, to a library that outlives every communicator.
inline std::atomic<const Library*> replacement_library{nullptr};

/// Loads it on first use, and throws if that fails.
const Library& library();

}  // namespace halolink::transport::nccl
