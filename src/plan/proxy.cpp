#include "plan/proxy.hpp"

#include "core/alarm.hpp"
#include "plan/call_tracker.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace halolink::plan {
namespace {

/// The kernel's word and the host's each have a cache line.
constexpr std::size_t proxy_word_distance = 128;

std::uint64_t* proxy_word(std::byte* words, std::size_t index) {
  return reinterpret_cast<std::uint64_t*>(words + index * proxy_word_distance);
}

}  // namespace

std::string Proxy::obstacle(const Links& links) {
  bool is_pinned = links.heartbeat().mapped != nullptr;
  for (const Link& link : links.all()) {
    if (!link.capabilities.host_driven) continue;
    if (!link.capabilities.proxied) {
      return concat("the route to rank ", link.peer, " is ", to_string(link.route),
                    ", on which the caller drives each message");
    }
    is_pinned =
        is_pinned && link.outbox.even.mapped != nullptr && link.inbox.even.mapped != nullptr;
  }
  if (const std::string reason = ProxyThread::instance().obstacle(); !reason.empty()) {
    return "a thread must call MPI for the graph, but " + reason;
  }
  return is_pinned ? "" : "its messages must pass through page-locked memory, and there is none";
}

Proxy::Proxy(CommContext& context, std::shared_ptr<CallSequence> sequence,
             std::function<bool()> is_idle)
    : sequence_(std::move(sequence)),
      is_idle_(std::move(is_idle)),
      words_(take_pinned(context, 2 * proxy_word_distance)),
      doorbell_{proxy_word(words_.data, 0), proxy_word(words_.data, 1)},
      has_timeout_(context.settings().timeout.has_value()),
      watchdog_(context.watchdog()),
      watch_(watchdog_->watch([this] { return describe_wait(); })) {
  std::memset(words_.data, 0, words_.bytes);
  const ProgressLock lock;
  sequence_->run = sequence_->issued;
  sequence_->has_proxy = true;
  ProxyThread::instance().add(*this);
  Progress::instance().listen(*this);
}

Proxy::~Proxy() {
  watch_.reset();
  const ProgressLock lock;
  stop();
}

device::ProxyCall Proxy::call_for(const std::shared_ptr<Transfer>& transfer,
                                  std::uint32_t signature) {
  const device::Doorbell doorbell{proxy_word(words_.mapped, 1), proxy_word(words_.mapped, 0)};
  const ProxyThread::Lock lock = ProxyThread::instance().lock();
  for (auto entry = jobs_.begin(); entry != jobs_.end();) {
    const Job& job = entry->second;
    if (job.transfer.lock() == transfer && job.signature == signature) {
      return {doorbell, entry->first};
    }
    entry = job.transfer.expired() ? jobs_.erase(entry) : std::next(entry);
  }
  jobs_.emplace(++jobs_made_, Job{transfer, signature});
  return {doorbell, jobs_made_};
}

std::optional<Schedules> Proxy::stop() {
  ProxyThread::instance().remove(*this);
  Progress::instance().remove(*this);
  const ProxyThread::Lock lock = ProxyThread::instance().lock();
  if (running_ == nullptr) return std::nullopt;
  return std::exchange(running_, nullptr)->stop();
}

void Proxy::shut_down() noexcept {
  __atomic_store_n(device::half_for(doorbell_.theirs, device::proxy_request), 1, __ATOMIC_RELEASE);
}

bool Proxy::begin_job() {
  const std::uint32_t number = device::heard(doorbell_, device::proxy_request);
  if (number == 0) return false;
  const Job& job = jobs_.at(number);
  running_ = job.transfer.lock().get();
  signature_ = job.signature;
  began_ = Clock::now();
  ++sequence_->run;
  CallHeader header = sequence_->header_for(signature_);
  header.is_from_proxy = 1;
  running_->post(*sequence_, header);
  return true;
}

ProxyThread::Activity Proxy::serve() noexcept {
  using Activity = ProxyThread::Activity;
  try {
    const bool was_running = running_ != nullptr;
    if (!was_running && !begin_job()) return Activity::idle;
    if (running_->progress()) {
      running_ = nullptr;
      began_ = Clock::time_point::max();
      device::ring(doorbell_, device::proxy_answer);
      return Activity::moving;
    }
    const std::size_t chunks = running_->chunks_done();
    const bool has_moved = std::exchange(chunks_done_, chunks) != chunks;
    return has_moved || !was_running ? Activity::moving : Activity::waiting;
  } catch (const std::exception& error) {
    end_job_for_gpu(cause_of(error));
  }
}

std::optional<Proxy::Snapshot> Proxy::snapshot() {
  const ProxyThread::Lock lock = ProxyThread::instance().try_to_lock();
  if (!lock || running_ == nullptr) return std::nullopt;
  Snapshot now{sequence_->run, signature_, chunks_done_, {}};
  running_->list_awaited(now.awaited);
  return now;
}

bool Proxy::has_input() {
  constexpr std::chrono::milliseconds long_wait{100};
  const Clock::time_point began = began_;
  return began != Clock::time_point::max() && Clock::now() - began > long_wait;
}

bool Proxy::advance() noexcept {
  try {
    const std::optional<Snapshot> now = snapshot();
    if (!now) return false;
    PeerMonitor::poll_next();
    if (!wait_ || wait_->call() != now->call) wait_.emplace(sequence_, now->call, now->signature);
    if (const auto reason = wait_->examine([&] { return now->awaited; })) end_job_for_gpu(*reason);
    return false;
  } catch (const std::exception& error) {
    end_job_for_gpu(cause_of(error));
  }
}

std::optional<std::string> Proxy::describe_wait() {
  constexpr int checks_before_ending = 30;  // About 10 s.
  const bool has_job = has_input();
  const std::optional<Snapshot> now = has_job ? snapshot() : std::nullopt;
  checks_while_blocked_ = has_job && !now ? checks_while_blocked_ + 1 : 0;
  if (checks_while_blocked_ > 0) {
    std::string blocked =
        concat(sequence_->subject,
               " cannot go on, because a call of MPI that should not block has not returned. ",
               "MPI is probably copying device memory for another request, and that copy is queued "
               "behind the graph. ",
               "Complete transfers of device arrays before you launch the graph");
    if (checks_while_blocked_ == checks_before_ending && !has_timeout_)
      end_job_for_gpu(blocked + ".");
    return blocked;
  }
  if (!now) return std::nullopt;
  if (std::exchange(chunks_at_last_check_, now->chunks_done) != now->chunks_done) {
    return std::nullopt;
  }
  return concat(sequence_->subject, " is waiting for ", list_ranks(now->awaited), " in call ",
                now->call, ", which a graph makes");
}

}  // namespace halolink::plan
