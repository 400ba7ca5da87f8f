#include "core/stream_waits.hpp"

#include "core/alarm.hpp"

#include <algorithm>

namespace halolink {
namespace {

std::vector<int> ranks_behind(const std::shared_ptr<CallSequence>& sequence,
                              std::optional<std::uint32_t> step) {
  const bool is_wait = sequence != nullptr && sequence->ranks_behind && step;
  return is_wait ? sequence->ranks_behind(*step) : std::vector<int>();
}

}  // namespace

StreamWaits& StreamWaits::instance() {
  static auto* const waits = new StreamWaits;  // Never destroyed, as the progress engine.
  return *waits;
}

void StreamWaits::add_start(const std::shared_ptr<CallSequence>& sequence) {
  // Looking reads lines that GPUs write, so it is done for many entries at a time.
  constexpr std::size_t batch = 256;
  if (entries_.size() >= batch) drop_finished();
  if (!entries_.empty()) entries_.push_back({sequence, sequence->issued, 0, std::nullopt});
}

void StreamWaits::add_wait(const std::shared_ptr<CallSequence>& sequence, std::uint32_t signature,
                           std::uint32_t step) {
  entries_.push_back({sequence, sequence->issued, signature, step});
  was_added_to_ = true;
}

void StreamWaits::drop_finished() {
  while (!entries_.empty() &&
         ranks_behind(entries_.front().sequence.lock(), entries_.front().awaited_step).empty()) {
    entries_.pop_front();
    oldest_.reset();
  }
}

bool StreamWaits::any() {
  drop_finished();
  return !entries_.empty();
}

bool StreamWaits::follows_a_wait(const CallSequence& sequence, std::uint64_t call) const {
  return std::any_of(entries_.begin(), entries_.end(), [&](const Entry& entry) {
    return !entry.awaited_step && entry.call == call && entry.sequence.lock().get() == &sequence;
  });
}

bool StreamWaits::examine() {
  if (!any()) return false;
  const Entry& entry = entries_.front();
  const std::shared_ptr<CallSequence> sequence = entry.sequence.lock();
  if (!oldest_) {
    oldest_.emplace(sequence, entry.call, entry.signature, true);
    return false;
  }
  const std::optional<std::string> reason = oldest_->examine([&] {
    std::vector<PeerWait::Awaited> peers;
    for (const int rank : ranks_behind(sequence, entry.awaited_step)) peers.push_back({rank});
    return peers;
  });
  if (reason) end_job(*reason + " A GPU is waiting, so the job ends.", false);
  return true;
}

}  // namespace halolink
