#include "common/readers.hpp"

#include <algorithm>
#include <cctype>
#include <climits>
#include <cmath>
#include <cstdlib>
#include <regex>
#include <stdexcept>
#include <string_view>

namespace app {
namespace {

constexpr std::string_view axis_names = "xyz";

[[noreturn]] void refuse(const std::string& text, const std::string& cause) {
  throw std::invalid_argument("'" + text + "' " + cause);
}

char lower(char letter) {
  return static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
}

/// The pieces between separators, empty ones included, without the spaces round them.
std::vector<std::string> split(const std::string& text, const char* separators) {
  const std::regex separator(separators, std::regex::icase);
  const std::string ended = text + ' ';  // Or an empty last piece would go unseen.
  std::vector<std::string> pieces(
      std::sregex_token_iterator(ended.begin(), ended.end(), separator, -1), {});
  for (std::string& piece : pieces)
    piece = std::regex_replace(piece, std::regex(R"(^\s+|\s+$)"), "");
  return pieces;
}

bool matches(const std::string& text, const char* pattern) {
  return std::regex_match(text, std::regex(pattern, std::regex::icase));
}

struct Quantity {
  double number;
  std::string unit;

  /// 1 for `k`, 2 for `M`, and so on.
  double power() const {
    const std::size_t place = unit.empty() ? 0 : std::string_view(" kmgt").find(lower(unit[0]));
    return place == std::string_view::npos ? 0 : static_cast<double>(place);
  }
};

Quantity read_quantity(const std::string& text) {
  if (matches(text, R"(\s*-.*)")) refuse(text, "is negative.");
  std::smatch parts;
  const std::regex form(R"(\s*((?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)\s*([a-z]*)\s*)",
                        std::regex::icase);
  if (!std::regex_match(text, parts, form))
    refuse(text, "is not one number, with or without a unit.");
  return {std::strtod(parts.str(1).c_str(), nullptr), parts.str(2)};
}

std::size_t read_size(const std::string& text) {
  if (matches(text, R"(0\d.*)")) {
    refuse(text, "begins with 0. A comma separates sizes, and not thousands.");
  }
  if (matches(text, R"([\d.]+\s+\d.*)"))
    refuse(text, "is ambiguous. Put commas between sizes, and no space within a number.");
  const Quantity size = read_quantity(text);
  if (!matches(size.unit, "([kmgt]i?)?b?|bytes?")) {
    refuse(text, "has the unknown unit '" + size.unit + "'. Use B, KiB, MiB, GiB or TiB.");
  }
  const double bytes = size.number * std::pow(1024.0, size.power());
  if (bytes != std::floor(bytes) && (size.power() == 0 || bytes < 1))
    refuse(text, "is not a whole number of bytes.");
  if (bytes > std::ldexp(1.0, 40)) refuse(text, "is more than 1 TiB.");
  return static_cast<std::size_t>(bytes);
}

int read_whole(const std::string& text, int least) {
  const Quantity count = read_quantity(text);
  if (!matches(count.unit, "([kmg]i?)?")) {
    refuse(text, "has the unit '" + count.unit + "', but this is a count. Use k, M or G, or none.");
  }
  const double value = count.number * std::pow(count.unit.size() == 2 ? 1024 : 1000, count.power());
  if (value > INT_MAX) refuse(text, "is more than " + std::to_string(INT_MAX) + ".");
  if (std::abs(value - std::round(value)) > 1e-6) refuse(text, "is not a whole number.");
  if (value < least) refuse(text, "is less than " + std::to_string(least) + ".");
  return static_cast<int>(std::lround(value));
}

/// The factors of a product, with its powers written out.
std::vector<int> read_factors(const std::string& text, int least) {
  const std::string plain = std::regex_replace(text, std::regex(R"(\*\*\s*3|³)"), "^3");
  const std::string listed = std::regex_replace(plain, std::regex(R"((\d)\s+(?=\d))"), "$1,");
  std::vector<int> factors;
  for (const std::string& factor : split(listed, R"([x*,]|×)")) {
    const std::vector<std::string> power = split(factor, R"(\^)");
    if (power.size() > 2 || power.front().empty() || power.back().empty())
      refuse(text, "is not a product such as 4x4x2.");
    const int times = power.size() == 1 ? 1 : read_whole(power[1], 1);
    if (times > 3) refuse(text, "has more than 3 axes.");
    factors.insert(factors.end(), times, read_whole(power[0], least));
  }
  return factors;
}

Cell three_of(const std::string& text, const std::vector<int>& factors) {
  if (factors.size() != 3) {
    refuse(text, factors.size() > 3 ? "has more than 3 axes."
                                    : "has fewer than 3 axes. Write 1 for an unused one.");
  }
  return {factors[0], factors[1], factors[2]};
}

}  // namespace

std::vector<std::size_t> read_sizes(const std::string& text) {
  if (matches(text, R"((.*[\s,])?\d,(5|25|75)\s*[kmgt].*)")) {
    refuse(text,
           "is ambiguous: a comma may mark decimals or part two sizes. Write 1.5GB for one size, "
           "or 1B,5GB for two.");
  }
  std::vector<std::size_t> sizes;
  // A space between two numbers may mean thousands, so it separates sizes only after a unit.
  const std::string list = std::regex_replace(text, std::regex(R"(([a-zA-Z])\s+(?=\d))"), "$1,");
  for (const std::string& piece : split(list, ",")) {
    if (piece.empty()) refuse(text, "has an empty size.");
    sizes.push_back(read_size(piece));
  }
  return sizes;
}

int read_count(const std::string& text) {
  if (matches(text, R"(\s*[1-9]\d{0,2}\.\d{3}\s*)")) {
    refuse(text, "is ambiguous: the point may mark decimals or thousands.");
  }
  const bool grouped = matches(text, R"(\s*\d{1,3}([,_' ]\d{3})+\s*)");
  return read_whole(grouped ? std::regex_replace(text, std::regex(R"(\D)"), "") : text, 1);
}

Cell read_cells(const std::string& text) {
  const std::vector<int> factors = read_factors(text, 1);
  if (factors.size() != 1) return three_of(text, factors);
  if (!matches(text, R"(\s*\d+\s*)")) {
    refuse(text, "is ambiguous: it may be a side or all the cells. Write N^3 or NXxNYxNZ.");
  }
  return {factors[0], factors[0], factors[0]};
}

Cell read_split(const std::string& text) { return three_of(text, read_factors(text, 0)); }

std::array<bool, 3> read_axes(const std::string& text) {
  std::string word = std::regex_replace(text, std::regex(R"([\s,])"), "");
  for (char& letter : word) letter = lower(letter);
  if (word == "all" || word == "none") return {word == "all", word == "all", word == "all"};
  if (matches(word, "[01]{3}")) return {word[0] == '1', word[1] == '1', word[2] == '1'};
  if (!matches(word, "[xyz]+")) refuse(text, "names no axes. Use some of xyz, or all, or none.");
  std::array<bool, 3> axes{};
  for (const char letter : word) axes.at(axis_names.find(letter)) = true;
  return axes;
}

std::vector<std::string> read_choices(const std::string& text,
                                      const std::vector<std::string>& allowed) {
  const auto letters_of = [](const std::string& word) {
    std::string letters = std::regex_replace(word, std::regex("[-_]"), "");
    for (char& letter : letters) letter = lower(letter);
    return letters;
  };
  std::string advice;
  for (const std::string& name : allowed) advice += (advice.empty() ? "Use some of " : ", ") + name;
  std::vector<std::string> chosen;
  for (const std::string& word : split(text, R"([\s,;]+)")) {
    if (word.empty()) continue;
    const auto name = std::find_if(allowed.begin(), allowed.end(), [&](const std::string& each) {
      return letters_of(each) == letters_of(word);
    });
    if (name == allowed.end()) refuse(word, "is unknown. " + advice + ".");
    if (std::count(chosen.begin(), chosen.end(), *name) == 0) chosen.push_back(*name);
  }
  if (chosen.empty()) refuse(text, "names nothing. " + advice + ".");
  return chosen;
}

}  // namespace app
