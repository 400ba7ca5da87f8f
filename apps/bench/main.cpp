// Times halolink beside baselines in plain MPI and CUDA. A wrong value is a failing exit status.

#include "bench/csv.hpp"
#include "bench/halo.hpp"
#include "bench/json.hpp"
#include "bench/refusal.hpp"
#include "bench/settings.hpp"
#include "bench/step.hpp"
#include "bench/survey.hpp"
#include "bench/testbed.hpp"
#include "bench/text.hpp"
#include "bench/transfers.hpp"
#include "bench/transpose.hpp"
#include "common/obstacles.hpp"
#include "common/program.hpp"

#include <halolink/environment.hpp>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <iostream>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace bench {
namespace {

/// Rank 0 writes, unless `path` is empty. Collective, so that a failure is a `Refusal`.
void write_file(const Testbed& testbed, const std::string& path, const std::string& text,
                std::ios::openmode mode) {
  std::string failure;
  if (testbed.rank() == 0 && !path.empty()) {
    std::ofstream file(path, mode | std::ios::binary);
    file << text << std::flush;
    if (!file) failure = "'" + path + "' cannot be written: " + std::strerror(errno) + ".";
  }
  failure = app::first_obstacle(testbed.mpi_comm(), failure);
  if (!failure.empty()) throw Refusal(failure);
}

/// An `Environment` leaves MPI alone if this has started it.
class PlainMpi {
 public:
  PlainMpi(int& argc, char**& argv) { MPI_Init(&argc, &argv); }
  ~PlainMpi() { MPI_Finalize(); }
  PlainMpi(const PlainMpi&) = delete;
  PlainMpi& operator=(const PlainMpi&) = delete;
};

/// Returns whether every value was right.
bool run(const Settings& settings, const Testbed& testbed, Results results) {
  // A bad path shows before the wait, and an older file lasts until there is a new one.
  write_file(testbed, settings.json_file, "", std::ios::app);
  write_file(testbed, settings.csv_file, "", std::ios::app);

  const auto print = [&](const std::string& text) {
    if (testbed.rank() == 0) std::cout << text << std::flush;
  };
  const auto add = [&](Table table) {
    print(table_text(table));
    results.tables.push_back(std::move(table));
  };
  results.benchmark = settings.benchmark;
  results.label = settings.label;
  print(heading_text(results));
  for (const HaloCase& halo_case : settings.cases) add(measure_halo(testbed, halo_case));
  for (const int side : settings.sides) {
    add((settings.benchmark == "step" ? measure_step : measure_transpose)(testbed, side));
  }
  for (const std::size_t bytes : settings.sizes) {
    add(measure_transfers(testbed, *settings.pattern, bytes, settings.window));
  }
  if (!results.all_correct()) print("\nFAILED: some values were wrong.\n");

  write_file(testbed, settings.json_file, to_json(results), std::ios::trunc);
  write_file(testbed, settings.csv_file, to_csv(results), std::ios::trunc);
  return results.all_correct();
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  app::end_job_on_exception();
  const std::vector<std::string> arguments(argv, argv + argc);
  const bench::Settings settings = bench::read_settings(argc, argv);

  std::optional<bench::PlainMpi> plain_mpi;
  if (settings.plain_mpi_init) plain_mpi.emplace(argc, argv);
  const halolink::Environment env(argc, argv, settings.setup.options());
  const bench::Testbed testbed(MPI_COMM_WORLD, settings.setup);
  try {
    const bench::Results blank = bench::survey(testbed, env.placement(), arguments);
    return bench::run(settings, testbed, blank) ? EXIT_SUCCESS : EXIT_FAILURE;
  } catch (const bench::Refusal& refusal) {
    if (testbed.rank() == 0) std::cerr << "halolink-bench: " << refusal.what() << '\n';
    return EXIT_FAILURE;
  }
}
