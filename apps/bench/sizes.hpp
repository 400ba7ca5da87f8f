#pragma once

// Sizes as the tables show them.

#include "common/box.hpp"

#include <array>
#include <cstddef>
#include <string>

namespace bench {

/// Such as `16 B`, `256 MiB` or `6.49 MB`.
std::string format_bytes(std::size_t bytes);
/// Such as `128x128x64`.
std::string format_product(const app::Cell& sizes);
/// Such as `xz` or `none`.
std::string format_axes(const std::array<bool, 3>& axes);

}  // namespace bench
