#include "import/common/cuts.h"

#include <algorithm>
#include <unordered_set>

#include "ir/axes.h"

namespace tensorferry {
namespace {

/// The tensor's name without the calls that it is in, if that names no other.
std::string short_name(const std::string& path, const Tensors& tensors) {
  const std::string name = without_calls(path);
  if (name == path) return path;
  const auto is_alike = [&](const auto& tensor) {
    return tensor.first == name || tensor.first.ends_with("/" + name);
  };
  return std::ranges::count_if(tensors, is_alike) == 1 ? name : path;
}

/// The tensors of one cut.
class CutTensors {
 public:
  explicit CutTensors(const Tensors& tensors) : tensors_(tensors) {}

  void add(const std::string& path) {
    if (seen_.insert(path).second) paths_.push_back(path);
  }

  /// Those operands of a refused node that the model computes.
  void add_sound_inputs(const Failure& failure) {
    for (const std::string& name : failure.sound_inputs) {
      const auto found = tensors_.find(name);
      if (found != tensors_.end() && found->second.kind == Operand::Kind::kTensor &&
          !found->second.tensor().is(Op::kParameter)) {
        add(name);
      }
    }
  }

  /// `first` and then these, or nothing if they are more than anybody would type.
  [[nodiscard]] Cuts::Names names(Cuts::Names first = {}) const {
    constexpr size_t kMostTensors = 256;
    if (first.size() + paths_.size() > kMostTensors) return {};
    for (const std::string& path : paths_) {
      if (std::ranges::count(first, path) == 0) first.push_back(short_name(path, tensors_));
    }
    return first;
  }

 private:
  const Tensors& tensors_;
  std::unordered_set<std::string> seen_;
  std::vector<std::string> paths_;
};

bool needs_cut(const Failure& failure) {
  return failure.refusal && failure.refusal->advice().empty();
}

/// Finds where what can stay of a model begins.
class Remainder {
 public:
  Remainder(const Operands& failed, const Tensors& tensors, bool takes_strings)
      : failed_(failed), tensors_(tensors), takes_strings_(takes_strings) {
    std::vector<std::pair<const Failure*, size_t>> stack;
    const auto start = [&](const Operand& operand) {
      if (stays_.emplace(operand.failure, false).second) stack.emplace_back(operand.failure, 0);
    };
    const auto is_supplied = [&](const Operand& cause) { return stays(cause) || can_cut(cause); };
    for (const Operand& output : failed) {
      start(output);
      while (!stack.empty()) {
        auto& [failure, next] = stack.back();
        if (next < failure->causes.size()) {
          start(failure->causes[next++]);
          continue;
        }
        stays_[failure] = !needs_cut(*failure) && std::ranges::all_of(failure->causes, is_supplied);
        stack.pop_back();
      }
    }
  }

  /// It has no name inside a branch or a loop, and no list or handle can be an endpoint.
  [[nodiscard]] bool can_cut(const Operand& operand) const {
    return tensors_.contains(operand.name) && operand.content != Operand::Content::kHandle &&
           (takes_strings_ || operand.content != Operand::Content::kStrings);
  }

  /// Nothing if no node would stay, or if an output cannot be had.
  [[nodiscard]] Cuts::Names inputs() const {
    CutTensors cut(tensors_);
    bool is_whole = true;
    walk_failures(failed_, [&](const Operand& operand) {
      if (stays(operand)) return true;
      is_whole = is_whole && can_cut(operand);
      cut.add(operand.name);
      return false;
    });
    const auto is_computed = [&](const Operand& output) { return stays(output); };
    return is_whole && std::ranges::any_of(failed_, is_computed) ? cut.names() : Cuts::Names();
  }

 private:
  [[nodiscard]] bool stays(const Operand& operand) const { return stays_.at(operand.failure); }

  const Operands& failed_;
  const Tensors& tensors_;
  bool takes_strings_;
  /// Whether a node converts once each failed operand of its either stays too or is an input.
  std::unordered_map<const Failure*, bool> stays_;
};

}  // namespace

std::string without_calls(const std::string& path) {
  const size_t call = path.rfind("PartitionedCall");
  const size_t slash = call == std::string::npos ? call : path.find('/', call);
  return slash == std::string::npos ? path : path.substr(slash + 1);
}

Cuts find_cuts(const Operands& failed, const Cuts::Names& sound_outputs, const Tensors& tensors) {
  if (failed.empty()) return {};
  const Remainder remainder(failed, tensors, /*takes_strings=*/true);
  CutTensors before(tensors);
  for (const Operand& refused : refusals_behind(failed)) {
    if (needs_cut(*refused.failure)) before.add_sound_inputs(*refused.failure);
  }
  CutTensors before_last(tensors);
  std::unordered_set<const Failure*> seen;
  walk_failures(failed, [&](const Operand& operand) {
    const Failure& failure = *operand.failure;
    if (!needs_cut(failure)) return true;
    if (!seen.insert(&failure).second) return false;
    for (const Operand& cause : failure.causes) {
      if (remainder.can_cut(cause)) before_last.add(cause.name);
    }
    before_last.add_sound_inputs(failure);
    return false;
  });
  return {remainder.inputs(), Remainder(failed, tensors, /*takes_strings=*/false).inputs(),
          before.names(sound_outputs), before_last.names(sound_outputs)};
}

}  // namespace tensorferry
