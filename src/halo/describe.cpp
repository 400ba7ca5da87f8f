#include "halo/exchanger.hpp"

#include <algorithm>

namespace halolink::halo {
namespace {

std::size_t total_bytes(const std::vector<Region>& regions) {
  std::size_t bytes = 0;
  for (const Region& region : regions) bytes += region.bytes();
  return bytes;
}

std::string spell(const Selection& indices) {
  if (indices.list) return concat(indices.count, " listed entries");
  if (indices.step == 0) return concat(indices.count, " times ", indices.first);
  if (indices.step < 0) return concat(indices.first, " down to ", indices[indices.count - 1]);
  return concat("[", indices.first, ", ", indices.first + indices.count, ")");
}

std::string spell(const Region& region, const Fields& fields, int axes) {
  const std::size_t boxes = fields.front().arrays.size();
  const Field& field = fields[region.field / boxes];
  const auto along = [&](int dimension) {
    const auto place = std::find(field.order.begin(), field.order.end(), dimension);
    return spell(region.dimensions[place - field.order.begin()].indices);
  };
  std::string text = concat("field ", region.field / boxes,
                            boxes > 1 ? concat(" of box ", region.field % boxes) : "", " ");
  for (int axis = 0; axis < axes; ++axis) text += (axis == 0 ? "" : " x ") + along(axis);
  if (field.components > 1) text += ", components " + along(component_dimension);
  return concat(text, ": ", region.bytes(), " bytes", region.crosses_wall ? ", for a wall" : "");
}

}  // namespace

std::vector<HaloPeer> peers_of(const Exchanger& exchanger, const Subset& part) {
  const std::vector<plan::Link>& links = exchanger.plan().links().all();
  auto link = links.begin();
  std::vector<HaloPeer> peers;
  for (const PeerRegions& peer : part.exchange->pattern.peers) {
    const Route route =
        link != links.end() && link->peer == peer.rank ? (link++)->route : Route::self;
    peers.push_back({peer.rank, route, total_bytes(peer.send), total_bytes(peer.receive)});
  }
  return peers;
}

std::string describe(const Exchanger& exchanger, const Subset& part) {
  const std::vector<HaloPeer> peers = peers_of(exchanger, part);
  const MemoryUse memory = exchanger.plan().memory_use();
  std::string text =
      concat(exchanger.plan().name(), " on rank ", exchanger.domain().rank(), ": ",
             part.fields.size(), " fields, ", peers.size(), " peers, ", memory.device,
             " bytes of device memory, ", memory.host, " of host memory\n");
  for (std::size_t i = 0; i < peers.size(); ++i) {
    text += concat("  rank ", peers[i].rank, " by ", to_string(peers[i].route), ": sends ",
                   peers[i].send_bytes, " bytes, receives ", peers[i].receive_bytes, "\n");
    const auto list = [&](const char* verb, const std::vector<Region>& regions) {
      for (const Region& region : regions) {
        text += concat("    ", verb, spell(region, part.fields, exchanger.domain().axes()), "\n");
      }
    };
    list("send    ", part.exchange->pattern.peers[i].send);
    list("receive ", part.exchange->pattern.peers[i].receive);
  }
  return text;
}

}  // namespace halolink::halo
