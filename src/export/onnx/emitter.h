#pragma once

#include <unordered_map>

#include "formats/onnx/model.h"
#include "ir/graph.h"

namespace tensorferry::onnx {

using Name = std::string;
using Names = std::vector<Name>;
using Attributes = std::vector<Attribute>;

/// Writes a legal graph's nodes, names their values, and computes each symbolic size once.
class Emitter {
 public:
  Emitter(const Graph& graph, int opset) : graph_(graph), opset_(opset) {}

  Model run(std::vector<std::string>& notes);

  [[nodiscard]] int opset() const { return opset_; }
  Name name(Value value);
  Names names(const Values& values);

  /// Adds a node, named after the source node at hand.
  Name node(std::string_view op_type, Names inputs, Attributes attributes = {});
  Names node_with_outputs(size_t count, std::string_view op_type, Names inputs,
                          Attributes attributes = {}, std::string_view domain = "");
  Name constant(const Tensor& tensor);
  Name cast(const Name& x, DType dtype);

  /// An int64 vector, and an int64 scalar.
  Name vector(const Dims& elements);
  Name scalar(Dim dim);
  /// Says that the elements of this int64 vector are these symbols.
  void bind(const Dims& symbols, const Name& elements);

  /// The region as a graph whose inputs are unused scalars of `leading` dtypes, then its
  /// parameters.
  std::shared_ptr<GraphProto> subgraph(const Region& region,
                                       const std::vector<DType>& leading = {});

 private:
  struct Scope {
    GraphProto graph;
    std::unordered_map<std::string, Name> computed;  // Size arithmetic, by op and operands.
    std::unordered_map<Dim, Name, DimHash> sizes;
  };
  /// The symbol is element `index` of `tensor`, or of its shape, divided by `multiple`.
  struct SymbolSource {
    Name tensor;
    bool in_shape = true;
    int64_t index = 0;
    int64_t multiple = 1;
  };
  struct TensorHash {
    size_t operator()(const Tensor& tensor) const { return tensor.hash(); }
  };

  Name unique(const std::string& stem);
  void define(Value value, const Name& name);
  void emit_nodes(const Region& region);
  void emit_outputs(std::vector<std::string>& notes);

  // In sizes.cc. A size is an int64 vector of one element.
  Name compute(std::string_view op_type, const Names& inputs, const Attributes& attributes = {});
  Name size(Dim dim);
  Name size(const Atom& atom);
  Name dims_tensor(Value dims);

  const Graph& graph_;
  int opset_;
  std::string stem_;
  std::vector<Scope> scopes_ = std::vector<Scope>(1);
  std::unordered_map<std::string, int> name_uses_;
  std::unordered_map<Value, Name, ValueHash> names_;
  std::unordered_map<Tensor, Name, TensorHash> constants_;
  std::unordered_map<const Atom*, SymbolSource> symbol_sources_;
  bool uses_ml_domain_ = false;
};

}  // namespace tensorferry::onnx
