#include "api/reports.h"

#include <fmt/core.h>

#include <algorithm>

#include "import/common/source.h"
#include "support/text.h"

namespace tensorferry {

Report joined(std::vector<Report> reports) {
  Report first = std::move(reports.front());
  reports.erase(reports.begin());
  first.others = std::move(reports);
  return first;
}

std::vector<Obstacle> all_obstacles(const Report& report) {
  if (report.others.empty()) return report.obstacles;
  std::vector<Obstacle> all;
  const auto add = [&](const Report& each) {
    for (const Obstacle& obstacle : each.obstacles) {
      all.push_back(obstacle);
      all.back().reason = fmt::format("in the signature '{}', {}", each.signature, obstacle.reason);
    }
  };
  add(report);
  std::ranges::for_each(report.others, add);
  return all;
}

void note_signatures_left_out(std::vector<Report>& reports, const Source& source) {
  Report& first = reports.front();
  std::vector<std::string> keys = first.signatures;
  for (const Report& report : reports) {
    std::erase_if(keys, [&](const std::string& key) {
      return key == report.signature || source.are_aliases(key, report.signature);
    });
  }
  // Without a signature, the user has named the endpoints.
  if (keys.empty() || first.signature.empty()) return;
  first.notes.push_back(
      fmt::format("{} left out: {}; --signature can be repeated, and takes all",
                  keys.size() == 1 ? "another signature is" : "other signatures are", join(keys)));
}

}  // namespace tensorferry
