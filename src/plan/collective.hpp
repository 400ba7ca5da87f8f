#pragma once

#include "device/device.hpp"
#include "plan/call_tracker.hpp"
#include "plan/links.hpp"
#include "plan/proxy.hpp"
#include "plan/transfer_progress.hpp"
#include "transport/comm_context.hpp"

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

namespace halolink::plan {

/// Links on which all ranks make the same calls in the same order: those of a plan, or of a
/// communicator's reduction. It counts the calls, runs their transfers, and tells the peers when
/// this rank fails or leaves.
class Collective : public memory::DeferredResource {
 public:
  /// Tells the peers that this rank has left, and has the object freed once its work is over.
  struct Retire {
    std::shared_ptr<CommContext> context;
    void operator()(Collective* collective) const;
  };

  ~Collective() override;

  /// Destroys the object that owns `collective` and keeps its communicator. A graph that reaches
  /// other nodes needs both, so that may have to wait until the graph is destroyed.
  template <class Owner>
  static void destroy_owner(Owner* owner, const Collective& collective) {
    std::unique_ptr<Owner> owned(owner);
    if (collective.is_needed_by_a_graph()) collective.keep_for_graphs(std::move(owned));
  }

  /// Why a CUDA graph cannot replay its calls on device arrays. Empty if it can.
  virtual std::string capture_obstacle() const = 0;
  /// Returns when the work that this rank has enqueued is done.
  void await_enqueued_work();
  /// After a call outside a capture has thrown. It tells the peers, whose calls then throw too.
  /// It ends the job if a transport does not let go of the call's arrays.
  void abandon(const std::string& cause) noexcept;

  virtual MemoryUse memory_use() const;
  const Links& links() const { return links_; }
  /// For messages, such as "plan 3". The same on all ranks.
  const std::string& name() const { return tracker_.name(); }
  const std::string& subject() const override { return tracker_.sequence()->subject; }

  bool is_idle() const noexcept override { return true; }
  bool drained() const noexcept override { return true; }

 protected:
  /// Local. `id` is that of its `CallSequence`. `device` is null if no transfer works on the GPU.
  Collective(CommContext& context, Links links, std::uint64_t id, device::Device* device);

  CommContext& context() const { return context_; }
  CallTracker& tracker() { return tracker_; }
  /// Counts a call outside a capture, once the peers are sure to get its messages.
  void count_call() { ++calls_started_; }

  /// Runs `transfer` once `packed` is reached, or now if it is null.
  void post(Transfer& transfer, std::uint32_t signature, device::Event packed);
  /// Returns when it is done.
  void await_transfer();

  /// From then on every call must `post`, even a transfer that is empty, so that it is counted.
  bool has_proxy() const { return proxy_.has_value(); }
  /// The first use starts it, and gives the links their buffers for it.
  Proxy& proxy();

  /// Whether a graph that could still be launched has one of its calls. Any thread may ask.
  virtual bool is_in_a_graph() const { return false; }
  /// Hands over the schedules of the calls outside graphs, which are not run again.
  virtual Schedules release_schedules() = 0;

 private:
  bool is_needed_by_a_graph() const;
  void keep_for_graphs(std::shared_ptr<void> owner) const;
  void drop() noexcept;
  void leave(const std::string& reason, bool has_failed);

  CommContext& context_;
  Links links_;
  TransferProgress progress_;
  std::uint64_t calls_started_ = 0;
  bool has_left_ = false;
  CallTracker tracker_;
  std::optional<Proxy> proxy_;
};

/// How this rank leaves a plan.
struct Exit {
  std::string reason;  ///< It follows "rank 3", as in "has dropped the plan".
  bool has_failed;
  std::uint64_t calls_started;
  Schedules unfinished;  ///< Of the latest call. They have been stopped.
};

/// In departure.cpp. Closes the plan's channels, and tells its peers how many calls they may expect
/// of this rank. After a failure it ends the job if a transport does not let go of the call's
/// arrays. It needs the progress lock, and MPI must be running.
void leave_plan(CommContext& context, const Links& links,
                const std::shared_ptr<CallSequence>& sequence, const Exit& exit);

}  // namespace halolink::plan
