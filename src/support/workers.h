#pragma once

#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>
#include <thread>
#include <vector>

#include "support/bytes.h"

namespace tensorferry {

/// Threads that run jobs in the order in which they were given. Those that have not started when
/// this is destroyed never run.
class Workers {
 public:
  using Job = std::packaged_task<Bytes()>;

  /// Starts at most `most_threads`, and leaves a core for the caller.
  explicit Workers(size_t most_threads);
  ~Workers();
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;

  std::future<Bytes> start(Job job);
  /// Gives what the job returned, or throws what it threw. Runs jobs itself rather than idle.
  Bytes finish(std::future<Bytes> result);

 private:
  /// Runs the oldest job, with the lock released meanwhile.
  void run_one(std::unique_lock<std::mutex>& lock);
  void work();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Job> waiting_;
  bool stopping_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace tensorferry
