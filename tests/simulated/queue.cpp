#include "simulated/queue.hpp"

#include <pthread.h>

#include <chrono>
#include <utility>

namespace halolink::simulated {

bool Queue::Mark::reached() const {
  if (queue_ == nullptr) return true;
  const std::lock_guard lock(queue_->mutex_);
  return queue_->done_count_ >= tasks_;
}

void Queue::Mark::await() const {
  if (queue_ == nullptr) return;
  std::unique_lock lock(queue_->mutex_);
  queue_->advanced_.wait(lock, [&] { return queue_->done_count_ >= tasks_; });
}

Queue::Queue(std::uint32_t seed) : random_(seed), thread_([this] { run(); }) {
  pthread_setname_np(thread_.native_handle(), "cuda-simulated");
}

Queue::~Queue() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  pushed_.notify_one();
  thread_.join();
}

Queue::Mark Queue::push(Task task) {
  const std::lock_guard lock(mutex_);
  tasks_.push_back(std::move(task));
  pushed_.notify_one();
  return {this, ++push_count_};
}

Queue::Mark Queue::end() {
  const std::lock_guard lock(mutex_);
  return {this, push_count_};
}

void Queue::run() {
  std::unique_lock lock(mutex_);
  while (true) {
    pushed_.wait(lock, [&] { return closing_ || !tasks_.empty(); });
    if (tasks_.empty()) return;
    const Task task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    dawdle();
    task();
    lock.lock();
    ++done_count_;
    advanced_.notify_all();
  }
}

/// Most tasks start at once, some late, and a few late enough for a peer to get a step ahead.
void Queue::dawdle() {
  const auto draw = random_() % 256;
  if (draw >= 32) return;
  std::this_thread::sleep_for(std::chrono::microseconds(random_() % (draw == 0 ? 2000 : 100)));
}

}  // namespace halolink::simulated
