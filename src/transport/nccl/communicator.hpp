#pragma once

#include "transport/comm_context.hpp"
#include "transport/nccl/library.hpp"

#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

namespace halolink::transport::nccl {

/// One send or receive.
struct Operation {
  bool is_send;
  int peer;
  std::byte* data;  ///< An address for kernels.
  std::size_t bytes;
};

/// A share in the loan of an NCCL communicator, which itself lives as long as the process.
/// Destroying one would block until the node's other ranks do so too, and halolink's destructors
/// are not collective. Once all ranks have given it back, it is lent again to the same ranks.
class Communicator {
 public:
  /// Collective. Throws on all ranks, or on none.
  static Communicator join(const CommContext& context);

  /// They run side by side, and in the order of the list for each peer and direction. The first
  /// with a peer connects to it, and so blocks until the peer makes its call. Needs a `Scope`.
  void enqueue(const std::vector<Operation>& operations, Stream stream) const;
  /// Throws if one of NCCL's threads has failed. Any thread may call it.
  void check() const;

 private:
  Communicator(const Library& library, std::shared_ptr<const Comm> comm)
      : library_(&library), comm_(std::move(comm)) {}

  const Library* library_;
  std::shared_ptr<const Comm> comm_;
};

}  // namespace halolink::transport::nccl
