#pragma once

#include "cli/arguments.h"
#include "cli/error_report.h"

namespace tensorferry::cli {

/// Converts each model, even after one has failed, and gives the worst of their codes. Throws only
/// what concerns them all.
ExitCode run_convert(const Arguments& arguments);

}  // namespace tensorferry::cli
