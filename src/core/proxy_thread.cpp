#include "core/proxy_thread.hpp"

#include "core/error.hpp"
#include "core/mpi.hpp"
#include "core/open_mpi.hpp"
#include "core/progress.hpp"
#include "core/threads.hpp"

#include <sys/prctl.h>

#include <algorithm>

namespace halolink {
namespace {

/// The setting by which this MPI raises the thread level of a plain `MPI_Init`.
#if defined(OPEN_MPI)
constexpr const char* thread_level_setting = "set OMPI_MPI_THREAD_LEVEL=3, or ";
#elif defined(I_MPI_VERSION)
constexpr const char* thread_level_setting = "set I_MPI_THREAD_LEVEL_DEFAULT=MULTIPLE, or ";
#elif defined(MPICH)
constexpr const char* thread_level_setting =
    "set MPIR_CVAR_DEFAULT_THREAD_LEVEL=MPI_THREAD_MULTIPLE, or ";
#else
constexpr const char* thread_level_setting = "";
#endif

}  // namespace

std::string ProxyThread::remedy() {
  if (open_mpi::loses_ucx_with_threads()) return "that needs a UCX configured --enable-mt";
  return concat(thread_level_setting, "ask MPI_Init_thread for it");
}

std::string ProxyThread::obstacle() const {
  if (is_finished_) return "MPI_Finalize has stopped that thread";
  if (Progress::instance().has_mpi_helper()) return {};
  return concat("MPI runs without MPI_THREAD_MULTIPLE (", remedy(), ")");
}

ProxyThread::Lock ProxyThread::lock() {
  ++queued_;
  Lock guard(mutex_);
  --queued_;
  return guard;
}

ProxyThread::Lock ProxyThread::try_to_lock() {
  const Clock::time_point deadline = Clock::now() + std::chrono::milliseconds(100);
  ++queued_;
  Lock guard(mutex_, std::defer_lock);
  while (!guard.try_lock() && Clock::now() < deadline) std::this_thread::yield();
  --queued_;
  return guard;
}

void ProxyThread::add(Client& client) {
  const Lock guard = lock();
  if (!thread_.joinable()) thread_ = start_thread("halolink-proxy", [this] { run(); });
  clients_.push_back(&client);
  wake_.notify_one();
}

void ProxyThread::remove(Client& client) {
  const Lock guard = lock();
  const auto found = std::find(clients_.begin(), clients_.end(), &client);
  if (found == clients_.end()) return;
  clients_.erase(found);
  client.shut_down();
}

void ProxyThread::finish() {
  {
    const Lock guard = lock();
    is_finished_ = true;
  }
  wake_.notify_one();
  if (thread_.joinable()) thread_.join();
  static const Settings defaults;  // Each client has a watchdog with its own.
  const auto is_over = [this] {
    if (const Lock guard = lock(); serve_all() != Activity::idle) return false;
    const auto is_idle = [](Client* client) { return client->is_idle(); };
    if (!std::all_of(clients_.begin(), clients_.end(), is_idle)) return false;
    while (!clients_.empty()) remove(*clients_.back());
    return true;
  };
  Progress::instance().wait_until(defaults, is_over,
                                  [] { return "MPI_Finalize is waiting for a CUDA graph"; });
}

ProxyThread::Activity ProxyThread::serve_all() {
  Activity most = Activity::idle;
  for (Client* client : clients_) most = std::max(most, client->serve());
  return most;
}

std::optional<ProxyThread::Activity> ProxyThread::take_turn() {
  // A mutex is not fair: this thread would take it again long before a sleeper has woken.
  while (queued_ > 0) std::this_thread::yield();
  Lock guard(mutex_);
  wake_.wait(guard, [this] { return is_finished_ || !clients_.empty(); });
  return is_finished_ ? std::nullopt : std::optional(serve_all());
}

// Nothing tells the host of a launch, so the thread must poll. Pauses grow with the time since
// anything moved, and so add only a small share to a step of any length.
std::chrono::nanoseconds ProxyThread::pause_for(Activity activity, Clock::duration quiet) const {
  using namespace std::chrono_literals;
  if (has_spare_core_ && quiet < 10ms) return 0ns;
  // MPI may move one fragment of a long message at each call, which does not show as movement.
  const std::chrono::nanoseconds longest = activity == Activity::waiting && quiet < 1s ? 50us : 1ms;
  return std::clamp<std::chrono::nanoseconds>(quiet / 64, 5us, longest);
}

void ProxyThread::serve_in_its_place() {
  constexpr int turns = 16;  // The caller's own polls are slower.
  if (has_spare_core_) return;
  const Lock guard = lock();
  if (clients_.empty()) return;
  has_stand_in_ = true;
  for (int turn = 0; turn < turns; ++turn) serve_all();
}

// It never yields. A rank that spins in a stream sync would then keep the core for a whole time
// slice, whereas a thread that wakes usually gets it at once.
void ProxyThread::run() {
  constexpr std::chrono::microseconds polling_between_pauses{50};
  // By default Linux may prolong each sleep by 50 microseconds.
  static_cast<void>(prctl(PR_SET_TIMERSLACK, 1000UL));
  Clock::time_point moved = Clock::now();
  Clock::time_point paused = moved;
  while (const std::optional<Activity> activity = take_turn()) {
    const Clock::time_point now = Clock::now();
    if (*activity == Activity::moving) {
      moved = paused = now;
      Progress::instance().note_busy_proxy();
    }
    const std::chrono::nanoseconds pause = pause_for(*activity, now - moved);
    if (pause.count() == 0) continue;
    if (*activity != Activity::idle && now - paused < polling_between_pauses) continue;
    std::this_thread::sleep_for(pause);
    while (has_stand_in_.exchange(false)) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    paused = Clock::now();
  }
}

}  // namespace halolink
