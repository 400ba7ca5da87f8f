#include "core/progress.hpp"

#include "core/mpi.hpp"
#include "core/peer_monitor.hpp"
#include "core/stream_waits.hpp"
#include "core/threads.hpp"

#include <algorithm>
#include <utility>

namespace halolink {
namespace {

// The helper sleeps between polls, because `mpirun` may have bound it to its rank's only core.
constexpr std::chrono::microseconds short_sleep{500};
// Each time it wakes it interrupts that rank, so it sleeps longer while the rank polls by itself,
// and while the waits on its streams keep ending.
constexpr std::chrono::microseconds long_sleep{4000};
// Parked, it still looks for input, and answers the peers of a dropped communicator, this often.
constexpr std::chrono::milliseconds parked_interval{100};
// It sleeps this often with nothing to do before it parks. Waking it costs a system call.
constexpr int sleeps_before_parking = 200;
// A yield can take microseconds, which a short wait would add to its latency.
constexpr std::chrono::microseconds time_between_yields{50};
// A wait that yielded the lock for ever would hang if its own caller held the lock.
constexpr std::chrono::milliseconds longest_yield{100};

thread_local bool is_helper_thread = false;

void run_or_warn(void (*step)()) noexcept {
  try {
    if (step != nullptr) step();
  } catch (const std::exception& error) {
    Log().warn("the communicators could not be closed: ", cause_of(error));
  }
}

}  // namespace

void Progress::start(OnFinalize on_finalize) {
  const Lock guard = lock();
  if (on_finalize_.close != nullptr) return;
  // `MPI_Finalize` first deletes the attributes of `MPI_COMM_SELF`, while MPI still works.
  const auto on_delete = [](MPI_Comm, int, void*, void*) {
    instance().finalize();
    return int{MPI_SUCCESS};
  };
  int key = MPI_KEYVAL_INVALID;
  CHECK_MPI(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, &key, nullptr));
  CHECK_MPI(MPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr));
  CHECK_MPI(MPI_Comm_free_keyval(&key));
  on_finalize_ = on_finalize;
  if (!mpi::is_thread_multiple()) return;
  helper_ = start_thread("halolink-helper", [this] { help(true); });
  has_mpi_helper_ = true;
}

void Progress::end_threads() noexcept {
  {
    const Lock guard = lock();
    threads_have_ended_ = true;
    has_mpi_helper_ = false;
  }
  wake_.notify_one();
  if (helper_.joinable()) helper_.join();
  run_or_warn(on_finalize_.end_threads);
}

bool Progress::idle_threads_may_call_mpi() const {
#ifdef MPICH
  return expects_end_of_threads_;
#else
  return true;
#endif
}

bool Progress::helper_calls_mpi_for(const Task& task) const {
  return has_mpi_helper() && task.wants_mpi_helper();
}

template <class Step>
bool Progress::run_for(const Task& task, bool may_call_mpi, Step step) const {
  if (!is_helper_thread) return step();
  const bool before =
      std::exchange(mpi::is_forbidden_on_this_thread, !may_call_mpi || !helper_calls_mpi_for(task));
  const bool result = step();
  mpi::is_forbidden_on_this_thread = before;
  return result;
}

void Progress::finalize() {
  end_threads();
  is_finalizing_ = true;
  run_or_warn(on_finalize_.close);
}

void Progress::add(Task& task) {
  const Lock guard = lock();
  // The helper may have parked beside this very task, if that had no use for it then.
  if (has_mpi_helper() || task.advances_without_mpi()) unpark();
  if (std::find(tasks_.begin(), tasks_.end(), &task) != tasks_.end()) return;
  tasks_.push_back(&task);
  busy_ = true;
}

void Progress::listen(Task& task) {
  const Lock guard = lock();
  if (!threads_have_ended_ && !helper_.joinable())
    helper_ = start_thread("halolink-helper", [this] { help(false); });
  listeners_.push_back(&task);
  unpark();
}

void Progress::add_listeners_with_input(std::size_t most) {
  const bool may_call_mpi = !is_helper_thread || !is_proxy_busy_.exchange(false);
  for (std::size_t left = std::min(most, listeners_.size()); left > 0; --left) {
    Task& task = *listeners_[++next_listener_ % listeners_.size()];
    if (run_for(task, may_call_mpi, [&] { return task.has_input(); })) add(task);
  }
}

void Progress::wake_helper() {
  if (has_mpi_helper()) unpark();
}

void Progress::unpark() {
  if (std::exchange(parked_, false)) wake_.notify_one();
}

void Progress::assist_gpu_wait(std::function<bool()> lasts) {
  {
    const std::lock_guard guard(assist_mutex_);
    assisted_wait_lasts_ = std::move(lasts);
  }
  // The caller must never block. If the lock is taken it comes again.
  if (const Lock guard(mutex_, std::try_to_lock); guard) wake_helper();
}

bool Progress::assisted_wait_lasts() {
  const std::lock_guard guard(assist_mutex_);
  if (assisted_wait_lasts_ && !assisted_wait_lasts_()) assisted_wait_lasts_ = nullptr;
  return assisted_wait_lasts_ != nullptr;
}

