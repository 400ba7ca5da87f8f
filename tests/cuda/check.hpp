#pragma once

#include "core/error.hpp"

#include <cuda_runtime_api.h>

#include <stdexcept>

namespace halolink::test {

inline void check_cuda(cudaError_t status, const char* call) {
  if (status != cudaSuccess) {
    throw std::runtime_error(concat(call, ": ", cudaGetErrorString(status)));
  }
}

}  // namespace halolink::test
