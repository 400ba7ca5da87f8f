#include "device/kept_stream.hpp"
#include "device/trace.hpp"
#include "plan/array_tables.hpp"
#include "plan/bounce.hpp"
#include "plan/call_order.hpp"
#include "plan/device_tables.hpp"
#include "plan/doorbells.hpp"
#include "plan/plan.hpp"
#include "plan/stream_transfers.hpp"

#include <optional>
#include <utility>

namespace halolink::plan {
namespace {

using device::Kernel;

struct DeviceProgram final : Program {
  using Program::Program;

  std::size_t device_bytes() const override {
    return tiles.bytes() + forward.bytes() + (bounce ? bounce->relay.bytes() : 0) +
           proxied_tiles.bytes() + (crossing ? crossing->on_device.bytes() : 0);
  }
  bool is_in_a_graph() const override { return graphs.any(); }

  Tiles tiles;
  /// A large message to a peer's host memory is packed on the device first. The `pack` of these
  /// tiles then copies it to the peer.
  Tiles forward;
  std::optional<Bounce::Steps> bounce;  ///< Made for the first host array.
  std::optional<Bounce::Crossing> crossing;
  /// Made for the first capture that needs a proxy. They use its buffers.
  Tiles proxied_tiles;
  std::shared_ptr<Transfer> proxied;
  Graphs graphs;
};

/// Packing always runs on the caller's stream, because later work there may write what it reads.
/// Between `start` and `finish`, all else runs beside that work, on a stream of high priority.
class DevicePlan final : public Plan {
 public:
  DevicePlan(CommContext& context, Links own_links, std::uint64_t number)
      : Plan(context, std::move(own_links), number, context.device().get()),
        device_(context.device()),
        policy_(context, links()),
        doorbells_(context, links(), links().doorbells(Side::kernel)),
        bounce_(context, links()),
        order_(context, doorbells_),
        array_tables_(context, [this] { await_enqueued_work(); }),
        side_stream_(device::make_stream(device_)) {
    if (links().any_is_stream_ordered()) stream_transfers_.emplace(context, links(), tracker());
  }

  std::string capture_obstacle() const override { return policy_.capture_obstacle(); }

  device::SharedEvent end_of_latest_call() const override { return order_.share_latest(); }

  MemoryUse memory_use() const override {
    MemoryUse use = Plan::memory_use();
    use.device += list_bytes_ + array_tables_.device_bytes() + doorbells_.memory_use().device;
    use.host += doorbells_.memory_use().host + bounce_.host_bytes();
    if (stream_transfers_) use.host += stream_transfers_->host_bytes();
    return use;
  }

  bool is_idle() const noexcept override { return order_.is_idle(); }
  bool drained() const noexcept override { return order_.drained(); }

 private:
  bool is_in_a_graph() const override { return order_.is_in_a_graph(); }

  void connect() override {
    const device::Scope scope(device_.get());
    if (stream_transfers_) stream_transfers_->connect();
  }

  std::unique_ptr<Program> make_program(const Pattern& pattern,
                                        std::vector<PeerMessages> messages) override {
    auto program = std::make_unique<DeviceProgram>(pattern, std::move(messages), links());
    const std::vector<LinkBuffers> near = links().buffers(Side::kernel, program->messages);
    const Moves moves = lower(pattern, program->messages, near, lists());
    if (lists().table().size() > lists_on_device_.size()) {  // Older programs keep the old table.
      lists_on_device_ = Table<std::uint32_t>(context(), lists().table());
      list_bytes_ += lists_on_device_.bytes();
    }
    program->tiles = Tiles(context(), moves, lists_on_device_);

    std::vector<PeerMessages> forwarded(near.size());
    std::vector<LinkBuffers> far(near.size());
    for (std::size_t i = 0; i < near.size(); ++i) {
      const Link& link = links().all()[i];
      if (!link.has_doorbell() || link.device_outbox.data == nullptr) continue;
      forwarded[i].out = program->messages[i].out;
      const transport::Buffers& outbox = link.outbox_for(program->messages[i]);
      far[i].out = {outbox.even.mapped, outbox.to_odd};
    }
    program->forward = Tiles(context(), {forward(forwarded, near, far), {}}, {});
    return program;
  }

