#include "halo/exchanger.hpp"

#include "core/agreement.hpp"
#include "core/numbers.hpp"
#include "device/array_check.hpp"
#include "device/trace.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace halolink::halo {
namespace {

bool same_depth(const Widths& a, const Widths& b) { return a.low == b.low && a.high == b.high; }

Widths no_deeper(Widths depth, const std::optional<Widths>& limit) {
  for (int axis = 0; limit && axis < max_axes; ++axis) {
    depth.low[axis] = std::min(depth.low[axis], limit->low[axis]);
    depth.high[axis] = std::min(depth.high[axis], limit->high[axis]);
  }
  return depth;
}

const char* name_of(Op op) {
  if (op == Op::sum) return "sum";
  return op == Op::min ? "min" : "max";
}

void require_foldable(const Subset& part, Op op) {
  if (op != Op::sum && op != Op::min && op != Op::max) {
    fail("accumulate: ", static_cast<int>(op), " is no Op. Use sum, min or max.");
  }
  for (std::size_t index = 0; index < part.fields.size(); ++index) {
    const Field& field = part.fields[index];
    if (!can_fold(field.element, op)) {
      fail("accumulate: field ", index, " holds ", spell(field.element), ", which has no ",
           name_of(op),
           ". Describe it as components of a number type, or leave it out with subset.");
    }
    if (field.rules.sums()) {
      fail("accumulate: field ", index,
           " sums its shared planes, so its ghosts have no one owner. ",
           "Leave it out with subset.");
    }
  }
}

}  // namespace

Exchanger::Exchanger(std::shared_ptr<const Domain> domain, std::vector<Field> fields, Memory memory,
                     const plan::Tactics& tactics)
    : domain_(std::move(domain)),
      memory_(memory),
      on_device_(device() != nullptr && memory != Memory::host) {
  Subset& all = subsets_.emplace_back();
  all.chosen.resize(fields.size());
  std::iota(all.chosen.begin(), all.chosen.end(), 0);
  all.fields = std::move(fields);
  call_.on_device.reserve(all.fields.size());
  call_.on_host.reserve(all.fields.size());

  Pattern pattern;
  fabric().all().together([&] { pattern = domain_->pattern(all.fields); });
  plan_ = plan::Plan::make(domain_->fabric(), pattern, on_device_, tactics);
  fabric().all().together([&] { all.exchange = &plan_->compile(pattern); });
}

Subset& Exchanger::subset(const Subset& parent, const Integers& fields,
                          const std::optional<Widths>& depth) {
  const std::vector<std::int64_t>& places = fields.values();
  if (places.empty()) fail("subset: no field was given. Give at least one, or skip the call.");
  for (auto place = places.begin(); place != places.end(); ++place) {
    if (*place < 0 || *place >= static_cast<std::int64_t>(parent.fields.size())) {
      fail("subset: there is no field ", *place, ". Use 0 to ", parent.fields.size() - 1, ".");
    }
    if (std::find(places.begin(), place, *place) != place) {
      fail("subset: field ", *place, " is given twice. Give each once.");
    }
  }
  for (Subset& known : subsets_) {
    bool same = known.chosen.size() == places.size();
    for (std::size_t i = 0; same && i < places.size(); ++i) {
      same = known.chosen[i] == parent.chosen[places[i]] &&
             same_depth(known.fields[i].rules.depth,
                        no_deeper(parent.fields[places[i]].rules.depth, depth));
    }
    if (same) return known;
  }

  mpi::require_running("subset");
  Subset part;
  for (const std::int64_t place : places) {
    part.chosen.push_back(parent.chosen[place]);
    Field& field = part.fields.emplace_back(parent.fields[place]);
    field.rules.depth = no_deeper(field.rules.depth, depth);
    part.hash = scramble(part.hash + part.chosen.back() + 1);
    for (const Point& side : {field.rules.depth.low, field.rules.depth.high}) {
      for (const std::int64_t width : side) part.hash = scramble(part.hash + width);
    }
  }
  part.exchange = &plan_->compile(domain_->part_of(whole().exchange->pattern, part.fields));
  return subsets_.emplace_back(std::move(part));
}

void Exchanger::exchange(Subset& part, const Arrays& arrays, Stream stream) {
  const device::Trace trace("halolink: exchange");
  run({"exchange", part, std::nullopt, true}, arrays, stream);
}

void Exchanger::start(Subset& part, const Arrays& arrays, Stream stream) {
  const device::Trace trace("halolink: start");
  run({"start", part, std::nullopt, false}, arrays, stream);
}

