// An array that is too short is refused wherever its size can be known, and only there.

#include "device/resources.hpp"
#include "support/errors.hpp"
#include "support/field.hpp"
#include "support/routes.hpp"

#include <halolink/buffer.hpp>

#include <cstdlib>

namespace halolink::test {
namespace {

const Communicator& comm() { return communicator_for(unforced()); }

/// `make(count)` gives an owner of that many doubles, with `data()`.
template <class Make>
void check_extent_is_known(Make make) {
  const Grid grid = Grid::adopt(comm(), {0, 4 * my_rank()}, {100, 4}, {true, true});
  const Layout layout = grid.layout<double>(1);
  Halo halo(grid, {layout});
  auto too_short = make(layout.size() - 1);
  auto enough = make(layout.size());
  auto* const data = reinterpret_cast<double*>(too_short.data());
  const auto names_both = mentions(8 * layout.size(), "ends after", 8 * layout.size() - 8);
  CHECK_THAT(error_of([&] { halo.exchange({data}); }), names_both);
  CHECK_THAT(error_of([&] { comm().send(data, layout.size(), my_rank(), 0); }), names_both);
  CHECK_THAT(error_of([&] { comm().recv(data + 1, layout.size() - 1, my_rank(), 0); }),
             mentions("ends after", 8 * layout.size() - 16));
  CHECK_THAT(error_of([&] { Buffer<double>(comm(), layout.size()).copy_to(data); }), names_both);
  CHECK_NOTHROW(halo.exchange({static_cast<void*>(enough.data())}));
  backend().synchronize(nullptr);
}

}  // namespace

TEST_CASE("The library knows where its own buffers end", "[faults][extents]") {
  const Pool pool(comm(), mib);
  check_extent_is_known([&](std::size_t count) { return Buffer<double>(pool, count); });
  check_extent_is_known([](std::size_t count) { return Buffer<double>(comm(), count); });
  check_extent_is_known([](std::size_t count) { return PinnedBuffer<double>(comm(), count); });
}

TEST_CASE("The driver says where stream-ordered and pinned allocations end",
          "[faults][extents][device]") {
  for (const MemoryKind kind : {MemoryKind::stream_ordered, MemoryKind::pinned}) {
    INFO(name_of(kind));
    check_extent_is_known([&](std::size_t count) { return Block(8 * count, kind); });
  }
}

TEST_CASE("A host array of which only a part is page-locked works", "[faults][extents][device]") {
  constexpr std::size_t bytes = 256 * kib;
  const std::shared_ptr<std::byte> array(
      static_cast<std::byte*>(std::aligned_alloc(64 * kib, bytes)), &std::free);
  const auto gpu = device::driver().open(*comm().device());
  const auto first = device::pin(gpu, array, 64 * kib);
  const auto second = device::pin(gpu, {array, array.get() + 64 * kib}, 64 * kib);
  const Block out(bytes, pattern_for(my_rank()));
  with_each(single_routes(), [&](const Communicator& routed) {
    for (const auto& [to, from] :
         {std::pair(my_rank(), my_rank()), {next_rank(), previous_rank()}}) {
      fill_on_host(array.get(), bytes, pattern_for(-1));
      routed.sendrecv(out.data(), bytes, to, 0, array.get(), bytes, from, 0);
      CHECK(mismatches_on_host(array.get(), bytes, pattern_for(from)) == 0);
      const Block in(bytes, pattern_for(-1));
      routed.sendrecv(array.get(), bytes, from, 0, in.data(), bytes, to, 0);
      CHECK(in.mismatches(pattern_for(my_rank())) == 0);
    }
  });
  Buffer<std::byte> buffer(comm(), bytes);
  fill_on_host(array.get(), bytes, pattern_for(3));
  buffer.copy_from(array.get());
  fill_on_host(array.get(), bytes, pattern_for(4));
  buffer.copy_to(array.get());
  CHECK(mismatches_on_host(array.get(), bytes, pattern_for(3)) == 0);
}

}  // namespace halolink::test
