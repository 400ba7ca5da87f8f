#pragma once

#include <cstddef>
#include <memory>
#include <optional>

struct CUstream_st;

namespace app {

/// Where an array from `Executor::allocate` lives. Without a GPU both are plain host memory.
enum class Space { device, pinned };

/// Owns an array from `Executor::allocate`.
template <class T>
using Allocation = std::unique_ptr<T, void (*)(void*)>;

/// Where an app's work runs, in order: a CUDA stream of its own, or the calling thread where there
/// is no GPU. It uses nothing of halolink. A failed CUDA call throws.
class Executor {
 public:
  /// `device` is a CUDA ordinal, or empty for the CPU. With `whole_pages`, large device arrays are
  /// rounded up to a multiple of 2 MiB, which is faster for peers to write.
  explicit Executor(std::optional<int> device, bool whole_pages = false);

  bool on_gpu() const { return stream_ != nullptr; }
  /// The `cudaStream_t`. Null on the CPU.
  CUstream_st* stream() const { return stream_.get(); }

  /// Returns when all queued work is done.
  void wait() const;

  /// Queues a copy between any two kinds of memory.
  template <class T>
  void copy(T* to, const T* from, std::size_t count) const {
    copy_bytes(to, from, count * sizeof(T));
  }

  /// An uninitialised array, from `cudaMalloc` or `cudaMallocHost`.
  template <class T>
  Allocation<T> allocate(std::size_t count, Space space = Space::device) const {
    Allocation<void> memory = allocate_bytes(count * sizeof(T), space);
    return {static_cast<T*>(memory.release()), memory.get_deleter()};
  }

  /// Throws if the kernel just launched was refused.
  void check_launch() const;

 private:
  void copy_bytes(void* to, const void* from, std::size_t bytes) const;
  Allocation<void> allocate_bytes(std::size_t bytes, Space space) const;

  std::shared_ptr<CUstream_st> stream_;
  std::size_t page_bytes_;
};

}  // namespace app
