#pragma once

#include <map>
#include <string>

#include "export/common/size_writer.h"
#include "formats/tf/new_node.h"

namespace tensorferry::xla {

/// A tensor of the TensorFlow graph.
struct Wire {
  std::string edge;
  tf::DataType dtype = tf::DataType::kInvalid;
};
using Wires = std::vector<Wire>;

/// Where in the TensorFlow graph new nodes go.
struct Site {
  /// Begins each name.
  std::string prefix;
  /// The old node whose device and annotations they take.
  std::string like;
  /// Functions spell their edges differently.
  bool in_function = false;
  /// Control inputs for each node that reads no other new one.
  std::vector<std::string> after;
};

/// The shape of the tensor of `dtype` that `value` stands for, with -1 for each open size.
Ints fixed_sizes_of(Value value, tf::DataType dtype);

/// Writes IR graphs that are legal for the XLA target as TensorFlow nodes.
class Emitter : public SizeWriter<Wire> {
 public:
  explicit Emitter(Site site) : site_(std::move(site)) {}

  /// Takes and gives complex tensors as they are, where the graph has pairs of reals.
  Wires write(const Graph& graph, const Wires& inputs, const std::vector<tf::DataType>& results);
  /// The nodes that these tensors need. The emitter is spent afterwards.
  std::vector<tf::NewNode> finish(const Wires& results);

  /// The attributes that follow from the inputs are filled in. `result` is for an op whose first
  /// result has a dtype of its own.
  Wires op_with_results(std::string_view op, const Wires& inputs, tf::NewAttrs attrs = {},
                        tf::DataType result = tf::DataType::kInvalid);
  Wire op(std::string_view op, const Wires& inputs, tf::NewAttrs attrs = {},
          tf::DataType result = tf::DataType::kInvalid);

  [[nodiscard]] const Wire& wire(Value value) const { return wires_.at(value); }
  [[nodiscard]] Wires wires(const Values& values) const;
  /// `x`, checked to have the fixed sizes of `like`.
  Wire ensure_shape(const Wire& x, Value like);
  Wire constant(const Tensor& tensor);
  Wire cast(const Wire& x, DType dtype);
  Wire reshape(const Wire& x, const Ints& shape);
  /// int32, like every setting that XLA takes.
  Wire integers(const Ints& values) { return integers(values, {std::ssize(values)}); }
  Wire integers(const Ints& values, const Ints& shape);
  Wire integer(int64_t value) { return integers({value}, {}); }
  /// An int64 scalar.
  Wire scalar_size(Dim size);
  /// An int32 vector.
  Wire shape(const Dims& sizes);
  /// The same, for a reshape of `x`. XLA needs the bounds of the two shapes to agree, so sizes are
  /// taken from those of `x` where they can be.
  Wire shape_from(Value x, const Dims& sizes);

 private:
  Wire fixed_sizes(const Ints& values) override;
  Wire shape_of(const Wire& tensor) override;
  Wire element_of(const Wire& sizes, int64_t index) override;
  Wire combine_sizes(SizeOp size_op, const Wire& left, const Wire& right) override;
  Wire join_sizes(const Wires& parts) override;

  Site site_;
  std::vector<tf::NewNode> nodes_;
  std::map<std::string, Wires> written_;           // By op, inputs and attributes.
  std::map<std::string, int64_t> negative_sizes_;  // By edge.
  std::unordered_map<Value, Wire, ValueHash> wires_;
};

}  // namespace tensorferry::xla
