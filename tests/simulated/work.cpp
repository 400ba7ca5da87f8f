#include "simulated/work.hpp"

#include "core/error.hpp"
#include "device/run_flagged_tile.hpp"
#include "device/run_tile.hpp"
#include "simulated/kernel_signals.hpp"

#include <algorithm>
#include <cstring>
#include <thread>
#include <utility>

namespace halolink::simulated {
namespace {

using device::MemoryKind;
using device::TileKinds;

/// CUDA takes a pageable source of up to this size into its command buffer.
constexpr std::size_t inline_copy_bytes = std::size_t{64} << 10;

/// The kind of one end of a copy, which must lie within one allocation or page lock.
MemoryKind kind_of_range(const Memory& memory, const void* first, std::size_t bytes) {
  const device::PointerInfo info = memory.inspect(first);
  const bool known = info.kind != MemoryKind::pageable;
  if (known ? *info.bytes_left < bytes : first == nullptr || reach(first) != first) {
    fail("simulated device: copy: ", bytes, " bytes at ", first, " are not in one allocation");
  }
  return info.kind;
}

/// Runs a tile's threads one after another, with the same code that the CUDA kernels run. `tile` is
/// a copy, so that the compiler knows that writing a word does not change it.
template <TileKinds Kinds>
[[gnu::flatten]] void run_threads(const device::Kernel& kernel, const device::Tile tile,
                                  std::uint32_t step) {
  const Reach reach;
  for (std::uint32_t thread = 0; thread < std::min(device::tile_threads, tile.count); ++thread) {
    device::run_tile<Kinds>(tile, kernel.fields, kernel.operands, step, thread, reach);
  }
}

[[gnu::flatten]] void run_flagged_threads(const KernelSignals& signals,
                                          const device::Kernel& kernel, const device::Tile tile,
                                          std::uint32_t step) {
  const Reach reach;
  const auto spin = [&](auto condition) {
    if (!condition()) signals.spin_until(condition);
  };
  for (std::uint32_t thread = 0; thread < std::min(device::tile_threads, tile.count); ++thread) {
    const device::WordCopy copy = locate_word(tile, kernel.fields, kernel.operands, thread, reach);
    finish_copy(copy, load_ahead(copy), step, spin);
  }
}

void run_tiles(const Memory& memory, const device::Kernel& kernel) {
  if (kernel.tile_count == 0) return;
  const device::Counters* counters = kernel.handshake.counters;
  const std::uint32_t step =
      (counters == nullptr ? 0 : checked_reach(memory, counters)->step) + kernel.steps_ahead;
  const device::Tile* tiles = checked_reach(memory, kernel.tiles);
  // Last to first, since nothing may rely on their order.
  for (std::uint32_t index = kernel.tile_count; index-- > 0;) {
    const device::Tile& tile = tiles[index];
    for (const End* end : {&tile.from, &tile.to}) {
      if (end->field != End::no_field &&
          static_cast<std::size_t>(end->field) >= kernel.field_count) {
        fail("simulated device: a tile names field ", end->field, " of ", kernel.field_count);
      }
      std::byte* origin = device::origin_of(*end, kernel.fields, step);
      if (origin != nullptr) checked_reach(memory, origin);
    }
    if (kernel.is_flagged) {
      run_flagged_threads({memory, kernel.handshake, kernel.signature}, kernel, tile, step);
    } else if (kernel.is_plain()) {
      run_threads<TileKinds::plain_copies>(kernel, tile, step);
    } else if (kernel.operands.terms == nullptr) {
      run_threads<TileKinds::listed_copies>(kernel, tile, step);
    } else {
      run_threads<TileKinds::copies_and_folds>(kernel, tile, step);
    }
  }
}

void ring_doorbells(const Memory& memory, const device::Kernel& kernel) {
  const KernelSignals signals(memory, kernel.handshake, kernel.signature);
  const std::uint32_t step = signals.advance_step();
  signals.ring_proxy();
  for (const device::Doorbell& doorbell : signals.doorbells()) {
    const bool needs_fence = !kernel.is_flagged || device::has_rung(doorbell, step - 1);
    device::ring_without_fence(doorbell, step, kernel.signature, needs_fence);
  }
}

void run_kernel(const Memory& memory, device::Kernel kernel) {
  const KernelSignals signals(memory, kernel.handshake, kernel.signature);
  signals.use_lock(kernel.lock);
  if (kernel.compare_signatures) signals.compare();
  const bool rings_first = kernel.ring && kernel.is_flagged;
  if (rings_first) {
    ring_doorbells(memory, kernel);
    --kernel.steps_ahead;
    std::this_thread::yield();  // Lets the peer hear it before the words are there.
  }
  run_tiles(memory, kernel);
  if (kernel.ring && !rings_first) ring_doorbells(memory, kernel);
  if (kernel.wait) signals.await();
  if (kernel.wait && rings_first) {
    for (const device::Doorbell& doorbell : signals.doorbells())
      device::clear(doorbell, signals.step());
  }
  run_tiles(memory, kernel.later_part());
}

}  // namespace

void enqueue_copy(const Memory& memory, Streams& streams, void* to, const void* from,
                  std::size_t bytes, Stream stream) {
  if (bytes == 0) return;
  const MemoryKind target = kind_of_range(memory, to, bytes);
  const MemoryKind source = kind_of_range(memory, from, bytes);

  const bool pageable = source == MemoryKind::pageable || target == MemoryKind::pageable;
  const bool is_inline =
      source == MemoryKind::pageable && is_on_device(target) && bytes <= inline_copy_bytes;
  if (pageable && !is_inline) streams.forbid_in_capture(stream, "a blocking pageable copy");

  if (is_inline && !streams.is_capturing(stream)) {
    const auto* first = static_cast<const std::byte*>(from);
    streams.enqueue(stream, [to, held = std::vector<std::byte>(first, first + bytes)] {
      std::memcpy(reach(to), held.data(), held.size());
    });
    return;
  }
  const Queue::Mark done = streams.enqueue(
      stream, [=] { std::memcpy(reach(to), reach(from), bytes); }, NodeKind::copy);
  if (pageable || (!is_on_device(source) && !is_on_device(target))) done.await();
}

void enqueue_flagged_copy(const Memory& memory, Streams& streams, const device::FlaggedCopy& copy,
                          Stream stream) {
  using device::FlaggedCopy;
  kind_of_range(memory, copy.to, copy.bytes);
  kind_of_range(memory, copy.from, copy.bytes);
  streams.enqueue(stream, [&memory, copy] {
    const std::size_t part_bytes = FlaggedCopy::part_bytes(copy.bytes);
    std::chrono::nanoseconds patience(FlaggedCopy::patience_ns);  // The parts wait side by side.
    for (std::size_t part = FlaggedCopy::part_count(copy.bytes); part-- > 0;) {
      const auto is_stamped = [&] {
        const std::uint64_t* flag = checked_reach(memory, copy.awaited + part);
        return __atomic_load_n(flag, __ATOMIC_ACQUIRE) == copy.stamp;
      };
      const bool copies =
          copy.awaited == nullptr || poll_until(is_stamped, std::exchange(patience, {}));
      const std::size_t offset = part * part_bytes;
      if (copies) {
        std::memcpy(checked_reach(memory, copy.to + offset),
                    checked_reach(memory, copy.from + offset),
                    std::min(part_bytes, copy.bytes - offset));
      }
      if (copy.stamped != nullptr) {
        __atomic_store_n(checked_reach(memory, copy.stamped + part), copy.stamp, __ATOMIC_RELEASE);
      }
      __atomic_store_n(checked_reach(memory, copy.outcomes + part),
                       copies ? FlaggedCopy::copied : FlaggedCopy::timed_out, __ATOMIC_RELEASE);
    }
  });
}

void enqueue_kernel(const Memory& memory, Streams& streams, const device::Kernel& kernel,
                    Stream stream) {
  if (kernel.field_count > device::max_fields && kernel.field_table == nullptr) {
    fail("simulated device: launch: ", kernel.field_count, " fields do not fit the parameters");
  }
  const std::vector<std::byte*> fields(kernel.fields, kernel.fields + kernel.field_count);
  streams.enqueue(stream, [&memory, fields, launched = kernel]() mutable {
    launched.fields = launched.field_table != nullptr ? checked_reach(memory, launched.field_table)
                                                      : fields.data();
    run_kernel(memory, launched);
  });
}

void enqueue_headers(const Memory& memory, Streams& streams, const device::HeaderKernel& kernel,
                     Stream stream) {
  streams.enqueue(stream, [&memory, kernel] {
    const auto checked = [&](auto* pointer) { return checked_reach(memory, pointer); };
    if (!device::visit_headers(kernel, 0, 1, checked)) {
      std::this_thread::sleep_for(std::chrono::nanoseconds(device::fault_timeout_ns));
      fail("simulated device: a kernel has trapped");
    }
    device::count_call(kernel, checked);
  });
}

void enqueue_wait_for_words(const Memory& memory, Streams& streams,
                            const std::vector<std::uint64_t*>& words, Stream stream) {
  for (const std::uint64_t* word : words) checked_reach(memory, word);
  const auto wait = [words] {
    for (const std::uint64_t* word : words) {
      poll_until([&] { return __atomic_load_n(reach(word), __ATOMIC_ACQUIRE) != 0; },
                 std::chrono::nanoseconds::max());
    }
  };
  streams.enqueue(stream, wait, NodeKind::memory_operation);
}

}  // namespace halolink::simulated
