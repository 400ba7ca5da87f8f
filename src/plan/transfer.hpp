#pragma once

#include "core/non_copyable.hpp"
#include "plan/links.hpp"

#include <cstddef>
#include <utility>
#include <vector>

namespace halolink::plan {

/// What the host does for one call, once its messages are packed. It can be run many times. See
/// `transport::Schedule` for the calls of the same names.
class Transfer : NonCopyable {
 public:
  virtual ~Transfer() = default;

  virtual void post(const CallSequence& sequence, CallHeader header) = 0;
  virtual bool progress() = 0;
  virtual bool has_posted_all() const = 0;
  virtual void flush() {}
  virtual void list_awaited(std::vector<PeerWait::Awaited>& peers) const = 0;
  virtual std::size_t chunks_done() const = 0;
  /// Stops for good. Returns the schedules that are not done.
  virtual Schedules stop() = 0;
};

/// Schedules that run side by side.
class ScheduleSet final : public Transfer {
 public:
  explicit ScheduleSet(Schedules schedules) : all_(std::move(schedules)) {}

  bool empty() const { return all_.empty(); }
  /// See `transport::Schedule::bind`.
  void bind(std::byte* const* arrays) const;
  /// Gives them all up, for a caller that decides where they are destroyed.
  void release_into(Schedules& schedules);

  void post(const CallSequence& sequence, CallHeader header) override;
  bool progress() override;
  bool has_posted_all() const override;
  void flush() override;
  void list_awaited(std::vector<PeerWait::Awaited>& peers) const override;
  std::size_t chunks_done() const override;
  Schedules stop() override;

 private:
  Schedules all_;
  Schedules open_;
};

}  // namespace halolink::plan
