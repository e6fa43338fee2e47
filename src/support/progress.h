#pragma once

#include <functional>
#include <string_view>

namespace tensorferry {

/// Hears the step that begins, and the share of the work that is done, from 0 to 1.
using ProgressObserver = std::function<void(std::string_view step, double done)>;

/// Sets who hears of this thread's progress. An empty function is nobody.
void observe_progress(ProgressObserver observer);

void report_progress(std::string_view step, double done);

}  // namespace tensorferry
