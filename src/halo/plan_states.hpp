#pragma once

// What the public `Halo` and `Redistribution` hold.

#include "halo/exchanger.hpp"

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace halolink::detail {

struct HaloState {
  std::shared_ptr<halo::Exchanger> exchanger;
  std::shared_ptr<halo::Subset> part;
  std::string tuning_report;
};

struct RedistributionState {
  /// The bytes that one array spans.
  struct Range {
    std::uintptr_t first;
    std::uintptr_t end;
    std::size_t side;
  };

  std::shared_ptr<halo::Exchanger> exchanger;
  // Of the latest call. They are kept, so that a call allocates nothing.
  std::vector<Array> arrays = {};
  std::vector<Range> ranges = {};
};

}  // namespace halolink::detail
