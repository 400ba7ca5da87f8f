#include "core/region.hpp"

#include <algorithm>
#include <utility>

namespace halolink {

Selection Selection::of(List indices) {
  const auto count = static_cast<std::int64_t>(indices.size());
  const auto jumps = [](std::uint32_t a, std::uint32_t b) { return b != a + std::uint64_t{1}; };
  if (std::adjacent_find(indices.begin(), indices.end(), jumps) == indices.end()) {
    return {indices.empty() ? 0 : indices.front(), count, nullptr};
  }
  return {0, count, std::make_shared<const List>(std::move(indices))};
}

std::int64_t Region::bytes() const {
  auto total = static_cast<std::int64_t>(element.size);
  for (const Dimension& dimension : dimensions) total *= dimension.indices.count;
  return total;
}

std::optional<std::int64_t> Region::contiguous_offset() const {
  std::int64_t offset = origin;
  auto dense_stride = static_cast<std::int64_t>(element.size);
  for (const auto& [indices, stride] : dimensions) {
    if (indices.list || (indices.count > 1 && stride * indices.step != dense_stride))
      return std::nullopt;
    offset += indices.first * stride;
    dense_stride *= indices.count;
  }
  return offset;
}

const PeerRegions& Pattern::with(int rank) const {
  return *std::partition_point(peers.begin(), peers.end(),
                               [&](const PeerRegions& peer) { return peer.rank < rank; });
}

std::size_t Pattern::heap_bytes() const {
  std::size_t regions = folds.size();
  for (const PeerRegions& peer : peers) regions += peer.send.capacity() + peer.receive.capacity();
  for (const Fold& fold : folds) regions += fold.terms.size();
  return regions * (sizeof(Region) + Region::most_dimensions * sizeof(Region::Dimension));
}

}  // namespace halolink
