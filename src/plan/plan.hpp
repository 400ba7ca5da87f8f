#pragma once

#include "core/region.hpp"
#include "device/device.hpp"
#include "device/resources.hpp"
#include "plan/attachment.hpp"
#include "plan/collective.hpp"
#include "plan/program.hpp"

#include <halolink/op.hpp>
#include <halolink/stream.hpp>

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace halolink::plan {

/// What one operation works on.
struct Call {
  /// The arrays, as the regions number them. Each is in one of the lists and null in the other.
  std::vector<std::byte*> on_device;
  std::vector<std::byte*> on_host;
  bool any_on_device = false;
  bool any_on_host = false;
  /// Whether the rank's own share goes between a host array and a device array.
  bool crosses_memory = false;
  /// Whether all are from `cudaMalloc`, the one kind that every CUDA-aware MPI takes.
  bool all_plain_device = false;
  Op op = Op::sum;
  std::uint32_t signature = 1;  ///< See `signature.hpp`.
  device::Capture capture;
  /// Promises a `finish` on the same stream, with nothing queued in between.
  bool finish_follows = false;
};

/// Runs patterns again and again over one set of links: pack, transfer, unpack. Its caller checks
/// arguments and the order of calls, holds a `device::Scope`, and keeps a `Call` unchanged until
/// `finish` is over.
class Plan : public Collective {
 public:
  using Owner = std::unique_ptr<Plan, Retire>;

  /// Collective. The links have room for `widest` and for its reverse. Ranks may differ in
  /// `on_device`.
  static Owner make(const std::shared_ptr<CommContext>& context, const Pattern& widest,
                    bool on_device, const PlanConfig& config);

  enum class Way { forward, reverse };
  /// Local. `pattern` has the same peers as the widest, and no larger messages that way.
  Program& compile(const Pattern& pattern, Way way, bool is_subset);
  /// Local. No graph, and no enqueued work, may use the program.
  void discard(const Program& program);

  /// Collective. An exchange for exactly these device arrays, which peers write directly. Null on
  /// all ranks if the usual program is as good.
  Program* attach(const Pattern& pattern, const std::vector<std::byte*>& arrays);
  /// Collective. Afterwards no peer has the arrays mapped.
  void detach(const Program* program);

  /// Does all that can fail without harm, and returns the form of `program` that suits the call.
  virtual Program& prepare(Program& program, const Call& call);
  /// `program` is from `prepare`.
  void start(Program& program, const Call& call, Stream stream);
  virtual void finish(const Call& call, Stream stream) = 0;

  MemoryUse memory_use() const override;
  /// It is reached when the work of the latest call or launch is done. Null for a host plan.
  virtual device::SharedEvent end_of_latest_call() const { return nullptr; }

 protected:
  /// Local. `device` is null for a host plan.
  Plan(CommContext& context, Links links, std::uint64_t number, device::Device* device);

  /// Collective with the peers, and the last step of set-up.
  virtual void connect() {}
  virtual std::unique_ptr<Program> make_program(const Pattern& pattern,
                                                std::vector<PeerMessages> messages) = 0;
  /// The rest of `start`.
  virtual void pack(Program& program, const Call& call, Stream stream) = 0;

  Lists& lists() { return lists_; }

 private:
  Program& keep(std::unique_ptr<Program> program);
  Schedules release_schedules() override;

  bool on_device_;
  Lists lists_;
  std::map<const Program*, std::unique_ptr<Program>> programs_;
  ArrayMapper mapper_;
  std::uint64_t attachments_ = 0;
};

/// Local. A plan that kernels run. It serves host arrays through a bounce buffer.
std::unique_ptr<Plan> make_device_plan(CommContext& context, Links links, std::uint64_t number);
/// Local. A plan that the calling thread runs, for host arrays.
std::unique_ptr<Plan> make_host_plan(CommContext& context, Links links, std::uint64_t number);

}  // namespace halolink::plan
