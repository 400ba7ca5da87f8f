#pragma once

// Flags whose values go through the readers. CLI11's own conversion of integers would take `016`
// for octal.

#include "common/readers.hpp"

#include <CLI/CLI.hpp>

#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace app {

/// Adds a flag whose words go to `read` as one text, so that `1 GiB` needs no quotes. If the flag
/// is repeated, a comma parts its values.
template <class Target, class Read>
CLI::Option* add_typed(CLI::App& command, const std::string& flag, Target& target, Read read,
                       const std::string& description) {
  using Words = std::vector<std::string>;
  const auto store = [flag, &target, read = std::move(read)](const Words& words) {
    std::string text;
    for (const std::string& word : words) {
      text.append(text.empty() ? "" : " ").append(word.empty() && !text.empty() ? "," : word);
    }
    try {
      target = read(text);
    } catch (const std::invalid_argument& mistake) {
      throw CLI::ValidationError(flag, mistake.what());
    }
  };
  CLI::Option* option = command.add_option_function<Words>(flag, store, description);
  option->inject_separator();  // An empty word between the repeats.
  return option->type_name("");
}

/// Adds a flag that takes a count from 1 to `most`. Use it for every integer.
template <class Target>
CLI::Option* add_count(CLI::App& command, const std::string& flag, Target& target, int most,
                       const std::string& description) {
  const auto read = [most](const std::string& text) {
    const int count = read_count(text);
    if (count > most) {
      throw std::invalid_argument("'" + text + "' is more than " + std::to_string(most) + ".");
    }
    return count;
  };
  return add_typed(command, flag, target, read, description)->type_name("N");
}

/// Adds a flag that takes some of `allowed`.
inline CLI::Option* add_choices(CLI::App& command, const std::string& flag,
                                std::vector<std::string>& chosen,
                                const std::vector<std::string>& allowed,
                                const std::string& description) {
  std::string names;
  for (const std::string& name : allowed) names += (names.empty() ? "{" : ",") + name;
  const auto read = [allowed](const std::string& text) { return read_choices(text, allowed); };
  return add_typed(command, flag, chosen, read, description)->type_name(names + "}");
}

}  // namespace app
