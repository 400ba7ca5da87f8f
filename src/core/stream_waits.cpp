#include "core/stream_waits.hpp"

#include "core/alarm.hpp"

#include <algorithm>

namespace halolink {

void StreamWaits::add_start(CallSequence& sequence) {
  // Looking reads lines that GPUs write, so it is done for many entries at a time.
  constexpr std::size_t batch = 256;
  if (entries_.size() >= batch) drop_finished();
  if (!entries_.empty()) entries_.push_back({&sequence, sequence.issued, 0, std::nullopt});
}

void StreamWaits::add_wait(CallSequence& sequence, std::uint32_t signature, std::uint32_t step) {
  entries_.push_back({&sequence, sequence.issued, signature, step});
  was_added_to_ = true;
}

void StreamWaits::forget(const CallSequence& sequence) {
  for (Entry& entry : entries_)
    if (entry.sequence == &sequence) entry.sequence = nullptr;
}

void StreamWaits::drop_finished() {
  const auto is_over = [](const Entry& entry) {
    return entry.sequence == nullptr || !entry.awaited_step ||
           entry.sequence->ranks_behind(*entry.awaited_step).empty();
  };
  const auto oldest = std::find_if_not(entries_.begin(), entries_.end(), is_over);
  if (oldest == entries_.begin()) return;
  entries_.erase(entries_.begin(), oldest);
  oldest_.reset();
}

bool StreamWaits::any() {
  drop_finished();
  return !entries_.empty();
}

bool StreamWaits::follows_a_wait(const CallSequence& sequence, std::uint64_t call) const {
  return std::any_of(entries_.begin(), entries_.end(), [&](const Entry& entry) {
    return !entry.awaited_step && entry.call == call && entry.sequence == &sequence;
  });
}

bool StreamWaits::examine() {
  if (!any()) return false;
  const Entry& entry = entries_.front();
  if (!oldest_) {
    oldest_.emplace(entry.sequence->shared_from_this(), entry.call, entry.signature, true);
    return false;
  }
  const std::optional<std::string> reason = oldest_->examine([&] {
    std::vector<PeerWait::Awaited> peers;
    for (const int rank : entry.sequence->ranks_behind(entry.awaited_step.value_or(0))) {
      peers.push_back({rank});
    }
    return peers;
  });
  if (reason) end_job_for_gpu(*reason);
  return true;
}

}  // namespace halolink
