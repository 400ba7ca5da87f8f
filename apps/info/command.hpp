#pragma once

#include "info/steps.hpp"

namespace info {

/// The whole of halolink-info. Returns the exit status.
int run(int argc, char** argv, const Capture& capture);

}  // namespace info