  Program& prepare(Program& general, const Call& call) override {
    auto& program = static_cast<DeviceProgram&>(Plan::prepare(general, call));
    if (call.any_on_host && !program.bounce) {
      program.bounce = bounce_.prepare(program.pattern, program.messages, lists());
    }
    if (call.crosses_memory && !program.crossing) {
      program.crossing = bounce_.prepare_crossing(program.pattern);
    }
    arrays_ = call.any_on_device ? array_tables_.find(call.on_device) : nullptr;
    if (call.any_on_host) {
      relayed_ = bounce_.relayed_fields(call.on_host);
      relayed_arrays_ = array_tables_.find(relayed_);
    }
    if (call.capture && policy_.needs_proxy() && program.proxied == nullptr) {
      proxy();
      const auto& messages = program.messages;
      const Moves moves = lower(program.pattern, messages,
                                links().buffers(Side::kernel, messages, Runner::proxy), lists());
      program.proxied_tiles = Tiles(context(), moves, lists_on_device_);
      program.proxied =
          std::make_shared<ScheduleSet>(links().make_schedules(messages, Runner::proxy));
    }
    return program;
  }

  void pack(Program& program, const Call& call, Stream stream) override {
    const device::Trace trace("halolink: pack");
    program_ = &static_cast<DeviceProgram&>(program);
    start_stream_ = stream;
    signatures_unchecked_ = false;
    begin_call(call, stream);
    const bool is_direct = program.attachment != 0 && doorbells_.any();
    // This is a step of its own, so it must come before anything is packed for the next.
    if (is_direct) await_free_ghosts(call, stream);
    if (is_direct && !call.capture) tracker().begin_second_step();
    if (call.any_on_host) pack_host_arrays(call, stream);

    Kernel last = packing(tiles(), &call);
    if (program_->forward.pack.size() > 0) {
      device_->launch(last, stream);
      last = packing(program_->forward, nullptr);
      move_to_side_stream(call, stream);
    }
    wait_is_enqueued_ = call.finish_follows && !has_transfer(call) && !stream_transfers_ &&
                        may_wait_with_ring(call);
    last.wait = wait_is_enqueued_ && policy_.on_gpu(order_.kind()) == Waiter::kernel;
    last.handshake.proxy = proxy_call_;
    unpack_is_enqueued_ = last.wait && can_unpack_in_same_kernel(call);
    if (unpack_is_enqueued_) {
      last.later_tiles = program_->tiles.unpack.data();
      last.later_count = program_->tiles.unpack.size();
    }
    ring(last, call, stream);
    if (stream_transfers_) {
      if (call.finish_follows && !call.capture) stream_transfers_->yield_to_host_driven_work();
      move_to_side_stream(call, stream);
      stream_transfers_->enqueue(program.messages, signature_, call.capture, stream);
    }
    order_.note_ring(stream, call.capture);

    if (!wait_is_enqueued_) {
      order_.mark(stream, call.capture);
      if (has_transfer(call)) post(program.schedules, call.signature, order_.latest());
    } else if (!last.wait) {
      await_peers(Waiter::stream, call, proxy_call_, stream);
    }
  }

  void move_to_side_stream(const Call& call, Stream& stream) {
    if (stream == side_stream_.get() || !can_use_side_stream(call)) return;
    order_.mark(stream, call.capture);
    stream = side_stream_.get();
    order_.follow(stream, call.capture);
  }

  void begin_call(const Call& call, Stream stream) {
    if (call.capture && stream_transfers_ &&
        order_.enter_graph(stream, call.capture) == device::GraphKind::body) {
      fail("the body of a conditional graph node cannot hold a call of ", name(),
           ", because NCCL adds host nodes to a graph. ",
           "Leave nccl out of HALOLINK_ROUTES, or launch the graph once for each iteration.");
    }
    const bool is_proxied = call.capture && policy_.needs_proxy();
    CallOrder::Needs needs;
    needs.rings = doorbells_.any() || is_proxied || stream_transfers_;
    needs.shares_buffers = !links().all().empty();
    needs.may_meet_launch = !call.capture && !call.finish_follows && tracker().has_graphs();
    signature_ = order_.begin(stream, call.capture, call.signature, needs);
    if (call.capture) program_->graphs.add(order_.graph());
    if (call.capture && arrays_ != nullptr) arrays_->graphs.add(order_.graph());
    proxy_call_ =
        is_proxied ? proxy().call_for(program_->proxied, signature_) : device::ProxyCall{};
  }

