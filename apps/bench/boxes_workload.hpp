#pragma once

#include "bench/cases.hpp"
#include "bench/subdomain.hpp"
#include "bench/tally.hpp"
#include "bench/workload.hpp"

namespace bench {

/// The ghosts of a rank's many boxes, each of which has an array of its own. It has no baseline:
/// it is compared with the same cells in one box.
class BoxesWorkload final : public Workload {
 public:
  /// `boxes` is the number along each axis of the subdomain.
  BoxesWorkload(const app::Executor& executor, const Subdomain& subdomain, int boxes);

  void renew() override;
  std::uint64_t count_wrong() override;

  std::size_t ghost_bytes() const override;
  std::vector<halolink::Array> arrays() const override;
  halolink::Halo plan(const halolink::Communicator& comm) const override;

 private:
  double* data(std::size_t box) const { return data_.get() + box * stride_; }

  app::Executor executor_;
  app::Box whole_;
  std::vector<app::Box> boxes_;
  std::size_t stride_;  ///< Elements from one box's array to the next.
  app::Allocation<double> data_;
  std::size_t edition_ = 0;
  Tally wrong_;
};

}  // namespace bench
