#pragma once

// Reads text as people type it. Nothing here depends on the locale.

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace halolink {

/// In lower case, without white space. One space stays between digits, so `1 2` never becomes 12.
std::string normalized(std::string_view text);

/// Without the quotation marks round it, which a file of variables may pass on as they are.
std::string_view unquoted(std::string_view text);

/// The words of a list, in lower case. Commas, semicolons and white space separate them.
std::vector<std::string> words_of(std::string_view text);

/// The pieces between separators, empty ones included. They point into `text`.
std::vector<std::string_view> split(std::string_view text, char separator);

/// The name that is fewest edits away from `word`; the first of them in a tie.
std::string_view nearest(std::string_view word, const std::vector<std::string_view>& names);

// The parsers ignore letter case and white space, and return nothing for any other text.

/// `1`, `true`, `yes`, `on`, `enabled` and the like, or their opposites.
std::optional<bool> parse_bool(std::string_view text);

/// `auto`, `automatic` or `default`.
bool asks_for_default(std::string_view text);

/// A decimal number that fits an `int`.
std::optional<int> parse_int(std::string_view text);

/// `4096`, `64MiB`, `1 GB`, `0.5g`. Every multiple is a power of 1024, as in MPI's own settings.
/// A multiple is rounded down to a whole byte, but a fraction with no unit is refused.
std::optional<std::size_t> parse_bytes(std::string_view text);

/// `80%`, `12.5 %`. The result is finite and not negative.
std::optional<double> parse_percent(std::string_view text);

/// `30`, `1.5`, `30s`, `500ms`, `5 mins`, `1h30m`, `00:10:00`. The result is not negative.
std::optional<double> parse_seconds(std::string_view text);

/// A positive time in seconds. It is infinite for `0`, `off`, `none` and the like.
std::optional<double> parse_time_limit(std::string_view text);

// For text that was refused: a sentence and a space that say why it is ambiguous, or else nothing.

std::string_view doubt_about_size(std::string_view text);
std::string_view doubt_about_time(std::string_view text);

}  // namespace halolink
