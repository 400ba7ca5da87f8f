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

std::size_t count_arrays(const Fields& fields) {
  std::size_t count = 0;
  for (const Field& field : fields) count += field.arrays.size();
  return count;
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
                     const plan::PlanConfig& config, const MakePattern& make_pattern)
    : domain_(std::move(domain)),
      memory_(memory),
      on_device_(device() != nullptr && memory != Memory::host) {
  Pattern pattern;
  context().all().together([&] {
    call_.on_device.reserve(count_arrays(fields));
    call_.on_host.reserve(count_arrays(fields));
    pattern = make_pattern ? make_pattern(fields) : domain_->pattern(fields);
  });
  plan_ = plan::Plan::make(domain_->context(), pattern, on_device_, config);
  context().all().together([&] { subsets_.emplace(*domain_, *plan_, std::move(fields), pattern); });
}

std::shared_ptr<Exchanger> Exchanger::share(std::shared_ptr<const Domain> domain, Fields fields,
                                            Memory memory, const plan::PlanConfig& config,
                                            const MakePattern& make_pattern) {
  return {new Exchanger(std::move(domain), std::move(fields), memory, config, make_pattern),
          [](Exchanger* dropped) { plan::Collective::destroy_owner(dropped, dropped->plan()); }};
}

std::shared_ptr<Subset> Exchanger::subset(const Subset& parent, const Integers& fields,
                                          const std::optional<Widths>& depth) {
  return within_memory("subset", [&] { return subsets_->find(parent, fields, depth); });
}

void Exchanger::exchange(Subset& part, const Arrays& arrays, Stream stream) {
  const device::Trace trace("halolink: exchange");
  run({"exchange", part, std::nullopt, true}, arrays, stream);
}

void Exchanger::copy(const Arrays& arrays, Stream stream) {
  const device::Trace trace("halolink: copy");
  run({"copy", *whole(), std::nullopt, true}, arrays, stream);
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
  if (phase_ == Phase::skipping) {
    phase_ = Phase::idle;
    return;
  }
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
  if (skips(operation, arrays)) return;
  context().set_up(describe_call(operation), [&] {
    const device::Scope scope(device());
    context().all().together([&] {
      require_phase(operation.caller, Phase::idle);
      take_arrays(operation, arrays);
      if (!domain_->owns_nothing() && find_attachment(part) != part.attachments.end()) {
        fail("attach: these arrays are attached already. Attach each set once.");
      }
    });
    part.attachments.push_back({call_.on_device, call_.on_host, allocations_,
                                plan_->attach(part.exchange->pattern, call_.on_device)});
  });
}

void Exchanger::detach(Subset& part, const Arrays& arrays) {
  const Operation operation{"detach", part, std::nullopt, true};
  if (skips(operation, arrays)) return;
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

bool Exchanger::skips(const Operation& operation, const Arrays& arrays) {
  if (!operation.part.fields.empty()) return false;
  require_phase(operation.caller, Phase::idle);
  take_arrays(operation, arrays);
  if (!operation.finish_follows) phase_ = Phase::skipping;
  return true;
}

void Exchanger::run(const Operation& operation, const Arrays& arrays, Stream stream) {
  if (skips(operation, arrays)) return;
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
  const std::size_t count = count_arrays(fields);
  // A rank without a box may still pass a null for each field.
  if (arrays.size() != count && (count > 0 || arrays.size() != fields.size())) {
    const std::size_t boxes = domain_->boxes().size();
    fail(operation.caller, ": ", arrays.size(), " arrays were given, but the plan has ",
         fields.size(), " fields",
         boxes == 1 ? ". Pass one array a field."
                    : concat(", and this rank has ", boxes, " boxes. Pass the arrays of field 0's ",
                             "boxes, then those of field 1's, and so on."));
  }
  call_.on_device.clear();
  call_.on_host.clear();
  call_.any_on_device = false;
  call_.any_on_host = false;
  allocations_ = 0;
  call_.all_plain_device = true;
  call_.op = operation.accumulates.value_or(Op::sum);
  call_.finish_follows = operation.finish_follows;
  for (std::size_t index = 0; index < fields.size(); ++index) {
    std::optional<bool> first;
    for (std::size_t box = 0; box < fields[index].arrays.size(); ++box) {
      const auto on_device = take_array(operation, index, box, arrays[call_.on_device.size()]);
      if (!first) first = on_device;
      if (!on_device || on_device == first) continue;
      fail(operation.caller, ": ", name_array(operation, index, box), " is in ",
           *on_device ? "device" : "host", " memory, but that of an earlier box is not. Keep all ",
           "boxes of a field in one kind of memory.");
    }
  }
  call_.crosses_memory =
      plan_->links().config().is_redistribution && call_.any_on_device && call_.any_on_host;
}

std::string Exchanger::name_array(const Operation& operation, std::size_t index,
                                  std::size_t box) const {
  const bool has_several = operation.part.fields[index].arrays.size() > 1;
  const char* side = index == 0 ? "the source array" : "the target array";
  return concat(
      plan_->links().config().is_redistribution ? side : concat("the array for field ", index),
      has_several ? concat(" of box ", box) : "");
}

std::optional<bool> Exchanger::take_array(const Operation& operation, std::size_t index,
                                          std::size_t box, const Array& array) {
  const Field& field = operation.part.fields[index];
  const ArrayLayout& layout = field.arrays[box];
  const auto refuse = [&](const auto&... fault) {
    fail(operation.caller, ": ", name_array(operation, index, box), " ", fault...);
  };
  if (array.element.size != 0 && array.element != field.element) {
    refuse("holds ", spell(array.element), ", but its layout is for ", spell(field.element),
           ". Pass arrays in the layouts' order.");
  }
  call_.on_device.push_back(nullptr);
  call_.on_host.push_back(nullptr);
  if (!layout.is_used) return std::nullopt;
  const auto needed = divide_up<std::size_t>(layout.bytes, field.element.size);
  if (array.count) {
    const std::size_t held = *array.count / (array.element.size == 0 ? field.element.size : 1);
    if (held < needed) {
      refuse("has ", held, " elements, but its layout has ", needed, ". Check that the array ",
             "includes its ghosts, and that the layout has its ghost widths and components.");
    }
  }
  if (array.data == nullptr) refuse("is null. Pass one of ", needed, " elements.");
  const std::size_t number_bytes = plan::transformed_word_bytes(field.element);
  if (reinterpret_cast<std::uintptr_t>(array.data) % number_bytes != 0 &&
      (operation.accumulates || field.rules.sums() || field.rules.has_wall(Wall::Kind::odd) ||
       field.rules.has_wall(Wall::Kind::constant))) {
    refuse("is not aligned to ", number_bytes,
           " bytes, as numbers that are folded or set must be.");
  }
  const device::PointerInfo info = device::driver().inspect(array.data);
  allocations_ = scramble(allocations_ + info.allocation);
  const bool on_device = device::is_on_device(info.kind);
  if (const auto fault = device::fault_of_array(array.data, info, layout.bytes_in_use,
                                                on_device_ ? device() : nullptr)) {
    refuse(*fault);
  }
  if (!on_device && memory_ == Memory::device) {
    refuse("is in host memory, but the option `memory` is `device`. ",
           "Pass the device array; in OpenACC, inside host_data use_device. Change the option ",
           "only if the host array is the one that holds the current values.");
  }
  (on_device ? call_.on_device : call_.on_host).back() = static_cast<std::byte*>(array.data);
  (on_device ? call_.any_on_device : call_.any_on_host) = true;
  if (info.kind != device::MemoryKind::device) call_.all_plain_device = false;
  return on_device;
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
