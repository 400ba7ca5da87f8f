#pragma once

// What a plan's kernel does: run some tiles, then ring the peers' doorbells, then
// wait for its own, then run some more tiles.

#include "device/doorbell.hpp"
#include "device/tile.hpp"

#include <cstddef>
#include <cstdint>

namespace halolink::device {

/// The most arrays whose addresses travel as kernel parameters.
constexpr std::size_t max_fields = 256;

/// A plan's counters, in device memory so that a graph's replays count too.
struct alignas(8) Counters {
  /// Scratch for finding a kernel's last block, and 0 between kernels. It shares a word with the
  /// step, so that one atomic operation can count a block and read that.
  std::uint32_t counted_blocks = 0;
  std::uint32_t step = first_step;  ///< Operations that have rung. Only its parity matters.
  std::uint32_t is_locked = 0;      ///< See `CallLock`.
  /// For each later tile: whether its block has timed out, or else that it no longer may.
  std::uint32_t timeouts[tile_threads] = {};
};

/// What a plan's kernels tell the host and its peers' watchdogs, in shared host memory.
struct Heartbeat {
  /// The fault of a kernel that finds `Counters::is_locked` set.
  static constexpr std::uint64_t overlap = ~std::uint64_t{0};
  /// The fault of a kernel whose proxy has shut down.
  static constexpr std::uint64_t no_proxy = overlap - 1;

  std::uint32_t step;       ///< Follows `Counters::step`.
  std::uint32_t signature;  ///< Of the kernel that found the fault.
  /// 0, or one of those, or a doorbell's place times 2^32 plus the other signature that it rang
  /// with.
  std::uint64_t fault;
};

/// A kernel that has found a fault never completes, so that no later work can use wrong ghosts. The
/// watchdog ends the job and names the cause. If it has not after this long, the stream fails.
constexpr std::uint64_t fault_timeout_ns = 10'000'000'000;

/// Finds two calls of a plan that run at once, where events cannot keep them apart.
enum class CallLock : std::uint8_t {
  ignore,
  check,    ///< Before all else, it is a fault if the lock is taken.
  take,     ///< The same, and takes it. Such a kernel does nothing else.
  release,  ///< Nor does this one.
};

/// What a captured call asks of the host. It is rung and awaited along with the doorbells.
struct ProxyCall {
  Doorbell doorbell{};
  std::uint32_t job = 0;  ///< 0 stands for no call.
};

/// A plan's doorbells. All pointers are addresses for kernels.
struct Handshake {
  Counters* counters = nullptr;
  const Doorbell* doorbells = nullptr;
  std::uint32_t doorbell_count = 0;
  Heartbeat* heartbeat = nullptr;  ///< May be null.
  /// A kernel that has waited this long gives up, and its stream fails.
  std::uint64_t timeout_ns = 0;
  ProxyCall proxy;
};

/// The parts happen in the order of their members, each complete before the next begins.
struct Kernel {
  /// In device memory; they run in any order, for step `Counters::step + steps_ahead`.
  const Tile* tiles = nullptr;
  std::uint32_t tile_count = 0;
  std::uint32_t steps_ahead = 0;
  /// Its tables are in device memory. Each is null if no tile needs it.
  Operands operands;
  /// In host memory. Tiles of a null field are skipped.
  std::byte* const* fields = nullptr;
  std::size_t field_count = 0;
  /// The same in device memory, which kernels read if there are more than `max_fields`.
  std::byte* const* field_table = nullptr;

  Handshake handshake;
  std::uint32_t signature = 1;
  CallLock lock = CallLock::ignore;
  /// Before all else, it is a fault if a peer rang with another signature for a wait that is over.
  /// This also acquires the messages, which that wait, by a stream or the host, has not.
  bool compare_signatures = false;
  /// Advances the step, stores it to the heartbeat, and calls `ring` on every doorbell.
  bool ring = false;
  /// Spins until `has_rung` holds for every doorbell, and compares the signatures.
  bool wait = false;
  /// Run for the step that was rung, and only after `ring` and `wait`. They are copies that share
  /// no written word with `tiles`, so they may begin before those are over. A kernel with a
  /// proxy call has none.
  const Tile* later_tiles = nullptr;
  std::uint32_t later_count = 0;

  /// The tiles' buffers hold flagged words. The ring then needs no fence and may come before the
  /// tiles, and tiles that read a buffer spin for their words. It has no proxy call.
  bool is_flagged = false;

  /// Bounds how much of the GPU this rank may fill with blocks that wait.
  int ranks_on_device = 1;

  bool is_plain() const { return operands.terms == nullptr && operands.lists == nullptr; }
  /// The later tiles, as a kernel of their own.
  Kernel later_part() const {
    Kernel later{later_tiles, later_count, 0,           operands,
                 fields,      field_count, field_table, handshake};
    later.is_flagged = is_flagged;
    return later;
  }
};

}  // namespace halolink::device
