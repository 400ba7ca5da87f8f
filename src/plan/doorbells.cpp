#include "plan/doorbells.hpp"

namespace halolink::plan {
namespace {

/// How long a kernel may spin. With a timeout the watchdog acts first, and names the peer.
std::uint64_t kernel_timeout_ns(const Settings& settings) {
  constexpr double one_day = 24 * 3600;
  constexpr double watchdog_lead = 5;
  return static_cast<std::uint64_t>(
      1e9 * (settings.timeout ? *settings.timeout + watchdog_lead : one_day));
}

std::uint32_t heard_at(std::byte* word, std::uint32_t step) {
  return device::heard({reinterpret_cast<std::uint64_t*>(word), nullptr}, step);
}

}  // namespace

Doorbells::Doorbells(CommContext& context, const Links& links,
                     const std::vector<device::Doorbell>& for_kernels)
    : context_(context),
      links_(links),
      counters_(context, {device::Counters{}}),
      table_(context, for_kernels),
      on_device_(links.device_doorbells()) {
  for (const device::Doorbell& doorbell : for_kernels) words_.push_back(doorbell.mine);
  if (on_device_.bytes > 0) mirror_ = context.private_memory(false).take(on_device_.bytes);
}

device::Kernel Doorbells::kernel(const device::ProxyCall& proxy) const {
  device::Kernel result;
  result.handshake = {counters_.data(),
                      table_.data(),
                      table_.size(),
                      reinterpret_cast<device::Heartbeat*>(links_.heartbeat().mapped),
                      kernel_timeout_ns(context_.settings()),
                      proxy};
  result.ranks_on_device = context_.ranks_on_device();
  return result;
}

void Doorbells::enqueue_wait(Waiter waiter, std::uint32_t signature, const device::ProxyCall& proxy,
                             Stream stream) const {
  if (waiter == Waiter::kernel) {
    device::Kernel wait = kernel(proxy);
    wait.signature = signature;
    wait.wait = true;
    context_.device()->launch(wait, stream);
  } else if (proxy.job != 0) {
    std::vector<std::uint64_t*> words = words_;
    words.push_back(proxy.doorbell.mine);
    context_.device()->wait_for_words(words, stream);
  } else if (any()) {
    context_.device()->wait_for_words(words_, stream);
  }
}

void Doorbells::wait_on_host(device::Event rung, CallTracker& tracker) const {
  if (!any()) return;
  tracker.await([&] { return context_.device()->reached(rung); });

  const std::uint32_t step = tracker.rung_step();
  device::Completion refresh;
  bool mirror_is_of_this_step = false;
  const auto heard = [&](std::size_t /*place*/, const Link& link) -> std::uint32_t {
    if (!link.capabilities.device_buffers) return heard_at(link.own_doorbell.data, step);
    if (!refresh.done()) return 0;
    std::byte* const mirrored = mirror_.data + (link.own_doorbell.data - on_device_.data);
    if (mirror_is_of_this_step && heard_at(mirrored, step) != 0) return heard_at(mirrored, step);
    refresh = context_.copy_engine().copy(device::CopyEngine::Direction::in, mirror_.data,
                                          on_device_.data, on_device_.bytes, true);
    mirror_is_of_this_step = true;
    return 0;
  };
  try {
    await_doorbells(tracker, links_, heard);
  } catch (const Error&) {
    context_.copy_engine().settle();  // The mirror may soon be another plan's memory.
    throw;
  }
}

}  // namespace halolink::plan
