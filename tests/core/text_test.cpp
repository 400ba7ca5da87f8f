#include "core/text.hpp"

#include "support/catch.hpp"

#include <cstddef>
#include <locale>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace halolink {
namespace {

/// Makes 1.234,5 the process's way to write numbers, for as long as it lives.
class DecimalCommaLocale {
 public:
  DecimalCommaLocale() : previous_(std::locale::global({std::locale::classic(), new Marks})) {}
  ~DecimalCommaLocale() { std::locale::global(previous_); }
  DecimalCommaLocale(const DecimalCommaLocale&) = delete;
  DecimalCommaLocale& operator=(const DecimalCommaLocale&) = delete;

 private:
  struct Marks : std::numpunct<char> {
    char do_decimal_point() const override { return ','; }
    char do_thousands_sep() const override { return '.'; }
    std::string do_grouping() const override { return "\3"; }
  };

  std::locale previous_;
};

constexpr std::size_t mebibyte = std::size_t{1} << 20;

TEST_CASE("Yes and no are read in every usual spelling", "[local]") {
  for (const char* text : {"1", "true", "YES", " On\r", "Enabled", ".TRUE.", "y"})
    CHECK(parse_bool(text) == true);
  for (const char* text : {"0", "False", "no", "\tOFF ", "disable", "None", "F"})
    CHECK(parse_bool(text) == false);
  for (const char* text : {"", "2", "maybe", "only"}) CHECK_FALSE(parse_bool(text).has_value());
}

TEST_CASE("A whole number is read whole or not at all", "[local]") {
  CHECK(parse_int(" 12\r") == 12);
  CHECK(parse_int("016") == 16);
  CHECK(parse_int("-3") == -3);
  for (const char* text : {"", "1.5", "2x", "two", "2147483648", "1 2"}) {
    CAPTURE(text);
    CHECK_FALSE(parse_int(text).has_value());
  }
}

TEST_CASE("Sizes are read as people type them", "[local]") {
  CHECK(parse_bytes("4097") == std::size_t{4097});
  CHECK(parse_bytes("100 B") == std::size_t{100});
  CHECK(parse_bytes("4KB") == std::size_t{4096});
  CHECK(parse_bytes("64MiB") == 64 * mebibyte);
  CHECK(parse_bytes("64Mi") == 64 * mebibyte);
  CHECK(parse_bytes("1 GB") == 1024 * mebibyte);
  CHECK(parse_bytes("0.5g") == 512 * mebibyte);
  CHECK(parse_bytes("2T") == 2 * mebibyte * mebibyte);
  for (const char* text : {"", "MiB", ".", "-1k", "1,5g", "1.2.3", "4x", "4kk", "0x10", "1e30"}) {
    CAPTURE(text);
    CHECK_FALSE(parse_bytes(text).has_value());
  }
}

TEST_CASE("A size may have long units, grouped digits, quotes or a no-break space", "[local]") {
  for (const char* text : {"1 gigabyte", "1024 Mebibytes", "1 024 MB", "1_048_576k", "\"1GB\"",
                           "1\xc2\xa0GB", "1GB\r\n", "1.073741824e9"}) {
    CAPTURE(text);
    CHECK(parse_bytes(text) == 1024 * mebibyte);
  }
  CHECK(parse_bytes("0.1k") == std::size_t{102});
}

TEST_CASE("An ambiguous size is refused with its cause", "[local]") {
  const std::map<std::string, std::vector<const char*>> causes{
      {"a fraction but no unit", {"0.8", "1.0", "4096.5", "8.192", "1e-1"}},
      {"a fraction of a byte", {"1.5 B", "0.0001k"}},
      {"comma may mark", {"1,5GB", "1,024MB", "0,8"}},
      {"space splits", {"1 2GB", "1 0240", "1024 512", "1. 5G", "0 512k"}}};
  for (const auto& [cause, texts] : causes) {
    for (const char* text : texts) {
      CAPTURE(text);
      CHECK_FALSE(parse_bytes(text).has_value());
      CHECK(doubt_about_size(text).find(cause) != std::string_view::npos);
    }
  }
  CHECK_FALSE(parse_percent("1 2%").has_value());
  CHECK(doubt_about_size("plenty").empty());
}

TEST_CASE("Durations are read with or without a unit", "[local]") {
  CHECK(parse_seconds("30") == 30.0);
  CHECK(parse_seconds("1.5") == 1.5);
  CHECK(parse_seconds("30 S") == 30.0);
  CHECK(parse_seconds("500ms") == 0.5);
  CHECK(parse_seconds("2min") == 120.0);
  CHECK(parse_seconds("1h") == 3600.0);
  CHECK(parse_seconds("5 mins") == 300.0);
  CHECK(parse_seconds("1e2s") == 100.0);
  CHECK(parse_seconds("1 hr 1 minute 30s") == 3690.0);
  CHECK(parse_seconds("00:10:09") == 609.0);
  CHECK(parse_seconds("2-01:00:00") == 49 * 3600.0);
  for (const char* text : {"", "s", "-1", "nan", "inf", "1e999", "1e308h", "1m30", "3 weeks", "1 2",
                           "10:00", "1::0", "-0:10:00", "1:2:3:4"}) {
    CAPTURE(text);
    CHECK_FALSE(parse_seconds(text).has_value());
  }
}

TEST_CASE("Numbers are read alike in every locale", "[local]") {
  const DecimalCommaLocale locale;
  CHECK(parse_seconds("1.500") == 1.5);
  CHECK_FALSE(parse_seconds("1,5").has_value());
}

TEST_CASE("The nearest name survives a slip of the fingers", "[local]") {
  const std::vector<std::string_view> names{"ROUTES", "LOG", "TIMEOUT"};
  CHECK(nearest("ROUTE", names).compare("ROUTES") == 0);
  CHECK(nearest("lgo", names).compare("LOG") == 0);
  CHECK(nearest("TIME_OUT", names).compare("TIMEOUT") == 0);
}

}  // namespace
}  // namespace halolink
