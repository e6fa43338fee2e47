#include "import/common/plain_ranks.h"

#include <algorithm>
#include <unordered_set>

#include "import/common/attempt.h"
#include "ir/axes.h"

namespace tensorferry {
namespace {

bool contradicts(const Tensors& tensors, const std::map<std::string, int64_t>& recorded) {
  return std::ranges::any_of(recorded, [&](const auto& entry) {
    const auto found = tensors.find(entry.first);
    return found != tensors.end() && found->second.is_data() &&
           found->second.any_part().rank() != entry.second;
  });
}

/// The one operand that `x` is made of, axis for axis or with added axes of size 1; else null.
Value with_same_axes(Value x) {
  Values computed = x.node->inputs;
  std::erase_if(computed, [](Value each) { return each.is(Trait::kLiteral); });
  if (computed.size() != 1) return {};
  const Value operand = computed.front();
  const auto long_sizes = [](Value each) { return pick(each.shape(), long_axes(each.shape())); };
  const bool keeps_axes = x.is(Op::kReshape)
                              ? x.rank() > operand.rank() && long_sizes(x) == long_sizes(operand)
                              : x.rank() == operand.rank();
  return keeps_axes ? operand : Value();
}

/// Whether a convolution takes the input's axes as they are: neither broadcast to more, nor joined
/// into one batch.
bool is_convolved(const Tensors& tensors, const std::string& input) {
  const auto fed = tensors.find(input);
  if (fed == tensors.end() || fed->second.kind != Operand::Kind::kTensor) return false;
  Values pending;
  for (const auto& [path, operand] : tensors) pending = chain(std::move(pending), operand.parts);
  std::unordered_set<const Node*> seen;
  std::unordered_set<const Node*> followed;
  while (!pending.empty()) {
    const Node* node = pending.back().node;
    pending.pop_back();
    if (node == nullptr || !seen.insert(node).second) continue;
    pending = chain(std::move(pending), node->inputs);
    if (node->op != Op::kConv && node->op != Op::kConvTranspose) continue;
    for (Value x = node->input(0); x && followed.insert(x.node).second; x = with_same_axes(x)) {
      if (x == fed->second.tensor()) return true;
    }
  }
  return false;
}

}  // namespace

bool take_plain_rank(Plan& plan, int64_t position, const Ints& ranks, const Source& source) {
  const std::map<std::string, int64_t> recorded = source.recorded_ranks(plan);
  PlannedInput& input = plan.inputs[position];
  const Options plain;
  Ints as_recorded;
  Ints convolved;
  for (const int64_t rank : ranks) {
    Plan trial = plan;
    trial.inputs[position].sizes = SizeSpecs(rank);
    const Attempt attempt(source, plain, trial);
    if (contradicts(attempt.tensors(), recorded)) continue;
    as_recorded.push_back(rank);
    if (is_convolved(attempt.tensors(), input.tensor)) convolved.push_back(rank);
  }
  const bool is_recorded = as_recorded.size() == 1;
  if (!is_recorded && convolved.size() != 1) return false;
  input.sizes = SizeSpecs(is_recorded ? as_recorded.front() : convolved.front());
  plan.notes.push_back(fmt::format(
      "the model leaves the rank of '{}' open, and {} it {}; --shape sets another", input.name,
      is_recorded ? "the shapes that it records make" : "a convolution makes",
      input.sizes->size()));
  return true;
}

}  // namespace tensorferry
