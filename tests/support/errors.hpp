#pragma once

// For checking what the library says when it refuses something:
//
//   CHECK_THAT(error_of([&] { comm.send(data, 1, -7, 0); }), mentions("-7"));

#include "core/error.hpp"
#include "support/catch.hpp"
#include "support/job.hpp"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

namespace halolink::test {

/// The text of the `Error` that `call` throws.
template <class Call>
std::string error_of(Call&& call) {
  try {
    std::forward<Call>(call)();
  } catch (const Error& error) {
    return error.what();
  }
  return "(nothing was thrown)";
}

/// Matches an error that begins with this rank, and has each of the parts after that.
template <class... Parts>
auto mentions(const Parts&... parts) {
  const std::string prefix = concat("halolink [rank ", my_rank(), "]: ");
  const std::vector<std::string> wanted = {concat(parts)...};
  return Catch::Matchers::Predicate<std::string>(
      [prefix, wanted](const std::string& text) {
        return text.rfind(prefix, 0) == 0 &&
               std::all_of(wanted.begin(), wanted.end(), [&](const std::string& part) {
                 return text.find(part, prefix.size()) != std::string::npos;
               });
      },
      concat("begins with '", prefix, "' and has", concat(" '", parts, "'")...));
}

/// How another rank's error must refer to `culprit`. The culprit's own has it in its prefix.
inline std::string blame(int culprit) {
  return my_rank() == culprit ? "" : concat("ank ", culprit);  // "Rank" or "rank".
}

}  // namespace halolink::test
