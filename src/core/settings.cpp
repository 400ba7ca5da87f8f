#include "core/settings.hpp"

#include "core/error.hpp"
#include "core/route.hpp"
#include "core/text.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <iomanip>
#include <limits>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

namespace halolink {
namespace {

/// An enumeration's words, in the order of its enumerators.
constexpr auto words_for(Switch) { return std::array{"auto", "on", "off"}; }
constexpr auto words_for(LogLevel) { return std::array{"off", "warn", "info", "debug"}; }
constexpr auto words_for(Memory) { return std::array{"auto", "device", "host"}; }
constexpr auto words_for(DevicePolicy) {
  return std::array{"nearest", "round-robin", "block", "keep"};
}

/// Other words that people use, each with the word that it stands for.
constexpr std::pair<std::string_view, std::string_view> synonyms[] = {
    {"automatic", "auto"}, {"warning", "warn"}, {"warnings", "warn"}, {"information", "info"},
    {"trace", "debug"},    {"quiet", "off"},    {"silent", "off"},    {"error", "off"},
    {"errors", "off"},     {"gpu", "device"},   {"cpu", "host"}};

/// Whether `text` spells `word`, whatever its case, spaces, hyphens and underscores.
bool spells(std::string_view text, std::string_view word) {
  const auto letters_of = [](std::string_view spelling) {
    std::string letters;
    for (const char letter : normalized(spelling)) {
      if (letter != '-' && letter != '_') letters += letter;
    }
    return letters;
  };
  const std::string given = letters_of(text);
  return given == letters_of(word) ||
         std::any_of(std::begin(synonyms), std::end(synonyms), [&](const auto& synonym) {
           return synonym.first == given && synonym.second == word;
         });
}

template <class Enum>
std::optional<Enum> parse_word(std::string_view text) {
  constexpr auto words = words_for(Enum{});
  const auto found = std::find_if(words.begin(), words.end(),
                                  [&](const char* word) { return spells(text, word); });
  if (found == words.end()) return std::nullopt;
  return static_cast<Enum>(found - words.begin());
}

/// As `parse_word`, with a meaning for every spelling of yes and no.
template <class Enum, Enum Yes, Enum No>
std::optional<Enum> parse_word_or_bool(std::string_view text) {
  if (const std::optional<bool> yes = parse_bool(text)) return *yes ? Yes : No;
  return parse_word<Enum>(text);
}

std::optional<Route> parse_route(std::string_view word) {
  for (const Route route : selectable_routes())
    if (spells(word, to_string(route))) return route;
  return std::nullopt;
}

std::optional<std::vector<Route>> parse_routes(std::string_view text) {
  std::vector<Route> routes;
  if (spells(text, "all") || spells(text, "any")) return routes;
  const std::vector<std::string> words = words_of(text);
  for (std::size_t i = 0; i < words.size(); ++i) {
    std::optional<Route> route = parse_route(words[i]);
    if (!route && ++i < words.size()) route = parse_route(words[i - 1] + words[i]);  // GPU Direct.
    if (!route) return std::nullopt;
    if (std::find(routes.begin(), routes.end(), *route) == routes.end()) routes.push_back(*route);
  }
  if (routes.empty()) return std::nullopt;
  return routes;
}

std::optional<DeviceChoice> parse_device(std::string_view text) {
  if (const std::optional<DevicePolicy> policy = parse_word<DevicePolicy>(text)) return *policy;
  std::vector<int> ordinals;
  for (const std::string& word : words_of(text)) {
    const std::optional<int> ordinal = parse_int(word);
    if (!ordinal || *ordinal < 0) return std::nullopt;
    ordinals.push_back(*ordinal);
  }
  if (ordinals.empty()) return std::nullopt;
  return ordinals;
}

/// Empty for no limit.
using Timeout = std::optional<double>;

std::optional<Timeout> parse_timeout(std::string_view text) {
  constexpr double longest = 1e9;  // Thirty years; in nanoseconds it still fits 64 bits.
  const std::optional<double> seconds = parse_time_limit(text);
  if (!seconds) return std::nullopt;
  return std::make_optional(std::isinf(*seconds) ? Timeout() : std::min(*seconds, longest));
}

template <auto Parse, int Least>
auto parse_at_least(std::string_view text) {
  const auto value = Parse(text);
  return value && *value >= Least ? value : std::nullopt;
}

template <class Given, class Resolved, class Value>
struct Setting {
  const char* variable;
  Given Options::*given;
  Resolved Settings::*resolved;
  std::optional<Value> (*parse)(std::string_view);
  const char* good_values;
  /// Says why a value that was refused is ambiguous.
  std::string_view (*doubt_about)(std::string_view) = nullptr;
};

template <class Given, class Resolved, class Value, class... Rest>
Setting(const char*, Given Options::*, Resolved Settings::*,
        std::optional<Value> (*)(std::string_view), Rest...) -> Setting<Given, Resolved, Value>;

constexpr std::string_view variable_prefix = "HALOLINK_";

/// Every run-time setting. A field of `Options` has its variable's name, less the prefix.
constexpr std::tuple all_settings{
    Setting{"HALOLINK_CUDA_AWARE_MPI", &Options::cuda_aware_mpi, &Settings::cuda_aware_mpi,
            parse_word_or_bool<Switch, Switch::on, Switch::off>, "auto, on or off"},
    Setting{"HALOLINK_ROUTES", &Options::routes, &Settings::routes, parse_routes,
            "one or more of ipc, gpudirect, shared, staged and nccl, or auto"},
    Setting{"HALOLINK_STREAM_WAITS", &Options::stream_waits, &Settings::stream_waits, parse_bool,
            "on or off"},
    Setting{"HALOLINK_TIMEOUT", &Options::timeout, &Settings::timeout, parse_timeout,
            "a time such as 30, 5min or 00:10:00, or off for no limit", doubt_about_time},
    Setting{"HALOLINK_CHECK_CALLS", &Options::check_calls, &Settings::check_calls, parse_bool,
            "on or off"},
    Setting{"HALOLINK_TUNE", &Options::tune, &Settings::tune, parse_bool, "on or off"},
    Setting{"HALOLINK_LOG", &Options::log, &Settings::log,
            parse_word_or_bool<LogLevel, LogLevel::info, LogLevel::off>,
            "off, warn, info or debug"},
    Setting{"HALOLINK_STAGING", &Options::staging, &Settings::staging,
            parse_at_least<parse_bytes, 4096>, "a size of at least 4KiB, such as 64MiB",
            doubt_about_size},
    Setting{"HALOLINK_MEMORY", &Options::memory, &Settings::memory, parse_word<Memory>,
            "auto, device or host"},
    Setting{"HALOLINK_PRETEND_NODES", &Options::pretend_nodes, &Settings::pretend_nodes,
            parse_at_least<parse_int, 1>, "a whole number from 1 up"},
    Setting{"HALOLINK_DEVICE", &Options::device, &Settings::device, parse_device,
            "nearest, round-robin, block, keep, or a CUDA ordinal for each local rank, such as "
            "2,3,0,1"},
    Setting{"HALOLINK_BIND", &Options::bind, &Settings::bind, parse_bool, "on or off"},
    Setting{"HALOLINK_EARLY_DEVICE", &Options::early_device, &Settings::early_device,
            parse_word_or_bool<Switch, Switch::on, Switch::off>, "auto, on or off"},
};

template <class Visit>
void for_each_setting(const Visit& visit) {
  std::apply([&](const auto&... setting) { (visit(setting), ...); }, all_settings);
}

/// A field of `Options` as its variable would spell it, so that one parser checks both. Empty if
/// the field is unset.
template <class Value>
std::string spelled(const std::optional<Value>& field) {
  if (!field) return {};
  if constexpr (std::is_enum_v<Value>) {
    constexpr auto words = words_for(Value{});
    const auto index = static_cast<std::size_t>(*field);
    return index < words.size() ? words[index] : concat(static_cast<int>(*field));
  } else {
    return concat(std::setprecision(std::numeric_limits<double>::max_digits10), *field);
  }
}

std::string spelled(const std::vector<Route>& routes) {
  std::string list;
  for (const Route route : routes) list += concat(list.empty() ? "" : ",", to_string(route));
  return list;
}

std::string spelled(const std::optional<DeviceChoice>& choice) {
  if (!choice) return {};
  if (const auto* policy = std::get_if<DevicePolicy>(&*choice)) {
    const bool is_named = static_cast<std::size_t>(*policy) < words_for(*policy).size();
    // A bare number would be read as a list.
    return concat(is_named ? "" : "policy ", spelled(std::optional(*policy)));
  }
  std::string list;
  for (const int ordinal : std::get<std::vector<int>>(*choice)) {
    list += concat(list.empty() ? "" : ",", ordinal);
  }
  return list;
}

/// Empty if the variable is unset or blank. A script saved on Windows ends each value with a
/// carriage return, which would garble a message that quotes it.
std::string value_of(const char* variable) {
  const char* const value = std::getenv(variable);
  std::string text = value == nullptr ? "" : value;
  text.erase(text.find_last_not_of(" \t\n\v\f\r") + 1);
  return std::string(unquoted(text));
}

std::string field_name(const char* variable) {
  return normalized(variable).substr(variable_prefix.size());
}

/// Empty if `text` asks for the default.
template <class Given, class Resolved, class Value>
std::optional<Value> value_in(const std::string& text,
                              const Setting<Given, Resolved, Value>& setting,
                              const std::string& subject) {
  std::optional<Value> value = setting.parse(text);
  if (value || asks_for_default(text)) return value;
  fail(subject, " is '", text, "'. ",
       setting.doubt_about == nullptr ? "" : setting.doubt_about(text), "Use ", setting.good_values,
       '.');
}

template <class Given, class Resolved, class Value>
void resolve(const Setting<Given, Resolved, Value>& setting, const Options& options,
             Settings& settings) {
  const std::string field = spelled(options.*setting.given);
  const std::string text = field.empty() ? value_of(setting.variable) : field;
  if (text.empty()) return;
  const std::string subject =
      field.empty() ? setting.variable : "Options::" + field_name(setting.variable);
  if (const auto value = value_in(text, setting, subject)) {
    settings.*setting.resolved = Resolved(*value);
  }
}

/// Environment modules export these to say where a package is installed.
bool names_installation(std::string_view variable) {
  return variable == "HALOLINK_ROOT" || variable == "HALOLINK_DIR" || variable == "HALOLINK_HOME";
}

bool is_first_use(const std::string& variable) {
  static std::mutex mutex;
  static std::set<std::string> seen;
  const std::scoped_lock lock(mutex);
  return seen.insert(variable).second;
}

void warn_of_unknown_variables(const Log& log) {
  if (!log.shows(LogLevel::warn) || environ == nullptr) return;
  std::vector<std::string_view> known;
  for_each_setting([&](const auto& setting) { known.emplace_back(setting.variable); });

  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view assignment = *entry;
    if (assignment.substr(0, variable_prefix.size()) != variable_prefix) continue;
    const std::string variable(assignment.substr(0, assignment.find('=')));
    const std::string_view suggestion = nearest(variable, known);
    if (suggestion == variable || names_installation(variable)) continue;
    if (!value_of(variable.c_str()).empty() && is_first_use(variable)) {
      log.warn(variable, " is not a run-time setting, and is ignored. Did you mean ", suggestion,
               '?');
    }
  }
}

}  // namespace

Settings resolve_settings(const Options& options) {
  Settings settings;
  for_each_setting([&](const auto& setting) { resolve(setting, options, settings); });
  warn_of_unknown_variables(settings.log);
  return settings;
}

Options options_from_text(const std::map<std::string, std::string>& fields) {
  Options options;
  for (const auto& field : fields) {
    std::vector<std::string> names;
    for_each_setting([&](const auto& setting) {
      if (names.emplace_back(field_name(setting.variable)) != field.first) return;
      const auto value = value_in(field.second, setting, concat('`', field.first, '`'));
      if constexpr (std::is_same_v<decltype(value), const std::optional<Timeout>>) {
        if (value) options.timeout = value->value_or(0);
      } else if (value) {
        options.*setting.given = *value;
      }
    });
    const std::string_view closest = nearest(field.first, {names.begin(), names.end()});
    if (closest != field.first) {
      fail("there is no setting `", field.first, "`. Did you mean `", closest, "`?");
    }
  }
  return options;
}

}  // namespace halolink
