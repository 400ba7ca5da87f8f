// Between ranks a doorbell is out of ThreadSanitizer's sight, so here two threads play the ranks.

#include "device/doorbell.hpp"
#include "support/catch.hpp"
#include "threads/on_threads.hpp"

#include <algorithm>
#include <array>
#include <cstdint>

namespace halolink::test {
namespace {

struct End {
  std::uint64_t word = 0;
  std::array<std::array<std::uint64_t, 16>, 2> inboxes{};
};

/// Nothing but the doorbells may order the two threads.
std::size_t stale_steps(End& mine, End& theirs, bool sends, bool receives) {
  const device::Doorbell doorbell{&mine.word, &theirs.word};
  std::size_t stale = 0;
  // The steps wrap on the way.
  for (std::uint32_t step = UINT32_MAX - 50; step != 50; ++step) {
    if (sends) {
      for (std::uint64_t& value : theirs.inboxes[step % 2]) value = step;
    }
    device::ring(doorbell, step);
    while (!device::has_rung(doorbell, step)) std::this_thread::yield();
    const auto& inbox = mine.inboxes[step % 2];
    const auto is_stale = [&](std::uint64_t value) { return value != step; };
    if (receives && std::any_of(inbox.begin(), inbox.end(), is_stale)) ++stale;
  }
  return stale;
}

}  // namespace

TEST_CASE("A doorbell guards the payload between two threads", "[threads]") {
  const bool both_ways = GENERATE(true, false);
  End first;
  End second;
  auto peer = on_new_thread([&] { return stale_steps(second, first, true, both_ways); });
  CHECK(stale_steps(first, second, both_ways, true) == 0);
  CHECK(peer.get() == 0);
}

}  // namespace halolink::test