  /// Whether the call must `post` its schedules and wait for them.
  bool has_transfer(const Call& call) const {
    return !call.capture && (has_proxy() || !program_->schedules.empty());
  }

  const Tiles& tiles() const {
    return proxy_call_.job != 0 ? program_->proxied_tiles : program_->tiles;
  }

  /// Launches `kernel` with a ring for the next step at its end.
  void ring(Kernel kernel, const Call& call, Stream stream) {
    kernel.ring = doorbells_.any() || kernel.handshake.proxy.job != 0;
    if (kernel.wait && !call.capture) tracker().announce_stream_wait(1);
    device_->launch(kernel, stream);
    if (kernel.ring && !call.capture) tracker().count_step();
  }

  bool may_wait_with_ring(const Call& call) {
    return waiter() != Waiter::host && (call.capture || tracker().try_to_sync_hosts());
  }

  /// A step without messages. A peer's ring shows that its stream has reached this call, so none of
  /// its earlier work still reads the ghosts that this rank is about to write.
  void await_free_ghosts(const Call& call, Stream stream) {
    const Waiter who = waiter();
    Kernel announce = kernel_for(program_->tiles, {}, nullptr);
    announce.wait = who == Waiter::kernel && may_wait_with_ring(call);
    ring(announce, call, stream);
    if (announce.wait) return;
    order_.mark(stream, call.capture);
    await_peers(who, call, {}, stream);
    // Nothing may be written to a peer's arrays before its signature shows that it passed these.
    Kernel comparison = kernel_for(program_->tiles, {}, nullptr);
    comparison.compare_signatures = std::exchange(signatures_unchecked_, false);
    if (comparison.compare_signatures) device_->launch(comparison, stream);
  }

  /// For the host to wait, the latest mark must follow this rank's own ring.
  void await_peers(Waiter who, const Call& call, const device::ProxyCall& proxy, Stream stream) {
    signatures_unchecked_ = who != Waiter::kernel && (doorbells_.any() || proxy.job != 0);
    if (who != Waiter::host) {
      if (!call.capture) tracker().sync_hosts();
      if (doorbells_.any() && !call.capture) tracker().announce_stream_wait(0);
      doorbells_.enqueue_wait(who, signature_, proxy, stream);
    } else {
      doorbells_.wait_on_host(order_.latest(), tracker());
    }
  }

  void finish(const Call& call, Stream stream) override {
    Stream worker = can_unpack_on_side_stream(call, stream) ? side_stream_.get() : stream;
    if (!wait_is_enqueued_) {
      const device::Trace trace("halolink: wait");
      order_.follow(worker, call.capture);
      // Schedules come first: their copies could be stuck behind a wait in a shared hardware queue.
      if (stream_transfers_ && !call.capture) stream_transfers_->await_peers();
      if (has_transfer(call)) await_transfer();
      await_peers(waiter(), call, proxy_call_, worker);
    }
    const device::Trace trace("halolink: unpack");
    if (!unpack_is_enqueued_) device_->launch(unpacking(tiles(), &call), worker);
    if (call.any_on_host) unpack_host_arrays(call, worker);
    order_.end(worker, call.capture);
    if (worker != stream) order_.follow(stream, call.capture);
  }

  /// See `Kernel::later_tiles`.
  bool can_unpack_in_same_kernel(const Call& call) const {
    const Pattern& pattern = program_->pattern;
    return policy_.allows_one_kernel() && call.any_on_device && !call.any_on_host &&
           !pattern.overwrites_sources && pattern.folds.empty();
  }

  bool can_use_side_stream(const Call& call) const {
    if (call.finish_follows || !policy_.allows_side_stream()) return false;
    // A stream stays in a capture until that ends, and captures can nest.
    const device::Capture held_by = device_->capture_of(side_stream_.get());
    return !held_by || held_by == call.capture;
  }

