#include "placement/cpu_set.hpp"

#include "core/error.hpp"
#include "core/text.hpp"

#include <algorithm>
#include <iterator>
#include <set>

namespace halolink::placement {

CpuSet parse_cpu_list(std::string_view text) {
  std::set<int> cpus;
  for (const std::string_view range : split(text, ',')) {
    const std::vector<std::string_view> ends = split(range, '-');
    const std::optional<int> first = parse_int(ends.front());
    const std::optional<int> last = parse_int(ends.back());
    if (ends.size() > 2 || !first || !last || *first > *last) {
      fail("'", text, "' is not a list of CPUs. Write OS indices and rising ranges, as in 0-5,12.");
    }
    if (*last >= max_cpus) {
      fail("there is no CPU ", *last, ", which '", text, "' names. Indices end at ", max_cpus - 1,
           '.');
    }
    for (int cpu = *first; cpu <= *last; ++cpu) cpus.insert(cpu);
  }
  return {cpus.begin(), cpus.end()};
}

std::string format_cpu_list(const CpuSet& cpus) {
  std::string text;
  for (std::size_t first = 0, last = 0; first < cpus.size(); first = ++last) {
    while (last + 1 < cpus.size() && cpus[last + 1] == cpus[last] + 1) ++last;
    text += (first == 0 ? "" : ",") + std::to_string(cpus[first]);
    if (last > first) text += '-' + std::to_string(cpus[last]);
  }
  return text;
}

CpuSet intersection(const CpuSet& first, const CpuSet& second) {
  CpuSet common;
  std::set_intersection(first.begin(), first.end(), second.begin(), second.end(),
                        std::back_inserter(common));
  return common;
}

bool covers(const CpuSet& whole, const CpuSet& part) {
  return std::includes(whole.begin(), whole.end(), part.begin(), part.end());
}

}  // namespace halolink::placement
