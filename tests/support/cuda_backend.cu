#include "support/backend.hpp"

#include <cuda.h>
#include <cuda_runtime.h>
#include <dlfcn.h>

#include <algorithm>
#include <stdexcept>
#include <string>

namespace halolink::test {
namespace {

using Count = unsigned long long;  // What `atomicAdd` takes.

constexpr unsigned block_threads = 256;

unsigned blocks_for(std::size_t bytes) {
  return static_cast<unsigned>(std::min<std::size_t>(bytes / block_threads + 1, 2048));
}

void check(cudaError_t status, const char* call) {
  if (status != cudaSuccess) {
    throw std::runtime_error(std::string(call) + ": " + cudaGetErrorString(status));
  }
}

/// A function of the driver's, as CUDA 11.0 had it.
template <class Function>
Function driver_call(const char* name) {
  void* address = dlsym(dlopen("libcuda.so.1", RTLD_NOW), (std::string(name) + "_v2").c_str());
  if (address == nullptr) throw std::runtime_error(std::string("the driver lacks ") + name);
  return reinterpret_cast<Function>(address);
}

__device__ std::uint64_t nanoseconds_now() {
  std::uint64_t now = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

__device__ std::size_t first_index() { return std::size_t{blockIdx.x} * blockDim.x + threadIdx.x; }
__device__ std::size_t index_stride() { return std::size_t{gridDim.x} * blockDim.x; }

__global__ void hold_kernel(const volatile std::uint32_t* release, std::uint64_t limit_ns) {
  const std::uint64_t start = nanoseconds_now();
  while (nanoseconds_now() - start < limit_ns && (release == nullptr || *release == 0)) {
    __nanosleep(1000);
  }
}

__global__ void fill_kernel(std::uint8_t* data, std::size_t bytes, Pattern pattern) {
  for (std::size_t index = first_index(); index < bytes; index += index_stride()) {
    data[index] = pattern.byte(index);
  }
}

__global__ void compare_kernel(const std::uint8_t* data, std::size_t bytes, Pattern pattern,
                               Count* total) {
  Count count = 0;
  for (std::size_t index = first_index(); index < bytes; index += index_stride()) {
    if (data[index] != pattern.byte(index)) ++count;
  }
  if (count != 0) atomicAdd(total, count);
}

/// A release that fails leaves its error for the next checked call to find.
class CudaBackend final : public Backend {
 public:
  CudaBackend() : total_(allocate(MemoryKind::device, sizeof(Count))) {
    // Loading a kernel at its first launch can wait for a stream that a test is holding.
    cudaFuncAttributes attributes{};
    check(cudaFuncGetAttributes(&attributes, hold_kernel), "loading hold_kernel");
    check(cudaFuncGetAttributes(&attributes, fill_kernel), "loading fill_kernel");
    check(cudaFuncGetAttributes(&attributes, compare_kernel), "loading compare_kernel");
    check(cudaMemset(total_.get(), 0, sizeof(Count)), "cudaMemset");
    synchronize(nullptr);
  }

  /// Managed memory is left to the simulated device.
  std::vector<MemoryKind> memory_kinds() const override {
    return {MemoryKind::device, MemoryKind::stream_ordered, MemoryKind::pinned,
            MemoryKind::pageable};
  }

  std::shared_ptr<std::byte> allocate(MemoryKind kind, std::size_t bytes) override {
    std::byte* memory = nullptr;
    if (kind == MemoryKind::pinned) {
      check(cudaMallocHost(&memory, bytes), "cudaMallocHost");
      return {memory, &cudaFreeHost};
    }
    if (kind == MemoryKind::stream_ordered) {
      check(cudaMallocAsync(&memory, bytes, nullptr), "cudaMallocAsync");
      synchronize(nullptr);
      return {memory, [](std::byte* pooled) {
                cudaDeviceSynchronize();  // As `cudaFree` does only for plain memory.
                cudaFreeAsync(pooled, nullptr);
              }};
    }
    if (kind != MemoryKind::device) throw std::logic_error("not a kind of the CUDA backend");
    check(cudaMalloc(&memory, bytes), "cudaMalloc");
    return {memory, &cudaFree};
  }

  SharedStream make_stream(StreamKind kind) override {
    if (kind == StreamKind::legacy_default) return nullptr;
    if (kind == StreamKind::per_thread) return {cudaStreamPerThread, [](Stream) {}};
    cudaStream_t stream = nullptr;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "cudaStreamCreateWithFlags");
    return {stream, &cudaStreamDestroy};
  }

  void hold(Stream stream, const std::uint32_t* release, std::chrono::nanoseconds limit) override {
    hold_kernel<<<1, 1, 0, stream>>>(release, static_cast<std::uint64_t>(limit.count()));
    check(cudaGetLastError(), "hold_kernel");
  }

  void fill(void* data, std::size_t bytes, Pattern pattern, Stream stream) override {
    fill_kernel<<<blocks_for(bytes), block_threads, 0, stream>>>(static_cast<std::uint8_t*>(data),
                                                                 bytes, pattern);
    check(cudaGetLastError(), "fill_kernel");
  }

  void copy(void* to, const void* from, std::size_t bytes, Stream stream) override {
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream), "cudaMemcpyAsync");
  }

  std::size_t mismatches(const void* data, std::size_t bytes, Pattern pattern,
                         Stream stream) override {
    compare_kernel<<<blocks_for(bytes), block_threads, 0, stream>>>(
        static_cast<const std::uint8_t*>(data), bytes, pattern,
        reinterpret_cast<Count*>(total_.get()));
    check(cudaGetLastError(), "compare_kernel");
    const Count before = total_seen_;
    copy(&total_seen_, total_.get(), sizeof(Count), stream);
    synchronize(stream);
    return total_seen_ - before;
  }

  bool idle(Stream stream) override {
    const cudaError_t status = cudaStreamQuery(stream);
    if (status != cudaErrorNotReady) check(status, "cudaStreamQuery");
    return status == cudaSuccess;
  }

  void synchronize(Stream stream) override {
    check(cudaStreamSynchronize(stream), "cudaStreamSynchronize");
  }

  std::shared_ptr<void> make_context_current() override {
    int ordinal = 0;
    check(cudaGetDevice(&ordinal), "cudaGetDevice");
    CUcontext context = nullptr;
    using Create = CUresult (*)(CUcontext*, unsigned, CUdevice);
    if (driver_call<Create>("cuCtxCreate")(&context, 0, ordinal) != CUDA_SUCCESS) {
      throw std::runtime_error("cuCtxCreate failed");
    }
    return {context, driver_call<CUresult (*)(CUcontext)>("cuCtxDestroy")};
  }

  Graphs& graphs() override { return *graphs_; }

 private:
  /// Every mismatch so far. It only grows, which saves clearing it.
  std::shared_ptr<std::byte> total_;
  Count total_seen_ = 0;
  std::unique_ptr<Graphs> graphs_ = make_cuda_graphs();
};

}  // namespace

std::unique_ptr<Backend> make_cuda_backend() { return std::make_unique<CudaBackend>(); }

}  // namespace halolink::test
