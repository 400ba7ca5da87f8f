#include "plan/transfer.hpp"

#include <algorithm>
#include <iterator>

namespace halolink::plan {

void ScheduleSet::bind(std::byte* const* arrays) const {
  for (const auto& schedule : all_) schedule->bind(arrays);
}

void ScheduleSet::release_into(Schedules& schedules) {
  std::move(all_.begin(), all_.end(), std::back_inserter(schedules));
  all_.clear();
}

void ScheduleSet::post(const CallSequence& sequence, CallHeader header) {
  for (const auto& schedule : all_) open_.emplace_back(schedule)->post(sequence, header);
}

bool ScheduleSet::progress() {
  for (auto schedule = open_.begin(); schedule != open_.end();) {
    schedule = (*schedule)->progress() ? open_.erase(schedule) : schedule + 1;
  }
  return open_.empty();
}

bool ScheduleSet::has_posted_all() const {
  return std::all_of(open_.begin(), open_.end(),
                     [](const auto& schedule) { return schedule->has_posted_all(); });
}

void ScheduleSet::flush() {
  for (const auto& schedule : open_) schedule->flush();
}

void ScheduleSet::list_awaited(std::vector<PeerWait::Awaited>& peers) const {
  for (const auto& schedule : open_) schedule->list_awaited(peers);
}

std::size_t ScheduleSet::chunks_done() const {
  std::size_t chunks = 0;
  for (const auto& schedule : open_) chunks += schedule->chunks_done();
  return chunks;
}

Schedules ScheduleSet::stop() {
  for (const auto& schedule : open_) schedule->stop();
  return std::exchange(open_, {});
}

}  // namespace halolink::plan