  /// Work between `start` and `finish` leaves ghosts alone, so unpacking need not wait for it. That
  /// holds neither for another stream's earlier work, nor where more than ghosts is written.
  bool can_unpack_on_side_stream(const Call& call, Stream stream) const {
    return can_use_side_stream(call) && start_stream_.is(stream) && !call.any_on_host &&
           !program_->pattern.overwrites_sources && program_->tiles.unpack.size() > 0;
  }

  Waiter waiter() const { return policy_.waiter(order_.kind()); }

  /// `call` is null for tiles that touch no array.
  Kernel kernel_for(const Tiles& tiles, const Table<device::Tile>& phase, const Call* call) const {
    Kernel kernel = doorbells_.kernel();
    kernel.signature = signature_;
    kernel.lock = order_.lock_use();
    kernel.is_flagged = tiles.is_flagged;
    if (call != nullptr && !call->any_on_device) return kernel;
    kernel.tiles = phase.data();
    kernel.tile_count = phase.size();
    if (call == nullptr) return kernel;
    kernel.operands = {tiles.terms.data(), tiles.lists.data(), call->op};
    kernel.fields = call->on_device.data();
    kernel.field_count = call->on_device.size();
    if (arrays_ != nullptr) kernel.field_table = arrays_->table.data();
    return kernel;
  }

  Kernel packing(const Tiles& tiles, const Call* call) const {
    Kernel kernel = kernel_for(tiles, tiles.pack, call);
    kernel.steps_ahead = 1;
    return kernel;
  }

  Kernel unpacking(const Tiles& tiles, const Call* call) const {
    Kernel kernel = kernel_for(tiles, tiles.unpack, call);
    kernel.compare_signatures = signatures_unchecked_;
    kernel.handshake.proxy = proxy_call_;
    return kernel;
  }

  void pack_host_arrays(const Call& call, Stream stream) {
    run_on_host(program_->bounce->on_host.pack, call, stream);
    if (call.crosses_memory) {
      run_on_host(program_->crossing->on_host.pack, call, stream);
      device_->launch(packing(program_->crossing->on_device, &call), stream);
    }
    relay_host_arrays(packing(program_->bounce->relay, nullptr), stream);
  }

  void unpack_host_arrays(const Call& call, Stream stream) {
    relay_host_arrays(unpacking(program_->bounce->relay, nullptr), stream);
    if (call.crosses_memory) {
      device_->launch(unpacking(program_->crossing->on_device, &call), stream);
      run_on_host(program_->crossing->on_host.unpack, call, stream);
    }
    run_on_host(program_->bounce->on_host.unpack, call, stream);
  }

  void relay_host_arrays(Kernel kernel, Stream stream) {
    kernel.fields = relayed_.data();
    kernel.field_count = relayed_.size();
    if (relayed_arrays_ != nullptr) kernel.field_table = relayed_arrays_->table.data();
    device_->launch(kernel, stream);
  }

  void run_on_host(const device::HostLoops& loops, const Call& call, Stream stream) {
    device::wait_for_stream(*device_, context().settings(), stream);
    loops.run(call.on_host.data(), lists().table().data(), call.op, 0);
  }

  DevicePointer device_;
  WaitPolicy policy_;
  Doorbells doorbells_;
  Bounce bounce_;
  CallOrder order_;
  ArrayTables array_tables_;
  device::OwnedStream side_stream_;
  std::optional<StreamTransfers> stream_transfers_;
  Table<std::uint32_t> lists_on_device_;
  std::size_t list_bytes_ = 0;

  // Of the operation in flight:
  DeviceProgram* program_ = nullptr;
  ArrayTables::Entry* arrays_ = nullptr;
  std::vector<std::byte*> relayed_;  ///< See `Bounce::relayed_fields`.
  ArrayTables::Entry* relayed_arrays_ = nullptr;
  device::KeptStream start_stream_;
  std::uint32_t signature_ = 1;
  device::ProxyCall proxy_call_;
  bool signatures_unchecked_ = false;  ///< The next kernel must compare them.
  bool wait_is_enqueued_ = false;
  bool unpack_is_enqueued_ = false;
};

}  // namespace

std::unique_ptr<Plan> make_device_plan(CommContext& context, Links links, std::uint64_t number) {
  return std::make_unique<DevicePlan>(context, std::move(links), number);
}

}  // namespace halolink::plan
