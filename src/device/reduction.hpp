#pragma once

// What a reduction's kernel does. It is a single block, and has two parts, which may be launched
// apart so that something else can wait in between.

#include "device/flagged_word.hpp"
#include "device/kernel.hpp"

#include <cstddef>
#include <cstdint>

namespace halolink::device {

/// How the values of a reduction are combined. A complex number counts as two reals.
struct Arithmetic {
  Element::Kind kind = Element::Kind::real;
  std::uint32_t width = 0;  ///< In bytes.
  Op op = Op::sum;
};

/// A link's buffers at even steps.
struct FlaggedLink {
  FlaggedWord* outbox;
  FlaggedWord* inbox;
};

constexpr std::uint32_t reduction_threads = 512;
/// A kernel gathers this many words, of all ranks together, before it combines them.
constexpr std::uint32_t gathered_words = 4096;
/// So that each doorbell has a thread, and each rank room for a few values.
constexpr std::uint32_t most_direct_ranks = 256;

struct Reduction {
  const std::byte* in = nullptr;
  std::byte* out = nullptr;  ///< It may be `in`.
  std::uint32_t bytes = 0;
  Arithmetic arithmetic;

  // A direct reduction sends `in` to all peers, and combines all ranks' values in rank order.

  /// In device memory, in the order of the doorbells.
  const FlaggedLink* links = nullptr;
  std::uint32_t own_rank = 0;
  std::uint32_t to_odd = 0;  ///< How many words further on the buffers of odd steps are.

  /// If `handshake` has a proxy call, the kernel only copies `in` to this pinned buffer, and once
  /// the proxy has answered, copies that to `out`.
  std::byte* proxy_buffer = nullptr;

  /// The doorbells of a direct reduction carry the signature, and give a stream or a host something
  /// to wait for. They publish no data, so they are rung without a fence. Each rank therefore
  /// clears its half as soon as it has heard it, as it does the words of its inbox.
  Handshake handshake;
  std::uint32_t signature = 1;
  CallLock lock = CallLock::ignore;  ///< Or `check`.
  bool send = false;                 ///< A direct reduction also advances the step and heartbeat.
  bool receive = false;              ///< Spins for as long as it must.
};

}  // namespace halolink::device
