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

/// The tensor's name without the calls that it is in, if that names no other.
std::string short_name(const std::string& path, const Tensors& tensors) {
  constexpr std::string_view kCall = "PartitionedCall";
  const size_t call = path.rfind(kCall);
  const size_t slash = call == std::string::npos ? call : path.find('/', call);
  if (slash == std::string::npos) return path;
  const std::string name = path.substr(slash + 1);
  const auto is_alike = [&](const auto& tensor) {
    return tensor.first == name || tensor.first.ends_with("/" + name);
  };
  return std::ranges::count_if(tensors, is_alike) == 1 ? name : path;
}

/// The tensors at which to cut a model.
class Cut {
 public:
  void add(const std::string& path) {
    if (paths_.size() <= kMostTensors && std::ranges::count(paths_, path) == 0) {
      paths_.push_back(path);
    }
  }

  [[nodiscard]] bool is_usable() const { return !paths_.empty() && paths_.size() <= kMostTensors; }

  [[nodiscard]] std::string names(const Tensors& tensors) const {
    return join_shown(
        paths_, [&](const std::string& path) { return short_name(path, tensors); }, ",");
  }

 private:
  /// Nobody would type more.
  static constexpr size_t kMostTensors = 256;
  std::vector<std::string> paths_;
};

std::string advise_cut(const Operands& failed, const std::vector<const Failure*>& refusals,
                       const Tensors& tensors) {
  // What fails inside a loop or a branch can be cut away only with the whole of it.
  const auto is_nameable = [&](const Operand& operand) { return tensors.contains(operand.name); };
  Cut after;
  bool leaves_something = false;
  walk(failed, [&](const Operand& operand) {
    const Failure& failure = *operand.failure;
    if (!failure.refusal && std::ranges::all_of(failure.causes, is_nameable)) {
      return leaves_something = true;
    }
    if (is_nameable(operand)) after.add(operand.name);
    return false;
  });
  Cut before;
  for (const Failure* failure : refusals) {
    for (const std::string& name : failure->sound_inputs) {
      const auto found = tensors.find(name);
      if (found != tensors.end() && found->second.kind == Operand::Kind::kTensor &&
          !found->second.tensor().is(Op::kParameter)) {
        before.add(name);
      }
    }
  }
  std::vector<std::string> cuts;
  if (leaves_something && after.is_usable()) {
    cuts.push_back("start after it with --inputs " + after.names(tensors));
  }
  if (before.is_usable()) cuts.push_back("stop before it with --outputs " + before.names(tensors));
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

std::vector<Obstacle> obstacles_behind(const Operands& failed, const Tensors& tensors) {
  const std::vector<const Failure*> refusals = refusals_behind(failed);
  const std::string cut = advise_cut(failed, refusals, tensors);
  ObstacleList obstacles;
  for (const Failure* failure : refusals) {
    const Refusal& refusal = *failure->refusal;
    obstacles.add(failure->origin.op, failure->origin.name,
                  refusal.advice().empty() ? Refusal(refusal.what(), cut) : refusal);
  }
  return obstacles.grouped();
}

}  // namespace tensorferry::tf
