// The forms in which a plan takes its arrays. Each rank owns entry 0, and entry 1 is a ghost of the
// next rank's.

#include "support/errors.hpp"
#include "support/routes.hpp"

#include <halolink/halolink.hpp>

#include <array>
#include <type_traits>

namespace halolink::test {
namespace {

using Values = std::vector<double>;

const Communicator& world() { return communicator_for(unforced()); }

template <class T = double>
Halo ring(std::size_t fields) {
  const IndexMap map(world(), {my_rank()}, {next_rank()});
  return {map, std::vector<Layout>(fields, map.layout<T>())};
}

Values stale() { return {1.0 * my_rank(), -1}; }
Values filled() { return {1.0 * my_rank(), 1.0 * next_rank()}; }

template <class T>
struct Span {
  T* first;
  std::size_t length;

  T* data() const { return first; }
  std::size_t size() const { return length; }
};

static_assert(!std::is_convertible_v<const Values&, Array>, "an exchange writes to its arrays");
static_assert(!std::is_convertible_v<Values, Array>, "a temporary would not outlive `start`");

}  // namespace

TEST_CASE("A plan takes containers, pointers and lists of either", "[arrays]") {
  Halo halo = ring(2);
  std::vector<Values> fields(2, stale());
  Values& u = fields[0];
  Values& v = fields[1];
  const auto fills = [&](const Arrays& arrays) {
    u[1] = v[1] = -1;
    halo.exchange(arrays);
    return u == filled() && v == filled();
  };
  std::vector<double*> pointers{u.data(), v.data()};
  const std::vector<Array> arrays{u, v.data()};
  const std::vector<Span<double>> spans{{u.data(), 2}, {v.data(), 2}};
  CHECK(fills({u, v}));
  CHECK(fills({Span<double>{u.data(), 2}, v.data()}));
  CHECK(fills({Span<void>{u.data(), 16}, v}));
  CHECK(fills(fields));
  CHECK(fills(pointers));
  CHECK(fills({pointers}));
  CHECK(fills(std::vector<void*>{u.data(), v.data()}));
  CHECK(fills(arrays));
  CHECK(fills({arrays}));
  CHECK(fills({spans}));
}

TEST_CASE("A vector of std::array in braces is one array of structs", "[arrays]") {
  using Velocity = std::array<int, 3>;
  std::vector<Velocity> u{{my_rank(), 1, 2}, {}};
  ring<Velocity>(1).exchange({u});
  CHECK(u[1] == Velocity{next_rank(), 1, 2});
}

TEST_CASE("A plan takes Buffers and PinnedBuffers", "[arrays]") {
  std::vector<Buffer<double>> buffers;
  buffers.emplace_back(world(), 2).copy_from(stale().data());
  PinnedBuffer<double> pinned(world(), 2);
  pinned[0] = my_rank();
  Halo halo = ring(1);
  halo.exchange(buffers);
  halo.exchange({pinned});
  halo.accumulate({buffers[0]}, Op::sum);
  Values result(2);
  buffers[0].copy_to(result.data());
  CHECK(result == Values{2.0 * my_rank(), 1.0 * next_rank()});
  CHECK(pinned[1] == next_rank());
}

TEST_CASE("A container that is one element short is refused, and a longer one is not", "[arrays]") {
  Halo halo = ring(2);
  Values whole{1.0 * my_rank(), -1, 7};
  Values lacking(1);
  const Pool pool(world(), "1MiB");
  Buffer<double> pooled(pool, 1);
  const auto too_short = mentions("field 1 has 1 elements, but its layout has 2");
  CHECK_THAT(error_of([&] { halo.exchange({whole, lacking}); }), too_short);
  CHECK_THAT(error_of([&] { halo.start({whole, pooled}); }), too_short);
  CHECK_THAT(error_of([&] { halo.accumulate({whole, lacking}, Op::sum); }), too_short);
  CHECK_THAT(error_of([&] { halo.attach({whole, pooled}); }), too_short);
  CHECK_THAT(error_of([&] { halo.exchange({whole, Span<void>{pooled.data(), 15}}); }), too_short);
  halo.subset({0}).exchange({whole});
  CHECK(whole == Values{1.0 * my_rank(), 1.0 * next_rank(), 7});
}

}  // namespace halolink::test
