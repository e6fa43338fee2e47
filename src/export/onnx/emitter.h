#pragma once

#include <functional>
#include <set>
#include <unordered_map>

#include "export/common/size_writer.h"
#include "export/onnx/profile.h"
#include "formats/onnx/model.h"
#include "ir/uses.h"
#include "support/flat_map.h"
#include "support/hash.h"

namespace tensorferry::onnx {

using Name = std::string;
using Names = std::vector<Name>;
using Attributes = std::vector<Attribute>;

/// Writes a legal graph's nodes, names their values, and computes each symbolic size once.
class Emitter : public SizeWriter<Name> {
 public:
  Emitter(const Graph& graph, int opset, const Profile& profile, const RuleTable<Rule>& rules)
      : graph_(graph), opset_(opset), profile_(profile), rules_(rules) {}

  virtual Model run(std::vector<std::string>& notes);

  [[nodiscard]] int opset() const { return opset_; }
  [[nodiscard]] const Profile& profile() const { return profile_; }
  Name name(Value value);
  Names names(const Values& values);

  /// Adds a node, named after the source node at hand.
  Name node(std::string_view op_type, Names inputs, Attributes attributes = {});
  /// Adds a node that is named `stem`, not after the source node at hand.
  Name named_node(const std::string& stem, std::string_view op_type, Names inputs,
                  Attributes attributes = {});
  virtual Names node_with_outputs(size_t count, std::string_view op_type, Names inputs,
                                  Attributes attributes = {}, std::string_view domain = "");
  virtual Name constant(const Tensor& tensor);
  /// One that is not shared with its equals.
  virtual Name own_constant(const Tensor& tensor);
  Name cast(const Name& x, DType dtype);

  /// An int64 scalar.
  Name scalar(Dim dim) { return size(dim); }

  /// The region as a graph whose inputs are unused scalars of `leading` dtypes, then its
  /// parameters.
  std::shared_ptr<GraphProto> subgraph(const Region& region,
                                       const std::vector<DType>& leading = {});
  /// A graph without inputs, of the nodes that `write` adds. It returns outputs of these types.
  std::shared_ptr<GraphProto> branch(const Types& types, const std::function<Names()>& write);
  [[nodiscard]] const UseCounts& uses() const { return uses_; }

 protected:
  using Emit = Names (*)(Emitter&, const Node&);

  /// Writes the node by `emit`, or without one as its rule's kernel, and names its results.
  virtual void emit_node(const Node& op, Emit emit);
  /// The dim_param of an input's open size.
  [[nodiscard]] virtual std::string input_size_name(Dim size) const { return size.str(); }
  /// What an output of the model is made of.
  virtual Name output_name(Value result) { return name(result); }
  Name unique(const std::string& stem);
  void define(Value value, const Name& name);

  // In sizes.cc. Sizes are int64 scalars, the only form in which TVM follows their arithmetic.
  Name compute(std::string_view op_type, const Names& inputs, const Attributes& attributes = {});
  Name fixed_sizes(const Ints& values) override;
  Name shape_of(const Name& tensor) override;
  Name element_of(const Name& sizes, int64_t index) override;
  Name combine_sizes(SizeOp op, const Name& left, const Name& right) override;
  Name join_sizes(const Names& parts) override;
  Name fixed_size(int64_t value) override;
  Name as_vector(const Name& size) override;
  virtual Name dims_tensor(Value dims);
  /// The same in int64, whatever its dtype.
  Name wide_dims_tensor(Value dims);
  /// Makes a run fail unless the size `breach` is 0, in a node that is named `message`.
  virtual void require_zero(const Name& breach, const std::string& message);

 private:
  struct Scope {
    GraphProto graph;
    std::unordered_map<std::string, Name> computed;  // Size arithmetic, by op and operands.
  };

  void emit_nodes(const Region& region);
  void emit_outputs(std::vector<std::string>& notes);
  void check_promises();

  const Graph& graph_;
  int opset_;
  const Profile& profile_;
  const RuleTable<Rule>& rules_;
  std::string stem_;
  std::vector<Scope> scopes_ = std::vector<Scope>(1);
  FlatMap<std::string, int> name_uses_;
  ValueMap<Name> names_;
  FlatMap<Tensor, Name, OwnHash> constants_;
  UseCounts uses_ = count_uses(graph_.main);
  std::set<std::string, std::less<>> domains_;  // Besides the default one.
};

}  // namespace tensorferry::onnx
