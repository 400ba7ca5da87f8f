#include "bench/csv.hpp"

#include "bench/json.hpp"

#include <nlohmann/json.hpp>

#include <array>
#include <string_view>

namespace bench {
namespace {

using Json = nlohmann::json;

// clang-format off
constexpr std::array columns{
    "version", "benchmark", "label", "name", "bytes", "method", "asked_route", "route",
    "from", "to", "median_us", "fastest_us", "slowest_us", "spread", "gb_per_s", "ratio",
    "reference", "calls", "wrong", "skipped",
    "cells", "global_cells", "split", "periodic", "type", "fields", "ghosts", "owned", "window",
    "memory", "rounds", "ranks", "nodes", "cpu", "gpu", "ranks_per_gpu", "mps", "cuda_aware_mpi",
    "mpi", "halolink", "command", "boxes"};
// clang-format on

/// A spreadsheet runs text that begins like a formula, quoted or not, unless an apostrophe leads.
std::string quoted(const std::string& text) {
  const std::size_t first = text.find_first_not_of(" \t\r\n");
  const bool like_a_formula = first != std::string::npos &&
                              std::string_view("=+-@").find(text[first]) != std::string_view::npos;
  std::string cell = like_a_formula ? "\"'" : "\"";
  for (const char letter : text) cell.append(letter == '"' ? 2 : 1, letter);
  return cell + '"';
}

std::string cell_of(const Json& record, const char* column) {
  const Json value = record.value(column, Json());
  if (value.is_null()) return "";
  return value.is_string() ? quoted(value.get<std::string>()) : value.dump();
}

template <class Cell>
std::string line_of(Cell cell) {
  std::string line;
  for (const char* column : columns) line += cell(column) + ',';
  line.pop_back();
  return line + "\r\n";
}

/// `record`, with those of `object`'s members that are single values.
Json with(Json record, const Json& object) {
  for (const auto& member : object.items()) {
    if (member.value().is_primitive()) record[member.key()] = member.value();
  }
  return record;
}

}  // namespace

std::string to_csv(const Results& results) {
  std::string csv = line_of([](const char* column) { return std::string(column); });
  const auto add_line = [&](const Json& record) {
    csv += line_of([&](const char* column) { return cell_of(record, column); });
  };

  const Json document = Json::parse(to_json(results));
  const Json run = with(with(document.at("versions"), document.at("hardware")), document);
  for (const Json& table : document.at("cases")) {
    const Json setting = with(with(run, table), table.at("parameters"));
    for (const Json& result : table.at("results")) {
      Json record = with(setting, result);
      add_line(record);
      record.erase("ratio");  // It is the median pair's.
      for (const Json& pair : result.value("pairs", Json::array())) add_line(with(record, pair));
    }
  }
  return csv;
}

}  // namespace bench
