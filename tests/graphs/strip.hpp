#pragma once

// A field that the GPU writes and checks by itself, so that every step of a graph is checked.

#include "graphs/kernels.hpp"
#include "support/block.hpp"
#include "support/catch.hpp"

#include <halolink/halo.hpp>

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace halolink::test {

constexpr int narrow = 100;
/// A row is over 512 KiB, from which size messages take another path.
constexpr int wide = 70'000;

/// Collective.
inline Grid strip_grid(const Communicator& comm, int width) {
  return Grid::adopt(comm, {0, my_rank() * Rows::height}, {width, Rows::height}, {true, true});
}

class Strip {
 public:
  /// Ranks give a field the same `id`.
  Strip(const Grid& grid, int id)
      : layout_(grid.layout<std::uint64_t>(1)),
        cells_(layout_.size() * sizeof(std::uint64_t)),
        tally_(Bytes(sizeof(Tally))),
        rows_{cells_.data<std::uint64_t>(),
              tally_.data<Tally>(),
              static_cast<int>(grid.extent(0)),
              my_rank(),
              rank_count(),
              pattern_for(id).seed} {}

  const Layout& layout() const { return layout_; }
  const Rows& rows() const { return rows_; }
  std::uint64_t* data() const { return rows_.cells; }

  /// Enqueues a whole step: new values, an exchange, and the count.
  void step(Halo& halo, Stream stream) const {
    begin_step(rows_, Holding::owned, stream);
    halo.exchange({data()}, stream);
    count_wrong_cells(rows_, Holding::exchanged, stream);
  }

  /// The same in two halves, with the owned cells overwritten in between.
  void split_step(Halo& halo, Stream stream) const {
    begin_step(rows_, Holding::owned, stream);
    halo.start({data()}, stream);
    overwrite_owned(rows_, stream);
    halo.finish();
    count_wrong_cells(rows_, Holding::overwritten, stream);
  }

  /// Waits for `stream`.
  Tally tally(Stream stream) const {
    backend().synchronize(stream);
    Tally tally{};
    std::memcpy(&tally, tally_.download().data(), sizeof(tally));
    return tally;
  }

  /// Waits for `stream`, and checks that so many steps have run and that each was right.
  void expect_steps(std::size_t steps, Stream stream) const {
    const Tally counted = tally(stream);
    CHECK(counted.step == steps);
    CHECK(counted.checks == steps);
    CHECK(counted.wrong_cells == 0);
  }

 private:
  Layout layout_;
  Block cells_;
  Block tally_;
  Rows rows_;
};

}  // namespace halolink::test
