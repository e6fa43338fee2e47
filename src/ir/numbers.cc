#include "ir/numbers.h"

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

}  // namespace tensorferry
