#pragma once

#include <utility>

#include "formats/tflite/model.h"

namespace tensorferry::tflite {

/// Adds operators to a subgraph, and the tensors between them to its model.
class OperatorList {
 public:
  OperatorList(Model& model, Subgraph& subgraph) : model_(model), subgraph_(subgraph) {}

  /// A copy, since new tensors move the others.
  [[nodiscard]] TensorInfo info(Id id) const { return model_.tensors[id]; }

  Id tensor(TensorInfo info) {
    info.name += ":" + std::to_string(model_.tensors.size());
    info.signature = info.shape;
    model_.tensors.push_back(std::move(info));
    return static_cast<Id>(model_.tensors.size() - 1);
  }

  Id constant(const Tensor& data) {
    return tensor({"constant", data.dtype(), data.shape(), {}, data});
  }
  Id integers(const Ints& values) {
    return constant(Tensor::of_ints(DType::kI32, {std::ssize(values)}, values));
  }
  Id number(DType dtype, int64_t value) { return constant(Tensor::of_ints(dtype, {}, {value})); }

  void add(Operator op) { subgraph_.operators.push_back(std::move(op)); }

  /// An elementwise operator, whose result has the shape of its first operand.
  Id compute(Builtin builtin, const Ids& inputs, DType dtype) {
    const TensorInfo first = info(inputs.front());
    const Id result = tensor({first.name, dtype, first.shape});
    add({builtin, inputs, {result}});
    return result;
  }

 private:
  Model& model_;
  Subgraph& subgraph_;
};

}  // namespace tensorferry::tflite
