#pragma once

// The headers of a call whose messages another library moves on the stream. That library checks
// nothing, so one small kernel goes before its work and one after.

#include "device/flagged_word.hpp"

#include <cstdint>

namespace halolink::device {

/// In pinned memory, where the host can see how far a call has come.
struct HeaderRecord {
  std::uint64_t own = 0;  ///< The header of the latest call. It is never 0.
  std::uint64_t calls_begun = 0;
  std::uint64_t calls_done = 0;
};

struct Headers {
  HeaderRecord* record = nullptr;
  std::uint64_t* received = nullptr;  ///< Pinned too. Each is 0 until a peer's header arrives.
  std::uint32_t count = 0;
};

struct HeaderKernel {
  Headers headers;
  /// If it is not 0, the kernel begins a call with it. Otherwise the kernel ends the call, and
  /// never completes if some peer's header differs; see `fault_timeout_ns`.
  std::uint64_t header = 0;
};

/// Each of `threads` runs this. Returns false if it finds a header that differs.
template <class Reach>
HALOLINK_PORTABLE bool visit_headers(const HeaderKernel& kernel, std::uint32_t thread,
                                     std::uint32_t threads, Reach reach) {
  const Headers& headers = kernel.headers;
  for (std::uint32_t i = thread; i < headers.count; i += threads) {
    if (kernel.header != 0) {
      store_relaxed(reach(headers.received + i), std::uint64_t{0});
    } else if (load_relaxed(reach(headers.received + i)) !=
               load_relaxed(&reach(headers.record)->own)) {
      return false;
    }
  }
  return true;
}

/// One thread runs this afterwards.
template <class Reach>
HALOLINK_PORTABLE void count_call(const HeaderKernel& kernel, Reach reach) {
  HeaderRecord& record = *reach(kernel.headers.record);
  if (kernel.header != 0) store_relaxed(&record.own, kernel.header);
  std::uint64_t* calls = kernel.header != 0 ? &record.calls_begun : &record.calls_done;
  store_relaxed(calls, load_relaxed(calls) + 1);
}

}  // namespace halolink::device
