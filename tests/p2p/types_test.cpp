// Which element types a receive takes for one another. Each rank sends to the next.

#include "support/block.hpp"
#include "support/errors.hpp"
#include "support/routes.hpp"

#include <array>
#include <complex>
#include <cstdint>

namespace halolink::test {
namespace {

struct Pair {
  float first;
  float second;
};

/// Sends 32 bytes as `Out` and receives them as `In`. Returns the error, or "" if they arrived.
template <class Out, class In>
std::string outcome() {
  const Block out(32, pattern_for(my_rank()), MemoryKind::pageable);
  const Block in(32, MemoryKind::pageable);
  const std::string error = error_of([&] {
    communicator_for(unforced())
        .sendrecv(out.data<Out>(), 32 / sizeof(Out), next_rank(), 0, in.data<In>(), 32 / sizeof(In),
                  previous_rank(), 0);
  });
  return in.mismatches(pattern_for(previous_rank())) == 0 ? "" : error;
}

template <class A, class B>
void check_interchangeable() {
  CHECK(outcome<A, B>().empty());
  CHECK(outcome<B, A>().empty());
}

}  // namespace

TEST_CASE("A message of another number type writes nothing, and its sender completes", "[types]") {
  constexpr Pattern untouched{42};
  const MemoryKind kind = GENERATE(usual_memory(), MemoryKind::pageable);
  const std::size_t count = GENERATE(100, 100'000);
  const Block out(count * sizeof(double), pattern_for(my_rank()), kind);
  Block in(out.size(), kind);
  with_each(single_routes(), [&](const Communicator& comm) {
    in.fill(untouched);
    Request send = comm.isend(out.data<double>(), count, next_rank(), 3);
    CHECK(comm.probe<float>(previous_rank(), 3).count == 2 * count);
    CHECK_THAT(error_of([&] { comm.recv(in.data<float>(), 2 * count, previous_rank(), 3); }),
               mentions("tag 3 holds double, but the array holds float"));
    CHECK(in.mismatches(untouched) == 0);
    CHECK_NOTHROW(send.wait());
    comm.sendrecv(out.data<double>(), count, next_rank(), 3, in.data<double>(), count,
                  previous_rank(), 3);
    CHECK(in.mismatches(pattern_for(previous_rank())) == 0);
  });
}

TEST_CASE("Numbers of one size differ by their kind", "[types]") {
  CHECK_THAT((outcome<std::int64_t, double>()), mentions("holds int64", "holds double"));
  CHECK_THAT((outcome<int, unsigned>()), mentions("holds int32", "holds uint32"));
  CHECK_THAT((outcome<double, std::complex<float>>()), mentions("double", "complex<float>"));
}

TEST_CASE("Bytes, characters and structs pass for any type, and complex for its parts", "[types]") {
  check_interchangeable<std::byte, double>();
  check_interchangeable<char, double>();
  check_interchangeable<signed char, double>();
  check_interchangeable<unsigned char, double>();
  check_interchangeable<wchar_t, double>();
  check_interchangeable<char16_t, double>();
  check_interchangeable<char32_t, double>();
  check_interchangeable<Pair, double>();
  check_interchangeable<std::array<float, 2>, int>();
  check_interchangeable<std::complex<double>, double>();
  check_interchangeable<std::int64_t, long long>();
}

TEST_CASE("An empty message has no type", "[types]") {
  const double out = 0;
  int in = 0;
  const Communicator& comm = communicator_for(unforced());
  CHECK(comm.sendrecv(&out, 0, next_rank(), 0, &in, 1, previous_rank(), 0).count == 0);
}

}  // namespace halolink::test
