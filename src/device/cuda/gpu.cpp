#include "device/cuda/gpu.hpp"

#include "core/error.hpp"
#include "device/cuda/api.hpp"
#include "device/cuda/kernels.hpp"
#include "device/resources.hpp"

#include <algorithm>
#include <cstring>

namespace halolink::device::cuda {
namespace {

static_assert(sizeof(IpcHandle) == sizeof(cudaIpcMemHandle_t));

/// Not-ready is an answer, not an error.
bool is_done(cudaError_t code, const char* call) {
  if (code == cudaErrorNotReady) return false;
  check(code, call);
  return true;
}

bool is_under_mps(int ordinal) {
  // CU_DEVICE_ATTRIBUTE_MPS_ENABLED, which headers and drivers before 12.3 do not know.
  constexpr int mps_enabled = 133;
  CUdevice device = 0;
  check(driver_api().device_get(&device, ordinal), "cuDeviceGet");
  int enabled = 0;
  return driver_api().device_get_attribute(&enabled, static_cast<CUdevice_attribute>(mps_enabled),
                                           device) == CUDA_SUCCESS &&
         enabled != 0;
}

// Contexts are switched through the driver. Going back with `cudaSetDevice` would create a context
// on GPU 0 for a thread that had none.
class Gpu final : public Device {
 public:
  explicit Gpu(int ordinal) : ordinal_(ordinal), under_mps_(is_under_mps(ordinal)) {
    CUcontext before = nullptr;
    check(api_.get_context(&before), "cuCtxGetCurrent");
    if (!has_context_on(ordinal)) CHECK_CUDA(cudaSetDevice(ordinal));
    check(api_.get_context(&context_), "cuCtxGetCurrent");
    // A thread that had no context keeps this one, which is what CUDA would have given it.
    if (before != nullptr) check(api_.set_context(before), "cuCtxSetCurrent");
    check(api_.get_context_id(context_, &context_id_), "cuCtxGetId");
  }

  void load() {
    const Scope scope(this);
    int multiprocessors = 0;
    int can_flush = 0;
    CHECK_CUDA(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, ordinal_));
    CHECK_CUDA(cudaDeviceGetAttribute(&can_flush, cudaDevAttrCanFlushRemoteWrites, ordinal_));
    can_flush_ = can_flush != 0;
    kernels_ = load_kernels(multiprocessors);
  }

  ThreadState enter() override {
    if (!usable()) {
      fail("the CUDA context is gone. Make halolink's objects again after cudaDeviceReset.");
    }
    CUcontext before = nullptr;
    check(api_.get_context(&before), "cuCtxGetCurrent");
    if (before != context_) check(api_.set_context(context_), "cuCtxSetCurrent");
    // Otherwise polling an event would break a capture that the application has under way.
    cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
    CHECK_CUDA(cudaThreadExchangeStreamCaptureMode(&mode));
    return {before, mode};
  }

  void leave(const ThreadState& before) noexcept override {
    auto mode = static_cast<cudaStreamCaptureMode>(before.capture_mode);
    ignore(cudaThreadExchangeStreamCaptureMode(&mode));
    if (before.context != context_) api_.set_context(static_cast<CUcontext>(before.context));
  }

  void require_own_stream(const char* caller, Stream stream) override {
    const bool is_default =
        stream == nullptr || stream == cudaStreamLegacy || stream == cudaStreamPerThread;
    CUcontext context = nullptr;
    const CUresult code =
        is_default ? api_.get_context(&context) : api_.get_stream_context(stream, &context);
    // A stream that cannot be asked is reported by the call that uses it.
    if (code != CUDA_SUCCESS || context == context_ || !usable()) return;
    // While another GPU is current, or none, a default stream stands for this GPU's.
    if (is_default ? !has_context_on(ordinal_) : is_green(stream)) return;
    fail(caller, ": the stream belongs to another CUDA context than the one that was current when ",
         "the Communicator was built. Build a Communicator while the stream's context is current.");
  }

  int ordinal() const override { return ordinal_; }
  std::uint64_t context_id() const override { return context_id_; }
  bool shares_without_slicing() const override { return under_mps_; }

  void* allocate(std::size_t bytes) override {
    void* memory = nullptr;
    const cudaError_t code = cudaMalloc(&memory, bytes);
    if (code != cudaSuccess) check(code, concat("cudaMalloc of ", bytes, " bytes"));
    return memory;
  }
  void free(void* memory) noexcept override { release(cudaFree, memory); }

  std::size_t free_bytes() override {
    std::size_t available = 0;
    std::size_t total = 0;
    CHECK_CUDA(cudaMemGetInfo(&available, &total));
    return available;
  }

  void* pin(void* memory, std::size_t bytes) override {
    CHECK_CUDA(cudaHostRegister(memory, bytes, cudaHostRegisterMapped));
    void* mapped = nullptr;
    const cudaError_t code = cudaHostGetDevicePointer(&mapped, memory, 0);
    if (code != cudaSuccess) unpin(memory);
    check(code, "cudaHostGetDevicePointer");
    return mapped;
  }
  void unpin(void* memory) noexcept override { release(cudaHostUnregister, memory); }

