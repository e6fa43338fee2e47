#include "support/progress.h"

#include <utility>

namespace tensorferry {
namespace {

thread_local ProgressObserver current_observer;

}  // namespace

void observe_progress(ProgressObserver observer) { current_observer = std::move(observer); }

void report_progress(std::string_view step, double done) {
  if (current_observer) current_observer(step, done);
}

}  // namespace tensorferry
