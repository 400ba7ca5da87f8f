// A reduction's kernel, with the same code for each thread that CUDA runs.

#include "device/run_reduction.hpp"
#include "simulated/kernel_signals.hpp"
#include "simulated/work.hpp"

#include <array>

namespace halolink::simulated {
namespace {

/// Last to first, since nothing may rely on their order.
template <class Body>
void for_each_thread(Body body) {
  for (std::uint32_t thread = device::reduction_threads; thread-- > 0;) body(thread);
}

void reduce_directly(const device::Reduction& reduction, const KernelSignals& signals) {
  const Reach reach;
  const std::uint32_t step = reduction.send ? signals.advance_step() : signals.step();
  if (reduction.send) {
    // The doorbells go first, since they promise nothing about the data.
    for (const device::Doorbell& doorbell : signals.doorbells()) {
      device::ring_without_fence(doorbell, step, reduction.signature, false);
    }
    for_each_thread([&](auto thread) { device::send_words(reduction, step, thread, reach); });
  }
  if (!reduction.receive) return;

  signals.await();
  for (const device::Doorbell& doorbell : signals.doorbells()) device::clear(doorbell, step);
  const auto await = [&](const device::FlaggedWord* word) {
    if (device::load_relaxed(word) == 0) {
      signals.spin_until([&] { return device::load_relaxed(word) != 0; });
    }
    return device::load_relaxed(word);
  };
  alignas(8) std::array<std::uint32_t, device::gathered_words> gathered{};
  for (std::uint32_t first = 0; first < device::words_in(reduction.bytes);
       first += device::piece_words(reduction)) {
    for_each_thread([&](auto thread) {
      device::gather_words(reduction, step, first, gathered.data(), thread, await, reach);
    });
    for_each_thread([&](auto thread) {
      device::combine_words(reduction, first, gathered.data(), thread, reach);
    });
  }
}

void reduce_by_proxy(const device::Reduction& reduction, const KernelSignals& signals) {
  const auto copy = [&](std::byte* to, const std::byte* from) {
    for_each_thread(
        [&](auto thread) { device::copy_values(reduction, to, from, thread, Reach{}); });
  };
  if (reduction.send) {
    copy(reduction.proxy_buffer, reduction.in);
    signals.ring_proxy();
  }
  if (!reduction.receive) return;
  signals.await();
  copy(reduction.out, reduction.proxy_buffer);
}

}  // namespace

void enqueue_reduction(const Memory& memory, Streams& streams, const device::Reduction& reduction,
                       Stream stream) {
  streams.enqueue(stream, [&memory, reduction] {
    const bool is_direct = reduction.handshake.proxy.job == 0;
    if (!is_direct) checked_reach(memory, reduction.proxy_buffer);
    if (reduction.bytes > 0) {
      checked_reach(memory, reduction.in + reduction.bytes - 1);
      checked_reach(memory, reduction.out + reduction.bytes - 1);
    }
    const KernelSignals signals(memory, reduction.handshake, reduction.signature);
    signals.use_lock(reduction.lock);
    is_direct ? reduce_directly(reduction, signals) : reduce_by_proxy(reduction, signals);
  });
}

}  // namespace halolink::simulated