  IpcHandle export_memory(void* memory) override {
    cudaIpcMemHandle_t native{};
    CHECK_CUDA(cudaIpcGetMemHandle(&native, memory));
    IpcHandle handle{};
    std::memcpy(handle.data(), &native, sizeof(native));
    return handle;
  }
  void* open_memory(const IpcHandle& handle) override {
    cudaIpcMemHandle_t native{};
    std::memcpy(&native, handle.data(), sizeof(native));
    void* memory = nullptr;
    CHECK_CUDA(cudaIpcOpenMemHandle(&memory, native, cudaIpcMemLazyEnablePeerAccess));
    return memory;
  }
  void close_memory(void* memory) noexcept override { release(cudaIpcCloseMemHandle, memory); }

  Stream create_stream() override {
    int lowest = 0;
    int highest = 0;
    CHECK_CUDA(cudaDeviceGetStreamPriorityRange(&lowest, &highest));
    Stream stream = nullptr;
    CHECK_CUDA(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, highest));
    return stream;
  }
  void destroy_stream(Stream stream) noexcept override { release(cudaStreamDestroy, stream); }
  std::uint64_t stream_id(Stream stream) override {
    unsigned long long id = 0;
    CHECK_CUDA(cudaStreamGetId(stream, &id));
    return id;
  }
  bool idle(Stream stream) override { return is_done(cudaStreamQuery(stream), "cudaStreamQuery"); }
  Capture capture_of(Stream stream) override {
    cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
    unsigned long long id = 0;
    CHECK_CUDA(cudaStreamGetCaptureInfo(stream, &status, &id));
    return status == cudaStreamCaptureStatusNone ? Capture() : id;
  }
  std::weak_ptr<void> graph_lifetime(Stream stream) override {
    return cuda::graph_lifetime(stream);
  }
  GraphKind graph_kind(Stream stream) override { return cuda::graph_kind(stream); }
  void wait_at_launch(Stream stream, Event event) override {
    CHECK_CUDA(cudaStreamWaitEvent(stream, event, cudaEventWaitExternal));
  }
  GraphNode record_at_launch(Event event, Stream stream, GraphNode node) override {
    return cuda::record_at_launch(event, stream, node);
  }

  Event create_event() override {
    Event event = nullptr;
    CHECK_CUDA(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    return event;
  }
  void destroy_event(Event event) noexcept override { release(cudaEventDestroy, event); }
  void record(Event event, Stream stream) override { CHECK_CUDA(cudaEventRecord(event, stream)); }
  bool reached(Event event) override { return is_done(cudaEventQuery(event), "cudaEventQuery"); }
  void wait(Stream stream, Event event) override {
    CHECK_CUDA(cudaStreamWaitEvent(stream, event, 0));
  }

  void copy(void* to, const void* from, std::size_t bytes, Stream stream) override {
    CHECK_CUDA(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream));
  }

  void copy_with_flags(const FlaggedCopy& copy, Stream stream) override {
    cuda::launch(copy, stream);
  }

  void launch(const Kernel& kernel, Stream stream) override {
    cuda::launch(kernel, target_for(stream));
  }

  void reduce(const Reduction& reduction, Stream stream) override {
    cuda::launch(reduction, target_for(stream));
  }

  void run_headers(const HeaderKernel& kernel, Stream stream) override {
    cuda::launch(kernel, stream);
  }

  void wait_for_words(const std::vector<std::uint64_t*>& words, Stream stream) override {
    constexpr std::size_t batch_size = 32;  // CUDA takes at most 255.
    for (std::size_t first = 0; first < words.size(); first += batch_size) {
      const std::size_t count = std::min(batch_size, words.size() - first);
      std::array<CUstreamBatchMemOpParams, batch_size> batch{};
      for (std::size_t i = 0; i < count; ++i) {
        auto& wait = batch[i].waitValue;
        wait.operation = CU_STREAM_MEM_OP_WAIT_VALUE_64;
        wait.address = reinterpret_cast<CUdeviceptr>(words[first + i]);
        wait.value64 = 1;
        wait.flags = CU_STREAM_WAIT_VALUE_GEQ;
        if (can_flush_ && first + i + 1 == words.size()) wait.flags |= CU_STREAM_WAIT_VALUE_FLUSH;
      }
      check(api_.batch_memory_operations(stream, static_cast<unsigned>(count), batch.data(), 0),
            "cuStreamBatchMemOp");
    }
  }

 private:
  // A graph gains nothing from an early start, and older drivers cannot capture one.
  Target target_for(Stream stream) {
    Target target{stream, kernels_};
    target.kernels.start_early = kernels_.start_early && !capture_of(stream);
    return target;
  }

  /// False after `cudaDeviceReset` and while the process exits. Stale handles can crash CUDA.
  bool usable() const noexcept {
    unsigned long long id = 0;
    return api_.get_context_id(context_, &id) == CUDA_SUCCESS && id == context_id_;
  }

  template <class Handle>
  void release(cudaError_t (*destroy)(Handle), Handle handle) noexcept {
    try {
      const Scope scope(this);
      ignore(destroy(handle));
    } catch (const Error&) {
      return;  // The context is gone, and took the handle with it.
    }
  }

  const DriverApi& api_ = driver_api();
  int ordinal_;
  bool under_mps_;
  LoadedKernels kernels_;
  /// A stream's wait can flush other devices' writes, which a GPU may reorder.
  bool can_flush_ = false;
  CUcontext context_ = nullptr;
  unsigned long long context_id_ = 0;
};

}  // namespace

DevicePointer open_gpu(int ordinal) {
  auto gpu = std::make_shared<Gpu>(ordinal);
  gpu->load();
  return gpu;
}

}  // namespace halolink::device::cuda
