#pragma once

#include "bench/cases.hpp"
#include "bench/testbed.hpp"
#include "bench/transfers.hpp"

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

namespace bench {

/// What the command line asked for.
struct Settings {
  std::string benchmark;
  Setup setup;
  std::vector<HaloCase> cases;  ///< For `halo`.
  std::vector<int> sides;       ///< For `step` and `transpose`.

  std::optional<Pattern> pattern;  ///< For the others, as are the next two.
  std::vector<std::size_t> sizes;
  int window = 0;

  std::string label;
  bool plain_mpi_init = false;
  std::string json_file;
  std::string csv_file;
};

/// Exits after `--help` or a mistake.
Settings read_settings(int argc, char** argv);

}  // namespace bench
