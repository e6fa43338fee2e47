#pragma once

#include <unordered_map>
#include <unordered_set>

#include "export/onnx/emitter.h"

namespace tensorferry::onnx::tvm {

/// TVM compiles a model once for all sizes only if it knows each size as an expression over those
/// of the inputs, and can prove sizes equal wherever an op needs them so.
///
/// It works out the results of slices and windows in its own way. So before two shapes meet, such a
/// tensor is *restated*: reshaped to the shape that it has, in our spelling.
class SymbolicEmitter : public Emitter {
 public:
  SymbolicEmitter(const Graph& graph, int opset, const Profile& profile,
                  const RuleTable<Rule>& rules);

 private:
  // In shapes.cc.
  Name own_constant(const Tensor& tensor) override;
  void emit_node(const Node& op, Emit emit) override;
  void emit_reshape(const Node& op);
  void emit_slice(const Node& op);
  void emit_broadcast(const Node& op);
  void check_assumption(const Node& op);
  void note_spelling(Value result);
  void restate(Value value);
  Name reshaped(const Name& x, const Dims& shape);

  // In sizes.cc.
  [[nodiscard]] std::string input_size_name(Dim size) const override;
  Name combine_sizes(SizeOp op, const Name& left, const Name& right) override;
  Name size(Dim dim) override;
  Name fixed_size(int64_t value) override;
  Name element_of(const Name& sizes, int64_t index) override;
  Name dims_tensor(Value dims) override;
  void require_zero(const Name& breach, const std::string& message) override;
  void emit_bind(const Node& op);
  Name positive_part(const Name& x);
  Name as_tensor(const Name& x);
  Name read_back(const Name& integers, int64_t count);
  Name read_back_signed(const Name& integers, int64_t count);

  /// The values whose shape TVM may spell otherwise than we do.
  ValueMap<bool> misspelt_;
  ValueMap<Name> dims_tensors_;
  /// The sizes that TVM must see as plain variables, each with its name once it is written.
  std::unordered_map<Dim, Name, DimHash> variables_;
  /// The symbols that are defined so far.
  std::unordered_set<const Atom*> symbols_;
  /// The sizes that are constants.
  std::unordered_set<Name> numbers_;
  /// The sizes whose expression already holds a minimum, a maximum or a value of any magnitude.
  std::unordered_set<Name> involved_;
};

}  // namespace tensorferry::onnx::tvm
