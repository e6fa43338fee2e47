// The dnn module of OpenCV 5, with its own engine on the CPU.
#include "export/onnx/profile.h"
#include "export/onnx/profiles/opencv/parts.h"

namespace tensorferry::onnx {
namespace {

constexpr Kernel kOpenCvKernels[] = {
#include "export/onnx/profiles/opencv/kernels.inc"
};

void change_rules_for_opencv(Rules& rules) {
  opencv::change_elementwise_rules(rules);
  opencv::change_tensor_rules(rules);
}

}  // namespace

constexpr Profile kOpenCv{.common = {.name = "opencv", .title = "OpenCV", .has_defaults = false},
                          .kernels = kOpenCvKernels,
                          .change_rules = change_rules_for_opencv,
                          .make_emitter = opencv::make_emitter};

}  // namespace tensorferry::onnx
