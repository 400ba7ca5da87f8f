// Measures what set-up costs: an index map's time and memory, a plan's memory, one rank's geometry
// in a huge grid, and a buffer from a pool. Launch it on two ranks or more.
//
// Given a number, it only builds so many plans on a ring, for MPI to count the messages.

#include "core/numbers.hpp"
#include "halo/decomposition.hpp"
#include "halo/grid_pattern.hpp"
#include "halo/states.hpp"

#include <halolink/halolink.hpp>

#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <random>
#include <string>

namespace {

using namespace halolink;

constexpr int repeats = 3;
constexpr std::int64_t million = 1'000'000;

double on_worst_rank(double value) {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return value;
}

/// The most that this process has had resident so far.
double peak_megabytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<double>(usage.ru_maxrss) * 1024 / million;
}

template <class Work>
double median_seconds(Work work) {
  std::vector<double> times;
  for (int repeat = 0; repeat < repeats; ++repeat) {
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = MPI_Wtime();
    work();
    times.push_back(on_worst_rank(MPI_Wtime() - start));
  }
  std::sort(times.begin(), times.end());
  return times[repeats / 2];
}

/// Ids from all over the 64-bit range, and a tenth as many ghosts, drawn from the next rank's.
halo::GlobalIds scattered_ids(const Communicator& comm, std::int64_t count) {
  const auto id_of = [&](int rank, std::uint64_t entry) {
    return static_cast<std::int64_t>(scramble(entry * comm.size() + rank % comm.size()));
  };
  halo::GlobalIds ids{std::vector<std::int64_t>(count), std::vector<std::int64_t>(count / 10)};
  for (std::int64_t entry = 0; entry < count; ++entry) ids.owned[entry] = id_of(comm.rank(), entry);
  std::mt19937_64 random(comm.rank());
  for (std::int64_t& ghost : ids.ghosts) ghost = id_of(comm.rank() + 1, random() % count);
  return ids;
}

/// It must come first, and go from small to large, since the peak of memory never falls.
void measure_maps(const Communicator& comm) {
  const double at_rest = peak_megabytes();
  std::vector<double> seconds;
  std::vector<double> megabytes;
  for (const std::int64_t count : {million, 10 * million}) {
    const halo::GlobalIds ids = scattered_ids(comm, count);
    seconds.push_back(median_seconds([&] { IndexMap(comm, ids.owned, ids.ghosts); }));
    megabytes.push_back(on_worst_rank(peak_megabytes() - at_rest));
  }
  if (comm.rank() != 0) return;
  std::printf("IndexMap on %d ranks; the peak includes the caller's own ids\n", comm.size());
  std::printf("   1 million ids a rank %8.3f s %8.1f MB\n", seconds[0], megabytes[0]);
  std::printf("  10 million ids a rank %8.3f s %8.1f MB\n", seconds[1], megabytes[1]);
  std::printf("  ratio                 %8.1f   %8.1f\n", seconds[1] / seconds[0],
              megabytes[1] / megabytes[0]);
}

void measure_geometry(const Communicator& comm) {
  constexpr int ranks = million;
  const Grid small(comm, {64, 64, 64}, {true, true, true});
  // Only the regions' strides come from this field, and they do not affect the time.
  const Layout layout = small.layout<double>(2);
  const halo::Field field = detail::resolve(*detail::Access::state(layout));
  std::vector<int> nodes(ranks);
  for (int rank = 0; rank < ranks; ++rank) nodes[rank] = rank / 8;
  std::size_t peers = 0;
  const double routing = median_seconds([&] {
    std::vector<transport::PeerInfo> infos(ranks);
    for (int rank = 0; rank < ranks; ++rank) infos[rank] = {rank, rank / 8 * 8, rank % 8, 8, true};
    transport::Router(0, std::move(infos), {0, 1, 2, 3, 4, 5, 6, 7}, {}, Log())
        .choose_message_routes();
  });
  halo::Decomposition grid{3, {4096, 4096, 4096, 1}, {true, true, true}, {}};
  const double splitting = median_seconds([&] { grid.assign(halo::split(grid, nodes, {})); });
  const double planning =
      median_seconds([&] { peers = halo::grid_exchange(grid, ranks / 2, {field}).peers.size(); });
  if (comm.rank() != 0) return;
  std::printf("One rank's share of %d, with %zu peers, without the messages\n", ranks, peers);
  std::printf("  Communicator %6.1f ms\n  Grid         %6.1f ms\n  Halo         %6.1f ms\n",
              routing * 1e3, splitting * 1e3, planning * 1e3);
}

