#pragma once

#include <halolink/export.h>

#include <cstddef>

namespace halolink {

/// Memory that the library holds, in bytes.
struct MemoryUse {
  std::size_t device = 0;  ///< 0 without a GPU.
  std::size_t host = 0;    ///< Page-locked wherever there is a GPU, except subsets' tables.
};

/// All that this process holds through halolink: staging, plans, pools and buffers. Local.
HALOLINK_API MemoryUse memory_use();

}  // namespace halolink
