#pragma once

#include "device/host_loops.hpp"
#include "plan/device_tables.hpp"
#include "plan/links.hpp"

#include <cstddef>
#include <vector>

namespace halolink::plan {

/// How a device plan serves host arrays. The host packs them into page-locked memory, which a
/// kernel then relays as if it were packing.
class Bounce {
 public:
  /// One program's work.
  struct Steps {
    device::HostMoves on_host;
    Tiles relay;
  };

  /// The rank's own share, where it goes between a host array and a device array. Either side can
  /// pack it into page-locked memory, and either can unpack it from there.
  struct Crossing {
    memory::Span buffer;
    device::HostMoves on_host;
    Tiles on_device;
  };

  Bounce(CommContext& context, const Links& links) : context_(context), links_(links) {}

  /// Takes the memory on first use, since most device plans never see a host array.
  Steps prepare(const Pattern& pattern, const std::vector<PeerMessages>& messages, Lists& lists);
  /// For a pattern of plain copies, whose own share is not buffered.
  Crossing prepare_crossing(const Pattern& pattern);
  /// The fields for the kernels of `Steps::relay`, given a call's host arrays.
  std::vector<std::byte*> relayed_fields(std::vector<std::byte*> arrays) const;
  std::size_t host_bytes() const { return boxes_.bytes + crossing_bytes_; }

 private:
  CommContext& context_;
  const Links& links_;
  memory::Span boxes_;  ///< An outbox and an inbox for each link.
  std::size_t crossing_bytes_ = 0;
};

}  // namespace halolink::plan
