// Reads a topology in a program that traps floating-point errors. It is a program of its own,
// because libxml2 raises one only when it first starts.

#include "placement/topology.hpp"

#include <cfenv>

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  constexpr int traps = FE_DIVBYZERO | FE_INVALID;
  if (feenableexcept(traps) < 0) return 77;  // Many Arm processors cannot trap.
  const bool has_gpus = !halolink::placement::load_topology(argv[1]).gpus.empty();
  return has_gpus && fegetexcept() == traps ? 0 : 1;
}
