#pragma once

#include "formats/keras/model.h"

namespace tensorferry::keras {

/// The calls of a model's layers, numbered from 0.
class CallGraph {
 public:
  explicit CallGraph(const Layer& model);

  [[nodiscard]] size_t size() const { return calls_.size(); }
  [[nodiscard]] size_t number_of(const TensorRef& tensor) const {
    return first_calls_[tensor.layer] + tensor.call;
  }
  /// As its first result.
  [[nodiscard]] const TensorRef& call(size_t number) const { return calls_[number]; }
  [[nodiscard]] const std::vector<TensorRef>& operands(size_t number) const {
    return operands_[number];
  }

  /// The calls that lead to these tensors, in the order in which Keras runs them: the farthest from
  /// the outputs first. That shows where a layer keeps state or takes a mask off. Refuses a cycle.
  [[nodiscard]] std::vector<size_t> order(const std::vector<TensorRef>& outputs) const;

 private:
  /// Each after those that it reads.
  [[nodiscard]] std::vector<size_t> depth_first(const std::vector<TensorRef>& outputs) const;

  const Layer& model_;
  std::vector<size_t> first_calls_;
  std::vector<TensorRef> calls_;
  std::vector<std::vector<TensorRef>> operands_;
};

}  // namespace tensorferry::keras
