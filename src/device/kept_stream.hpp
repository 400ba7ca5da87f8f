#pragma once

#include <halolink/stream.hpp>

#include <atomic>
#include <cstdint>

namespace halolink::device {

/// A stream that is kept for later, and perhaps for another thread.
class KeptStream {
 public:
  KeptStream(Stream stream = nullptr) : stream_(stream), thread_(thread_number()) {}

  /// `cudaStreamPerThread` names another stream on each thread, and no handle reaches one from
  /// outside. On another thread this gives the legacy default stream, which follows the earlier
  /// work of every thread's stream and precedes the later.
  Stream get() const { return is_out_of_reach() ? legacy() : stream_; }
  static Stream legacy() { return reinterpret_cast<Stream>(legacy_handle); }
  bool is_out_of_reach() const {
    return reinterpret_cast<std::uintptr_t>(stream_) == per_thread_handle &&
           thread_ != thread_number();
  }
  /// Whether the calling thread's `stream` is this one.
  bool is(Stream stream) const { return stream == stream_ && !is_out_of_reach(); }

 private:
  // `cudaStreamLegacy` and `cudaStreamPerThread`, without CUDA's headers.
  static constexpr std::uintptr_t legacy_handle = 1;
  static constexpr std::uintptr_t per_thread_handle = 2;

  /// Unlike a `std::thread::id`, never reused.
  static std::uint64_t thread_number() {
    static std::atomic<std::uint64_t> threads{0};
    thread_local const std::uint64_t number = ++threads;
    return number;
  }

  Stream stream_;
  std::uint64_t thread_;
};

}  // namespace halolink::device
