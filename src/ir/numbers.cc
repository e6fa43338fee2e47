#include "ir/numbers.h"

#include <unordered_set>

#include "ir/op_info.h"

namespace tensorferry {

std::optional<double> uniform_number(Value value) {
  constexpr int64_t kMostRead = int64_t{1} << 16;
  const Tensor* tensor = (value.is(Op::kBroadcast) ? value.input(0) : value).constant();
  if (tensor == nullptr || tensor->dtype() == DType::kString) return std::nullopt;
  if (const Evaluation* recipe = tensor->recipe(); recipe && recipe->op == Op::kBroadcast) {
    tensor = &recipe->inputs.front();
  }
  if (tensor->size() == 0 || tensor->size() > kMostRead || tensor->deferred_steps() > 0) {
    return std::nullopt;
  }
  const Bytes bytes = tensor->bytes();
  const size_t width = size_of(tensor->dtype());
  if (!bytes.view().starts_with(bytes.view().substr(width))) return std::nullopt;
  return Tensor(tensor->dtype(), {}, bytes.share(bytes.view().substr(0, width))).reals().front();
}

bool is_all_zeros(Value x) {
  std::unordered_set<Value, ValueHash> seen;
  for (Values pending{x}; !pending.empty();) {
    const Value piece = pending.back();
    pending.pop_back();
    if (!seen.insert(piece).second) continue;
    if (piece.is(Op::kBroadcast) || piece.is(Op::kReshape) || piece.is(Op::kAssume) ||
        piece.is(Op::kConcat)) {
      pending.insert(pending.end(), piece.node->inputs.begin(), piece.node->inputs.end());
    } else if (piece.constant() == nullptr || piece.dtype() == DType::kString ||
               std::ranges::any_of(piece.constant()->reals(), [](double n) { return n != 0; })) {
      return false;
    }
  }
  return true;
}

}  // namespace tensorferry
