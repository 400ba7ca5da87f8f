// What runs short gives way to the next route, with one warning.

#include "core/numbers.hpp"
#include "memory/shared_object.hpp"
#include "support/errors.hpp"
#include "support/field.hpp"
#include "support/routes.hpp"
#include "support/warnings.hpp"

#include <fcntl.h>
#include <sys/resource.h>

#include <atomic>
#include <cerrno>
#include <filesystem>

namespace {

std::atomic<bool> shm_is_full{false};

}  // namespace

// Stands between the library and the C library.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved.
extern "C" int posix_fallocate(int file, off_t offset, off_t bytes) {
  if (shm_is_full) return ENOSPC;
  return fallocate(file, 0, offset, bytes) == 0 ? 0 : errno;
}

namespace halolink::test {
namespace {

/// Fills /dev/shm, as the last rank sees it.
std::shared_ptr<void> fill_shm() {
  shm_is_full = my_rank() == last_rank();
  return {nullptr, [](void* /*unused*/) { shm_is_full = false; }};
}

/// Lowers the last rank's limit on the size of a file, as `ulimit -f` does.
std::shared_ptr<void> limit_file_size(rlim_t bytes) {
  rlimit before{};
  REQUIRE(getrlimit(RLIMIT_FSIZE, &before) == 0);
  const rlimit lowered{bytes, before.rlim_max};
  if (my_rank() == last_rank()) REQUIRE(setrlimit(RLIMIT_FSIZE, &lowered) == 0);
  return {nullptr, [before](void* /*unused*/) { setrlimit(RLIMIT_FSIZE, &before); }};
}

simulated::Hardware refusing(const char* call) {
  simulated::Hardware hardware = simulation().hardware();
  hardware.fault = simulated::Fault{call, 0, true};
  return hardware;
}

/// With faces of `kibibytes`.
Domain ring(const Communicator& comm, std::int64_t kibibytes = 1) {
  const std::vector<bool> periodic = {false, true};
  return {Grid::adopt(comm, {0, my_rank()}, {128 * kibibytes, 1}, periodic), periodic};
}

/// Exchanges, and returns the route between the first rank and the last, or `self` on the others.
Route route_of_working_plan(Domain domain) {
  std::vector<Field> fields{domain.field<double>(1)};
  Halo halo(domain.grid(), layouts_of(fields));
  for (const int step : {1, 2}) CHECK(errors_of_exchange(halo, fields, step) == 0);
  return my_rank() == 0 ? halo.peers().back().route : Route::self;
}

void check_message_arrives(const Communicator& comm) {
  const Block out(300 * kib, pattern_for(my_rank()));
  const Block in(out.size());
  comm.sendrecv(out.data(), out.size(), next_rank(), 0, in.data(), in.size(), previous_rank(), 0);
  CHECK(in.mismatches(pattern_for(previous_rank())) == 0);
}

Route on_first_rank(Route route) { return my_rank() == 0 ? route : Route::self; }

}  // namespace

TEST_CASE("With /dev/shm full, staged takes over from shared", "[faults][peers]") {
  const Warnings warnings;
  const std::shared_ptr<void> full = fill_shm();
  const Communicator comm(MPI_COMM_WORLD, options_for({Route::shared, Route::staged}));
  check_message_arrives(comm);
  CHECK(route_of_working_plan(ring(comm)) == on_first_rank(Route::staged));
  CHECK(warnings.count("warning") == (my_rank() == last_rank() ? 0 : 1));
  CHECK(warnings.count("--shm-size") == warnings.count("warning"));
}

TEST_CASE("Under a file-size limit, staged takes over from shared", "[faults][peers]") {
  Options options = options_for({Route::shared, Route::staged});
  options.memory = Memory::host;  // The simulated device keeps its memory in files too.
  const Warnings warnings;
  const std::shared_ptr<void> limit = limit_file_size(64 * kib);
  const Grid grid = ring(Communicator(MPI_COMM_WORLD, options), 600).grid();
  const Layout layout = grid.layout<int>(1);
  Halo halo(grid, {layout});
  std::vector<int> rows(layout.size(), my_rank());
  halo.exchange({rows});
  CHECK(rows[1] == previous_rank());
  if (my_rank() == 0) CHECK(halo.peers().back().route == Route::staged);
  CHECK(warnings.count("ulimit -f") == (my_rank() == last_rank() ? 0 : 1));
}

TEST_CASE("A plan that outgrows /dev/shm falls back by itself", "[faults][peers]") {
  const Communicator comm(MPI_COMM_WORLD, options_for({Route::shared, Route::staged}));
  const Warnings warnings;
  {
    const std::shared_ptr<void> full = fill_shm();
    CHECK(route_of_working_plan(ring(comm, 600)) == on_first_rank(Route::staged));
  }
  CHECK(route_of_working_plan(ring(comm)) == on_first_rank(Route::shared));
  CHECK(warnings.count("warning") == (my_rank() == last_rank() ? 0 : 1));
}

TEST_CASE("Without heartbeats no stream waits on ipc, since nobody could watch it",
          "[ipc][faults][simulated][peers]") {
  const std::shared_ptr<void> full = fill_shm();
  const Communicator comm(MPI_COMM_WORLD, options_for({Route::ipc}));
  const std::size_t before = simulation().peer_waits();
  CHECK(route_of_working_plan(ring(comm)) == on_first_rank(Route::ipc));
  if (my_rank() == 0 || my_rank() == last_rank()) CHECK(simulation().peer_waits() == before);
}

TEST_CASE("With every page lock refused, messages and plans still work",
          "[ipc][faults][simulated][peers]") {
  const Route first = GENERATE(Route::ipc, Route::shared);
  const simulated::ScopedHardware faulty(simulation(), refusing("pin"));
  const Warnings warnings;
  const Communicator comm(MPI_COMM_WORLD, options_for({first, Route::staged}));
  check_message_arrives(comm);
  for (const std::int64_t kibibytes : {1, 600}) {
    CHECK(route_of_working_plan(ring(comm, kibibytes)) ==
          on_first_rank(first == Route::ipc ? Route::ipc : Route::staged));
  }
  CHECK(warnings.count("cannot be page-locked") == 1);

  Domain domain = ring(comm);
  std::vector<Field> fields{domain.field<double>(1)};
  const Field on_host = domain.field<double>(1, {MemoryKind::pageable});
  Halo halo(domain.grid(), layouts_of(fields));
  CHECK_THAT(error_of([&] { halo.exchange({on_host.array()}); }), mentions("page-locked"));
  CHECK(errors_of_exchange(halo, fields, 1) == 0);
}

TEST_CASE("A plan whose arena cannot be opened takes the next route",
          "[ipc][faults][simulated][peers]") {
  Options options = options_for({Route::ipc, Route::shared});
  options.staging = 2 * mib;
  const Communicator comm(MPI_COMM_WORLD, options);
  const simulated::ScopedHardware faulty(simulation(), refusing("open_memory"));
  const Warnings warnings;
  for (int plan = 0; plan < 2; ++plan) {
    // A small plan would fit the arena that the communicator has opened for its reduction.
    CHECK(route_of_working_plan(ring(comm, 512)) == on_first_rank(Route::shared));
  }
  CHECK(warnings.count("warning") == (my_rank() == 0 ? 1 : 0));
}

TEST_CASE("Shared memory is its owner's alone, and has a name only if it must", "[faults][local]") {
  const bool named = GENERATE(false, true);
  const std::uint64_t token = random_token();
  const std::filesystem::path path = concat("/dev/shm/halolink-", std::hex, token);
  std::optional<memory::SharedObject> object(std::in_place, token, 4096, named);
  CHECK(std::filesystem::exists(path) == named);
  using std::filesystem::perms;
  const std::filesystem::path open_file =
      named ? path.string() : concat("/proc/self/fd/", object->locator().descriptor);
  CHECK(std::filesystem::status(open_file).permissions() ==
        (perms::owner_read | perms::owner_write));

  const memory::Span one = memory::map_shared(nullptr, object->locator(), 4096);
  const memory::Span other = memory::map_shared(nullptr, object->locator(), 4096);
  object.reset();
  CHECK_FALSE(std::filesystem::exists(path));
  one.data[100] = std::byte{7};
  CHECK(other.data[100] == std::byte{7});
}

}  // namespace halolink::test
