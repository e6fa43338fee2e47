#pragma once

#include <exception>
#include <string>
#include <vector>

#include "cli/report_json.h"

namespace tensorferry::cli {

enum ExitCode { kDone = 0, kFailed = 1, kBadUsage = 2, kInterrupted = 130 };

/// An exception, as the user is told of it.
struct ErrorReport {
  ExitCode code;
  /// Lines that are safe to print.
  std::string message;
  std::vector<Obstacle> obstacles;
};

ErrorReport report_of(const std::exception& error);

/// The fields `error` and `obstacles`.
Json error_json(const ErrorReport& report);

}  // namespace tensorferry::cli
