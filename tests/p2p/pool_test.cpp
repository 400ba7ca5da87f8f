// Pools, and the buffers that come from them.

#include "support/errors.hpp"
#include "support/hold.hpp"
#include "support/routes.hpp"

#include <halolink/buffer.hpp>
#include <halolink/memory_use.hpp>
#include <halolink/pool.hpp>

#include <optional>

namespace halolink::test {
namespace {

using Pooled = Buffer<std::byte>;

constexpr std::size_t no_bytes = 0;

const Communicator& any_communicator() { return communicator_for(unforced()); }

/// Collective. Sends from `pool` round the ring, behind a slow kernel, and counts the wrong bytes.
std::size_t errors_of_ring(const Communicator& comm, const Pool& pool, MemoryKind kind) {
  constexpr std::size_t bytes = mib + 3;
  const Block in(bytes, pattern_for(-1), kind);
  const Pooled padding(pool, 1'000 * (my_rank() + 1));
  Pooled out(pool, bytes);
  delay(nullptr, 2);
  backend().fill(out.data(), bytes, pattern_for(my_rank()), nullptr);
  Request receiving = comm.irecv(in.data(), bytes, previous_rank(), 0);
  comm.send(out.data(), bytes, next_rank(), 0);
  backend().fill(out.data(), bytes, pattern_for(-2), nullptr);
  receiving.wait();
  backend().synchronize(nullptr);
  return in.mismatches(pattern_for(previous_rank()));
}

}  // namespace

TEST_CASE("A pool takes its size as people type it", "[pool]") {
  const Communicator& comm = any_communicator();
  CHECK(Pool(comm, "3MB").size() == 3 * mib);
  CHECK(Pool(comm, " 512 KiB").size() == 512 * kib);
  CHECK(Pool(comm, my_rank() * kib).size() == my_rank() * kib);
  const std::size_t smaller = Pool(comm, "0.25%").size();
  CHECK(smaller > 0);
  CHECK(Pool(comm, "1 %").size() > smaller);
}

TEST_CASE("One rank's bad or impossible pool fails on every rank", "[pool]") {
  const Communicator& comm = any_communicator();
  const bool guilty = my_rank() == last_rank();
  for (const char* size : {"plenty", "101%", "1,5GB", "1 2GB"}) {
    CHECK_THAT(error_of([&] { Pool(comm, guilty ? size : "1MB"); }),
               mentions(blame(last_rank()), size, "30GB"));
  }
  CHECK_THAT(error_of([&] { Pool(comm, guilty ? "0.8" : "1MB"); }),
             mentions(blame(last_rank()), "'0.8'", "a fraction but no unit", "80%"));
  for (const std::int64_t bytes : {std::int64_t{-5}, std::int64_t{1} << 55}) {
    CHECK_THAT(error_of([&] { Pool(comm, guilty ? bytes : 1'000); }),
               mentions(blame(last_rank()), bytes));
  }
  CHECK(errors_of_ring(comm, Pool(comm, "2MB"), usual_memory()) == 0);
}

TEST_CASE("A full pool names the bytes asked for, in use and free", "[pool]") {
  const Pool pool(any_communicator(), 10 * kib);
  std::optional<Pooled> first(std::in_place, pool, 7'000);
  CHECK(first->on_device() == backend().has_device());
  CHECK(pool.in_use() == 7'168);
  CHECK_THAT(error_of([&] { Pooled(pool, 5'000); }),
             mentions("5000 bytes", "7168 are in use", "3072 are free"));
  first.reset();
  CHECK(pool.in_use() == 0);
  CHECK(Pooled(pool, pool.size()).size() == 10 * kib);
}

TEST_CASE("Pooled buffers do not overlap, and outlive their Pool", "[pool]") {
  std::vector<Pooled> buffers;
  {
    const Pool pool(any_communicator(), "1MB");
    for (const std::size_t bytes : {1, 255, 256, 257, 100'000}) buffers.emplace_back(pool, bytes);
  }
  for (Pooled& buffer : buffers) {
    backend().fill(buffer.data(), buffer.size(), pattern_for(buffer.size()), nullptr);
  }
  for (const Pooled& buffer : buffers) {
    const std::size_t bytes = buffer.size();
    CHECK(backend().mismatches(buffer.data(), bytes, pattern_for(bytes), nullptr) == 0);
  }
}

TEST_CASE("A busy stream has its own freed block back, and another does not", "[device][pool]") {
  const SharedStream busy = new_stream();
  const SharedStream other = new_stream();
  const Pool pool(any_communicator(), 2 * mib);
  Hold hold(busy.get());
  const std::byte* freed = Pooled(pool, mib, busy.get()).data();
  const Pooled for_other(pool, mib, other.get());
  const Pooled for_busy(pool, mib, busy.get());
  CHECK(for_other.data() != freed);
  CHECK(for_busy.data() == freed);
  CHECK(hold.holding());
  hold.release();
  backend().synchronize(busy.get());
}

TEST_CASE("Another stream gets a freed block only after its last use", "[device][pool]") {
  const SharedStream slow = new_stream();
  const SharedStream other = new_stream();
  const Pool pool(any_communicator(), mib);
  for (const bool changes_stream : {false, true}) {
    CAPTURE(changes_stream);
    {
      Pooled first(pool, mib, changes_stream ? other.get() : slow.get());
      if (changes_stream) first.set_stream(slow.get());
      delay(slow.get(), 30);
      backend().fill(first.data(), mib, pattern_for(1), slow.get());
    }
    Pooled second(pool, mib, other.get());
    backend().fill(second.data(), mib, pattern_for(2), other.get());
    backend().synchronize(slow.get());
    CHECK(backend().mismatches(second.data(), mib, pattern_for(2), other.get()) == 0);
  }
}

TEST_CASE("A pool is reserved once, and its buffers allocate nothing", "[pool]") {
  const Communicator& comm = any_communicator();
  const auto held = [] { return backend().has_device() ? memory_use().device : memory_use().host; };
  const auto allocations = [] {
    return job().simulation == nullptr ? 0 : simulation().memory().usage().allocations;
  };
  const Pool frees_earlier_pools(comm, no_bytes);
  const std::size_t without_pool = held();
  {
    const Pool pool(comm, 4 * mib);
    CHECK(held() == without_pool + 4 * mib);
    const std::size_t before = allocations();
    for (std::size_t round = 0; round < 300; ++round) Pooled(pool, (round % 7 + 1) * 100 * kib);
    CHECK(allocations() == before);
    CHECK(held() == without_pool + 4 * mib);
    CHECK(pool.in_use() == 0);
  }
  const Pool frees_that_pool(comm, no_bytes);
  CHECK(held() == without_pool);
}

TEST_CASE("Pooled arrays are sent on every route, to any kind of memory", "[pool]") {
  with_each(single_routes(), [](const Communicator& comm) {
    const Pool pool(comm, "4MB");
    for (const MemoryKind kind : backend().memory_kinds()) {
      INFO(name_of(kind));
      CHECK(errors_of_ring(comm, pool, kind) == 0);
    }
  });
}

TEST_CASE("A pooled send on ipc is one device copy", "[simulated][peers][pool]") {
  constexpr std::size_t bytes = 16 * mib;
  with_each({forced(Route::ipc)}, [](const Communicator& comm) {
    const Pool pool(comm, bytes);
    Pooled array(pool, bytes);
    if (my_rank() == 0) backend().fill(array.data(), bytes, pattern_for(1), nullptr);
    const auto operations = [] {
      return simulation().calls("copy") + simulation().calls("launch");
    };
    const std::size_t before = operations();
    if (my_rank() == 0) comm.send(array.data(), bytes, 1, 0);
    if (my_rank() == 1) comm.recv(array.data(), bytes, 0, 0);
    CHECK(sum_over_ranks(operations() - before) == 1);
    if (my_rank() == 1)
      CHECK(backend().mismatches(array.data(), bytes, pattern_for(1), nullptr) == 0);
  });
}

TEST_CASE("A rank that has dropped its pool still receives from a peer's", "[peers][pool]") {
  with_each(single_routes(), [](const Communicator& comm) {
    std::optional<Pool> pool(std::in_place, comm, mib);
    if (my_rank() == 1) pool.reset();
    const Pool frees_what_all_have_dropped(comm, no_bytes);
    if (my_rank() == 0) {
      Pooled out(*pool, mib);
      backend().fill(out.data(), mib, pattern_for(1), nullptr);
      comm.send(out.data(), mib, 1, 0);
    } else if (my_rank() == 1) {
      const Block in(mib, pattern_for(2));
      comm.recv(in.data(), mib, 0, 0);
      CHECK(in.mismatches(pattern_for(1)) == 0);
    }
  });
}

}  // namespace halolink::test
