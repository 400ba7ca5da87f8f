#pragma once

// What an application has of its GPU, so that one test runs on the host, the simulated device and
// CUDA. None of it goes through the library.

#include "device/device.hpp"
#include "support/graphs.hpp"
#include "support/pattern.hpp"

#include <halolink/stream.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

namespace halolink::simulated {
class Driver;
}

namespace halolink::test {

using device::MemoryKind;

enum class StreamKind { legacy_default, per_thread, non_blocking };

using SharedStream = std::shared_ptr<CUstream_st>;

/// The longest that `Backend::hold` keeps a stream, so that a bug cannot keep a GPU.
constexpr std::chrono::seconds longest_hold{5};

/// Calls that take a stream only enqueue, unless they say otherwise. On the host backend, which has
/// no streams, they are done on return. Their arrays may be anything but pageable on a device.
class Backend {
 public:
  Backend() = default;
  virtual ~Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  Backend(Backend&&) = delete;
  Backend& operator=(Backend&&) = delete;

  /// What `allocate` takes. The first is where an application keeps its arrays.
  virtual std::vector<MemoryKind> memory_kinds() const = 0;
  bool has_device() const { return memory_kinds().front() == MemoryKind::device; }

  /// `kind` is not `pageable`. Freeing may wait for every stream.
  virtual std::shared_ptr<std::byte> allocate(MemoryKind kind, std::size_t bytes) = 0;
  virtual SharedStream make_stream(StreamKind kind) = 0;

  /// Keeps the stream busy until a pinned word is non-zero, but no longer than `limit`.
  /// With a null `release` it is a plain delay.
  virtual void hold(Stream stream, const std::uint32_t* release,
                    std::chrono::nanoseconds limit) = 0;
  virtual void fill(void* data, std::size_t bytes, Pattern pattern, Stream stream) = 0;
  /// Also takes pageable memory, and may then block.
  virtual void copy(void* to, const void* from, std::size_t bytes, Stream stream) = 0;
  /// Has a kernel count the bytes that differ from `pattern`, and waits for it.
  virtual std::size_t mismatches(const void* data, std::size_t bytes, Pattern pattern,
                                 Stream stream) = 0;
  virtual bool idle(Stream stream) = 0;
  virtual void synchronize(Stream stream) = 0;

  /// These need a device.
  virtual Graphs& graphs() = 0;
  /// As `cuCtxCreate`. The context is destroyed with the result, and the previous one is current
  /// again.
  virtual std::shared_ptr<void> make_context_current() = 0;
};

std::unique_ptr<Backend> make_host_backend();
std::unique_ptr<Backend> make_simulated_backend(simulated::Driver& driver);
/// For the current device. Defined only in a build with CUDA.
std::unique_ptr<Backend> make_cuda_backend();

}  // namespace halolink::test
