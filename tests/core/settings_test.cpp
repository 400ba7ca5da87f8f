#include "core/settings.hpp"

#include "support/catch.hpp"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <limits>
#include <map>
#include <string>
#include <vector>

namespace halolink {
namespace {

using Variables = std::map<std::string, std::string>;

/// Makes `variables` the only `HALOLINK_*` ones, for as long as it lives.
class OnlyVariables {
 public:
  explicit OnlyVariables(const Variables& variables) : previous_(replace_with(variables)) {}
  ~OnlyVariables() { replace_with(previous_); }
  OnlyVariables(const OnlyVariables&) = delete;
  OnlyVariables& operator=(const OnlyVariables&) = delete;

 private:
  static Variables replace_with(const Variables& variables) {
    Variables previous;
    for (char** entry = environ; *entry != nullptr; ++entry) {
      const std::string text = *entry;
      const std::size_t equals = text.find('=');
      if (text.rfind("HALOLINK_", 0) == 0)
        previous[text.substr(0, equals)] = text.substr(equals + 1);
    }
    for (const auto& [name, value] : previous) unsetenv(name.c_str());
    for (const auto& [name, value] : variables) setenv(name.c_str(), value.c_str(), 1);
    return previous;
  }

  Variables previous_;
};

Settings resolved(const Variables& variables, const Options& options = {}) {
  const OnlyVariables environment(variables);
  return resolve_settings(options);
}

std::string error_from(const Variables& variables, const Options& options = {}) {
  try {
    resolved(variables, options);
  } catch (const Error& error) {
    return cause_of(error);
  }
  return "no error";
}

template <class Field, class Value>
std::string error_from(Field Options::*field, const Value& value) {
  Options options;
  options.*field = value;
  return error_from({}, options);
}

/// What resolving `variables` writes to standard error.
std::string warnings_from(const Variables& variables) {
  std::FILE* const file = std::tmpfile();
  REQUIRE(file != nullptr);
  const int original = dup(STDERR_FILENO);
  REQUIRE(original >= 0);
  dup2(fileno(file), STDERR_FILENO);
  const std::string error = error_from(variables);
  dup2(original, STDERR_FILENO);
  close(original);

  std::string text(4096, '\0');
  CHECK(std::fseek(file, 0, SEEK_SET) == 0);
  text.resize(std::fread(text.data(), 1, text.size(), file));
  std::fclose(file);
  CHECK(error == "no error");
  return text;
}

LogLevel level_of(const Log& log) {
  for (const LogLevel level : {LogLevel::debug, LogLevel::info, LogLevel::warn}) {
    if (log.shows(level)) return level;
  }
  return LogLevel::off;
}

void check_defaults(const Settings& settings) {
  CHECK_FALSE(settings.cuda_aware_mpi.has_value());
  CHECK(settings.routes.empty());
  CHECK(settings.stream_waits);
  CHECK_FALSE(settings.check_calls);
  CHECK_FALSE(settings.timeout.has_value());
  CHECK(level_of(settings.log) == LogLevel::warn);
  CHECK(settings.staging == std::size_t{64} << 20);
  CHECK(settings.memory == Memory::automatic);
  CHECK(settings.pretend_nodes == 1);
}

const Variables& every_variable() {
  static const Variables variables{
      {"HALOLINK_CUDA_AWARE_MPI", " Yes"}, {"HALOLINK_ROUTES", "Staged, IPC ,staged,\r"},
      {"HALOLINK_STREAM_WAITS", "OFF\r"},  {"HALOLINK_TIMEOUT", "1.5s"},
      {"HALOLINK_LOG", "Debug"},           {"HALOLINK_STAGING", "2 MiB"},
      {"HALOLINK_MEMORY", "HOST "},        {"HALOLINK_PRETEND_NODES", " 3 "},
      {"HALOLINK_TUNE", " Yes"},           {"HALOLINK_CHECK_CALLS", "1"}};
  return variables;
}

TEST_CASE("Unset and blank variables leave the defaults", "[local]") {
  check_defaults(resolved({}));
  for (const char* blank : {"", " \r"}) {
    Variables variables = every_variable();
    for (auto& [name, value] : variables) value = blank;
    check_defaults(resolved(variables));
  }
}

TEST_CASE("Every variable is read, whatever its case and spacing", "[local]") {
  const Settings settings = resolved(every_variable());
  CHECK(settings.cuda_aware_mpi == Switch::on);
  CHECK(settings.routes == std::vector{Route::staged, Route::ipc});
  CHECK_FALSE(settings.stream_waits);
  CHECK(settings.check_calls);
  CHECK(settings.tune);
  CHECK(settings.timeout == 1.5);
  CHECK(level_of(settings.log) == LogLevel::debug);
  CHECK(settings.staging == std::size_t{2} << 20);
  CHECK(settings.memory == Memory::host);
  CHECK(settings.pretend_nodes == 3);
}

TEST_CASE("Each word of a setting selects its own value", "[local]") {
  const std::map<std::string, Switch> switches{
      {"auto", Switch::automatic}, {"automatic", Switch::automatic},
      {"on", Switch::on},          {"1", Switch::on},
      {"off", Switch::off},        {"false", Switch::off}};
  for (const auto& [word, value] : switches) {
    CHECK(resolved({{"HALOLINK_CUDA_AWARE_MPI", word}}).cuda_aware_mpi == value);
  }
  const std::map<std::string, LogLevel> levels{
      {"off", LogLevel::off},   {"0", LogLevel::off},  {"warn", LogLevel::warn},
      {"info", LogLevel::info}, {"1", LogLevel::info}, {"debug", LogLevel::debug}};
  for (const auto& [word, value] : levels) {
    CHECK(level_of(resolved({{"HALOLINK_LOG", word}}).log) == value);
  }
  const std::map<std::string, Memory> memories{
      {"auto", Memory::automatic}, {"device", Memory::device}, {"host", Memory::host}};
  for (const auto& [word, value] : memories) {
    CHECK(resolved({{"HALOLINK_MEMORY", word}}).memory == value);
  }
}

TEST_CASE("Every field of Options outranks its variable", "[local]") {
  Options options;
  options.cuda_aware_mpi = Switch::automatic;
  options.routes = {Route::shared, Route::gpudirect, Route::shared};
  options.stream_waits = true;
  options.timeout = 1.0 / 3;
  options.log = LogLevel::off;
  options.staging = 4096;
  options.memory = Memory::device;
  options.pretend_nodes = 1;

  const Settings settings = resolved(every_variable(), options);
  CHECK(settings.cuda_aware_mpi == Switch::automatic);
  CHECK(settings.routes == std::vector{Route::shared, Route::gpudirect});
  CHECK(settings.stream_waits);
  CHECK(settings.timeout == 1.0 / 3);
  CHECK(level_of(settings.log) == LogLevel::off);
  CHECK(settings.staging == std::size_t{4096});
  CHECK(settings.memory == Memory::device);
  CHECK(settings.pretend_nodes == 1);
}

TEST_CASE("A bad variable is named with its value and the good ones", "[local]") {
  struct Case {
    std::string variable;
    std::vector<std::string> values;
    std::string advice;
  };
  const std::vector<Case> cases{
      {"HALOLINK_CUDA_AWARE_MPI", {"Maybe", "2"}, "auto, on or off"},
      {"HALOLINK_ROUTES",
       {"ipc,rdma", "self", ",", "ipc auto"},
       "gpudirect, shared, staged and nccl"},
      {"HALOLINK_STREAM_WAITS", {"maybe"}, "on or off"},
      {"HALOLINK_TIMEOUT", {"-5", "soon", "nan"}, "or off for no limit"},
      {"HALOLINK_LOG", {"verbose"}, "off, warn, info or debug"},
      {"HALOLINK_STAGING", {"4095", "64", "lots", "-1g"}, "at least 4KiB"},
      {"HALOLINK_MEMORY", {"managed", "1"}, "auto, device or host"},
      {"HALOLINK_PRETEND_NODES", {"0", "1.5", "99999999999", "1 2"}, "from 1 up"}};
  for (const auto& [variable, values, advice] : cases) {
    for (const std::string& value : values) {
      const std::string error = error_from({{variable, value + '\r'}});
      CAPTURE(error);
      CHECK(error.find(concat(variable, " is '", value, "'. Use ")) == 0);
      CHECK(error.find(advice) != std::string::npos);
    }
  }
}

TEST_CASE("A bad field of Options is named with its value and the good ones", "[local]") {
  CHECK(error_from(&Options::staging, std::size_t{100}) ==
        "Options::staging is '100'. Use a size of at least 4KiB, such as 64MiB.");
  CHECK(error_from(&Options::pretend_nodes, -2) ==
        "Options::pretend_nodes is '-2'. Use a whole number from 1 up.");
  CHECK(error_from(&Options::routes, std::vector{Route::ipc, Route::self})
            .find("Options::routes is 'ipc,self'. Use one or more of") == 0);
  using Limits = std::numeric_limits<double>;
  for (const double seconds : {-1.5, -Limits::infinity(), Limits::quiet_NaN()}) {
    CHECK(error_from(&Options::timeout, seconds).find(concat("Options::timeout is '", seconds)) ==
          0);
  }
}

TEST_CASE("Plain spellings of a setting are understood", "[local]") {
  for (const char* text : {"0", "0s", "off", "None", "never", "00:00:00"}) {
    CHECK_FALSE(resolved({{"HALOLINK_TIMEOUT", text}}).timeout.has_value());
  }
  for (const char* text : {"10 mins", "00:10:00", "'600'"}) {
    CHECK(resolved({{"HALOLINK_TIMEOUT", text}}).timeout == 600.0);
  }
  for (const char* text : {"staged gpudirect", "Staged; GPU-Direct", "staged, GPU direct"}) {
    CHECK(resolved({{"HALOLINK_ROUTES", text}}).routes ==
          std::vector{Route::staged, Route::gpudirect});
  }
  CHECK(resolved({{"HALOLINK_ROUTES", "ALL"}}).routes.empty());
  CHECK(level_of(resolved({{"HALOLINK_LOG", "WARNING"}}).log) == LogLevel::warn);
  CHECK(level_of(resolved({{"HALOLINK_LOG", "error"}}).log) == LogLevel::off);
  CHECK(resolved({{"HALOLINK_MEMORY", "GPU"}}).memory == Memory::device);
  CHECK(resolved({{"HALOLINK_DEVICE", "Round Robin"}}).device ==
        DeviceChoice(DevicePolicy::round_robin));
}

TEST_CASE("Any setting may ask for its default", "[local]") {
  Variables variables = every_variable();
  for (auto& [name, value] : variables) value = "Default";
  check_defaults(resolved(variables));
  variables.erase("HALOLINK_CUDA_AWARE_MPI");  // There `auto` is a choice of its own.
  for (auto& [name, value] : variables) value = "auto";
  check_defaults(resolved(variables));
}

TEST_CASE("A timeout of 0 in Options lifts the variable's limit", "[local]") {
  for (const double seconds : {0.0, std::numeric_limits<double>::infinity()}) {
    Options options;
    options.timeout = seconds;
    CHECK_FALSE(resolved({{"HALOLINK_TIMEOUT", "5"}}, options).timeout.has_value());
  }
}

TEST_CASE("An ambiguous variable is refused with its cause", "[local]") {
  CHECK_THAT(error_from({{"HALOLINK_STAGING", "1,5GB"}}), test::contains("'1,5GB'. A comma may"));
  CHECK_THAT(error_from({{"HALOLINK_STAGING", "6 4M"}}), test::contains("A space splits"));
  CHECK_THAT(error_from({{"HALOLINK_STAGING", "8192.5"}}), test::contains("but no unit"));
  CHECK_THAT(error_from({{"HALOLINK_TIMEOUT", "1,5"}}), test::contains("A comma may"));
  CHECK_THAT(error_from({{"HALOLINK_TIMEOUT", "10:00"}}), test::contains("or minutes and seconds"));
}

TEST_CASE("An enormous timeout still fits a count of nanoseconds", "[local]") {
  CHECK(resolved({{"HALOLINK_TIMEOUT", "1e300"}}).timeout == 1e9);
}

TEST_CASE("An unknown variable gets one warning, with the nearest name", "[local]") {
  CHECK(warnings_from({{"HALOLINK_TIMOUT", "5"}, {"HALOLINK_LOG", "off"}}).empty());
  CHECK(warnings_from({{"HALOLINK_TIMOUT", "5"}}) ==
        message_prefix() +
            "warning: HALOLINK_TIMOUT is not a run-time setting, and is ignored. "
            "Did you mean HALOLINK_TIMEOUT?\n");
  CHECK(warnings_from({{"HALOLINK_TIMOUT", "5"}}).empty());
}

TEST_CASE("Settings, blank variables and a module's install path get no warning", "[local]") {
  CHECK(warnings_from(every_variable()).empty());
  CHECK(warnings_from({{"HALOLINK_ROUTE", ""}, {"HALOLINK_ROOT", "/opt/halolink"}}).empty());
}

}  // namespace
}  // namespace halolink
