#pragma once

#include "bench/measure.hpp"
#include "bench/tally.hpp"
#include "common/box.hpp"
#include "common/executor.hpp"

#include <vector>

namespace bench {

/// A cube of doubles in two splits, over a grid of ranks that `MPI_Dims_create` lays out. The
/// source is whole along x, which is its fastest axis. The target is so along y.
class Pencils final : public Payload {
 public:
  Pencils(const app::Executor& executor, int side, int rank, int rank_count);

  void renew() override;
  std::uint64_t count_wrong() override;

  app::Box source_box(int rank) const { return box_of(rank, 1); }
  app::Box target_box(int rank) const { return box_of(rank, 0); }
  double* source() const { return source_.get(); }
  double* target() const { return target_.get(); }

  // The baseline's kernels. A buffer holds `part` densely, with x fastest.

  void pack(const app::Box& part, double* buffer) const;
  /// On a GPU it transposes tiles in shared memory, so that it reads and writes whole rows.
  void unpack(const app::Box& part, const double* buffer) const;

 private:
  /// Split along `axis`, and along z.
  app::Box box_of(int rank, int axis) const;

  app::Executor executor_;
  app::Box whole_;
  int rank_;
  std::array<int, 2> ranks_;
  app::Allocation<double> source_;
  app::Allocation<double> target_;
  std::size_t edition_ = 0;
  Tally wrong_;
};

}  // namespace bench
