#include "plan/plan.hpp"

#include "core/numbers.hpp"

#include <algorithm>
#include <utility>

namespace halolink::plan {
namespace {

bool is_of_whole_words(const Region& region) {
  std::int64_t bits = region.origin | static_cast<std::int64_t>(region.element.size);
  for (const Region::Dimension& dimension : region.dimensions) bits |= dimension.stride;
  return bits % device::flagged_word_payload == 0;
}

/// Whether flags in the data would make this rank's exchanges faster, and kernels can run them.
bool suits_flags(const CommContext& context, const Pattern& widest) {
  const int ranks = context.all().size();
  if (context.node().size() < ranks || context.time_slices() || !widest.folds.empty() ||
      widest.overwrites_sources || widest.buffers_own_share ||
      widest.peers.size() > device::tile_threads) {
    return false;
  }
  // Both count what is sent and what is received.
  std::size_t bytes = 0;
  std::size_t own_bytes = 0;
  for (const PeerRegions& peer : widest.peers) {
    for (const std::vector<Region>* regions : {&peer.send, &peer.receive}) {
      for (const Region& region : *regions) {
        if (!is_of_whole_words(region) || region.transform != nullptr) return false;
        (peer.rank == context.all().rank() ? own_bytes : bytes) += region.bytes();
      }
    }
  }
  // Flags save about 2 microseconds, in which PCIe carries some 64 KiB each way.
  const bool shares_one_gpu = context.ranks_on_device() == ranks;
  return bytes + own_bytes <= 512 * kibibyte && (shares_one_gpu || bytes <= 128 * kibibyte);
}

}  // namespace

Plan::Owner Plan::make(const std::shared_ptr<CommContext>& context, const Pattern& widest,
                       bool on_device, const PlanConfig& config) {
  context->reclaimer().reclaim(context->node());
  Links links(*context, messages_of(widest, context->all().rank()), on_device, config,
              on_device && config.signalling == Signalling::flags && suits_flags(*context, widest));
  const std::uint64_t number = context->reclaimer().next_plan();
  std::unique_ptr<Plan> plan;
  context->all().together([&] {
    const device::Scope scope(context->device().get());
    plan = on_device ? make_device_plan(*context, std::move(links), number)
                     : make_host_plan(*context, std::move(links), number);
    if (on_device) plan->tracker().watch_gpu(context->watchdog());
  });
  if (context->has_started_a_route()) context->all().together([&] { plan->connect(); });
  for (const Link& link : plan->links().all()) {
    context->settings().log.debug(plan->name(), " reaches rank ", link.peer, " by ",
                                  to_string(link.route));
  }
  return {plan.release(), Retire{context}};
}

Plan::Plan(CommContext& context, Links links, std::uint64_t number, device::Device* device)
    : Collective(context, std::move(links), CallSequence::first_plan_id + number, device),
      on_device_(device != nullptr) {}

Program& Plan::keep(std::unique_ptr<Program> program) {
  const Program* key = program.get();
  return *(programs_[key] = std::move(program));
}

Program& Plan::compile(const Pattern& pattern, Way way, bool is_subset) {
  std::vector<PeerMessages> messages = messages_of(pattern, context().all().rank());
  for (PeerMessages& both : messages)
    both.is_flagged = way == Way::forward && links().carry_flags();
  std::unique_ptr<Program> program = make_program(pattern, messages);
  std::size_t heap_bytes = program->heap_bytes();
  bool any_in_place = false;
  for (const Link& link : links().all()) {
    PeerMessages& both = messages[link.index];
    leave_ranges_in_place(pattern, both);
    for (Message* message : {&both.out, &both.in}) {
      if (!links().may_use_array(link, *message)) message->in_array.reset();
      any_in_place = any_in_place || message->in_array;
    }
  }
  if (any_in_place) {
    program->in_place = &keep(make_program(pattern, messages));
    heap_bytes += program->in_place->heap_bytes();
  }
  if (is_subset) {
    program->counted_heap = memory::counted({nullptr, nullptr, heap_bytes, {}}, &MemoryUse::host);
  }
  return keep(std::move(program));
}

void Plan::discard(const Program& program) {
  programs_.erase(program.in_place);
  programs_.erase(&program);
}

MemoryUse Plan::memory_use() const {
  MemoryUse use = Collective::memory_use();
  for (const auto& [key, program] : programs_) {
    use.device += program->device_bytes();
    use.host += program->counted_heap.bytes;
  }
  return use;
}

Program* Plan::attach(const Pattern& pattern, const std::vector<std::byte*>& arrays) {
  // A dropped plan may still map an array that was freed at the address of one of these.
  context().reclaimer().reclaim(context().node());
  std::optional<DirectExchange> direct =
      mapper_.attach(context(), links(), pattern, arrays, on_device_);
  if (!direct) return nullptr;
  std::unique_ptr<Program> program;
  context().all().together([&] { program = make_program(pattern, std::move(direct->messages)); });
  program->attachment = ++attachments_;
  program->mappings = std::move(direct->mappings);
  return &keep(std::move(program));
}

void Plan::detach(const Program* program) {
  context().all().together([&] {
    await_enqueued_work();
    if (program != nullptr) discard(*program);
  });
}

Program& Plan::prepare(Program& program, const Call& call) {
  // After a bare `start` the application may write to what MPI would still be reading.
  if (program.in_place == nullptr || !call.finish_follows || call.capture ||
      (on_device_ && !call.all_plain_device)) {
    return program;
  }
  program.in_place->schedules.bind((on_device_ ? call.on_device : call.on_host).data());
  return *program.in_place;
}

void Plan::start(Program& program, const Call& call, Stream stream) {
  call.capture ? tracker().begin_capture() : tracker().begin_call(call.signature);
  pack(program, call, stream);
  if (!call.capture) count_call();
}

Schedules Plan::release_schedules() {
  Schedules schedules;
  for (const auto& [key, program] : programs_) program->schedules.release_into(schedules);
  return schedules;
}

}  // namespace halolink::plan
