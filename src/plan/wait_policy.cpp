#include "plan/wait_policy.hpp"

#include "core/progress.hpp"
#include "plan/proxy.hpp"

#include <algorithm>

namespace halolink::plan {

WaitPolicy::WaitPolicy(const CommContext& context, const Links& links, bool always_proxied)
    : context_(context),
      links_(links),
      has_doorbells_(!links.doorbells(Side::host).empty()),
      is_watched_(links.are_watched()),
      needs_proxy_(always_proxied || links.any_is_host_driven()),
      // Every block of such a kernel polls, which would swamp PCIe for a doorbell in host memory.
      // An own share that is buffered would be read before it was packed.
      allows_one_kernel_((links.config().signalling == Signalling::flags ||
                          links.config().signalling == Signalling::one_kernel) &&
                         std::all_of(links.all().begin(), links.all().end(),
                                     [](const Link& link) { return link.maps_device_memory(); })) {}

// While ranks take turns on a GPU, a kernel that spins wastes a whole time slice. But the body of a
// conditional node may hold no stream memory operation.
Waiter WaitPolicy::on_gpu(CallKind kind) const {
  const bool waits = has_doorbells_ || (kind != CallKind::plain && needs_proxy_);
  const bool is_faster =
      !context_.time_slices() && links_.config().signalling != Signalling::stream;
  const bool spins = waits && (is_faster || kind == CallKind::conditional);
  return spins ? Waiter::kernel : Waiter::stream;
}

Waiter WaitPolicy::waiter(CallKind kind) const {
  const bool gpu_may_wait =
      kind != CallKind::plain || (context_.settings().stream_waits && is_watched_ &&
                                  !Progress::instance().has_host_driven_work());
  return gpu_may_wait ? on_gpu(kind) : Waiter::host;
}

// Between ranks that take turns on a GPU, each wait costs a turn. Without heartbeats, ranks that
// pass different sets of arrays could not be told so.
bool WaitPolicy::allows_two_waits() const { return !context_.time_slices() && is_watched_; }

std::string WaitPolicy::capture_obstacle() const {
  if ((has_doorbells_ || needs_proxy_) && !context_.settings().stream_waits) {
    return "HALOLINK_STREAM_WAITS is off, so the host waits for the peers";
  }
  if (std::string obstacle = needs_proxy_ ? Proxy::obstacle(links_) : ""; !obstacle.empty()) {
    return obstacle;
  }
  if (context_.checks_calls()) return "HALOLINK_CHECK_CALLS is on, and a replay cannot be checked";
  if (!is_watched_) return "without shared memory, only a host that waits can name a stuck peer";
  return {};
}

}  // namespace halolink::plan