/// Each rank has a cube of boxes of 8^3 cells, with eight fields.
void measure_boxes(const Communicator& comm) {
  constexpr std::int64_t cells = 8;
  if (comm.rank() == 0) std::printf("A Grid and a Halo of 8 fields, by boxes a rank\n");
  for (const std::int64_t side : {5, 10, 20}) {
    std::vector<Box> boxes(side * side * side);
    for (std::int64_t index = 0; index < side * side * side; ++index) {
      const Point low{index % side * cells, index / side % side * cells,
                      (index / side / side + comm.rank() * side) * cells};
      boxes[index] = {low, {low[0] + cells, low[1] + cells, low[2] + cells}};
    }
    const double seconds = median_seconds([&] {
      const Grid grid =
          Grid::adopt_boxes(comm, {side * cells, side * cells, side * cells * comm.size()}, boxes,
                            {true, true, true});
      const Halo halo(grid, std::vector(8, grid.layout<double>(1)));
    });
    if (comm.rank() == 0) std::printf("  %5zu boxes %8.3f s\n", boxes.size(), seconds);
  }
}

void print_memory(const Communicator& comm, const char* name, const Halo& halo) {
  double ghost_bytes = 0;
  for (const HaloPeer& peer : halo.peers()) ghost_bytes += static_cast<double>(peer.receive_bytes);
  const MemoryUse use = halo.memory_use();
  const double device = on_worst_rank(static_cast<double>(use.device) / ghost_bytes);
  const double host = on_worst_rank(static_cast<double>(use.host) / ghost_bytes);
  if (comm.rank() == 0) std::printf("  %-28s %6.2f %6.2f\n", name, device, host);
}

void measure_plans(const Communicator& comm) {
  if (comm.rank() == 0) {
    std::printf("A plan's memory over its ghost bytes, for doubles%s\n  %-28s %6s %6s\n",
                comm.device() ? "" : " (there is no GPU)", "", "device", "host");
  }
  const Grid grid(comm, {256, 256, 256}, {true, true, true});
  print_memory(comm, "grid", Halo(grid, {grid.layout<double>(2)}));

  halo::GlobalIds ids = scattered_ids(comm, million);
  const IndexMap grouped(comm, ids.owned, ids.ghosts);
  print_memory(comm, "map, ghosts grouped by owner", Halo(grouped, {grouped.layout<double>()}));

  // One ghost of another owner breaks the run, so the receives need a list too.
  ids.ghosts[ids.ghosts.size() / 2] = ids.owned.front();
  const IndexMap mixed(comm, ids.owned, ids.ghosts);
  print_memory(comm, "map, ghosts in any order", Halo(mixed, {mixed.layout<double>()}));
}

/// Takes buffers of these sizes, a few at a time, and frees them again.
void print_pool_times(const Communicator& comm, const Pool& pool, const char* name,
                      const std::vector<std::size_t>& sizes) {
  using Clock = std::chrono::steady_clock;
  constexpr std::size_t live_at_once = 16;
  std::vector<Buffer<char>> live;
  live.reserve(live_at_once);
  std::chrono::duration<double, std::nano> allocating{};
  std::chrono::duration<double, std::nano> freeing{};
  for (int pass = 0; pass < 2; ++pass) {  // The first warms the pool.
    allocating = freeing = {};
    for (std::size_t next = 0; next < sizes.size();) {
      const Clock::time_point start = Clock::now();
      while (live.size() < live_at_once && next < sizes.size())
        live.emplace_back(pool, sizes[next++]);
      const Clock::time_point allocated = Clock::now();
      live.clear();
      freeing += Clock::now() - allocated;
      allocating += allocated - start;
    }
  }
  const double allocate = on_worst_rank(allocating.count() / static_cast<double>(sizes.size()));
  const double free = on_worst_rank(freeing.count() / static_cast<double>(sizes.size()));
  if (comm.rank() == 0) std::printf("  %-28s %8.0f %8.0f\n", name, allocate, free);
}

void measure_pool(const Communicator& comm) {
  if (comm.rank() == 0) {
    std::printf("A Buffer from a warm pool, mean nanoseconds%s\n  %-28s %8s %8s\n",
                comm.device() ? "" : " (there is no GPU)", "", "allocate", "free");
  }
  const Pool pool(comm, "256MiB");
  std::vector<std::size_t> sizes(100'000, mebibyte);
  print_pool_times(comm, pool, "1 MiB each", sizes);
  std::mt19937_64 random(comm.rank());
  for (std::size_t& size : sizes) size = 1 + random() % mebibyte;
  print_pool_times(comm, pool, "mixed sizes, up to 1 MiB", sizes);
}

}  // namespace

int main(int argc, char** argv) {
  const Environment env(argc, argv);
  const Communicator comm(MPI_COMM_WORLD);
  if (argc > 1) {
    const Grid ring(comm, {4 * comm.size()}, {true});
    for (int left = std::stoi(argv[1]); left > 0; --left) Halo(ring, {ring.layout<double>(1)});
    return 0;
  }
  measure_maps(comm);
  measure_geometry(comm);
  measure_boxes(comm);
  measure_plans(comm);
  measure_pool(comm);
}
