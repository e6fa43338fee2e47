#pragma once

#include <map>
#include <unordered_map>
#include <unordered_set>

#include "export/common/size_writer.h"
#include "export/tflite/profile.h"
#include "export/tflite/state.h"
#include "formats/tflite/model.h"
#include "ir/value_map.h"
#include "support/flat_map.h"
#include "support/hash.h"

namespace tensorferry::tflite {

/// Writes a legal graph's nodes as operators. Sizes are int32 vectors.
///
/// No kernel computes in float64 or uint64, and few move them, so between the endpoints their bits
/// travel in int64 tensors.
class Emitter : public SizeWriter<Id> {
 public:
  Emitter(const Graph& graph, const Options& options);

  Model run(std::vector<std::string>& notes);
  [[nodiscard]] const Options& options() const { return options_; }
  [[nodiscard]] const Profile& profile() const { return profile_; }

  Id id(Value value);
  Ids ids(const Values& values);
  /// Integers that are known to fit, as int32.
  Id indices(Value value);
  [[nodiscard]] Type type(Id id) const { return types_.at(id); }

  /// Adds an operator, whose results are named after the source node at hand.
  Id op(Builtin builtin, Ids inputs, const Type& result, OperatorOptions options = {});
  Ids op_with_results(Builtin builtin, Ids inputs, const Types& results,
                      OperatorOptions options = {});
  Id constant(const Tensor& tensor);
  /// `value` with its axes in this order, as the weights of a convolution or a dense layer.
  Id weights(Value value, const Ints& perm);
  Id cast(Id x, DType dtype);
  Id bitcast(Id x, DType dtype);
  Id reshape(Id x, const Dims& shape);
  /// Gives int32 zeros back. For any others the run fails, by an index out of range.
  Id fail_unless_zero(Id integers);
  [[nodiscard]] bool is_in_region() const { return scopes_.size() > 1; }

  /// Whether the subgraph at hand has such an operator so far.
  [[nodiscard]] bool has_written(Builtin builtin) const;

  // In labels.cc. A label is a tensor's quantization.
  [[nodiscard]] const Quantization& label(Id id) const { return model_.tensors[id].quantization; }
  /// `x`, or a copy of it if it has another label.
  Id labelled(Id x, Quantization q);
  Id quantize(Id x, DType dtype, const Quantization& q);
  /// A dequantized constant; see small_weights.h.
  Id small_weights(const Tensor& stored, const Quantization& q);

  /// An int32 tensor of these sizes.
  Id sizes(const Dims& shape, const Dims& elements);
  /// 0, 1, ..., count - 1, as int32.
  Id range(Dim count);

  /// The region as a subgraph, whose inputs are its parameters so far.
  Subgraph subgraph(const Region& region);
  /// What the subgraph reads of those around it, which must become further inputs.
  [[nodiscard]] Ids captures(const Subgraph& subgraph) const;
  /// Its number in the model.
  int32_t add_subgraph(Subgraph subgraph);
  Id new_tensor(const Type& type);

 private:
  struct Scope {
    Subgraph graph;
    std::map<std::pair<Builtin, Ids>, Id> computed;  // Size arithmetic.
    std::unordered_set<Id> ports;  // Its inputs and outputs, once it has an output.
    std::unordered_set<Id> early;  // See is_known_early, which has looked at `operators_seen`.
    size_t operators_seen = 0;
  };

  Id declare(const Type& type);
  Id copy(Id x, const Dims& shape);
  void define(Value value, Id id);
  void emit_inputs(std::vector<std::string>& notes);
  void emit_outputs();
  void check_image_sizes();
  Id as_next(const InnerVariable& variable, Value result);
  void emit_nodes(const Region& region);
  [[nodiscard]] bool is_known_early(Id id);
  void add_result(Id id);
  [[nodiscard]] Origin origin_of(const Operator& op) const;

  // In labels.cc.
  void find_labels();
  [[nodiscard]] Quantization label_for(Value value) const;
  void share_label(Operator& op);

  // In sizes.cc.
  Id compute(Builtin builtin, const Ids& inputs, const Type& result, OperatorOptions options = {});
  Id fixed_sizes(const Ints& values) override;
  Id shape_of(const Id& tensor) override;
  Id element_of(const Id& sizes, int64_t index) override;
  Id combine_sizes(SizeOp op, const Id& left, const Id& right) override;
  Id join_sizes(const Ids& parts) override;

  const Graph& graph_;
  const Options& options_;
  const Profile& profile_ = profile_named(options_.runtime);
  std::unordered_map<const Atom*, int64_t> initial_sizes_;
  Model model_;
  Types types_;                   // By Id.
  std::vector<size_t> scope_of_;  // By Id.
  std::vector<Origin> origins_;   // By Id.
  Origin origin_;
  std::vector<Scope> scopes_ = std::vector<Scope>(1);
  Ids checks_;  // Results that are computed only because that may fail.
  std::map<std::string, InnerVariable> variables_;
  ValueMap<Id> ids_;
  FlatMap<Tensor, Id, OwnHash> constants_;
  std::map<std::pair<Id, Ints>, Id> weights_;
  std::unordered_map<Value, Quantization, ValueHash> labels_;  // Those that later ops will want.
  std::multimap<Id, Id> labelled_constants_;
  std::unordered_map<Id, Id> widened_;  // The int32 operand, by the result of each CAST to int64.
};

}  // namespace tensorferry::tflite
