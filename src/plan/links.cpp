#include "plan/links.hpp"

#include "core/numbers.hpp"
#include "plan/heartbeats.hpp"
#include "transport/transport.hpp"

#include <algorithm>
#include <new>

namespace halolink::plan {
namespace {

std::size_t aligned(std::size_t bytes) { return round_up(bytes, memory::Arenas::block_alignment); }

std::byte* address_for(Side side, const memory::Span& span) {
  return side == Side::host ? span.data : span.mapped;
}

}  // namespace

memory::Span take_pinned(CommContext& context, std::size_t bytes, const char* error) {
  memory::Span span = context.private_memory(false).take(bytes);
  if (span.mapped == nullptr) fail(error);
  return span;
}

Links::Links(CommContext& context, const std::vector<PeerMessages>& widest, bool on_device,
             const PlanConfig& config, bool suits_flags)
    : context_(context), config_(config) {
  carry_flags_ = !context.all().any(!suits_flags);
  std::map<int, std::vector<char>> is_on_device;
  for (const PeerMessages& messages : widest)
    is_on_device[messages.peer] = {static_cast<char>(on_device)};
  is_on_device = context.all().swap_with(is_on_device);
  for (const PeerMessages& messages : widest) {
    Link& link = links_.emplace_back();
    link.index = links_.size() - 1;
    link.peer = messages.peer;
    link.peer_is_on_device = is_on_device.at(link.peer).at(0) != 0;
    link.out_capacity = aligned(messages.out.bytes);
    link.in_capacity = aligned(messages.in.bytes);
    // Writing to a peer is faster than reading from it, and worth an eighth more memory.
    if (8 * link.capacity() <= 9 * std::min(link.out_capacity, link.in_capacity)) {
      link.out_capacity = link.in_capacity = link.capacity();
    }
    link.traffic = on_device && link.peer_is_on_device ? Traffic::halo : Traffic::host;
  }
  const transport::NodeErrors errors = open_channels(on_device);
  std::size_t headers = 0;
  for (Link& link : links_) link.header_index = link.capabilities.stream_ordered ? headers++ : 0;
  const auto has_flags = [](const Link& link) { return link.has_flagged_buffers; };
  carry_flags_ = carry_flags_ &&
                 !context.all().any(!std::all_of(links_.begin(), links_.end(), has_flags)) &&
                 !links_.empty();
  context.all().together([&] {
    for (Link& link : links_) {
      context.router().explain(link.peer, link.traffic, errors);  // Throws if there is no route.
      if (link.peer != context.all().rank()) continue;
      link.inbox.even = link.outbox.even = context.private_memory(on_device).take(link.capacity());
      (on_device ? own_memory_.device : own_memory_.host) += link.capacity();
    }
    for (const auto& [route, channel] : channels_) channel->allocate();
    // No peer reads this one, but a kernel reports its faults there.
    if (context.device() != nullptr && (any_is_host_driven() || any_is_stream_ordered()) &&
        doorbells(Side::host).empty()) {
      own_heartbeat_ = context.private_memory(false).take(sizeof(Heartbeats::Record));
    }
  });
  reserve_heartbeats();
  connect();
}

/// Returns whether any route has changed.
bool Links::choose_routes(const transport::NodeErrors& errors) {
  bool has_changed = false;
  for (Link& link : links_) {
    // Having no route at all is reported later, on all ranks together.
    const Route route =
        transport::choose(link.traffic, context_.router().pair(link.peer, errors), config_.route)
            .value_or(transport::fallback_route());
    if (std::exchange(link.route, route) != route) has_changed = true;
  }
  return has_changed;
}

// Each round either succeeds or rules out a route for some pair, so there are few.
transport::NodeErrors Links::open_channels(bool on_device) {
  transport::NodeErrors errors = context_.router().errors();
  choose_routes(errors);
  do {
    channels_.clear();
    for (const transport::TransportType& type : transport::transport_types()) {
      transport::ChannelSpec spec{
          type.route, type.capabilities, {}, on_device, config_.chunk_bytes};
      for (Link& link : links_) {
        if (link.route != type.route) continue;
        link.capabilities = type.capabilities;
        link.has_flagged_buffers = carry_flags_ && link.maps_device_memory();
        spec.links.push_back(&link);
      }
      channels_[type.route] = context_.transport(type.route).open_channel(spec, errors);
    }
  } while (context_.node().any(choose_routes(errors)));
  return errors;
}

void Links::reserve_heartbeats() {
  const bool is_needed = !doorbells(Side::host).empty();
  heartbeats_ = context_.node_heap(false).reserve(is_needed ? sizeof(Heartbeats::Record) : 0);
  if (is_needed) own_heartbeat_ = heartbeats_.spans[context_.node().rank()];
  if (own_heartbeat_.data != nullptr) new (own_heartbeat_.data) Heartbeats::Record;
  own_memory_.host += own_heartbeat_.bytes;
}

void Links::connect() {
  std::map<int, std::vector<transport::LinkAddress>> addresses;
  for (const Link& link : links_) addresses[link.peer].push_back(link.address);
  addresses = context_.all().swap_with(addresses);
  for (Link& link : links_) {
    if (link.peer == context_.all().rank()) continue;
    channels_.at(link.route)->connect(link, addresses[link.peer].at(0));
  }
}

bool Links::may_use_array(const Link& link, const Message& message) const {
  return link.peer != context_.all().rank() && channels_.at(link.route)->may_use_array(message);
}

Schedules Links::make_schedules(const std::vector<PeerMessages>& messages, Runner runner) const {
  Schedules schedules;
  for (const auto& [route, channel] : channels_) {
    if (auto schedule = channel->make_schedule(messages, runner)) {
      schedules.push_back(std::move(schedule));
    }
  }
  return schedules;
}

std::vector<LinkBuffers> Links::buffers(Side side, const std::vector<PeerMessages>& messages,
                                        Runner runner) const {
  std::vector<LinkBuffers> places;
  places.reserve(links_.size());
  for (const Link& link : links_) {
    const auto place = [&](const transport::Buffers& buffers,
                           const memory::Span& on_device) -> DoubleBuffer {
      const bool is_copied = side == Side::kernel && !link.uses_proxy(runner);
      if (is_copied && on_device.data != nullptr) return {on_device.data, 0};
      const bool is_flagged = messages[link.index].is_flagged;
      const transport::Buffers used = is_flagged ? buffers.flagged() : buffers;
      return {address_for(side, used.even), used.to_odd, is_flagged};
    };
    places.push_back({place(link.outbox_for(messages[link.index], runner), link.device_outbox),
                      place(link.inbox_for(messages[link.index], runner), link.device_inbox)});
  }
  return places;
}

bool Links::any_is_host_driven() const {
  return std::any_of(links_.begin(), links_.end(),
                     [](const Link& link) { return link.capabilities.host_driven; });
}

bool Links::any_is_stream_ordered() const {
  return std::any_of(links_.begin(), links_.end(),
                     [](const Link& link) { return link.capabilities.stream_ordered; });
}

void Links::allocate_for_proxy() {
  for (const auto& [route, channel] : channels_) channel->allocate_for_proxy();
  for (const Link& link : links_) {
    const bool is_pinned =
        link.proxy_outbox.even.mapped != nullptr && link.proxy_inbox.even.mapped != nullptr;
    if (link.capabilities.host_driven && !is_pinned) fail(no_page_lock);
  }
}

std::vector<device::Doorbell> Links::doorbells(Side side) const {
  std::vector<device::Doorbell> bells;
  for (const Link& link : links_) {
    if (!link.has_doorbell()) continue;
    bells.push_back({reinterpret_cast<std::uint64_t*>(address_for(side, link.own_doorbell)),
                     reinterpret_cast<std::uint64_t*>(address_for(side, link.peer_doorbell))});
  }
  return bells;
}

memory::Span Links::device_doorbells() const {
  for (const auto& [route, channel] : channels_) {
    const memory::Span& doorbells = channel->resources().device_doorbells;
    if (doorbells.data != nullptr) return doorbells;
  }
  return {};
}

memory::Span Links::heartbeat(const Link& link) const {
  if (!context_.router().on_this_node(link.peer)) return {};
  return heartbeats_.spans[context_.router().info(link.peer).rank_in_node];
}

bool Links::are_watched() const {
  return std::all_of(links_.begin(), links_.end(), [&](const Link& link) {
    return !link.has_doorbell() || (heartbeat().data != nullptr && heartbeat(link).data != nullptr);
  });
}

MemoryUse Links::memory_use() const {
  MemoryUse use = own_memory_;
  for (const auto& [route, channel] : channels_) {
    use.device += channel->resources().use.device;
    use.host += channel->resources().use.host;
  }
  return use;
}

std::vector<std::shared_ptr<void>> Links::release_leases() {
  std::vector<std::shared_ptr<void>> leases;
  leases.push_back(std::move(heartbeats_.lease));
  for (const auto& [route, channel] : channels_) {
    leases.push_back(std::move(channel->resources().lease));
  }
  return leases;
}

}  // namespace halolink::plan
