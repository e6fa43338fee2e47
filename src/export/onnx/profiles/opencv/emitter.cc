#include "export/onnx/emitter.h"

#include <algorithm>

#include "export/onnx/profiles/opencv/parts.h"
#include "support/errors.h"

namespace tensorferry::onnx::opencv {
namespace {

class OpenCvEmitter : public Emitter {
 public:
  OpenCvEmitter(const Graph& graph, int opset, const Rules& rules)
      : Emitter(graph, opset, kOpenCv, rules) {}

  Model run(std::vector<std::string>& notes) override {
    Model model = Emitter::run(notes);
    keep_buffers_apart(model.graph, [&] { return unique("buffer"); });
    return model;
  }

 private:
  /// Arithmetic that has outgrown a real size wraps round in int32.
  Name dims_tensor(Value dims) override {
    if (dims.as<DimsAttrs>().growth.value_or(1) <= 1) return Emitter::dims_tensor(dims);
    return wrapping_cast(*this, wide_dims_tensor(dims), DType::kI64, dims.dtype());
  }

  /// It does not know the default mode of Resize.
  Names node_with_outputs(size_t count, std::string_view op_type, Names inputs,
                          Attributes attributes, std::string_view domain) override {
    if (op_type == "Resize" && std::ranges::count(attributes, "mode", &Attribute::name) == 0) {
      attributes.push_back({"mode", "nearest"});
    }
    return Emitter::node_with_outputs(count, op_type, std::move(inputs), std::move(attributes),
                                      domain);
  }
};

/// It loads no file with a string input, even an unused one, and gives bfloat16 as float32.
void check_endpoints(const Graph& graph) {
  ObstacleList obstacles;
  const auto refuse_all = [&](const Values& values, DType dtype, const Refusal& refusal) {
    for (const Value x : values) {
      if (x.dtype() == dtype) obstacles.add(x.node->origin->op, x.node->origin->name, refusal);
    }
  };
  refuse_all(graph.main.params, DType::kString,
             Refusal("OpenCV has no inputs of type string", "cut it away with --inputs"));
  refuse_all(graph.main.results, DType::kBF16,
             Refusal("OpenCV has no bfloat16 outputs", "cast it to float32 in the model"));
  obstacles.throw_if_any();
}

}  // namespace

std::unique_ptr<Emitter> make_emitter(const Graph& graph, int opset, const Rules& rules) {
  check_endpoints(graph);
  return std::make_unique<OpenCvEmitter>(graph, opset, rules);
}

}  // namespace tensorferry::onnx::opencv
