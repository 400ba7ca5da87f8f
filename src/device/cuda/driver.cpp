#include "core/error.hpp"
#include "device/absent_driver.hpp"
#include "device/cuda/api.hpp"
#include "device/cuda/gpu.hpp"

#include <algorithm>
#include <array>
#include <cctype>

namespace halolink::device {
namespace {

using cuda::check;
using cuda::driver_api;

std::string spell(const CUuuid& uuid) {
  constexpr const char* digits = "0123456789abcdef";
  std::string text = "GPU";
  for (int i = 0; i < 16; ++i) {
    if (i == 0 || i == 4 || i == 6 || i == 8 || i == 10) text += '-';
    const auto byte = static_cast<unsigned char>(uuid.bytes[i]);
    text += {digits[byte / 16], digits[byte % 16]};
  }
  return text;
}

class CudaDriver final : public Driver {
 public:
  explicit CudaDriver(int count) : count_(count) {}

  int count() override { return count_; }
  std::string absence() override { return {}; }

  Identity identify(int ordinal) override {
    CUdevice device = 0;
    check(driver_api().device_get(&device, ordinal), "cuDeviceGet");
    std::array<char, 256> name{};
    check(driver_api().device_get_name(name.data(), name.size(), device), "cuDeviceGetName");
    CUuuid uuid{};  // The driver's call, unlike the runtime's, tells MIG instances apart.
    check(driver_api().device_get_uuid(&uuid, device), "cuDeviceGetUuid");
    std::array<char, 32> pci{};
    CHECK_CUDA(cudaDeviceGetPCIBusId(pci.data(), pci.size(), ordinal));
    std::transform(pci.begin(), pci.end(), pci.begin(),
                   [](unsigned char letter) { return static_cast<char>(std::tolower(letter)); });
    return {name.data(), spell(uuid), pci.data()};
  }

  PeerAccess peer_access(int from, int to) override {
    const auto has = [&](cudaDeviceP2PAttr attribute) {
      int value = 0;
      CHECK_CUDA(cudaDeviceGetP2PAttribute(&value, attribute, from, to));
      return value != 0;
    };
    if (!has(cudaDevP2PAttrAccessSupported)) return PeerAccess::absent;
    return has(cudaDevP2PAttrNativeAtomicSupported) ? PeerAccess::native
                                                    : PeerAccess::without_atomics;
  }

  int current() override {
    int ordinal = 0;
    CHECK_CUDA(cudaGetDevice(&ordinal));
    return ordinal;
  }

  // `cudaSetDevice` would replace the application's own context by the primary one.
  void select(int ordinal) override {
    if (!cuda::has_context_on(ordinal)) CHECK_CUDA(cudaSetDevice(ordinal));
  }

  // Unlike the runtime's query, the driver's needs no context and takes any address.
  PointerInfo inspect(const void* pointer) override {
    std::array attributes{CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                          CU_POINTER_ATTRIBUTE_IS_MANAGED,
                          CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE,
                          CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                          CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                          CU_POINTER_ATTRIBUTE_RANGE_SIZE,
                          CU_POINTER_ATTRIBUTE_BUFFER_ID,
                          CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE};
    unsigned type = 0;
    unsigned managed = 0;
    unsigned plain = 0;
    int ordinal = 0;
    CUdeviceptr start = 0;
    std::size_t size = 0;
    unsigned long long id = 0;
    CUmemoryPool pool = nullptr;
    std::array<void*, 8> results{&type, &managed, &plain, &ordinal, &start, &size, &id, &pool};
    const auto address = reinterpret_cast<CUdeviceptr>(pointer);
    check(driver_api().pointer_attributes(attributes.size(), attributes.data(), results.data(),
                                          address),
          "cuPointerGetAttributes");
    if (managed != 0) return {MemoryKind::managed, {}, {}};
    const std::size_t bytes_left = start + size - address;
    if (type == CU_MEMORYTYPE_HOST) return {MemoryKind::pinned, {}, bytes_left};
    if (type != CU_MEMORYTYPE_DEVICE) return {};
    if (plain != 0) return {MemoryKind::device, ordinal, bytes_left, address - start, id};
    // Outside a pool, the range is one reservation of addresses, and an array may span several.
    return {MemoryKind::stream_ordered, ordinal,
            pool != nullptr ? std::optional(bytes_left) : std::nullopt};
  }

  // No attribute tells the two apart, but registering either fails in a way of its own.
  bool is_host_allocation(const void* pointer) override {
    void* const address = const_cast<void*>(pointer);
    const CUresult code = driver_api().register_host(address, 1, 0);
    if (code == CUDA_SUCCESS) check(driver_api().unregister_host(address), "cuMemHostUnregister");
    return code == CUDA_ERROR_INVALID_VALUE;
  }

  DevicePointer open(int ordinal) override { return cuda::open_gpu(ordinal); }

 private:
  int count_;
};

std::unique_ptr<Driver> find_driver() {
  int count = 0;
  const cudaError_t code = cudaGetDeviceCount(&count);
  if (code == cudaSuccess && count > 0) return std::make_unique<CudaDriver>(count);
  cuda::ignore(code);
  int version = 0;
  if (cudaDriverGetVersion(&version) == cudaSuccess && version == 0) {
    return std::make_unique<AbsentDriver>("no CUDA driver is installed");
  }
  return std::make_unique<AbsentDriver>(concat("CUDA says: ", cudaGetErrorString(code)));
}

}  // namespace

Driver& native_driver() {
  // Never destroyed: the application's static objects may use it until the very end.
  static Driver* const found = find_driver().release();
  return *found;
}

}  // namespace halolink::device
