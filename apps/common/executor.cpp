#include "common/executor.hpp"

#include <cstring>
#include <new>
#include <stdexcept>

#ifdef APP_WITH_CUDA
#include "common/cuda_check.hpp"
#endif

namespace app {
namespace {

/// The speed of a copy depends on the alignment of its ends, so all arrays get the same.
Allocation<void> allocate_on_host(std::size_t bytes) {
  static constexpr std::align_val_t page{4096};
  return {::operator new(bytes, page), [](void* memory) { ::operator delete(memory, page); }};
}

}  // namespace

#ifdef APP_WITH_CUDA

Executor::Executor(std::optional<int> device, bool whole_pages)
    : page_bytes_(whole_pages ? std::size_t{2} << 20U : 1) {
  if (!device) return;
  check(cudaSetDevice(*device), "cudaSetDevice");
  cudaStream_t created = nullptr;
  check(cudaStreamCreateWithFlags(&created, cudaStreamNonBlocking), "cudaStreamCreateWithFlags");
  stream_.reset(created,
                [](cudaStream_t done) { warn(cudaStreamDestroy(done), "cudaStreamDestroy"); });
}

void Executor::wait() const {
  if (on_gpu()) check(cudaStreamSynchronize(stream()), "cudaStreamSynchronize");
}

void Executor::check_launch() const {
  if (on_gpu()) check(cudaGetLastError(), "A kernel launch");
}

void Executor::copy_bytes(void* to, const void* from, std::size_t bytes) const {
  if (bytes == 0) return;
  if (on_gpu()) {
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream()), "cudaMemcpyAsync");
  } else {
    std::memcpy(to, from, bytes);
  }
}

Allocation<void> Executor::allocate_bytes(std::size_t bytes, Space space) const {
  if (!on_gpu() || bytes == 0) return allocate_on_host(bytes);
  void* memory = nullptr;
  if (space == Space::pinned) {
    check(cudaMallocHost(&memory, bytes), "cudaMallocHost");
    return {memory, [](void* done) { warn(cudaFreeHost(done), "cudaFreeHost"); }};
  }
  if (bytes > page_bytes_ / 2) bytes = (bytes + page_bytes_ - 1) / page_bytes_ * page_bytes_;
  check(cudaMalloc(&memory, bytes), "cudaMalloc");
  return {memory, [](void* done) { warn(cudaFree(done), "cudaFree"); }};
}

#else

Executor::Executor(std::optional<int> device, bool whole_pages)
    : page_bytes_(whole_pages ? std::size_t{2} << 20U : 1) {
  if (device) throw std::runtime_error("This program was built without CUDA, but was given a GPU.");
}

void Executor::wait() const {}

void Executor::check_launch() const {}

void Executor::copy_bytes(void* to, const void* from, std::size_t bytes) const {
  if (bytes > 0) std::memcpy(to, from, bytes);
}

Allocation<void> Executor::allocate_bytes(std::size_t bytes, Space /*space*/) const {
  static_cast<void>(page_bytes_);
  return allocate_on_host(bytes);
}

#endif

}  // namespace app
