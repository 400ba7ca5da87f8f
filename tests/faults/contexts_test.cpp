// The library works in the context that was current when its Communicator was built, and refuses
// the streams of any other.

#include "support/errors.hpp"
#include "support/field.hpp"
#include "support/routes.hpp"

#include <halolink/buffer.hpp>
#include <halolink/placement.hpp>

namespace halolink::test {

TEST_CASE("A stream of a context that was made later is refused by every call",
          "[device][context]") {
  const Communicator& comm = communicator_for(unforced());
  Domain domain = small_domain(comm);
  const Field field = domain.field<double>(1);
  Halo halo(domain.grid(), {field.layout()});
  Halo started(domain.grid(), {field.layout()});
  const Pool pool(comm, kib);
  Buffer<double> buffer(comm, 1);
  double value = 0;
  started.start({field.array()});
  {
    const std::shared_ptr<void> context = backend().make_context_current();
    const SharedStream own = new_stream();
    for (Stream stream : {Stream{}, own.get()}) {
      const auto check_refused = [](const char* caller, const std::function<void()>& call) {
        CHECK_THAT(error_of(call), mentions(caller, "another CUDA context"));
      };
      check_refused("exchange", [&] { halo.exchange({field.array()}, stream); });
      check_refused("start", [&] { halo.start({field.array()}, stream); });
      check_refused("accumulate", [&] { halo.accumulate({field.array()}, Op::sum, stream); });
      check_refused("finish", [&] { started.finish(stream); });
      check_refused("send", [&] { comm.send(&value, 1, my_rank(), 0, stream); });
      check_refused("recv", [&] { comm.recv(&value, 1, my_rank(), 0, stream); });
      check_refused("Buffer", [&] { Buffer<double>(pool, 1, stream); });
      check_refused("Buffer", [&] { buffer.copy_to(&value, stream); });
    }
  }
  started.finish();
  backend().synchronize(nullptr);
  CHECK(field.errors(0) == 0);
}

TEST_CASE("A Communicator works in the application's own context", "[device][context]") {
  const Communicator& lasting = communicator_for(unforced());
  const std::shared_ptr<void> context = backend().make_context_current();
  select_device(MPI_COMM_WORLD, options_for());
  // CUDA may refuse IPC to a process's second context, and the next route then serves.
  for (const std::vector<Route>& routes : {std::vector<Route>{}, {Route::staged}}) {
    Options options = options_for(routes);
    options.log = LogLevel::off;
    const Communicator comm(MPI_COMM_WORLD, options);
    const SharedStream own = new_stream();
    for (Stream stream : {Stream{}, own.get()}) {
      Buffer<std::byte> out(comm, mib);
      Buffer<std::byte> in(comm, mib);
      delay(stream, 20);
      backend().fill(out.data(), mib, pattern_for(my_rank()), stream);
      comm.sendrecv(out.data(), mib, next_rank(), 0, in.data(), mib, previous_rank(), 0, stream);
      Bytes seen(mib);
      in.copy_to(seen.data(), stream);
      CHECK(mismatches_on_host(seen.data(), mib, pattern_for(previous_rank())) == 0);
    }
    const Grid grid(comm, {8 * rank_count()}, {true});
    CHECK_NOTHROW(Halo(grid, {grid.layout<double>(1)}).self_check());
  }
  const Pool frees_what_the_context_holds(lasting, 0);
}

}  // namespace halolink::test
