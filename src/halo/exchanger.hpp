#pragma once

#include "device/kept_stream.hpp"
#include "halo/domain.hpp"
#include "halo/subsets.hpp"
#include "plan/plan.hpp"
#include "plan/plan_config.hpp"

#include <halolink/arrays.hpp>
#include <halolink/halo.hpp>
#include <halolink/options.hpp>

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace halolink::halo {

/// What a `Halo` and its subsets share, and what runs a `Redistribution`. It guards the plan
/// against every mistake in a call.
class Exchanger {
 public:
  using MakePattern = std::function<Pattern(const Fields&)>;

  /// Collective. The pattern is the domain's exchange, unless another is given.
  Exchanger(std::shared_ptr<const Domain> domain, Fields fields, Memory memory,
            const plan::PlanConfig& config, const MakePattern& make_pattern = nullptr);
  /// The same, for an owner that may be dropped while a graph still needs the plan.
  static std::shared_ptr<Exchanger> share(std::shared_ptr<const Domain> domain, Fields fields,
                                          Memory memory, const plan::PlanConfig& config,
                                          const MakePattern& make_pattern = nullptr);

  const Domain& domain() const { return *domain_; }
  const plan::Plan& plan() const { return *plan_; }
  /// Null for a plan that the host runs.
  DevicePointer plan_device() const { return on_device_ ? context().device() : nullptr; }

  const std::shared_ptr<Subset>& whole() const { return subsets_->whole(); }
  std::shared_ptr<Subset> subset(const Subset& parent, const Integers& fields,
                                 const std::optional<Widths>& depth);

  void exchange(Subset& part, const Arrays& arrays, Stream stream);
  /// For a redistribution, whose fields are the source and the target.
  void copy(const Arrays& arrays, Stream stream);
  void accumulate(Subset& part, const Arrays& arrays, Op op, Stream stream);
  void start(const std::shared_ptr<Subset>& part, const Arrays& arrays, Stream stream);
  void attach(Subset& part, const Arrays& arrays);
  void detach(Subset& part, const Arrays& arrays);
  /// On `start`'s stream if none is given.
  void finish(std::optional<Stream> given);

 private:
  /// A subset of no fields that is started is `skipping`.
  enum class Phase { idle, started, skipping, broken };
  struct Operation {
    const char* caller;
    const Subset& part;
    std::optional<Op> accumulates;
    bool finish_follows;
  };

  CommContext& context() const { return *domain_->context(); }
  device::Device* device() const { return context().device().get(); }
  device::Capture capture_of(Stream stream) const;

  void require_phase(const char* caller, Phase expected) const;
  void take_arrays(const Operation& operation, const Arrays& arrays);
  /// Returns whether it is on the device. Empty if the box has no cell.
  std::optional<bool> take_array(const Operation& operation, std::size_t index, std::size_t box,
                                 const Array& array);
  std::string name_array(const Operation& operation, std::size_t index, std::size_t box) const;
  /// Returns whether the operation has no fields, and so is over.
  bool skips(const Operation& operation, const Arrays& arrays);
  void require_capturable(const char* caller) const;
  /// Alike on all ranks whose calls match.
  std::string describe_call(const Operation& operation) const;
  /// Of the arrays in `call_`, or the end.
  std::vector<Subset::Attachment>::const_iterator find_attachment(const Subset& part) const;
  plan::Program& program_for(const Operation& operation) const;
  void run(const Operation& operation, const Arrays& arrays, Stream stream);
  void complete(Stream stream);
  /// Runs a part of an operation that leaves the ranks out of step if it throws.
  template <class Step>
  void advance_to(Phase phase, Step step);

  std::shared_ptr<const Domain> domain_;
  Memory memory_;
  bool on_device_;
  plan::Plan::Owner plan_;
  std::optional<Subsets> subsets_;

  // Of the operation in flight:
  Phase phase_ = Phase::idle;
  plan::Call call_;
  std::uint64_t allocations_ = 0;  ///< A hash of those that its arrays lie in.
  device::KeptStream start_stream_;
  std::shared_ptr<Subset> started_;  ///< Keeps it remembered between `start` and `finish`.
};

/// In `self_check.cpp` and `describe.cpp`; see `Halo`.
void self_check(Exchanger& exchanger, Subset& part);
std::vector<HaloPeer> peers_of(const Exchanger& exchanger, const Subset& part);
std::string describe(const Exchanger& exchanger, const Subset& part);

struct Tuning {
  plan::PlanConfig config;
  /// What was timed and what was kept, a line for each choice. Empty without tuning.
  std::string report;
};

/// Collective. Times exchanges of scratch arrays, varying one choice at a time, and gives the same
/// result on all ranks. If the scratch arrays do not fit, it warns and keeps the defaults.
Tuning tune(const std::shared_ptr<const Domain>& domain, const Fields& fields, Memory memory);

}  // namespace halolink::halo