void Exchanger::accumulate(Subset& part, const Arrays& arrays, Op op, Stream stream) {
  const device::Trace trace("halolink: accumulate");
  mpi::require_running("accumulate");
  require_foldable(part, op);
  if (part.accumulation == nullptr) {
    part.accumulation = &plan_->compile(domain_->reverse(part.exchange->pattern, part.fields));
  }
  run({"accumulate", part, op, true}, arrays, stream);
}

void Exchanger::finish(std::optional<Stream> stream) {
  const device::Trace trace("halolink: finish");
  const device::Scope scope(device());
  require_phase("finish", Phase::started);
  if (capture_of(stream.value_or(start_stream_)) != call_.capture) {
    fail("finish: start and finish are not in the same stream capture. Capture both, or neither.");
  }
  Progress::instance().poll();
  complete(stream.value_or(start_stream_));
}

void Exchanger::attach(Subset& part, const Arrays& arrays) {
  mpi::require_running("attach");
  const device::Scope scope(device());
  const Operation operation{"attach", part, std::nullopt, true};
  fabric().all().together([&] {
    require_phase(operation.caller, Phase::idle);
    take_arrays(operation, arrays);
    if (!domain_->owned().empty() && find_attachment(part) != part.attachments.end()) {
      fail("attach: these arrays are attached already. Attach each set once.");
    }
  });
  require_same_call(operation);
  part.attachments.push_back({call_.on_device, call_.on_host, allocations_,
                              plan_->attach(part.exchange->pattern, call_.on_device)});
}

void Exchanger::detach(Subset& part, const Arrays& arrays) {
  mpi::require_running("detach");
  const device::Scope scope(device());
  fabric().all().together([&] {
    require_phase("detach", Phase::idle);
    take_arrays({"detach", part, std::nullopt, true}, arrays);
    if (find_attachment(part) == part.attachments.end()) {
      fail("detach: these arrays are not attached. Pass the ones that attach was given.");
    }
  });
  const auto attachment = find_attachment(part);
  plan_->detach(attachment->exchange);
  part.attachments.erase(attachment);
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

void Exchanger::run(const Operation& operation, const Arrays& arrays, Stream stream) {
  const device::Scope scope(device());
  const device::Capture capture = capture_of(stream);
  // A start in a capture that was given up never ran.
  if (phase_ == Phase::started && call_.capture && call_.capture != capture) phase_ = Phase::idle;
  require_phase(operation.caller, Phase::idle);
  take_arrays(operation, arrays);
  call_.capture = capture;
  if (call_.capture) require_capturable(operation.caller);
  if (fabric().checks_calls()) require_same_call(operation);
  Progress::instance().poll();

  plan::Program& program = plan_->prepare(program_for(operation), call_);
  const int op = operation.accumulates ? 1 + static_cast<int>(*operation.accumulates) : 0;
  call_.signature =
      device::signature_for(scramble(scramble(operation.part.hash + op) + program.attachment));

  phase_ = phase_if_it_fails();
  plan_->start(program, call_, stream);
  phase_ = Phase::started;
  start_stream_ = stream;
  if (operation.finish_follows) complete(stream);
}

void Exchanger::complete(Stream stream) {
  phase_ = phase_if_it_fails();
  plan_->finish(call_, stream);
  phase_ = Phase::idle;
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
  const std::vector<Field>& fields = operation.part.fields;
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
  const std::size_t number_bytes =
      field.element.size / (field.element.kind == Element::Kind::complex ? 2 : 1);
  if ((operation.accumulates || field.rules.sums()) &&
      reinterpret_cast<std::uintptr_t>(array.data) % number_bytes != 0) {
    refuse("is not aligned to ", number_bytes, " bytes, as numbers that are folded must be.");
  }
  const device::PointerInfo info = device::driver().inspect(array.data);
  allocations_ = scramble(allocations_ + info.allocation);
  const bool on_device = device::is_on_device(info.kind);
  if (const auto fault =
          device::fault_of_array(info, field.bytes_in_use, on_device_ ? device() : nullptr)) {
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
       obstacle, ". Call it outside the capture.");
}

void Exchanger::require_same_call(const Operation& operation) const {
  std::string call =
      concat(operation.accumulates ? concat("accumulate with ", name_of(*operation.accumulates))
                                   : "exchange",
             " of ", plan_->name());
  for (std::size_t i = 0; i < operation.part.fields.size(); ++i) {
    call += concat(", field ", operation.part.chosen[i]);
    if (!domain_->is_grid()) continue;
    const Widths& depth = operation.part.fields[i].rules.depth;
    call += concat(" to depth ", spell(depth.low, domain_->axes()), " and ",
                   spell(depth.high, domain_->axes()));
  }
  require_agreement(fabric().all(), operation.caller, {{"the call", call}},
                    "Ranks must make the same calls in the same order.");
}

}  // namespace halolink::halo
