#pragma once

// Values as people type them, in any letter case, with spaces between the parts. For anything else
// the readers throw `std::invalid_argument`, which quotes the text and names the cause.

#include "common/box.hpp"

#include <array>
#include <cstddef>
#include <string>
#include <vector>

namespace app {

/// `16, 64k, 1 GiB, 1.5GB`. As in the library's settings, every multiple is a power of 1024.
std::vector<std::size_t> read_sizes(const std::string& text);

/// `100000`, `100,000`, `100k`, `1e5` or `64Ki`, from 1 up. Here `k` is 1000, and `Ki` 1024.
int read_count(const std::string& text);

/// `128x128x64`, `128,128,64`, `128 128 64`, `128^3` or, for a cube, `128`.
Cell read_cells(const std::string& text);

/// `2x2x1`, with 0 for an axis that is left open.
Cell read_split(const std::string& text);

/// `xz`, `x,z`, `1,0,1`, `all` or `none`.
std::array<bool, 3> read_axes(const std::string& text);

/// Some of `allowed`, as it spells them, with commas, semicolons or spaces between.
std::vector<std::string> read_choices(const std::string& text,
                                      const std::vector<std::string>& allowed);

}  // namespace app
