#pragma once

#include "bench/method.hpp"
#include "bench/results.hpp"
#include "bench/testbed.hpp"

namespace bench {

/// The cube then has fewer cells than MPI's counts can hold.
constexpr int largest_transpose_side = 1280;

MethodNames transpose_methods();

/// Times one transposition of a cube of `side` cells along each axis. Collective.
Table measure_transpose(const Testbed& testbed, int side);

}  // namespace bench
