#pragma once

// Marks code that kernels, host loops and the simulated device share.

#ifdef __CUDACC__
#define HALOLINK_PORTABLE __host__ __device__ __forceinline__
#else
#define HALOLINK_PORTABLE inline
#endif

#ifdef __CUDA_ARCH__
#define HALOLINK_UNROLL _Pragma("unroll")
#define HALOLINK_NO_UNROLL _Pragma("unroll 1")
#else
#define HALOLINK_UNROLL
#define HALOLINK_NO_UNROLL
#endif
