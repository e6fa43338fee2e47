#include "import/tf/obstacles.h"

#include <algorithm>
#include <functional>
#include <set>

#include "support/text.h"

namespace tensorferry::tf {
namespace {

/// Visits failed operands from the outputs backwards, going past those for which `visit` says so.
void walk(Operands pending, const std::function<bool(const Operand&)>& visit) {
  std::set<const Failure*> expanded;
  std::ranges::reverse(pending);
  while (!pending.empty()) {
    const Operand operand = pending.back();
    pending.pop_back();
    if (visit(operand) && expanded.insert(operand.failure).second) {
      const Operands& causes = operand.failure->causes;
      pending.insert(pending.end(), causes.rbegin(), causes.rend());
    }
  }
}

void add_once(std::vector<std::string>& names, const std::string& name) {
  if (!name.empty() && std::ranges::find(names, name) == names.end()) names.push_back(name);
}

std::string advise_cut(const Operands& failed, const std::vector<const Failure*>& refusals) {
  std::vector<std::string> after;
  walk(failed, [&](const Operand& operand) {
    if (operand.failure->refusal) add_once(after, operand.name);
    return !operand.failure->refusal;
  });
  std::vector<std::string> before;
  for (const Failure* failure : refusals) {
    for (const std::string& name : failure->sound_inputs) add_once(before, name);
  }
  std::vector<std::string> cuts;
  if (!after.empty()) cuts.push_back("start after it with --inputs " + join(after, ","));
  if (!before.empty()) cuts.push_back("stop before it with --outputs " + join(before, ","));
  const std::string advice = "compute it outside the model";
  return cuts.empty() ? advice : advice + ": " + join(cuts, ", or ");
}

}  // namespace

std::vector<const Failure*> refusals_behind(const Operands& failed) {
  std::vector<const Failure*> refusals;
  std::set<const Failure*> seen;
  walk(failed, [&](const Operand& operand) {
    const Failure* failure = operand.failure;
    if (failure->refusal && seen.insert(failure).second) refusals.push_back(failure);
    return true;
  });
  return refusals;
}

std::vector<Obstacle> obstacles_behind(const Operands& failed) {
  const std::vector<const Failure*> refusals = refusals_behind(failed);
  const std::string cut = advise_cut(failed, refusals);
  ObstacleList obstacles;
  for (const Failure* failure : refusals) {
    const Refusal& refusal = *failure->refusal;
    obstacles.add(failure->origin.op, failure->origin.name,
                  refusal.advice().empty() ? Refusal(refusal.what(), cut) : refusal);
  }
  return obstacles.grouped();
}

}  // namespace tensorferry::tf
