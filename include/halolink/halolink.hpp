#pragma once

// The whole C++ interface.

#if __cplusplus < 201703L
#error \
    "halolink needs C++17 or later. Compile with -std=c++17, or use the C interface in halolink.h."
#else
#include <halolink/buffer.hpp>
#include <halolink/communicator.hpp>
#include <halolink/environment.hpp>
#include <halolink/error.hpp>
#include <halolink/grid.hpp>
#include <halolink/halo.hpp>
#include <halolink/index_map.hpp>
#include <halolink/memory_use.hpp>
#include <halolink/placement.hpp>
#include <halolink/pool.hpp>
#include <halolink/redistribution.hpp>
#endif
