#include "support/errors.h"

#include <algorithm>
#include <unordered_set>

#include "support/text.h"

namespace tensorferry {
namespace {

std::string describe(const std::vector<Obstacle>& obstacles) {
  constexpr size_t kNodesShown = 5;
  std::string text = "the model cannot be converted:";
  for (const Obstacle& obstacle : obstacles) {
    text += fmt::format("\n\n  {}: {}", obstacle.op, obstacle.reason);
    if (!obstacle.nodes.empty()) text += "\n    at " + join_some(obstacle.nodes, kNodesShown);
    const Obstacle& first = *std::ranges::find(obstacles, obstacle.advice, &Obstacle::advice);
    if (obstacle.advice.empty()) continue;
    text += "\n    fix: " + (&first == &obstacle ? obstacle.advice : "as for " + first.op);
  }
  return text;
}

}  // namespace

ConversionError::ConversionError(std::vector<Obstacle> obstacles)
    : Error(describe(obstacles)), obstacles_(std::move(obstacles)) {}

void ObstacleList::add(std::string_view op, std::string_view node, const Refusal& refusal) {
  auto same = std::ranges::find_if(obstacles_, [&](const Obstacle& known) {
    return known.op == op && known.reason == refusal.what() && known.advice == refusal.advice();
  });
  if (same == obstacles_.end()) {
    const auto place = std::ranges::upper_bound(obstacles_, op, std::less<>(), &Obstacle::op);
    same = obstacles_.insert(place, {std::string(op), refusal.what(), refusal.advice(), {}});
  }
  if (!node.empty()) same->nodes.emplace_back(node);
}

std::vector<Obstacle> ObstacleList::grouped() const {
  std::vector<Obstacle> obstacles = obstacles_;
  for (Obstacle& obstacle : obstacles) {
    std::unordered_set<std::string> seen;
    for (std::string& node : std::exchange(obstacle.nodes, {})) {
      if (seen.insert(node).second) obstacle.nodes.push_back(std::move(node));
    }
  }
  return obstacles;
}

void ObstacleList::throw_if_any() const {
  if (!obstacles_.empty()) throw ConversionError(grouped());
}

}  // namespace tensorferry
