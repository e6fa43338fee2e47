#include "cli/progress_bar.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cstdio>

#include "support/progress.h"

namespace tensorferry::cli {
namespace {

using namespace std::chrono_literals;

constexpr int kCells = 24;
constexpr const char* kClearLine = "\r\x1b[K";

}  // namespace

ProgressBar::ProgressBar(bool shown) {
  if (!shown) return;
  observe_progress([this](std::string_view step, double done) {
    const std::scoped_lock lock(mutex_);
    step_ = step;
    done_ = std::clamp(done, 0.0, 1.0);
  });
  drawer_ = std::thread(&ProgressBar::draw_until_finished, this);
}

ProgressBar::~ProgressBar() {
  if (!drawer_.joinable()) return;
  observe_progress({});
  {
    const std::scoped_lock lock(mutex_);
    finished_ = true;
  }
  wake_.notify_one();
  drawer_.join();
}

void ProgressBar::draw_until_finished() {
  const auto start = std::chrono::steady_clock::now();
  const auto is_finished = [this] { return finished_; };
  std::unique_lock lock(mutex_);
  if (wake_.wait_for(lock, 1s, is_finished)) return;
  do {
    const std::string filled(static_cast<size_t>(done_ * kCells), '=');
    const auto seconds = (std::chrono::steady_clock::now() - start) / 1s;
    std::fputs(
        fmt::format("{}[{:<{}}] {} s  {}", kClearLine, filled, kCells, seconds, step_).c_str(),
        stderr);
  } while (!wake_.wait_for(lock, 200ms, is_finished));
  std::fputs(kClearLine, stderr);
}

}  // namespace tensorferry::cli
