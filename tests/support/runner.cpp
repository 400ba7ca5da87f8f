#include "support/runner.hpp"

#define CATCH_CONFIG_RUNNER  // Catch2 2 is compiled in this file.
#include "support/catch.hpp"
#include "support/job.hpp"
#include "support/rank_output.hpp"
#include "support/watchdog.hpp"

#ifdef TESTS_CATCH_3
#include <catch2/catch_session.hpp>
#include <catch2/catch_test_case_info.hpp>
#include <catch2/reporters/catch_reporter_event_listener.hpp>
#include <catch2/reporters/catch_reporter_registrars.hpp>
#endif

#include <algorithm>
#include <cstdlib>
#include <iostream>

namespace halolink::test {
namespace {

#ifdef TESTS_CATCH_3
using Catch::Clara::Opt;
using ListenerBase = Catch::EventListenerBase;
using Acknowledgement = void;

void make_runs_alike(Catch::ConfigData& config) {
  config.runOrder = Catch::TestRunOrder::Declared;
  config.defaultColourMode = Catch::ColourMode::None;
  config.rngSeed = 1;
}
#else
using Catch::clara::Opt;
using ListenerBase = Catch::TestEventListenerBase;
using Acknowledgement = bool;

void make_runs_alike(Catch::ConfigData& config) {
  config.runOrder = Catch::RunTests::InDeclarationOrder;
  config.useColour = Catch::UseColour::No;
  config.rngSeed = 1;
}
#endif

bool any_test_ran = false;

/// Calls nothing collective, since ranks fail at different points.
class RankListener final : public ListenerBase {
 public:
  using ListenerBase::ListenerBase;

  void testCaseStarting(const Catch::TestCaseInfo& test) override {
    any_test_ran = true;
    name_ = test.name;
    Watchdog::begin_test(name_);
  }

  Acknowledgement assertionEnded(const Catch::AssertionStats& stats) override {
    const Catch::AssertionResult& result = stats.assertionResult;
    if (!result.isOk()) {
      RankOutput::speak_up();
      const bool goes_on =
          (result.m_info.resultDisposition & Catch::ResultDisposition::ContinueOnFailure) != 0 &&
          result.getResultType() != Catch::ResultWas::ThrewException;
      cut_short_ = cut_short_ || !goes_on;
    }
    return static_cast<Acknowledgement>(true);
  }

  /// The reporter hears of a failure after its listeners, so the job cannot end any sooner.
  void sectionEnded(const Catch::SectionStats& /*stats*/) override {
    if (cut_short_ && rank_count() > 1) end_job("\"" + name_ + "\" was cut short");
  }
  void sectionStarting(const Catch::SectionInfo& /*section*/) override {}

 private:
  std::string name_;
  bool cut_short_ = false;
};

/// Commas part a specification into alternatives, and each of them needs the exclusions.
std::vector<std::string> excluding(const std::vector<std::string>& specification,
                                   const std::vector<std::string>& tags) {
  std::string exclusions = "~[.]";
  if (std::any_of(specification.begin(), specification.end(),
                  [](const std::string& part) { return part.rfind('~', 0) != 0; })) {
    exclusions.clear();  // Hidden tests run when they are asked for.
  }
  for (const std::string& tag : tags) exclusions += '~' + tag;

  std::vector<std::string> parts;
  for (const std::string& part : specification) {
    parts.emplace_back();
    for (const char character : part) {
      if (character == ',' && (parts.back().empty() || parts.back().back() != '\\')) {
        parts.push_back(exclusions + ',');
        parts.emplace_back();
      } else {
        parts.back() += character;
      }
    }
  }
  parts.push_back(exclusions);
  return parts;
}

bool lists_something(const Catch::ConfigData& config) {
  return config.listTests || config.listTags || config.listReporters;
}

}  // namespace

CATCH_REGISTER_LISTENER(RankListener)

Runner::Runner() : session_(std::make_unique<Catch::Session>()) {
  session_->cli(
      session_->cli() |
      Opt(flags_.backend, "host|simulated|cuda")["--backend"]("where arrays live (simulated)") |
      Opt(flags_.gpus, "count")["--gpus"]("how many simulated GPUs the node has (1)") |
      Opt(flags_.peer_access, "native|no-atomics|absent")["--peer-access"]("between them") |
      Opt(flags_.one_queue)["--one-queue"]("simulated streams share one hardware queue") |
      Opt(flags_.delay_seed, "number")["--delay-seed"]("seed of the simulated streams' delays") |
      Opt(flags_.seed, "number")["--seed"]("seed of the stress test and first random grid (1)") |
      Opt(flags_.cases, "count")["--cases"]("how many random grids to try (20)") |
      Opt(flags_.operations, "count")["--operations"]("length of the stress test, over all ranks") |
      Opt(flags_.time_limit_seconds, "seconds")["--time-limit"]("end the stress test early") |
      Opt(flags_.one_core)["--one-core"]("behave as a rank that is bound to one core") |
      Opt(flags_.nccl)["--nccl"]("also use the route nccl on a real GPU") |
      Opt(flags_.toy_transport)["--toy-transport"]("use a route that the tests add themselves") |
      Opt(flags_.plain_mpi_init)["--plain-mpi-init"]("start MPI with MPI_Init, without threads") |
      Opt(flags_.watchdog_seconds, "seconds")["--watchdog"]("end a test stuck this long (60)"));
}

Runner::~Runner() = default;

std::optional<int> Runner::parse(int argc, char** argv) {
  if (session_->applyCommandLine(argc, argv) != 0) return EXIT_FAILURE;
  if (flags_.backend != "host" && flags_.backend != "simulated" && flags_.backend != "cuda") {
    std::cerr << "--backend is '" << flags_.backend << "'. Use host, simulated or cuda.\n";
    return EXIT_FAILURE;
  }
  if (flags_.cases < 1) {
    std::cerr << "--cases is " << flags_.cases << ". Use 1 or more.\n";
    return EXIT_FAILURE;
  }
  const Catch::ConfigData& config = session_->configData();
  if (lists_something(config)) session_->run();
  if (config.showHelp || lists_something(config)) return EXIT_SUCCESS;
  return std::nullopt;
}

Outcome Runner::run(const std::vector<std::string>& unmet_tags) {
  const RankOutput output(my_rank());
  Catch::ConfigData config = session_->configData();
  make_runs_alike(config);
  config.testsOrTags = excluding(config.testsOrTags, unmet_tags);
  session_->useConfigData(config);
  const int status = session_->run();
  if (!any_test_ran) return Outcome::skipped;
  return status == 0 ? Outcome::passed : Outcome::failed;
}

}  // namespace halolink::test
