// A minimum or maximum must not depend on which rank holds which value.

#include "support/catch.hpp"
#include "support/job.hpp"
#include "support/routes.hpp"

#include <halolink/halolink.hpp>

#include <cmath>
#include <limits>

namespace halolink::test {
namespace {

/// Rank 0 owns one entry, and each rank has two copies of it. All hold `usual`, except that the
/// `holder`th holds `odd`: the owner is number 0, and the copies follow by rank.
template <class Real>
Real folded(Halo& halo, Op op, Real usual, Real odd, int holder) {
  std::vector<Real> values(3, usual);
  if (holder == 0 && my_rank() == 0) values[0] = odd;
  if (holder > 0 && (holder - 1) / 2 == my_rank()) values[1 + (holder - 1) % 2] = odd;
  Buffer<Real> array(communicator_for(unforced()), values.size());
  array.copy_from(values.data());
  halo.accumulate({array}, op);
  array.copy_to(values.data());
  return values[0];
}

template <class Real>
void check_extremes() {
  const IndexMap map(communicator_for(unforced()), {my_rank()}, {0, 0});
  Halo halo(map, {map.layout<Real>()});
  const Real nan = std::numeric_limits<Real>::quiet_NaN();
  for (int holder = 0; holder <= 2 * rank_count(); ++holder) {
    CAPTURE(holder, sizeof(Real));
    const Real least = folded<Real>(halo, Op::min, 1, nan, holder);
    const Real most = folded<Real>(halo, Op::max, 1, nan, holder);
    const Real least_zero = folded<Real>(halo, Op::min, 0.0, -0.0, holder);
    const Real most_zero = folded<Real>(halo, Op::max, -0.0, 0.0, holder);
    if (my_rank() != 0) continue;
    CHECK(std::isnan(least));
    CHECK(std::isnan(most));
    CHECK(std::signbit(least_zero));
    CHECK_FALSE(std::signbit(most_zero));
  }
}

}  // namespace

TEST_CASE("In a minimum or maximum a NaN wins, and -0.0 is less than +0.0", "[extremes]") {
  check_extremes<float>();
  check_extremes<double>();
}

}  // namespace halolink::test
