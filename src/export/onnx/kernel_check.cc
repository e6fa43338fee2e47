#include "export/onnx/kernel_check.h"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "support/errors.h"

namespace tensorferry::onnx {
namespace {

template <typename Content>
const Content& attribute_of(const NodeProto& node, std::string_view name) {
  return std::get<Content>(std::ranges::find(node.attributes, name, &Attribute::name)->value);
}

DType dtype_with_code(int64_t code) {
  int dtype = 0;
  while (code_of(static_cast<DType>(dtype)) != code) ++dtype;
  return static_cast<DType>(dtype);
}

class KernelCheck {
 public:
  KernelCheck(const Graph& source, const Profile& profile, int opset)
      : profile_(profile), opset_(opset) {
    for_each_node(source.main, [&](const Node& node) {
      origins_.try_emplace(node.origin->name, node.origin.get());
    });
  }

  ObstacleList run(const GraphProto& main) && {
    check_graph(main);
    return std::move(obstacles_);
  }

 private:
  void check_graph(const GraphProto& graph) {
    for (const ValueInfo& input : graph.inputs) dtypes_[input.name] = input.dtype;
    for (const auto& [name, tensor] : graph.initializers) dtypes_[name] = tensor.dtype();
    for (const NodeProto& node : graph.nodes) {
      for (const Attribute& attribute : node.attributes) {
        if (const auto* inner = std::get_if<std::shared_ptr<GraphProto>>(&attribute.value)) {
          check_graph(**inner);
        }
      }
      for (size_t i = 0; i < node.outputs.size(); ++i) {
        dtypes_[node.outputs[i]] = result_dtype(node, i);
      }
      check_node(node, data_dtype(node));
      if (node.op_type == "Cast") check_node(node, result_dtype(node, 0));
    }
  }

  /// What a rule writes beside its main node computes sizes and indices, so integers are small.
  void check_node(const NodeProto& node, DType dtype) {
    if (runs_in(profile_, node.op_type, dtype, opset_, kAnyDType)) return;
    const Origin origin = origin_of(node);
    obstacles_.add(origin.op, origin.name,
                   Refusal(fmt::format("it needs ONNX's {} for {}, which {} lacks at opset {}",
                                       node.op_type, name_of(dtype), profile_.common.title, opset_),
                           "cut it away with --inputs or --outputs"));
  }

  /// The emitter names a node after its source, and numbers all but the first.
  [[nodiscard]] Origin origin_of(const NodeProto& node) const {
    const std::string stem = node.name.substr(0, node.name.rfind("__"));
    for (const std::string& name : {node.name, stem}) {
      if (const auto found = origins_.find(name); found != origins_.end()) return *found->second;
    }
    return {"(model)", stem};
  }

  /// The one by which the table lists the node.
  [[nodiscard]] DType data_dtype(const NodeProto& node) const {
    if (node.op_type == "Loop") return DType::kI64;
    return dtypes_.at(node.inputs.at(node.op_type == "Where" ? 1 : 0));
  }

  [[nodiscard]] DType result_dtype(const NodeProto& node, size_t index) const {
    using Body = std::shared_ptr<GraphProto>;
    constexpr std::array kTests{"Equal",       "Greater", "GreaterOrEqual", "Less",
                                "LessOrEqual", "IsInf",   "IsNaN"};
    constexpr std::array kSearches{"ArgMax",  "ArgMin", "LabelEncoder", "NonMaxSuppression",
                                   "NonZero", "Shape"};
    const std::string& op = node.op_type;
    if (std::ranges::count(kTests, op) > 0) return DType::kBool;
    if (std::ranges::count(kSearches, op) > 0) return DType::kI64;
    if ((op == "TopK" || op == "Unique") && index > 0) return DType::kI64;
    if (op == "ConstantOfShape" || op == "DequantizeLinear") return DType::kF32;
    if (op == "QuantizeLinear") return dtypes_.at(node.inputs.at(2));
    if (op == "Cast") return dtype_with_code(attribute_of<int64_t>(node, "to"));
    if (op.starts_with("Random")) return dtype_with_code(attribute_of<int64_t>(node, "dtype"));
    if (op == "If") return attribute_of<Body>(node, "then_branch")->outputs.at(index).dtype;
    if (op == "Loop") return attribute_of<Body>(node, "body")->outputs.at(index + 1).dtype;
    return data_dtype(node);
  }

  const Profile& profile_;
  int opset_;
  std::unordered_map<std::string_view, const Origin*> origins_;
  std::unordered_map<std::string_view, DType> dtypes_;
  ObstacleList obstacles_;
};

}  // namespace

void check_kernels(const Model& model, const Graph& source, const Profile& profile) {
  if (profile.kernels.empty()) return;
  const auto opset = static_cast<int>(model.opsets.front().second);
  KernelCheck(source, profile, opset).run(model.graph).throw_if_any();
}

}  // namespace tensorferry::onnx
