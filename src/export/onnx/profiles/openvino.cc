// OpenVINO's CPU plugin, at float32 precision. Whatever the file says, it computes floats in
// float32 and integers in int32, and it takes some of those through float32 too.
#include "export/onnx/profile.h"
#include "export/onnx/profiles/openvino/parts.h"

namespace tensorferry::onnx {
namespace {

constexpr Kernel kOpenVinoKernels[] = {
#include "export/onnx/profiles/openvino/kernels.inc"
};

void change_rules_for_openvino(Rules& rules) {
  openvino::change_float_rules(rules);
  openvino::change_integer_rules(rules);
  openvino::change_tensor_rules(rules);
}

Graph mend_for_openvino(const Graph& graph) {
  return openvino::keep_magnitudes(openvino::keep_rounding(openvino::keep_to_32_bits(graph)));
}

}  // namespace

constexpr Profile kOpenVino{
    .common = {.name = "openvino", .title = "OpenVINO", .has_defaults = false},
    .kernels = kOpenVinoKernels,
    .kept_small = dtypes(DType::kI64),
    .change_rules = change_rules_for_openvino,
    .make_emitter = openvino::make_emitter,
    .mend = mend_for_openvino};

}  // namespace tensorferry::onnx
