#pragma once

#include <vector>

#include "tensorferry/tensorferry.h"

// From a report for each signature to what the caller gets.
namespace tensorferry {

class Source;

/// The first, with the rest as its `others`.
Report joined(std::vector<Report> reports);

/// Those of a report and its others. With several signatures, each says which it is in.
std::vector<Obstacle> all_obstacles(const Report& report);

/// Tells of the model's signatures that have no report, unless they are aliases of one that has.
void note_signatures_left_out(std::vector<Report>& reports, const Source& source);

}  // namespace tensorferry
