#pragma once

#include <string>
#include <vector>

#include "cli/terminal.h"
#include "tensorferry/tensorferry.h"

// Everything here gives whole lines that are safe to print.
namespace tensorferry::cli {

/// Inputs, outputs and notes, of each signature.
std::string summary_text(const Report& report, const Style& style);

/// Those that were written. It is a part of a line.
std::string files_text(const Report& report);

/// All that the report holds.
std::string inspection_text(const Report& report, const Style& style);

std::string obstacles_text(std::vector<Obstacle> obstacles);

}  // namespace tensorferry::cli
