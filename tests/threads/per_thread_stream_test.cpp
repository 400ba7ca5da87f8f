// `cudaStreamPerThread` names another stream on each thread, so a kept handle is no kept stream.

#include "support/field.hpp"
#include "support/routes.hpp"
#include "threads/on_threads.hpp"

#include <halolink/buffer.hpp>

#include <optional>

namespace halolink::test {

TEST_CASE("A pooled buffer that another thread drops still follows its own thread's stream",
          "[threads][device]") {
  const SharedStream per_thread = backend().make_stream(StreamKind::per_thread);
  Stream stream = per_thread.get();
  const Pool pool(communicator_for(unforced()), mib);
  std::optional<Buffer<std::byte>> first(std::in_place, pool, mib, stream);
  delay(stream, 50);
  backend().fill(first->data(), mib, pattern_for(1), stream);

  Buffer<std::byte> second = on_new_thread([&] {
                               first.reset();
                               Buffer<std::byte> next(pool, mib, stream);
                               backend().fill(next.data(), mib, pattern_for(2), stream);
                               backend().synchronize(stream);
                               return next;
                             }).get();
  CHECK(backend().mismatches(second.data(), mib, pattern_for(2), stream) == 0);
}

TEST_CASE("finish on another thread still precedes later work on start's stream",
          "[threads][device]") {
  const SharedStream per_thread = backend().make_stream(StreamKind::per_thread);
  Stream stream = per_thread.get();
  with_each({forced(Route::ipc), forced(Route::shared)}, [&](const Communicator& comm) {
    Domain domain = small_domain(comm);
    const Field field = domain.field<double>(1);
    Block seen = field.image(5);
    Halo halo(domain.grid(), {field.layout()});
    if (my_rank() == last_rank()) delay(stream, 30);
    halo.start({field.array()}, stream);
    on_new_thread([&] { halo.finish(); }).get();
    field.snapshot(seen, stream);
    backend().synchronize(stream);
    CHECK(field.errors_in(seen, 0) == 0);
  });
}

}  // namespace halolink::test
