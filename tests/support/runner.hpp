#pragma once

// Catch2's command line and session, made safe for several ranks.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace Catch {  // NOLINT(readability-identifier-naming)
class Session;
}

namespace halolink::test {

/// The suite's own command-line flags.
struct Flags {
  std::string backend = "simulated";
  int gpus = 1;
  std::string peer_access = "native";
  bool one_queue = false;
  bool toy_transport = false;
  bool nccl = false;
  bool one_core = false;
  bool plain_mpi_init = false;
  std::uint32_t delay_seed = 1;
  std::uint64_t seed = 1;
  int cases = 20;
  std::uint64_t operations = 0;
  double time_limit_seconds = 0;
  int watchdog_seconds = 60;
};

/// Worst last, so that the outcome of a job is the greatest of its ranks'.
enum class Outcome { passed, skipped, failed };

class Runner {
 public:
  Runner();
  ~Runner();
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;
  Runner(Runner&&) = delete;
  Runner& operator=(Runner&&) = delete;

  /// Returns an exit status if there is nothing to run, as after `--help`, a listing or a mistake.
  std::optional<int> parse(int argc, char** argv);
  const Flags& flags() const { return flags_; }

  /// Runs the chosen tests in declaration order, without those that carry one of `unmet_tags`.
  /// A failure that cuts a test short would strand the other ranks, so it ends the job.
  Outcome run(const std::vector<std::string>& unmet_tags);

 private:
  Flags flags_;
  std::unique_ptr<Catch::Session> session_;
};

}  // namespace halolink::test
