#pragma once

#include <array>
#include <optional>

#include "ir/graph.h"

namespace tensorferry {

/// One op applied to constants. It owns all that it needs, so it can run after its graph is gone.
struct Evaluation {
  Op op;
  Attrs attrs;
  std::vector<Tensor> inputs;
  DType dtype;
  Ints shape;
};

/// How an op treats the elements of its data operands; this decides which dtypes may stand in.
enum class Role {
  kComputes,  // Does arithmetic on them.
  kOrders,    // Compares them, and at most passes some on.
  kMoves,     // Copies them without looking.
};

/// Everything that is known about an op, whatever the source and the target.
struct OpInfo {
  static constexpr unsigned kAllInputs = ~0U;

  std::string_view name;
  /// Result types. It refuses operands that do not fit.
  Types (*infer)(const Node&) = nullptr;
  /// The result for constant operands. Without it, small constants fold through `decompose`.
  Tensor (*evaluate)(const Evaluation&) = nullptr;
  /// A simpler equal of the node, or a null Value. It runs on every node that is built.
  Value (*simplify)(Builder&, const Node&) = nullptr;
  /// The same results from more basic ops, for targets that lack this one.
  Values (*decompose)(Builder&, const Node&) = nullptr;
  Role role = Role::kComputes;
  /// A bit for each operand that is data, rather than an index or a condition.
  unsigned data_inputs = kAllInputs;
  /// Works on each element alone, with NumPy broadcasting.
  bool elementwise = false;

  [[nodiscard]] bool is_data(size_t input) const {
    return data_inputs == kAllInputs || (input < 32 && (data_inputs >> input & 1) != 0);
  }
};

const OpInfo& info_of(Op op);

/// The dtype of the node's first data operand, or of its result if it has none.
DType data_dtype(const Node& node);

/// How many elements go into each result of a reduction.
Dim reduced_count(const Node& node);

class OpTable {
 public:
  OpInfo& operator[](Op op) { return infos_.at(static_cast<size_t>(op)); }

 private:
  std::array<OpInfo, static_cast<size_t>(Op::kCount)> infos_;
};

}  // namespace tensorferry
