#include "plan/collective.hpp"

#include "device/deferred_free_list.hpp"

#include <chrono>
#include <exception>
#include <thread>
#include <utility>

namespace halolink::plan {

void Collective::Retire::operator()(Collective* collective) const {
  collective->drop();
  const std::uint64_t id = collective->tracker_.sequence()->id;
  std::vector<std::shared_ptr<void>> leases = collective->links_.release_leases();
  context->reclaimer().retire(id, std::shared_ptr<memory::DeferredResource>(collective),
                              std::move(leases));
}

Collective::Collective(CommContext& context, Links links, std::uint64_t id, device::Device* device)
    : context_(context),
      links_(std::move(links)),
      progress_(device),
      tracker_(context, links_, id, [this] { return is_idle(); }) {}

Collective::~Collective() { tracker_.end_job_on_fault(); }

void Collective::await_enqueued_work() {
  tracker_.await([&] { return is_idle(); });
}

MemoryUse Collective::memory_use() const {
  MemoryUse use = links_.memory_use();
  if (proxy_) use.host += proxy_->host_bytes();
  return use;
}

void Collective::post(Transfer& transfer, std::uint32_t signature, device::Event packed) {
  const ProgressLock lock;
  progress_.post(transfer, *tracker_.sequence(), signature, packed);
}

void Collective::await_transfer() {
  tracker_.await([&] { return progress_.is_done(); }, [&] { return progress_.awaited_peers(); },
                 [&] { return progress_.chunks_done(); });
}

Proxy& Collective::proxy() {
  if (proxy_) return *proxy_;
  links_.allocate_for_proxy();
  return proxy_.emplace(context_, tracker_.sequence(), [this] { return is_idle(); });
}

// CUDA reports a graph's end a moment after it was destroyed, which is often just before this.
bool Collective::is_needed_by_a_graph() const {
  if (!has_proxy() && !links_.any_is_stream_ordered()) return false;
  for (int pauses = 0; pauses < 20 && is_in_a_graph(); ++pauses) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return is_in_a_graph();
}

void Collective::keep_for_graphs(std::shared_ptr<void> owner) const {
  device::DeferredFreeList::instance().add(
      std::move(owner), [this] { return !mpi::is_forbidden_on_this_thread && !is_in_a_graph(); });
}

void Collective::abandon(const std::string& cause) noexcept {
  try {
    leave("has failed, because " + cause, true);
  } catch (const std::exception& error) {
    context_.settings().log.warn("the peers cannot be told of a failure: ", cause_of(error));
  }
}

void Collective::drop() noexcept {
  try {
    // A call that was started is owed to the peers, and no later call may come to send it.
    if (!has_left_ && std::uncaught_exceptions() == 0 && mpi::may_call()) {
      tracker_.await([&] { return progress_.flush(); });
    }
    leave("has dropped " + tracker_.sequence()->owner, false);
  } catch (const std::exception& error) {
    context_.settings().log.warn("the peers cannot be told of a dropped plan: ", cause_of(error));
  }
  // The rest may go on a thread that must not call MPI.
  const Schedules schedules = release_schedules();
  const ProgressLock lock;
  progress_.stop();
  if (proxy_) proxy_->stop();
  if (mpi::running() && !mpi::may_call() && !schedules.empty()) {
    context_.monitor().add_drain([schedules](bool /*peers_are_closed*/) { return true; });
  }
}

void Collective::leave(const std::string& reason, bool has_failed) {
  if (std::exchange(has_left_, true)) return;
  tracker_.leave();
  const ProgressLock lock;
  bool is_cut_short = has_failed && progress_.is_open();
  Exit exit{reason, has_failed, calls_started_, progress_.stop()};
  if (proxy_) {
    if (std::optional<Schedules> unfinished = proxy_->stop()) {
      exit.unfinished = *std::move(unfinished);
      is_cut_short = true;
    }
    exit.calls_started = tracker_.sequence()->run - (is_cut_short ? 1 : 0);
  }
  if (mpi::running()) leave_plan(context_, links_, tracker_.sequence(), exit);
}

}  // namespace halolink::plan
