#include "export/onnx/profile.h"

namespace tensorferry::onnx {
namespace {

void add_openvino_restrictions(Restrictions& /*restrictions*/) {}

}  // namespace

constexpr Profile kOpenVino{.common = {.name = "openvino",
                                       .title = "OpenVINO",
                                       .add_restrictions = add_openvino_restrictions}};

}  // namespace tensorferry::onnx