void Progress::keep_mpi_moving() {
  instance().add_listeners_with_input(1);
  if (!mpi::may_call()) return;
  PeerMonitor::poll_next();
  StreamWaits::instance().examine();
  instance().assisted_wait_lasts();
}

void Progress::remove(Task& task) {
  const Lock guard = lock();
  for (std::vector<Task*>* list : {&tasks_, &listeners_}) {
    list->erase(std::remove(list->begin(), list->end(), &task), list->end());
  }
  busy_ = !tasks_.empty();
}

void Progress::poll() {
  if (!busy_.load(std::memory_order_relaxed)) return;
  const Lock guard = lock();
  const std::uint64_t polls = polls_.load(std::memory_order_relaxed) + 1;
  polls_.store(polls, std::memory_order_relaxed);
  if (polls % polls_in_a_row == 0) add_listeners_with_input(1);
  if (is_finalizing() && !mpi::running()) tasks_.clear();
  const auto finished = [this](Task* task) {
    return run_for(*task, true, [task] {
      return (!mpi::is_forbidden_on_this_thread || task->advances_without_mpi()) &&
             !task->advance();
    });
  };
  tasks_.erase(std::remove_if(tasks_.begin(), tasks_.end(), finished), tasks_.end());
  if (tasks_.empty()) busy_ = false;
}

void Progress::queue_for(Lock& guard) {
  queued_.fetch_add(1, std::memory_order_relaxed);
  guard.lock();
  served_.fetch_add(1, std::memory_order_relaxed);
}

void Progress::yield_now_and_then(Clock::time_point& next) {
  if (is_oversubscribed_) {
    std::this_thread::yield();
  } else if (const Clock::time_point now = Clock::now(); now >= next) {
    if (next != Clock::time_point()) std::this_thread::yield();
    next = now + time_between_yields;
  }
  // A mutex is not fair: a thread that polls takes it again long before a sleeper has woken.
  const std::uint64_t queued = queued_.load(std::memory_order_relaxed);
  const auto all_served = [&] { return served_.load(std::memory_order_relaxed) >= queued; };
  if (all_served()) return;
  const auto deadline = std::chrono::steady_clock::now() + longest_yield;
  while (!all_served() && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
}

/// Returns whether a GPU has been in one wait since the last call.
bool Progress::serve_gpu_waits() noexcept {
  try {
    const bool is_assisting = assisted_wait_lasts();
    if (!StreamWaits::instance().examine() && !is_assisting) return false;
    // Each call of MPI may move only one fragment of a message.
    for (int calls = 0; calls < polls_in_a_row / 4; ++calls) PeerMonitor::poll_next();
  } catch (const std::exception&) {
    return false;  // MPI has failed, which the next call will report.
  }
  return true;
}

void Progress::park(Lock& guard) {
  const auto is_woken = [this] { return !parked_ || threads_have_ended_; };
  bool closes = has_mpi_helper() && idle_threads_may_call_mpi();
  while (!listeners_.empty() || (closes && PeerMonitor::any_is_closing())) {
    if (wake_.wait_for(guard, parked_interval, is_woken)) return;
    add_listeners_with_input(listeners_.size());
    if (!closes || !PeerMonitor::any_is_closing()) continue;
    try {
      for (std::size_t left = PeerMonitor::all().size(); left > 0; --left) PeerMonitor::poll_next();
    } catch (const std::exception& error) {
      Log().warn("a dropped Communicator could not be closed: ", cause_of(error));
      closes = false;
    }
  }
  wake_.wait(guard, is_woken);
}

bool Progress::helper_has_work() const {
  return std::any_of(tasks_.begin(), tasks_.end(), [&](const Task* task) {
    return helper_calls_mpi_for(*task) || task->advances_without_mpi();
  });
}

void Progress::help(bool may_call_mpi) {
  mpi::is_forbidden_on_this_thread = !may_call_mpi;
  is_helper_thread = true;
  bool sleeps_long = false;
  for (int idle_sleeps = 0;;) {
    const std::uint64_t polls_before = polls_;
    std::this_thread::sleep_for(sleeps_long ? long_sleep : short_sleep);
    sleeps_long = polls_ != polls_before;
    if (sleeps_long) {
      idle_sleeps = 0;
      continue;
    }
    Lock guard(mutex_, std::try_to_lock);
    if (!guard) continue;
    if (threads_have_ended_) return;
    const bool gpu_is_held_up = may_call_mpi && serve_gpu_waits();
    add_listeners_with_input(listeners_.size());
    if (helper_has_work() || gpu_is_held_up) {
      idle_sleeps = 0;
      poll();
    } else if (may_call_mpi && StreamWaits::instance().has_been_in_use()) {
      idle_sleeps = 0;
      sleeps_long = true;
    } else if (++idle_sleeps == sleeps_before_parking) {
      idle_sleeps = 0;
      parked_ = true;
      park(guard);
    }
  }
}

}  // namespace halolink
