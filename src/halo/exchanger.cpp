#include "halo/exchanger.hpp"

#include "core/numbers.hpp"
#include "device/array_check.hpp"
#include "device/trace.hpp"
#include "plan/signature.hpp"

#include <algorithm>
#include <new>
#include <utility>

namespace halolink::halo {
namespace {

using plan::name_of;

/// Runs `step`, which allocates and is local.
template <class Step>
auto within_memory(const char* caller, Step step) {
  try {
    return step();
  } catch (const std::bad_alloc&) {
    fail(caller, ": out of host memory. The plan still works.");
  }
}

void require_foldable(const Subset& part, Op op) {
  require_op("accumulate", op);
  for (std::size_t index = 0; index < part.fields.size(); ++index) {
    const Field& field = part.fields[index];
    if (!can_fold(field.element, op)) {
      fail("accumulate: field ", index, " holds ", spell(field.element), ", which has no ",
           name_of(op),
           ". If it is a struct of like numbers, describe those as components. If it is not meant ",
           "to be folded, leave it out with subset.");
    }
    if (field.rules.sums()) {
      fail("accumulate: field ", index,
           " sums its shared planes, so its ghosts have no one owner. ",
           "Its exchange does that sum, so exchange it, and accumulate a subset without it.");
    }
  }
}

}  // namespace

Exchanger::Exchanger(std::shared_ptr<const Domain> domain, Fields fields, Memory memory,
                     const plan::PlanConfig& config)
    : domain_(std::move(domain)),
      memory_(memory),
      on_device_(device() != nullptr && memory != Memory::host) {
  call_.on_device.reserve(fields.size());
  call_.on_host.reserve(fields.size());

  Pattern pattern;
  context().all().together([&] { pattern = domain_->pattern(fields); });
  plan_ = plan::Plan::make(domain_->context(), pattern, on_device_, config);
  context().all().together([&] { subsets_.emplace(*domain_, *plan_, std::move(fields), pattern); });
}

std::shared_ptr<Subset> Exchanger::subset(const Subset& parent, const Integers& fields,
                                          const std::optional<Widths>& depth) {
  return within_memory("subset", [&] { return subsets_->find(parent, fields, depth); });
}

void Exchanger::exchange(Subset& part, const Arrays& arrays, Stream stream) {
  const device::Trace trace("halolink: exchange");
  run({"exchange", part, std::nullopt, true}, arrays, stream);
}

void Exchanger::start(const std::shared_ptr<Subset>& part, const Arrays& arrays, Stream stream) {
  const device::Trace trace("halolink: start");
  run({"start", *part, std::nullopt, false}, arrays, stream);
  started_ = part;
}

void Exchanger::accumulate(Subset& part, const Arrays& arrays, Op op, Stream stream) {
  const device::Trace trace("halolink: accumulate");
  mpi::require_running("accumulate");
  require_foldable(part, op);
  if (part.accumulation == nullptr) {
    part.accumulation = within_memory("accumulate", [&] {
      return &plan_->compile(domain_->reverse(part.exchange->pattern, part.fields),
                             plan::Plan::Way::reverse, &part != whole().get());
    });
  }
  run({"accumulate", part, op, true}, arrays, stream);
}

void Exchanger::finish(std::optional<Stream> given) {
  const device::Trace trace("halolink: finish");
  require_phase("finish", Phase::started);
  Stream stream = given.value_or(start_stream_.get());
  if (device() != nullptr) device()->require_own_stream("finish", stream);
  const device::Scope scope(device());
  if (capture_of(stream) != call_.capture) {
    fail("finish: start and finish are not in the same stream capture. Capture both, or neither.");
  }
  Progress::instance().poll();
  complete(stream);
  started_.reset();
}

void Exchanger::attach(Subset& part, const Arrays& arrays) {
  const Operation operation{"attach", part, std::nullopt, true};
  context().set_up(describe_call(operation), [&] {
    const device::Scope scope(device());
    context().all().together([&] {
      require_phase(operation.caller, Phase::idle);
      take_arrays(operation, arrays);
      if (!domain_->owned().empty() && find_attachment(part) != part.attachments.end()) {
        fail("attach: these arrays are attached already. Attach each set once.");
      }
    });
    part.attachments.push_back({call_.on_device, call_.on_host, allocations_,
                                plan_->attach(part.exchange->pattern, call_.on_device)});
  });
}

void Exchanger::detach(Subset& part, const Arrays& arrays) {
  const Operation operation{"detach", part, std::nullopt, true};
  context().set_up(describe_call(operation), [&] {
    const device::Scope scope(device());
    context().all().together([&] {
      require_phase(operation.caller, Phase::idle);
      take_arrays(operation, arrays);
      if (find_attachment(part) == part.attachments.end()) {
        fail("detach: these arrays are not attached. Pass the ones that attach was given.");
      }
    });
    const auto attachment = find_attachment(part);
    plan_->detach(attachment->exchange);
    part.attachments.erase(attachment);
  });
}

std::vector<Subset::Attachment>::const_iterator Exchanger::find_attachment(
    const Subset& part) const {
  return std::find_if(part.attachments.begin(), part.attachments.end(),
                      [&](const Subset::Attachment& set) {
                        return set.on_device == call_.on_device && set.on_host == call_.on_host;
                      });
}

plan::Program& Exchanger::program_for(const Operation& operation) const {
  const Subset& part = operation.part;
  if (operation.accumulates) return *part.accumulation;
  // A bare `start` must not wait for the peers, which writing to their ghosts has to.
  const auto attachment = operation.finish_follows ? find_attachment(part) : part.attachments.end();
  const bool is_direct = attachment != part.attachments.end() && attachment->exchange != nullptr;
  if (!is_direct) return *part.exchange;
  if (attachment->allocations != allocations_) {
    fail("exchange: an attached array was freed, and another has its address, but peers would ",
         "write to the old one. Detach arrays before freeing them.");
  }
  return *attachment->exchange;
}

template <class Step>
void Exchanger::advance_to(Phase phase, Step step) {
  try {
    step();
    phase_ = phase;
  } catch (const std::exception& error) {
    // Captured work has not run, so a failure there leaves the ranks in step.
    phase_ = call_.capture ? Phase::idle : Phase::broken;
    if (!call_.capture) plan_->abandon(cause_of(error));
    throw;
  }
}

void Exchanger::run(const Operation& operation, const Arrays& arrays, Stream stream) {
  if (device() != nullptr) device()->require_own_stream(operation.caller, stream);
  const device::Scope scope(device());
  const device::Capture capture = capture_of(stream);
  // A start in a capture that was given up never ran.
  if (phase_ == Phase::started && call_.capture && call_.capture != capture) phase_ = Phase::idle;
  require_phase(operation.caller, Phase::idle);
  take_arrays(operation, arrays);
  call_.capture = capture;
  if (call_.capture) require_capturable(operation.caller);
  if (context().checks_calls()) context().set_up(describe_call(operation), [] {});
  Progress::instance().poll();

  plan::Program& program = plan_->prepare(program_for(operation), call_);
  call_.signature =
      plan::signature_for(operation.accumulates, operation.part.hash, program.attachment);

  advance_to(Phase::started, [&] { plan_->start(program, call_, stream); });
  start_stream_ = stream;
  if (operation.finish_follows) complete(stream);
}

void Exchanger::complete(Stream stream) {
  advance_to(Phase::idle, [&] { plan_->finish(call_, stream); });
}

device::Capture Exchanger::capture_of(Stream stream) const {
  return device() == nullptr ? std::nullopt : device()->capture_of(stream);
}

void Exchanger::require_phase(const char* caller, Phase expected) const {
  mpi::require_running(caller);
  if (phase_ == expected) return;
  if (phase_ == Phase::broken) {
    fail(caller, ": an earlier call of ", plan_->name(),
         " failed half-way, so the ranks are out of step. Build a new Halo.");
  }
  fail(caller, ": ", plan_->name(),
       phase_ == Phase::idle ? " has not been started. Call start first."
                             : " is already started. Call finish first.");
}

void Exchanger::take_arrays(const Operation& operation, const Arrays& arrays) {
  const Fields& fields = operation.part.fields;
  if (arrays.size() != fields.size()) {
    fail(operation.caller, ": ", arrays.size(), " arrays were given, but the plan has ",
         fields.size(), " fields. Pass one array a field.");
  }
  call_.on_device.assign(fields.size(), nullptr);
  call_.on_host.assign(fields.size(), nullptr);
  call_.any_on_device = false;
  call_.any_on_host = false;
  allocations_ = 0;
  call_.all_plain_device = true;
  call_.op = operation.accumulates.value_or(Op::sum);
  call_.finish_follows = operation.finish_follows;
  for (std::size_t index = 0; index < fields.size(); ++index) {
    take_array(operation, index, fields[index], arrays[index]);
  }
}

void Exchanger::take_array(const Operation& operation, std::size_t index, const Field& field,
                           const Array& array) {
  const auto refuse = [&](const auto&... fault) {
    fail(operation.caller, ": the array for field ", index, " ", fault...);
  };
  if (array.element.size != 0 && array.element != field.element) {
    refuse("holds ", spell(array.element), ", but its layout is for ", spell(field.element),
           ". Pass arrays in the layouts' order.");
  }
  if (domain_->owned().empty()) return;
  const auto needed = divide_up<std::size_t>(field.bytes, field.element.size);
  if (array.count) {
    const std::size_t held = *array.count / (array.element.size == 0 ? field.element.size : 1);
    if (held < needed) {
      refuse("has ", held, " elements, but its layout has ", needed, ". Check that the array ",
             "includes its ghosts, and that the layout has its ghost widths and components.");
    }
  }
  if (array.data == nullptr) refuse("is null. Pass one of ", needed, " elements.");
  const std::size_t number_bytes = scalar_of(field.element).size;
  if ((operation.accumulates || field.rules.sums()) &&
      reinterpret_cast<std::uintptr_t>(array.data) % number_bytes != 0) {
    refuse("is not aligned to ", number_bytes, " bytes, as numbers that are folded must be.");
  }
  const device::PointerInfo info = device::driver().inspect(array.data);
  allocations_ = scramble(allocations_ + info.allocation);
  const bool on_device = device::is_on_device(info.kind);
  if (const auto fault = device::fault_of_array(array.data, info, field.bytes_in_use,
                                                on_device_ ? device() : nullptr)) {
    refuse(*fault);
  }
  if (!on_device && memory_ == Memory::device) {
    refuse("is in host memory, but the option `memory` is `device`. ",
           "Pass the device array; in OpenACC, inside host_data use_device. Change the option ",
           "only if the host array is the one that holds the current values.");
  }
  (on_device ? call_.on_device : call_.on_host)[index] = static_cast<std::byte*>(array.data);
  (on_device ? call_.any_on_device : call_.any_on_host) = true;
  if (info.kind != device::MemoryKind::device) call_.all_plain_device = false;
}

void Exchanger::require_capturable(const char* caller) const {
  const std::string obstacle =
      call_.any_on_host ? "the host packs host arrays" : plan_->capture_obstacle();
  if (obstacle.empty()) return;
  fail(caller, ": the stream is being captured, but a graph cannot replay ", plan_->name(), ": ",
       obstacle, ". Split the graph here, and make this call between the launches, each time.");
}

std::string Exchanger::describe_call(const Operation& operation) const {
  // A start on one rank may meet an exchange on another.
  std::string call =
      concat(operation.finish_follows ? operation.caller : "exchange",
             operation.accumulates ? concat(" with ", name_of(*operation.accumulates)) : "", " of ",
             plan_->name());
  for (std::size_t i = 0; i < operation.part.fields.size(); ++i) {
    call += concat(", field ", operation.part.chosen[i]);
    if (!domain_->is_grid()) continue;
    const Widths& depth = operation.part.fields[i].rules.depth;
    call += concat(" to depth ", spell(depth.low, domain_->axes()), " and ",
                   spell(depth.high, domain_->axes()));
  }
  return call;
}

}  // namespace halolink::halo
