#include "import/onnx/operands.h"

#include <algorithm>

#include "import/common/list.h"

namespace tensorferry::onnx {
namespace {

constexpr std::string_view kNoValue = "none";
constexpr std::string_view kSequence = "sequence";

}  // namespace

Operand no_value() { return {Operand::Kind::kResource, {}, std::string(kNoValue)}; }

bool is_no_value(const Operand& operand) {
  return operand.kind == Operand::Kind::kResource && operand.name == kNoValue;
}

Operand sequence_of(Values elements) {
  return {Operand::Kind::kResource, std::move(elements), std::string(kSequence)};
}

bool is_sequence(const Operand& operand) {
  return operand.kind == Operand::Kind::kResource && operand.name == kSequence;
}

Operand list_of_rows(Builder& b, Value rows) {
  return List::blank(b, {}, rows.dim(0)).written(b.iota(rows.dim(0)), rows, false).operand();
}

Operand growable(Builder& b, const Operand& operand) {
  if (!is_sequence(operand)) return operand;
  const Values& elements = operand.parts;
  const auto is_like_first = [&](Value element) { return element.type() == elements[0].type(); };
  if (!elements.empty() && std::ranges::all_of(elements, is_like_first)) {
    return list_of_rows(b, b.stack(elements, 0));
  }
  List list = List::blank(b, {}, 0);
  for (const Value element : elements) list = list.appended(element);
  return list.operand();
}

Operand narrow_operand(Value bytes, const std::string& type) {
  return {Operand::Kind::kTensor, {bytes}, type};
}

std::optional<NarrowIntegers> narrow_type_of(const Operand& operand) {
  if (operand.kind != Operand::Kind::kTensor) return std::nullopt;
  return narrow_integers_named(operand.name);
}

Operand constant_operand(Builder& b, const StoredTensor& tensor) {
  require(tensor.data.has_value(), "tensors of type {} are not supported", tensor.type.name);
  const Value value = b.constant(*tensor.data);
  return tensor.type.held ? value : narrow_operand(value, tensor.type.name);
}

std::optional<Refusal> refusal_of_output(const Operand& operand) {
  if (narrow_type_of(operand)) {
    return Refusal(fmt::format("outputs of type {} are not supported", operand.name));
  }
  if (operand.failed() || operand.is_data()) return std::nullopt;
  return Refusal(is_no_value(operand) ? "it has no value" : "it is a sequence, not a tensor",
                 "name the tensors to give with --outputs");
}

}  // namespace tensorferry::onnx
