#include "bench/sizes.hpp"

#include <iomanip>
#include <sstream>

namespace bench {

std::string format_bytes(std::size_t bytes) {
  struct Unit {
    std::size_t bytes;
    const char* name;
  };
  for (const Unit unit : {Unit{1 << 30, " GiB"}, Unit{1 << 20, " MiB"}, Unit{1 << 10, " KiB"}}) {
    const std::size_t whole = bytes / unit.bytes;
    if (bytes % unit.bytes == 0 && whole > 0 && whole < 1024) {
      return std::to_string(whole) + unit.name;
    }
  }
  for (const Unit unit : {Unit{1'000'000'000, " GB"}, Unit{1'000'000, " MB"}, Unit{1'000, " kB"}}) {
    if (bytes < unit.bytes) continue;
    std::ostringstream text;
    text << std::fixed << std::setprecision(2)
         << static_cast<double>(bytes) / static_cast<double>(unit.bytes) << unit.name;
    return text.str();
  }
  return std::to_string(bytes) + " B";
}

std::string format_product(const app::Cell& sizes) {
  return std::to_string(sizes[0]) + "x" + std::to_string(sizes[1]) + "x" + std::to_string(sizes[2]);
}

std::string format_axes(const std::array<bool, 3>& axes) {
  std::string names;
  for (int axis = 0; axis < 3; ++axis) {
    if (axes[axis]) names += "xyz"[axis];
  }
  return names.empty() ? "none" : names;
}

}  // namespace bench
