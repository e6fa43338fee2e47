#pragma once

#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>

namespace tensorferry::cli {

/// While it lives, shows this thread's progress on standard error, from the first second on.
class ProgressBar {
 public:
  explicit ProgressBar(bool shown);
  ~ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

 private:
  void draw_until_finished();

  std::mutex mutex_;
  std::condition_variable wake_;
  std::string step_;
  double done_ = 0;
  bool finished_ = false;
  std::thread drawer_;
};

}  // namespace tensorferry::cli
