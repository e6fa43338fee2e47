#include "import/tf/image_sniffing.h"

#include <algorithm>

#include "import/common/decoding.h"

namespace tensorferry::tf {
namespace {

Value first_bytes(Builder& b, Value file, Value start, Value count) {
  constexpr std::string_view kJpeg = "\xff\xd8\xff\xe0";
  const double length = count.single_number().value_or(0);
  if (!are_from_input(file) || start.single_number() != 0.0 || length < 1 || length > kJpeg.size())
    return {};
  return b.constant(
      Tensor::of_strings({}, {std::string(kJpeg.substr(0, static_cast<size_t>(length)))}));
}

Value same_bytes(Builder& b, const Tensor* one, const Tensor* other) {
  const auto is_text = [](const Tensor* x) { return x != nullptr && x->dtype() == DType::kString; };
  if (!is_text(one) || !is_text(other)) return {};
  return b.scalar(DType::kBool, one->strings() == other->strings() ? 1 : 0);
}

}  // namespace

Value sniffed(Builder& b, const NodeDef& def, const Operands& operands) {
  const auto is_scalar = [](const Operand& x) {
    return x.kind == Operand::Kind::kTensor && x.tensor().rank() == 0;
  };
  if (def.name.find("decode_image") == std::string::npos ||
      !std::ranges::all_of(operands, is_scalar))
    return {};
  if (def.op == "Substr" && operands.size() == 3) {
    return first_bytes(b, operands[0].tensor(), operands[1].tensor(), operands[2].tensor());
  }
  if (def.op == "Equal" && operands.size() == 2) {
    return same_bytes(b, operands[0].tensor().constant(), operands[1].tensor().constant());
  }
  return {};
}

}  // namespace tensorferry::tf
