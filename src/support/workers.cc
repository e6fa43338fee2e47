#include "support/workers.h"

#include <algorithm>
#include <chrono>
#include <system_error>

namespace tensorferry {

Workers::Workers(size_t most_threads) {
  const size_t other_cores = std::max(std::thread::hardware_concurrency(), 1U) - 1;
  const size_t count = std::min(most_threads, other_cores);
  threads_.reserve(count);
  while (threads_.size() < count) {
    try {
      threads_.emplace_back([this] { work(); });
    } catch (const std::system_error&) {
      break;  // The system allows no more. The caller does what they would have done.
    }
  }
}

Workers::~Workers() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

std::future<Bytes> Workers::start(Job job) {
  std::future<Bytes> result = job.get_future();
  {
    const std::scoped_lock lock(mutex_);
    waiting_.push_back(std::move(job));
  }
  changed_.notify_one();
  return result;
}

Bytes Workers::finish(std::future<Bytes> result) {
  std::unique_lock lock(mutex_);
  const auto is_ready = [&] {
    return result.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  };
  while (!waiting_.empty() && !is_ready()) run_one(lock);
  lock.unlock();
  return result.get();
}

void Workers::run_one(std::unique_lock<std::mutex>& lock) {
  Job job = std::move(waiting_.front());
  waiting_.pop_front();
  lock.unlock();
  job();
  job = {};
  lock.lock();
}

void Workers::work() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return stopping_ || !waiting_.empty(); });
    if (stopping_) return;
    run_one(lock);
  }
}

}  // namespace tensorferry
